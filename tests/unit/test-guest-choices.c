/* What a study may choose for its guests: hardware, and an image of the user's own. */
#include "base/error.h"
#include "guest/original.h"
#include "host/boot-line.h"
#include "plan/placement.h"
#include "support/host-files.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define LIST(...) ((const char *[]){ __VA_ARGS__, NULL })

static Study *try_load(const char *elements, const StudyOverrides *overrides, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("<study>%s<workload name='syscall'/></study>", elements);
    return study_load_text("/lab/s.xml", text, overrides ? overrides : &(StudyOverrides){ 0 },
                           error);
}

static const Configuration *column(const Study *study, guint index)
{
    g_assert_nonnull(study);
    return study->configurations->pdata[index];
}

static void test_a_configuration_changes_only_what_it_names(void)
{
    g_autoptr(Study) study =
        try_load("<guest vcpus='4' memory='2G' huge-pages='1G' network='lan' cpu-model='EPYC'/>"
                 "<configuration name='a'/>"
                 "<configuration name='b' cpus='50%' huge-pages='none' bridge='br0' "
                 "  cpu-model='host-passthrough' disk-cache='writeback'/>"
                 "<configuration name='c' network='none'/>",
                 NULL, NULL);
    const GuestSpec *b = &column(study, 1)->guest;
    g_assert_true(guests_are_alike(&column(study, 0)->guest, &study->guest));
    g_assert_true(study->guest.is_exact && study->guest.huge_page_mib == 1024);
    g_assert_true(!b->is_exact && b->cpu_percent == 50 && b->max_vcpus == 0);
    g_assert_true(b->memory_mib == 2048 && !b->huge_page_mib && !b->cpu_model && !b->network);
    g_assert_cmpstr(b->bridge, ==, "br0");
    g_assert_cmpstr(b->disk_cache, ==, "writeback");
    g_assert_null(column(study, 2)->guest.network);
}

static void test_a_configuration_can_go_back_to_the_usual_backends(void)
{
    g_autoptr(Study) study = try_load(
        "<guest qemu='/opt/My QEMU' io-threads='0' disk-queues='2' net-queues='3' vhost='Off'/>"
        "<configuration name='a'/><configuration name='b' qemu='Usual' io-threads='AUTO' "
        "disk-queues='auto' net-queues='auto' vhost='auto'/>",
        NULL, NULL);
    const GuestSpec *a = &column(study, 0)->guest;
    const GuestSpec *b = &column(study, 1)->guest;
    g_assert_cmpstr(a->qemu, ==, "/opt/My QEMU");
    g_assert_true(a->io_threads == 0 && a->disk_queues == 2 && a->net_queues == 3);
    g_assert_true(a->vhost == SWITCH_OFF && b->vhost == SWITCH_AS_FOUND);
    g_assert_true(!b->qemu && b->io_threads == IO_THREADS_AUTO && !b->disk_queues &&
                  !b->net_queues);
    g_assert_false(guests_are_alike(a, b));
}

static void test_each_size_gets_a_counterpart_on_the_host(void)
{
    g_autoptr(Study) study = try_load("<configuration name='two' vcpus='2'/>"
                                      "<configuration name='cached' vcpus='2' disk-cache='unsafe'/>"
                                      "<configuration name='four' vcpus='4'/>",
                                      &(StudyOverrides){ .places = LIST("host") }, NULL);
    g_assert_cmpstr(column(study, 0)->name, ==, "host-two");
    g_assert_cmpstr(column(study, 1)->name, ==, "host-four");
    g_assert_cmpuint(study->configurations->len, ==, 2);
}

static void test_mistakes_are_explained(void)
{
    static const char *const cases[][2] = {
        { "<guest vcpus='2' cpus='50%'/>", "vcpus does not go with cpus" },
        { "<guest memory='1500M' huge-pages='1G'/>", "a multiple of 1024M" },
        { "<guest disk-io='native' disk-cache='writeback'/>", "none or directsync" },
        { "<guest network='a' bridge='b'/>", "bridge does not go with network" },
        { "<guest machine='virt'/>", "expected 'q35', 'pc'" },
        { "<configuration name='h' place='host' disk-cache='unsafe'/>", "acts only on guests" },
        { "<guest qemu='build/qemu'/>", "an absolute path on the host" },
        { "<guest io-threads='65'/>", "from 0 to 64" },
        { "<guest disk-queues='0'/>", "from 1 to 1024" },
        { "<guest net-queues='257'/>", "from 1 to 256" },
        { "<configuration name='h' place='host' vhost='off'/>", "acts only on guests" },
        { "<image/>", "'file' or 'template'" },
        { "<image template='web'/>", "add user=" },
        { "<image file='a' template='b' user='c'/>", "template does not go with file" },
        { "<image template='b' user='c' firmware='uefi'/>", "firmware does not go with" },
        { "<image template='b' user='c;d'/>", "letters, digits" },
        { "<guest suite='trixie'/><image file='a'/>", "remove one" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *elements = g_strconcat(cases[i][0], "<configuration name='a'/>", NULL);
        GError *error = NULL;
        g_assert_null(try_load(elements, NULL, &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][1]);
    }
}

static void test_only_a_cloud_image_installs_unasked(void)
{
    g_autoptr(Study) cloud =
        try_load("<image file='../a b.qcow2'/><configuration name='a'/>", NULL, NULL);
    g_autoptr(Study) template =
        try_load("<image template='web' user='me'/><configuration name='a'/>", NULL, NULL);
    g_assert_cmpstr(cloud->image.original, ==, "/a b.qcow2");
    g_assert_true(cloud->image.may_install && !template->image.may_install);
}

static void test_an_exact_count_is_had_or_refused(void)
{
    g_autoptr(Facts) facts =
        host_facts_shaped(&(HostShape){ .nodes = 2, .cores_per_node = 4, .threads = 2 });
    GuestSpec guest = { .cpu_percent = 100,
                        .max_vcpus = 6,
                        .is_exact = true,
                        .huge_page_mib = 1024,
                        .memory_mib = 4096 };
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &guest, &(GuestLimits){ 0 }, NULL);
    g_assert_cmpint(placement->vcpus, ==, 6);
    for (guint i = 0; i < placement->cells->len; i++)
        g_assert_cmpuint(g_array_index(placement->cells, GuestCell, i).memory_mib % 1024, ==, 0);
    guest.max_vcpus = 5;
    GError *error = NULL;
    g_assert_null(placement_new(&facts->topology, &guest, &(GuestLimits){ 0 }, &error));
    assert_error_says(&error, ERROR_REFUSED, "exactly 5 vCPUs; the nearest is 4");
}

static void test_the_guests_own_line_loses_only_what_conflicts(void)
{
    g_autoptr(Study) study = try_load(
        "<configuration name='a'/><configuration name='b' guest-parameters='pti=on'/>", NULL, NULL);
    const char *own = "BOOT_IMAGE=/v root=/dev/vda1 nopti mds=off -- single";
    g_auto(GStrv) first = boot_line_for_guest(own, study, column(study, 0));
    g_auto(GStrv) second = boot_line_for_guest(own, study, column(study, 1));
    g_assert_cmpstrv(first, LIST("root=/dev/vda1", "mds=off", "--", "single"));
    g_assert_cmpstrv(second, LIST("root=/dev/vda1", "mds=off", "pti=on", "--", "single"));
}

static bool find_in(const char *header, Original *original, GError **error)
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents(path, header, 512, NULL));
    bool found = original_find_cloud_image(&(ImageSpec){ .original = path }, original, error);
    g_unlink(path);
    return found;
}

static void test_an_image_is_known_by_its_content(void)
{
    char qcow2[512] = { 'Q', 'F', 'I', '\xfb', [7] = 3, [27] = 1 };
    const char raw[512] = { [510] = '\x55', '\xaa' };
    const char packed[512] = "\xfd"
                             "7zXZ";
    Original original;
    GError *error = NULL;
    g_assert_true(find_in(qcow2, &original, NULL));
    g_assert_cmpuint(original.disk_bytes, ==, UINT64_C(4) << 30);
    g_assert_true(find_in(raw, &original, NULL));
    g_assert_cmpstr(original.disk_format, ==, "raw");
    g_assert_false(find_in(packed, &original, &error));
    assert_error_says(&error, ERROR_REFUSED, "unpack it");
    qcow2[15] = 100;
    g_assert_false(find_in(qcow2, &original, &error));
    assert_error_says(&error, ERROR_REFUSED, "rests on another file");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/choices/inherited", test_a_configuration_changes_only_what_it_names);
    g_test_add_func("/choices/counterparts", test_each_size_gets_a_counterpart_on_the_host);
    g_test_add_func("/choices/mistakes", test_mistakes_are_explained);
    g_test_add_func("/choices/route-out", test_only_a_cloud_image_installs_unasked);
    g_test_add_func("/choices/exact-vcpus", test_an_exact_count_is_had_or_refused);
    g_test_add_func("/choices/own-line", test_the_guests_own_line_loses_only_what_conflicts);
    g_test_add_func("/choices/image-format", test_an_image_is_known_by_its_content);
    g_test_add_func("/guest-choices/backends",
                    test_a_configuration_can_go_back_to_the_usual_backends);
    return g_test_run();
}
