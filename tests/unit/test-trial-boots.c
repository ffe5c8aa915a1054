/*
 * The guardian's part in trial boots, on a private host. A boot there is a new boot id and command
 * line, and the system's tools only note what they were asked.
 */
#include "host/boot.h"
#include "support/private-host.h"

#include <glib/gstdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define ENVIRONMENT "/boot/grub2/grubenv"
#define MENU "/boot/grub2/custom.cfg"
#define ENTRY "/boot/loader/entries/vmtax-trial.conf"
#define UNIT "/etc/systemd/system/multi-user.target.wants/vmtax-boot.service"
#define RECORD "/var/lib/vmtax/boots"
#define ASKED "/boot/asked"
#define TIMERS "/boot/timers"
#define FOUND_ENVIRONMENT "# GRUB Environment Block\nsaved_entry=a"

static void put_tool(const char *name, const char *script)
{
    g_autofree char *path = g_build_filename("/usr/local/sbin", name, NULL);
    g_autofree char *text = g_strconcat("#!/bin/sh\n", script, NULL);
    put(path, text);
    g_assert_cmpint(g_chmod(path, 0755), ==, 0);
}

static void boot(const char *id, const char *line)
{
    put("/boot/id", id);
    put("/boot/line", line);
    put(ASKED, "");
}

static void set_up(void)
{
    const char *const hidden[] = { "/boot", "/etc", "/usr/local" };
    for (size_t i = 0; i < G_N_ELEMENTS(hidden); i++)
        g_assert_cmpint(mount("none", hidden[i], "tmpfs", 0, "mode=755"), ==, 0);
    put_tool("systemd-run", "for last; do :; done; echo $last >" ASKED "; echo \"$*\" >>" TIMERS);
    put_tool("systemctl", "");
    put_tool("grub2-editenv", "sed -i /^next_entry=/d $1; [ $2 = unset ] || echo $3 >>$1");
    put(ENVIRONMENT, FOUND_ENVIRONMENT "\n");
    boot("first", "ro");
    g_assert_cmpint(mount("/boot/id", "/proc/sys/kernel/random/boot_id", NULL, MS_BIND, NULL), ==,
                    0);
    g_assert_cmpint(mount("/boot/line", "/proc/cmdline", NULL, MS_BIND, NULL), ==, 0);
}

static void reboot_by(const char *method)
{
    const BootOrder order = { method, "/boot/grub2", (char *[]){ "the entry\n", NULL },
                              .lease_s = 1000000000 };
    GError *error = NULL;
    guardian_reboot(try_start(30, NULL), &order, &error);
    g_assert_no_error(error);
    g_assert_true(holds(ASKED, "reboot") && g_file_test(UNIT, G_FILE_TEST_IS_REGULAR));
    g_assert_true(holds(ENVIRONMENT, FOUND_ENVIRONMENT "\nnext_entry=vmtax-trial"));
}

static GuardianState state(void)
{
    GuardianState found = GUARDIAN_IDLE;
    g_assert_true(guardian_inspect(host, &found, NULL, NULL));
    return found;
}

static void assert_no_trace(void)
{
    g_assert_cmpint(state(), ==, GUARDIAN_IDLE);
    g_assert_true(holds(ENVIRONMENT, FOUND_ENVIRONMENT));
    const char *const files[] = { ENTRY, UNIT, RECORD };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        g_assert_false(g_file_test(files[i], G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK));
}

static void test_only_its_own_run_gets_a_trial_boot_and_the_end_is_a_reboot(void)
{
    set_up();
    put(FLUSH, "always");
    reboot_by("grub-entries");
    g_assert_true(holds(ENTRY, "the entry"));
    boot("second", "ro nopti vmtax.trial=1");
    put(FLUSH, "never");
    GError *error = NULL;
    g_assert_cmpint(state(), ==, GUARDIAN_ACTIVE);
    g_assert_null(
        guardian_start(host, &(GuardianTerms){ "study y", "theirs-", .lease_s = 30 }, &error));
    take_error(&error, ERROR_BUSY, "study x");
    g_assert_false(guardian_restore(host, notes, &error));
    take_error(&error, ERROR_BUSY, "study x");

    Guardian *guardian = try_start(30, NULL);
    g_assert_false(g_file_test(ENTRY, G_FILE_TEST_EXISTS));
    release(guardian);
    g_assert_true(holds(ASKED, "reboot"));
    g_assert_cmpint(state(), ==, GUARDIAN_ABANDONED);

    boot("third", "ro");
    put(FLUSH, "cond");
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_true(holds(FLUSH, "always") && holds(ASKED, ""));
    assert_no_trace();
}

static void test_the_administrators_own_entries_stay(void)
{
    /* Before, what is added meanwhile, and after. */
    const char *cases[][3] = {
        { NULL, "", NULL },
        { "", "", "" },
        { "mine", "", "mine" },
        { "mine\n", "later\n", "mine\nlater\n" },
        { NULL, "later\n", "later\n" },
        { "mine", "later\n", "mine\nlater\n" },
    };
    set_up();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *id = g_strdup_printf("boot-%zu", i);
        g_autofree char *armed = NULL;
        g_autofree char *left = NULL;
        g_unlink(MENU);
        g_assert_true(!cases[i][0] || g_file_set_contents(MENU, cases[i][0], -1, NULL));
        reboot_by("grub-menu");
        g_assert_true(g_file_get_contents(MENU, &armed, NULL, NULL));
        g_assert_nonnull(strstr(armed, "\nthe entry\n"));
        g_autofree char *edited = g_strconcat(armed, cases[i][1], NULL);
        g_assert_true(g_file_set_contents(MENU, edited, -1, NULL));
        boot(id, "ro");
        release(try_start(30, NULL));
        g_file_get_contents(MENU, &left, NULL, NULL);
        g_assert_cmpstr(left, ==, cases[i][2]);
        assert_no_trace();
    }
}

static void test_a_reboot_that_cannot_start_is_undone(void)
{
    set_up();
    put_tool("systemd-run", "echo no bus; exit 1");
    const BootOrder order = { "grub-entries", "/boot/grub2", (char *[]){ "x", NULL },
                              .lease_s = 9 };
    Guardian *guardian = try_start(30, NULL);
    GError *error = NULL;
    g_assert_false(guardian_reboot(guardian, &order, &error));
    take_error(&error, ERROR_FAILED, "systemd-run failed: no bus");
    release(guardian);
    assert_no_trace();
}

static void test_a_kernel_that_lockdown_rejects_causes_no_reboot(void)
{
    set_up();
    put_tool("kexec", "echo kexec_file_load failed; exit 1");
    put("/sys/kernel/kexec_loaded", "0");
    put("/sys/kernel/security/lockdown", "none [integrity]");
    const BootOrder order = { "kexec", "", (char *[]){ "/boot/k", "/boot/i", "ro", NULL },
                              .lease_s = 9 };
    Guardian *guardian = try_start(30, NULL);
    GError *error = NULL;
    g_assert_false(guardian_reboot(guardian, &order, &error));
    take_error(&error, ERROR_FAILED, "only a kernel with a trusted signature");
    release(guardian);
    g_assert_true(holds(ASKED, ""));
    assert_no_trace();
}

static void test_grubs_environment_is_found_through_its_link(void)
{
    const char *own = "/boot/efi/EFI/own/grubenv";
    set_up();
    put(own, FOUND_ENVIRONMENT "\n");
    put("/boot/efi/EFI/own/grub.cfg", "blscfg\n");
    put("/boot/efi/EFI/stale/grub.cfg", "blscfg\n");
    g_assert_cmpint(g_unlink(ENVIRONMENT), ==, 0);
    g_assert_cmpint(symlink("../efi/EFI/own/grubenv", ENVIRONMENT), ==, 0);
    g_autoptr(BootFacts) facts = boot_facts_read(host, NULL);
    g_assert_cmpstr(boot_facts_grub_directory(facts), ==, "/boot/efi/EFI/own");

    const BootOrder order = { "grub-entries", boot_facts_grub_directory(facts),
                              (char *[]){ "x", NULL }, .lease_s = 1000000000 };
    g_assert_true(guardian_reboot(try_start(30, NULL), &order, NULL));
    g_assert_true(holds(own, FOUND_ENVIRONMENT "\nnext_entry=vmtax-trial"));
    boot("second", "ro");
    release(try_start(30, NULL));
    g_assert_true(g_file_test(ENVIRONMENT, G_FILE_TEST_IS_SYMLINK));
    assert_no_trace();
}

static void test_a_reboot_that_never_comes_is_withdrawn_by_a_timer(void)
{
    set_up();
    const BootOrder order = { "grub-entries", "/boot/grub2", (char *[]){ "x", NULL },
                              .lease_s = 1 };
    g_assert_true(guardian_reboot(try_start(30, NULL), &order, NULL));
    g_autofree char *timers = NULL;
    g_assert_true(g_file_get_contents(TIMERS, &timers, NULL, NULL));
    g_auto(GStrv) parts = g_regex_split_simple("--on-active=3 \\S+ (/.* restore)\n", timers, 0, 0);
    g_assert_cmpuint(g_strv_length(parts), ==, 3);
    EVENTUALLY(state() == GUARDIAN_ABANDONED);
    g_autofree char *said = NULL;
    g_assert_true(g_spawn_command_line_sync(parts[1], &said, NULL, NULL, NULL));
    assert_no_trace();
}

static void test_a_vm_on_the_trial_boot_means_not_restored(void)
{
    set_up();
    reboot_by("grub-entries");
    boot("second", "ro nopti vmtax.trial=1");
    pid_t other = start_vm("guest=web,debug-threads=on");
    GError *error = NULL;
    g_assert_null(try_start(30, &error));
    take_error(&error, ERROR_NOT_RESTORED, "not rebooted under another VM: web");
    g_assert_true(holds(ASKED, ""));
    end_process(other);
}

static void test_a_trial_boot_is_known_without_its_record(void)
{
    set_up();
    boot("second", "ro vmtax.trial=1");
    g_assert_cmpint(state(), ==, GUARDIAN_ABANDONED);
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_true(holds(ASKED, "reboot"));
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/trial/own-run", test_only_its_own_run_gets_a_trial_boot_and_the_end_is_a_reboot },
        { "/trial/own-entries", test_the_administrators_own_entries_stay },
        { "/trial/undone", test_a_reboot_that_cannot_start_is_undone },
        { "/trial/lockdown", test_a_kernel_that_lockdown_rejects_causes_no_reboot },
        { "/trial/efi", test_grubs_environment_is_found_through_its_link },
        { "/trial/never-comes", test_a_reboot_that_never_comes_is_withdrawn_by_a_timer },
        { "/trial/other-vm", test_a_vm_on_the_trial_boot_means_not_restored },
        { "/trial/no-record", test_a_trial_boot_is_known_without_its_record },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
