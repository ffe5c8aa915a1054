/*
 * The user's disks and QEMU's logs under libvirt's real system daemon. It runs in namespaces, on
 * directories of its own, and has only its storage driver, so it can start no guest.
 */
#include "base/files.h"
#include "guest/storage.h"
#include "guest/sweep.h"

#include <libvirt/virterror.h>
#include <unistd.h>

#define DISKS "/var/lib/disks"
#define LOGS "/var/log/libvirt/qemu"
#define PROFILES "/etc/apparmor.d/libvirt"

/* The daemon ends with the namespace's first process, which is this program. */
static const char enter_script[] =
    "for directory in /run /var/lib /var/log /var/cache; do mount -t tmpfs -o mode=755 own "
    "$directory; done\n"
    "mkdir -p /run/drivers /run/upper /run/work /var/lib/libvirt/images " DISKS " " LOGS "\n"
    "mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work own /etc\n"
    "mkdir -p /etc/libvirt " PROFILES "\n"
    "mount -t tmpfs own /etc/libvirt; mount -t tmpfs own " PROFILES "\n"
    "find /usr/lib*/ -maxdepth 4 -name libvirt_driver_storage.so -exec cp {} /run/drivers ';'\n"
    "echo 'auth_unix_rw = \"none\"' >/etc/libvirt/libvirtd.conf\n"
    "LIBVIRT_DRIVER_DIR=/run/drivers /usr/sbin/libvirtd --daemon\n"
    "exec \"$0\" \"$@\"";

static Hypervisor daemon_of_system = { .driver = DRIVER_SYSTEM };

static void run(const char *script)
{
    int status = -1;
    g_assert_true(g_spawn_sync(DISKS, (char *[]){ "sh", "-ec", (char *)script, NULL }, NULL,
                               G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

static void assert_holds(const char *directory, const char *expected)
{
    g_auto(GStrv) names = files_list(directory);
    g_autofree char *all = g_strjoinv(" ", names);
    g_assert_cmpstr(all, ==, expected);
}

static Storage *open_original(const char *path)
{
    const Original original = { .disk_path = path, .disk_format = "qcow2", .disk_bytes = 4 << 20 };
    GError *error = NULL;
    Storage *storage = storage_open_original(&daemon_of_system, &original, &error);
    g_assert_no_error(error);
    return storage;
}

static void test_only_a_whole_disk_that_anyone_may_read_is_used_in_place(void)
{
    run("umask 022; qemu-img create -qf qcow2 public 4M; ln -s public link\n"
        "qemu-img create -qf qcow2 -F qcow2 -b public layered\n"
        "cp public private; chmod 640 private; mkdir -m 750 home; cp public home");
    static const char *const copied[] = { DISKS "/layered", DISKS "/private",
                                          DISKS "/home/public" };
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++) {
        g_autoptr(Storage) storage = open_original(copied[i]);
        g_assert_false(storage->is_base_foreign);
        g_assert_cmpstr(storage->base_path, ==, STORAGE_POOL_PATH "/run-original");
    }
    assert_holds(STORAGE_POOL_PATH, "");
    g_autoptr(Storage) storage = open_original(DISKS "/link");
    g_assert_true(storage->is_base_foreign !=
                  g_file_test("/sys/fs/selinux/enforce", G_FILE_TEST_EXISTS));
}

static void test_a_templates_overlay_rests_on_a_whole_copy(void)
{
    run("head -c 4M /dev/urandom >bottom; qemu-img create -qf qcow2 -F raw -b bottom top\n"
        "chmod 600 bottom top; chown 123:456 bottom top; stat -c '%u %g %a %z' bottom top >before");
    const CachedFile disk = { "0123456789abcdef", "disk", "/absent" };
    const Original original = { .disk_path = DISKS "/top",
                                .disk_format = "qcow2",
                                .disk_bytes = 4 << 20 };
    g_autoptr(Storage) storage = storage_open(&daemon_of_system, 4 << 20, "qcow2", NULL);
    storage->base_path = storage_begin_overlay(storage, &disk, &original, NULL);
    g_assert_true(storage->base_path && storage_pool_keep_overlay(storage, disk.hash, NULL));
    g_assert_true(storage_pool_has_overlay(&daemon_of_system, disk.hash));
    run("stat -c '%u %g %a %z' bottom top | cmp - before; mv bottom content; rm top\n"
        "qemu-img compare -q content " STORAGE_POOL_PATH "/image-0123456789abcdef.disk\n"
        "[ $(stat -c %a " STORAGE_POOL_PATH "/image-0123456789abcdef.original) = 600 ]");
    g_assert_true(storage_pool_forget(&daemon_of_system, disk.hash, NULL));
    assert_holds(STORAGE_POOL_PATH, "");
}

static void test_a_runs_copy_is_swept_only_between_runs(void)
{
    run("umask 077; qemu-img create -qf qcow2 secret 4M");
    g_autoptr(Storage) storage = open_original(DISKS "/secret");
    g_strfreev(storage_pool_sweep(&daemon_of_system, false, NULL));
    assert_holds(STORAGE_POOL_PATH, "run-original");
    g_strfreev(storage_pool_sweep(&daemon_of_system, true, NULL));
    assert_holds(STORAGE_POOL_PATH, "");
}

static void test_only_vmtaxs_logs_and_profiles_go(void)
{
    run("id=00000000-0000-4000-8000-0000000000\n"
        "make() { printf 'qemu \\\\\\n-uuid %s \\\\\\n' $id$2 >" LOGS "/$1.log\n"
        "    touch -d \"$2 days ago\" " LOGS "/$1.log " PROFILES "/libvirt-$id$2; }\n"
        "for age in $(seq 10 22); do make vmtax-0123abcd-$age $age; done\n"
        "make vmtax-mine 30; make web 31");
    sweep_logs(&daemon_of_system);
    sweep_log(&daemon_of_system, "vmtax-0123abcd-10");
    g_autoptr(GString) kept = g_string_new(NULL);
    for (int age = 11; age < 20; age++)
        g_string_append_printf(kept, "vmtax-0123abcd-%d.log ", age);
    assert_holds(LOGS, g_string_append(kept, "vmtax-mine.log web.log")->str);
    assert_holds(PROFILES, "libvirt-00000000-0000-4000-8000-000000000030 "
                           "libvirt-00000000-0000-4000-8000-000000000031");
    g_assert_null(virStoragePoolLookupByName(daemon_of_system.connection, "vmtax-logs"));
}

static void skip(void)
{
    g_test_skip("this needs root with namespaces, libvirtd and qemu-img");
}

static bool can_run(void)
{
    int status = -1;
    g_spawn_command_line_sync("sh -c '{ unshare --mount --pid --fork --mount-proc true && "
                              "command -v qemu-img; } >/dev/null 2>&1'",
                              NULL, NULL, &status, NULL);
    return geteuid() == 0 && access("/usr/sbin/libvirtd", X_OK) == 0 && status == 0;
}

static void ignore_error(void *unused G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

int main(int argc, char **argv)
{
    bool is_inside = argc == 2 && g_str_equal(argv[1], "inside") && getpid() == 1;
    if (!is_inside && can_run())
        return execlp("unshare", "unshare", "--mount", "--net", "--pid", "--fork", "--kill-child",
                      "--mount-proc", "sh", "-ec", enter_script, argv[0], "inside", NULL);
    g_test_init(&argc, &argv, NULL);
    if (!is_inside) {
        g_test_add_func("/daemon-files/all", skip);
        return g_test_run();
    }
    virSetErrorFunc(NULL, ignore_error);
    daemon_of_system.host = link_open_local(NULL);
    daemon_of_system.connection = virConnectOpen("storage:///system");
    g_assert_nonnull(daemon_of_system.connection);
    g_test_add_func("/daemon-files/in-place",
                    test_only_a_whole_disk_that_anyone_may_read_is_used_in_place);
    g_test_add_func("/daemon-files/template", test_a_templates_overlay_rests_on_a_whole_copy);
    g_test_add_func("/daemon-files/sweep", test_a_runs_copy_is_swept_only_between_runs);
    g_test_add_func("/daemon-files/logs", test_only_vmtaxs_logs_and_profiles_go);
    int status = g_test_run();
    virConnectClose(daemon_of_system.connection);
    link_close(daemon_of_system.host);
    return status;
}
