/* The guardian among containers, new cpusets, other users' VMs and systemd, on a private host. */
#include "base/progress.h"
#include "support/private-host.h"

#include <glib/gstdio.h>
#include <linux/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPUSETS "/sys/fs/cgroup/cpuset"
#define TOP_SET CPUSETS "/cpuset.cpus"
#define NEW_SET CPUSETS "/new/cpuset.cpus"
#define HEIR CPUSETS "/machine/heir/cpuset.cpus"
#define HEIRS_HEIR CPUSETS "/machine/heir/heir/cpuset.cpus"
#define NARROW CPUSETS "/machine/narrow/cpuset.cpus"

static int expect_refusal(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(try_start(600, &error));
    take_error(&error, ERROR_REFUSED, "--pid=host");
    return 0;
}

static int expect_refusal_with_either_proc(void)
{
    expect_refusal();
    return mount_own_proc() ? expect_refusal() : 0;
}

static void test_pid_namespace_is_refused(void)
{
    g_assert_cmpint(in_pid_namespace(expect_refusal_with_either_proc), ==, 0);
    assert_as_found();
}

static void set_smt(Guardian *guardian, const char *value)
{
    g_assert_true(guardian_write(guardian, SMT, value, NULL));
}

static void test_new_cpusets_are_journalled(void)
{
    Guardian *guardian = start_and_change(600);
    set_smt(guardian, "on");
    put(NEW_SET, "1-2");
    put(NARROW, "1");
    set_smt(guardian, "off");
    put(NEW_SET, "2");
    g_assert_cmpint(g_remove(NARROW), ==, 0);
    release(guardian);
    g_assert_true(holds(NEW_SET, "1-2"));
    assert_as_found();
}

static Guardian *start_and_make_heirs(void)
{
    Guardian *guardian = start_and_change(600);
    put(HEIR, "0,2");
    put(HEIRS_HEIR, "0,2");
    put(NARROW, "2");
    return guardian;
}

static void assert_heirs_widened(void)
{
    g_assert_true(holds(HEIR, "0-2") && holds(HEIRS_HEIR, "0-2") && holds(NARROW, "2"));
}

static void test_heirs_widen_during_the_run(void)
{
    Guardian *guardian = start_and_make_heirs();
    set_smt(guardian, "on");
    assert_heirs_widened();
    release(guardian);
}

static void test_heirs_widen_at_the_end(void)
{
    Guardian *guardian = start_and_make_heirs();
    put("/sys/devices/system/cpu/cpu2/online", "1");
    g_assert_true(guardian_write(guardian, "/sys/devices/system/cpu/cpu2/online", "0", NULL));
    release(guardian);
    assert_heirs_widened();
}

/* The kernel widens the top by itself. Here it follows a journalled cpuset. */
static void test_heir_of_the_top(void)
{
    Guardian *guardian = start_and_change(600);
    put(TOP_SET, "0,2");
    put(NEW_SET, "0,2");
    g_assert_cmpint(mount(PARENT_SET, TOP_SET, NULL, MS_BIND, NULL), ==, 0);
    release(guardian);
    g_assert_true(holds(NEW_SET, "0-2"));
}

static void test_cpus_found_offline_are_not_owed(void)
{
    put(SMT, "off");
    Guardian *guardian = try_start(600, NULL);
    set_smt(guardian, "on");
    put(NEW_SET, "0-3");
    set_smt(guardian, "off");
    put(NEW_SET, "0-2");
    /* The kernel refuses a list with an offline CPU. */
    g_assert_cmpint(mount(NEW_SET, NEW_SET, NULL, MS_BIND, NULL), ==, 0);
    g_assert_cmpint(mount(NULL, NEW_SET, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), ==, 0);
    release(guardian);
    g_assert_false(g_file_test(JOURNAL, G_FILE_TEST_EXISTS));
}

static bool lists(Link *link, GPid pid)
{
    g_autoptr(GPtrArray) vms = link_list_vms(link, NULL);
    for (guint i = 0; i < vms->len; i++)
        if (((RunningVm *)vms->pdata[i])->pid == pid)
            return true;
    return false;
}

static GPid candidate;

/* The agent lacks a capability that the candidate has, and so cannot read its descriptors. */
static int look_with_less_privilege(void)
{
    g_assert_cmpint(prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE), ==, 0);
    g_autoptr(Link) link = link_open_local(NULL);
    return lists(link, candidate);
}

static bool is_listed(const char *program, const char *script, const char *options)
{
    g_autofree char *line =
        g_strdup_printf("sh|%s|-c|%s; echo; read line|%s", program, script, options);
    g_auto(GStrv) argv = g_strsplit(line, "|", -1);
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD;
    int input, output;
    char ready;
    g_assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, flags, NULL, NULL, &candidate, &input,
                                           &output, NULL, NULL));
    g_assert_cmpint(read(output, &ready, 1), ==, 1);
    g_assert_false(lists(host, candidate));
    int listed = in_child(look_with_less_privilege);
    g_assert_cmpint(listed, <=, 1);
    close(input);
    close(output);
    waitpid(candidate, NULL, 0);
    return listed;
}

static void test_vms_with_unreadable_descriptors(void)
{
    static const struct {
        bool is_vm;
        const char *program, *script, *options;
    } cases[] = {
        { true, "/usr/bin/qemu-system-x86_64", ":", "-accel|kvm" },
        { true, "qemu-system-x86_64", ":", "--enable-kvm" },
        { true, "qemu-system-x86_64", ":", "-M|q35,accel=kvm:tcg" },
        { true, "/usr/libexec/qemu-kvm", ":", "-m|512" },
        { true, "renamed", "printf 'CPU 12/KVM' >/proc/$$/comm", "-m|512" },
        { false, "renamed", "printf 'CPU 0/TCG' >/proc/$$/comm", "-m|512" },
        { false, "/usr/libexec/qemu-kvm", ":", "-accel|tcg" },
        { false, "qemu-system-x86_64", ":", "-name|accel=kvm" },
        { false, "qemu-system-x86_64", ":", "-machine|none,accel=kvm:tcg" },
        { false, "sudo", ":", "qemu-system-x86_64|-enable-kvm" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        if (is_listed(cases[i].program, cases[i].script, cases[i].options) != cases[i].is_vm)
            g_error("misjudged %s %s", cases[i].program, cases[i].options);
}

static char *warning;

static void keep_warning(ProgressKind kind, const char *text, int64_t remaining_s)
{
    (void)remaining_s;
    g_assert_cmpint(kind, ==, PROGRESS_WARNING);
    g_free(warning);
    warning = g_strdup(text);
}

/* No systemd answers in the private /run. */
static void test_fall_back_from_systemd_is_told(void)
{
    progress_set_sink(keep_warning);
    g_assert_cmpint(mount("none", "/usr/local", "tmpfs", 0, "mode=755"), ==, 0);
    release(start_and_change(600));
    g_assert_null(warning);

    put("/run/systemd/system/unit", "");
    put("/sys/fs/selinux/enforce", "1");
    release(start_and_change(600));
    g_assert_nonnull(strstr(warning, "could not start /usr/local/libexec/vmtax/vmtax-agent"));

    g_assert_cmpint(g_chmod("/usr/local/libexec", 0777), ==, 0);
    release(start_and_change(600));
    g_assert_nonnull(strstr(warning, "/var/lib/vmtax/vmtax-agent"));
    assert_as_found();
    g_assert_cmpint(umount("/usr/local"), ==, 0);
    g_clear_pointer(&warning, g_free);
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/surroundings/pid-namespace", test_pid_namespace_is_refused },
        { "/surroundings/new-cpusets", test_new_cpusets_are_journalled },
        { "/surroundings/heirs-during", test_heirs_widen_during_the_run },
        { "/surroundings/heirs-at-end", test_heirs_widen_at_the_end },
        { "/surroundings/heir-of-top", test_heir_of_the_top },
        { "/surroundings/found-offline", test_cpus_found_offline_are_not_owed },
        { "/surroundings/unreadable-vms", test_vms_with_unreadable_descriptors },
        { "/surroundings/systemd", test_fall_back_from_systemd_is_told },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
