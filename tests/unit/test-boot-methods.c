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

static const BootMethod *choose_for(const char *study_name, GHashTable *host, const char *name,
                                    const BootFacts *facts, GError **error)
{
    g_autoptr(Study) study = study_load(study_name, &(StudyOverrides){ 0 }, NULL);
    g_autoptr(Facts) found = host_facts(host);
    return boot_method_for_study(name, facts, study, found, error);
}

static const BootMethod *choose(const char *name, const BootFacts *facts, GError **error)
{
    g_autoptr(GHashTable) host = host_files_load("default");
    return choose_for("meltdown", host, name, facts, error);
}

static void test_debians_entry_is_a_copy_with_the_trials_line(void)
{
    g_autoptr(BootFacts) facts = debian();
    g_auto(BootOrder) order = { 0 };
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_kexec);
    g_assert_true(choose("grub", facts, NULL) == &boot_by_grub);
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
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_grub);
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

static void test_an_entry_files_options_are_quoted_or_refused(void)
{
    g_autoptr(BootFacts) facts = fedora();
    g_auto(BootOrder) order = { 0 };
    const char *line = "ro ds=nocloud;s=/seed/ \"a=b c\" x=1&y #z nopti";
    g_assert_true(boot_by_grub.describe(facts, "6.9.fc40", line, &order, NULL));
    g_assert_cmpstr(strstr(order.entry[0], "options"), ==,
                    "options ro 'ds=nocloud;s=/seed/' 'a=b c' 'x=1&y' '#z' nopti\n");
    GError *error = NULL;
    g_assert_false(boot_by_grub.describe(facts, "6.9.fc40", "ro memmap=4G$0x1000", &order, &error));
    assert_error_says(&error, ERROR_REFUSED, "'memmap=4G$0x1000'");
}

static BootFacts *with_systemd_boot(const char *present)
{
    return make_facts(
        present, (const char *[]){
                     "/proc/cmdline", "initrd=\\abc\\6.12.1\\initrd root=/dev/sda2", "/proc/mounts",
                     "efivarfs /sys/firmware/efi/efivars efivarfs rw,nosuid 0 0",
                     "/boot/loader/entries/left-by-grub.conf", "linux /vmlinuz-6.12.1\n",
                     "/efi/loader/entries/abc-6.12.1-rt.conf",
                     "version 6.12.1-rt\nlinux /abc/6.12.1-rt/linux\n",
                     "/efi/loader/entries/abc-6.12.1.conf",
                     "title  Debian\r\nsort-key  debian\r\noptions  quiet\r\n"
                     "linux  /abc/6.12.1/linux\r\ninitrd  /abc/ucode\r\ninitrd  /abc/6.12.1/initrd",
                     NULL });
}

static void test_systemd_boots_entry_is_a_copy_with_the_trials_line(void)
{
    g_autoptr(BootFacts) facts = with_systemd_boot("systemd systemd-boot bootctl");
    g_auto(BootOrder) order = { 0 };
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_systemd_boot);
    g_assert_true(boot_by_systemd_boot.describe(facts, "6.12.1", LINE, &order, NULL));
    g_assert_cmpstr(order.directory, ==, "/efi/loader/entries");
    g_assert_cmpstr(order.entry[0], ==,
                    "title vmtax, for one boot\nlinux  /abc/6.12.1/linux\ninitrd  /abc/ucode\n"
                    "initrd  /abc/6.12.1/initrd\noptions " LINE "\n");
    GError *error = NULL;
    g_assert_false(boot_by_systemd_boot.describe(facts, "6.12", LINE, &order, &error));
    assert_error_says(&error, ERROR_REFUSED, "kernel-install");

    host_files_set(facts->files, "/proc/mounts",
                   "efivarfs /sys/firmware/efi/efivars efivarfs ro 0 0");
    g_assert_null(choose("systemd-boot", facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "cannot be written");
    g_hash_table_remove_all(facts->files);
    g_assert_null(choose("systemd-boot", facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "unified kernel image");
    g_autoptr(BootFacts) taken = with_systemd_boot("systemd systemd-boot bootctl one-shot");
    g_assert_null(choose("systemd-boot", taken, &error));
    assert_error_says(&error, ERROR_REFUSED, "someone else");
}

static void test_each_obstacle_is_named(void)
{
    const char *cases[][5] = {
        { "kexec", "8:1", "/proc/sys/kernel/kexec_load_disabled", "1", "kexec_load_disabled" },
        { "kexec", "8:1", "/sys/kernel/kexec_loaded", "1", "someone else" },
        { "grub", "8:1", "/sys/kernel/kexec_loaded", "1", "which a reboot would lose" },
        { "grub", "8:1", "/proc/cmdline", "initrd=\\a\\initrd root=/dev/sda2",
          "another boot loader" },
        { "systemd-boot", "8:1", "/proc/cmdline", "BOOT_IMAGE=/a", "did not start this kernel" },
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
        g_assert_null(choose(cases[i][0], facts, &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][4]);
    }
}

static void test_under_lockdown_kexec_is_the_last_resort(void)
{
    g_autoptr(BootFacts) facts = debian();
    host_files_set(facts->files, "/sys/kernel/security/lockdown", "[none] integrity");
    g_assert_null(boot_method_condition(&boot_by_kexec, facts));
    host_files_set(facts->files, "/sys/kernel/security/lockdown", "none [integrity]");
    g_assert_nonnull(strstr(boot_method_condition(&boot_by_kexec, facts), "signature"));
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_grub);
    g_assert_true(choose("kexec", facts, NULL) == &boot_by_kexec);
    host_files_set(facts->files, "/sys/class/block/md0/dev", "8:1");
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_kexec);
}

static void test_no_kexec_where_automatic_ibrs_would_stay_on(void)
{
    g_autoptr(BootFacts) facts = debian();
    g_autoptr(GHashTable) zen_2 = host_files_load("made-up-rome-2x64");
    g_autoptr(GHashTable) intel = host_files_load("made-up-bhi-of-april-2024");
    g_autoptr(GHashTable) zen_4 = host_files_load("made-up-genoa-2x96");
    g_assert_true(choose_for("mitigations", zen_2, NULL, facts, NULL) == &boot_by_kexec);
    g_assert_true(choose_for("mitigations", intel, NULL, facts, NULL) == &boot_by_kexec);
    g_assert_true(choose_for("mitigations", zen_4, NULL, facts, NULL) == &boot_by_grub);
    g_assert_true(choose_for("mds", zen_4, NULL, facts, NULL) == &boot_by_kexec);
    GError *error = NULL;
    g_assert_null(choose_for("mitigations", zen_4, "kexec", facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "under 'all-off', 'no-spectre-v2', since");

    /* A host that was booted without it has it from the first trial that asks for it. */
    host_files_set(zen_4, CPU_DIRECTORY "/vulnerabilities/spectre_v2", "Vulnerable");
    host_files_set(zen_4, "/proc/cpuinfo", "vendor_id : AuthenticAMD\nflags : ibrs_enhanced");
    host_files_set(facts->files, "/sys/class/block/md0/dev", "8:1");
    g_assert_null(choose_for("mitigations", zen_4, NULL, facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "pick the others with --configuration");

    const char *source = "<study><configuration name='a' host-parameters='spectre_v2=retpoline'/>"
                         "<workload name='syscall'/></study>";
    g_autoptr(Study) study = study_load_text("/study.xml", source, &(StudyOverrides){ 0 }, NULL);
    g_autoptr(Facts) found = host_facts(zen_4);
    g_assert_false(boot_by_kexec.check_study(study, found, NULL));
}

#define EFI "/boot/efi/EFI/"
#define BY_ENTRIES "save_env next_entry\ninsmod blscfg\nblscfg\n"

static void test_grubs_files_may_be_on_the_efi_partition(void)
{
    g_autoptr(BootFacts) facts = make_facts(
        "systemd grub2-editenv /boot/vmlinuz-4.18",
        (const char *[]){ EFI "own/grub.cfg", BY_ENTRIES, EFI "own/grubenv",
                          ENVIRONMENT "saved_entry=a\n", "/boot/loader/entries/a.conf",
                          "linux /vmlinuz-4.18", EFI "BOOT/grub.cfg", "configfile x", NULL });
    g_auto(BootOrder) order = { 0 };
    g_assert_true(choose(NULL, facts, NULL) == &boot_by_grub);
    g_assert_true(boot_by_grub.describe(facts, "4.18", "ro", &order, NULL));
    g_assert_cmpstr(order.method, ==, "grub-entries");
    g_assert_cmpstr(order.directory, ==, EFI "own");

    host_files_set(facts->files, EFI "another/grub.cfg", BY_ENTRIES);
    GError *error = NULL;
    g_assert_null(choose("grub", facts, &error));
    assert_error_says(&error, ERROR_REFUSED, "clearly this system's");

    const char *cases[][2] = {
        { "uefi " EFI "own/grubenv", EFI "own" },
        { "uefi /boot/grub2/grub.cfg " EFI "own/grubenv", EFI "own" },
        { "/boot/grub2/grub.cfg " EFI "own/grubenv", "/boot/grub2" },
        { "uefi /boot/grub2/grub.cfg /boot/grub2/grubenv", "/boot/grub2" },
        { "uefi /boot/grub/grub.cfg", "/boot/grub" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_strfreev(facts->present);
        facts->present = g_strsplit(cases[i][0], " ", -1);
        g_assert_cmpstr(boot_facts_grub_directory(facts), ==, cases[i][1]);
    }
}

static void test_a_vm_that_would_be_resumed_makes_the_host_busy(void)
{
    g_autoptr(BootFacts) facts = debian();
    GError *error = NULL;
    host_files_set(facts->files, "/var/lib/libvirt/libvirt-guests", "");
    g_assert_true(boot_facts_check_no_autostart(facts, NULL));
    host_files_set(facts->files, "/var/lib/libvirt/libvirt-guests",
                   "default 5f0c2a9e-7d41-4b6a-9c1e-3a8f6b2d4e70");
    g_assert_false(boot_facts_check_no_autostart(facts, &error));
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
    g_test_add_func("/boot-methods/under-lockdown-kexec-is-the-last-resort",
                    test_under_lockdown_kexec_is_the_last_resort);
    g_test_add_func("/boot-methods/no-kexec-where-automatic-ibrs-would-stay-on",
                    test_no_kexec_where_automatic_ibrs_would_stay_on);
    g_test_add_func("/boot-methods/grubs-files-may-be-on-the-efi-partition",
                    test_grubs_files_may_be_on_the_efi_partition);
    g_test_add_func("/boot-methods/quoting", test_an_entry_files_options_are_quoted_or_refused);
    g_test_add_func("/boot-methods/systemd-boots-entry-is-a-copy-with-the-trials-line",
                    test_systemd_boots_entry_is_a_copy_with_the_trials_line);
    return g_test_run();
}
