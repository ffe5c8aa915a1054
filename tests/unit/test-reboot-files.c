/* What a run needs again after a reboot: its files, and its record. */
#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "host/boot.h"
#include "run/plan.h"
#include "support/host-files.h"

#include <unistd.h>

static const char *const made_up_host[][2] = {
    { "/proc/mounts", "proc /proc proc rw 0 0\n/dev/sda2 / btrfs rw 0 0\n"
                      "/dev/sda2 /h/home btrfs subvol=/@home 0 0\n"
                      "/dev/sdb1 /h/my\\040disk ext4 rw 0 0\n"
                      "tank/a /h/tank zfs rw 0 0\n"
                      "auto.net /h/net autofs rw 0 0\nserver:/a /h/net/a nfs4 rw 0 0\n"
                      "/dev/sdc1 /h/unit xfs rw 0 0\n"
                      "/dev/sdd1 /h/hand ext4 rw 0 0\n/dev/sde1 /h/noauto ext4 rw 0 0\n"
                      "/dev/sdf1 /h/covered ext4 rw 0 0\nnone /h/covered tmpfs rw 0 0\n"
                      "none /h/home/memory tmpfs rw 0 0\n/dev/zram1 /h/zram ext4 rw 0 0" },
    { "/etc/fstab", "#/dev/sdd1 /h/hand ext4 defaults\n  UUID=1\t/h/home/  btrfs subvol=@home 0 0\n"
                    "LABEL=a /h/my\\040disk ext4\n/dev/sde1 /h/noauto ext4 ro,noauto\n\n"
                    "/dev/sdf1 /h/covered ext4 defaults\nnone /h/home/memory tmpfs defaults" },
    { "/etc/systemd/system/local-fs.target.wants/h-unit.mount", "[Mount]\nWhere=/h/unit\n" },
    { "/run/systemd/generator/local-fs.target.requires/h-hand.mount",
      "SourcePath=/etc/fstab\n[Mount]\nWhere=/h/hand\n" },
    { "/usr/lib/tmpfiles.d/a.conf", "D /h/spared 1777 root root -" },
    { "/etc/tmpfiles.d/a.conf", "d /h/spared\nD! /h/emptied/ 0755\nR /h/old-*" },
};

static void assert_verdict(Link *link, const char *path, const char *complaint)
{
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < G_N_ELEMENTS(made_up_host); i++)
        g_hash_table_insert(files, (char *)made_up_host[i][0], (char *)made_up_host[i][1]);
    GError *error = NULL;
    boot_survival_check(link, files, path, "the store", &error);
    if (complaint)
        assert_error_says(&error, ERROR_REFUSED, complaint);
    g_assert_no_error(error);
}

static void test_a_path_is_judged_by_its_mount(void)
{
    static const char *const cases[][2] = {
        { "/h/a" },
        { "/h/home/a" },
        { "/h/my disk/a" },
        { "/h/tank/a" },
        { "/h/net/a/b" },
        { "/h/unit/a" },
        { "/h/handy/a" },
        { "/h/spared/a" },
        { "/tmpfiles/a" },
        { "/tmp", "may empty" },
        { "/h/emptied/a/b", "may empty" },
        { "/h/old-1/a", "may empty" },
        { "/h/hand/a", "mounts /h/hand at boot" },
        { "/h/noauto/a", "mounts /h/noauto at boot" },
        { "/h/covered/a", "/h/covered is in memory" },
        { "/h/home/memory/a", "/h/home/memory is in memory" },
        { "/h/zram/a", "/h/zram is in memory" },
    };
    g_autoptr(Link) link = link_open_local(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_verdict(link, cases[i][0], cases[i][1]);
    g_autoptr(GHashTable) real = boot_survival_read(link, NULL);
    g_assert_true(g_hash_table_contains(real, "/proc/mounts"));
}

static char *make_link(const char *directory, const char *name, const char *target)
{
    char *path = g_build_filename(directory, name, NULL);
    g_assert_cmpint(symlink(target, path), ==, 0);
    return path;
}

static void test_each_link_on_the_way_must_survive(void)
{
    char lasting[] = "/var/tmp/vmtax-links-XXXXXX";
    char fleeting[] = "/tmp/vmtax-links-XXXXXX";
    g_assert_true(g_mkdtemp(lasting) && g_mkdtemp(fleeting));
    g_autoptr(Link) link = link_open_local(NULL);
    g_autofree char *good = make_link(lasting, "good", "/h/home");
    g_autofree char *bad = make_link(lasting, "bad", "good/../hand/a");
    g_autofree char *lost = make_link(fleeting, "lost", "/h/home");
    g_autofree char *chain = make_link(lasting, "chain", lost);
    g_autofree char *loop = make_link(lasting, "loop", "loop");
    assert_verdict(link, good, NULL);
    assert_verdict(link, bad, "by way of /h/hand/a");
    assert_verdict(link, chain, lost);
    assert_verdict(link, loop, NULL);
    g_assert_true(files_remove_tree(lasting, NULL) && files_remove_tree(fleeting, NULL));
}

static char *write_file(const char *directory, const char *name, const char *text)
{
    char *path = g_build_filename(directory, name, NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static void test_the_loader_lists_what_it_read(void)
{
    g_autofree char *top = g_dir_make_tmp("vmtax-inputs-XXXXXX", NULL);
    g_autofree char *data = write_file(top, "data", "1");
    g_autofree char *workload =
        write_file(top, "w.xml",
                   "<workload><file name='data' from='data'/><command>cat data</command>"
                   "<metric name='v' unit='x' better='higher' pattern='(\\d)'/></workload>");
    g_autofree char *path = write_file(top, "s.xml",
                                       "<study><configuration name='a'/><workload "
                                       "name='syscall'/><workload file = 'w.xml'/></study>");
    GError *error = NULL;
    g_autoptr(Study) study = study_load(path, NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(study->quota.paths->len, ==, 2);
    g_assert_cmpstr(study->quota.paths->pdata[0], ==, workload);
    g_assert_cmpstr(study->quota.paths->pdata[1], ==, data);
    g_assert_true(files_remove_tree(top, NULL));
}

static void test_uneven_cells_keep_their_memory(void)
{
    g_autoptr(Study) study = study_load("quick", NULL, NULL);
    g_autoptr(json_t) record = json_loads(
        "{\"configurations\": [{\"guest\": {\"memory_mib\": 43008, \"cells\": ["
        "{\"node\": 0, \"memory_mib\": 10240}, {\"node\": 1, \"memory_mib\": 32768}]}}]}",
        0, NULL);
    RunSpec *spec = run_spec_read(record, NULL);
    plan_keep_memory(spec, study);
    run_spec_unref(spec);
    g_autoptr(Facts) facts =
        host_facts_shaped(&(HostShape){ .nodes = 2, .cores_per_node = 20, .threads = 2 });
    GuestSpec guest = ((const Configuration *)study->configurations->pdata[0])->guest;
    guest.max_vcpus = 0;
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &guest, &(GuestLimits){ 0 }, NULL);
    g_assert_cmpuint(placement->cells->len, ==, 2);
    g_assert_cmpuint(g_array_index(placement->cells, GuestCell, 0).memory_mib, ==, 10240);
    g_assert_cmpuint(g_array_index(placement->cells, GuestCell, 1).memory_mib, ==, 32768);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reboot/mounts", test_a_path_is_judged_by_its_mount);
    g_test_add_func("/reboot/links", test_each_link_on_the_way_must_survive);
    g_test_add_func("/reboot/inputs", test_the_loader_lists_what_it_read);
    g_test_add_func("/reboot/cells", test_uneven_cells_keep_their_memory);
    return g_test_run();
}
