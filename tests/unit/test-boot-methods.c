#include "base/error.h"
#include "host/boot.h"
#include "support/host-files.h"

#define ENVIRONMENT "# GRUB Environment Block\n"
#define LINE "root=/dev/sda2 a=\"b c\" x=$y; nopti"

static const char debian_menu[] = "save_env next_entry\n"
                                  "menuentry 'New' --id simple {\n"
                                  "\tlinux\t/vmlinuz-6.1.0-10-amd64 root=/dev/sda2\n"
                                  "}\n"
                                  "submenu 'More' {\n"
                                  "\tmenuentry 'Old' --id old {\n"
                                  "\t\tsavedefault\n"
                                  "\t\tsearch --fs-uuid --set=root 12ab\n"
                                  "\t\tlinux\t/vmlinuz-6.1.0-1 root=/dev/sda2 quiet\n"
                                  "\t\tinitrd\t/intel-ucode.img /initrd.img-6.1.0-1\n"
                                  "\t}\n"
                                  "}\n"
                                  "source ${config_directory}/custom.cfg\n";

static BootFacts *make_facts(const char *present, const char *const *files)
{
    BootFacts *facts = g_new0(BootFacts, 1);
    facts->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    facts->present = g_strsplit(present, " ", -1);
    facts->environment_device = g_strdup("8:1");
    facts->is_root = true;
    host_files_set(facts->files, "/proc/cmdline", "BOOT_IMAGE=/vmlinuz-6.1.0-1 root=/dev/sda2");
    host_files_set(facts->files, "/sys/kernel/kexec_loaded", "0");
    for (; *files; files += 2)
        host_files_set(facts->files, files[0], files[1]);
    return facts;
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static BootFacts *debian(void)
{
    return make_facts("systemd kexec grub-editenv /boot/grub/grub.cfg /boot/vmlinuz-6.1.0-1 "
                      "/boot/initrd.img-6.1.0-1 /boot/vmlinuz-6.2",
                      (const char *[]){ "/boot/grub/grub.cfg", debian_menu, "/boot/grub/grubenv",
                                        ENVIRONMENT "next_entry=\n###", NULL });
}

static BootFacts *fedora(void)
{
    return make_facts(
        "systemd grub2-editenv /boot/grub2/grub.cfg /boot/vmlinuz-6.9.fc40",
        (const char *[]){ "/boot/grub2/grub.cfg", "save_env next_entry\ninsmod blscfg\nblscfg\n",
                          "/boot/grub2/grubenv", ENVIRONMENT "saved_entry=abc-6.9.fc40\n###",
                          "/boot/loader/entries/abc-6.9.fc40.conf",
                          "title Fedora\nversion 6.9.fc40\nlinux /vmlinuz-6.9.fc40\n"
                          "initrd /initramfs-6.9.fc40.img $tuned_initrd\noptions $kernelopts\n"
                          "id fedora\ngrub_users $grub_users",
                          NULL });
}

static void test_debians_entry_is_a_copy_with_the_trials_line(void)
{
    g_autoptr(BootFacts) facts = debian();
    g_auto(BootOrder) order = { 0 };
    g_assert_true(boot_method_choose(NULL, facts, NULL) == &boot_by_kexec);
    g_assert_true(boot_method_choose("grub", facts, NULL) == &boot_by_grub);
    g_assert_true(boot_by_grub.describe(facts, "6.1.0-1", LINE, &order, NULL));
    g_assert_cmpstr(order.method, ==, "grub-menu");
    g_assert_cmpstr(order.entry[0], ==,
                    "menuentry 'vmtax, for one boot' --unrestricted --id vmtax-trial {\n"
                    "\tsearch --fs-uuid --set=root 12ab\n"
                    "\tlinux\t/vmlinuz-6.1.0-1 root=/dev/sda2 'a=b c' 'x=$y;' nopti\n"
                    "\tinitrd\t/intel-ucode.img /initrd.img-6.1.0-1\n"
                    "}\n");
    GError *error = NULL;
    g_assert_false(boot_by_grub.describe(facts, "6.2", LINE, &order, &error));
    assert_error_says(&error, ERROR_REFUSED, "update-grub");
    g_assert_false(boot_by_kexec.describe(facts, "6.2", LINE, &order, &error));
    assert_error_says(&error, ERROR_REFUSED, "no initrd");
}

static void test_fedoras_entry_is_a_file_that_cannot_become_the_default(void)
{
    g_autoptr(BootFacts) facts = fedora();
    g_auto(BootOrder) order = { 0 };
    g_assert_true(boot_method_choose(NULL, facts, NULL) == &boot_by_grub);
    g_assert_true(boot_by_grub.describe(facts, "6.9.fc40", "ro nopti", &order, NULL));
    g_assert_cmpstr(order.method, ==, "grub-entries");
    g_assert_cmpstr(order.directory, ==, "/boot/grub2");
    g_assert_cmpstr(order.entry[0], ==,
                    "title vmtax, for one boot\nversion 0\nlinux /vmlinuz-6.9.fc40\n"
                    "initrd /initramfs-6.9.fc40.img $tuned_initrd\ngrub_users $grub_users\n"
                    "options ro nopti\n");
    host_files_set(facts->files, "/boot/grub2/grubenv", ENVIRONMENT "saved_entry=0\n");
    GError *error = NULL;
    g_assert_false(boot_method_check(&boot_by_grub, facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "grubby --set-default");
}

static void test_each_obstacle_is_named(void)
{
    const char *cases[][5] = {
        { "kexec", "8:1", "/sys/kernel/security/lockdown", "none [integrity]", "lockdown" },
        { "kexec", "8:1", "/proc/sys/kernel/kexec_load_disabled", "1", "kexec_load_disabled" },
        { "kexec", "8:1", "/sys/kernel/kexec_loaded", "1", "someone else" },
        { "grub", "8:1", "/proc/cmdline", "initrd=\\a\\initrd root=/dev/sda2", "systemd-boot" },
        { "grub", "8:1", "/boot/grub/grub.cfg", "menuentry x {\n}", "grub-mkconfig" },
        { "grub", "8:1", "/boot/grub/grubenv", ENVIRONMENT "next_entry=2\n", "someone else" },
        { "grub", "8:1", "/boot/grub/grubenv", "", "damaged" },
        { "grub", "254:0", "/sys/class/block/dm-0/dm/uuid", "LVM-abc", "on LVM" },
        { "grub", "254:0", "/sys/class/block/dm-0/dm/uuid", "CRYPT-LUKS1", "encrypted" },
        { "grub", "259:3", "/sys/class/block/md0p1/dev", "259:3", "on RAID" },
        { "grub", "0:31", "/proc/mounts", "rootfs / rootfs rw 0 0\n/dev/sda2 / btrfs rw 0 0",
          "on btrfs" },
        { "grub", "0:40", "/proc/mounts", "/dev/sda2 / ext4 rw 0 0\nbpool /boot zfs rw 0 0",
          "on zfs" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(BootFacts) facts = debian();
        g_free(facts->environment_device);
        facts->environment_device = g_strdup(cases[i][1]);
        host_files_set(facts->files, "/sys/class/block/dm-0/dev", "254:0");
        host_files_set(facts->files, cases[i][2], cases[i][3]);
        GError *error = NULL;
        g_assert_null(boot_method_choose(cases[i][0], facts, &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][4]);
    }
}

static void test_a_vm_that_would_be_resumed_makes_the_host_busy(void)
{
    g_autoptr(BootFacts) facts = debian();
    GError *error = NULL;
    host_files_set(facts->files, "/var/lib/libvirt/libvirt-guests", "");
    g_assert_true(boot_check_no_autostart(facts, NULL));
    host_files_set(facts->files, "/var/lib/libvirt/libvirt-guests",
                   "default 5f0c2a9e-7d41-4b6a-9c1e-3a8f6b2d4e70");
    g_assert_false(boot_check_no_autostart(facts, &error));
    assert_error_says(&error, ERROR_BUSY, "would resume");
}

/* NOLINTEND(bugprone-suspicious-missing-comma) */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/boot-methods/debians-entry-is-a-copy-with-the-trials-line",
                    test_debians_entry_is_a_copy_with_the_trials_line);
    g_test_add_func("/boot-methods/fedoras-entry-is-a-file-that-cannot-become-the-default",
                    test_fedoras_entry_is_a_file_that_cannot_become_the_default);
    g_test_add_func("/boot-methods/each-obstacle-is-named", test_each_obstacle_is_named);
    g_test_add_func("/boot-methods/a-vm-that-would-be-resumed-makes-the-host-busy",
                    test_a_vm_that_would_be_resumed_makes_the_host_busy);
    return g_test_run();
}
