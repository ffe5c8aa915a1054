/*
 * systemd-boot boots the entry that an EFI variable names, once. A trial's entry is a copy of the
 * host's own for that kernel, so that it loads the same microcode and initrd.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "host/boot.h"
#include "wire/wire.h"

/* /boot is last, since GRUB may have left entries there that systemd-boot cannot read. */
static const char *const directories[] = { "/efi/loader/entries", "/boot/efi/loader/entries",
                                           "/boot/loader/entries", NULL };

static bool has_entry_files(const BootFacts *facts)
{
    for_each_text(directory, directories) {
        g_autoptr(GPtrArray) paths = boot_facts_paths(facts, directory, ".conf");
        if (paths->len > 0)
            return true;
    }
    return false;
}

static bool check(const BootFacts *facts, GError **error)
{
    if (!boot_facts_have(facts, "systemd-boot"))
        return refuse(error, "it did not start this kernel");
    if (!boot_facts_have(facts, "bootctl"))
        return refuse(error, "the program bootctl is missing; install it");
    if (!has_entry_files(facts) && !facts->is_root)
        return refuse(error, "only root may read its entries here; try again with sudo");
    if (!has_entry_files(facts))
        return refuse(
            error, "there is no file in loader/entries under /efi, /boot/efi or /boot; mount its "
                   "partition. A unified kernel image cannot be given another command line");
    if (!pattern_matches("(?m)^\\S+ \\S+ efivarfs rw", boot_facts_file(facts, "/proc/mounts")))
        return refuse(error, "the EFI variables cannot be written; mount efivarfs for writing");
    return !boot_facts_have(facts, "one-shot") ||
           refuse(error, "someone else has chosen the next boot; reboot, or run: bootctl "
                         "set-oneshot ''");
}

static bool is_for_kernel(const char *entry, const char *kernel)
{
    g_autofree char *release = g_regex_escape_string(kernel, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?m)^[ \\t]*(version[ \\t]+%s|linux[ \\t]\\N*[-/]%s(/\\S+)?)\\s*$", release, release);
    return pattern_matches("(?m)^[ \\t]*linux[ \\t]", entry) && pattern_matches(pattern, entry);
}

/* Without a sort-key, the copy comes after the host's own entries. */
static char *copy_entry(const char *original, const char *line)
{
    GString *entry = g_string_new("title " WIRE_TRIAL_TITLE "\n");
    g_auto(GStrv) lines = g_strsplit(original, "\n", -1);
    for (char **kept = lines; *kept; kept++)
        if (pattern_matches("^(linux|initrd|devicetree)\\s", g_strstrip(*kept)))
            g_string_append_printf(entry, "%s\n", *kept);
    g_string_append_printf(entry, "options %s\n", line);
    return g_string_free(entry, false);
}

static bool describe(const BootFacts *facts, const char *kernel, const char *line, BootOrder *order,
                     GError **error)
{
    /* The host's entries can be split between the EFI partition and /boot. */
    for_each_text(directory, directories) {
        g_autoptr(GPtrArray) paths = boot_facts_paths(facts, directory, ".conf");
        for_each(const char, path, paths) {
            if (!is_for_kernel(boot_facts_file(facts, path), kernel))
                continue;
            g_autofree char *entry = copy_entry(boot_facts_file(facts, path), line);
            order->method = "systemd-boot";
            order->directory = directory;
            order->entry = g_strdupv((char *[]){ entry, NULL });
            return true;
        }
    }
    return refuse(error,
                  "systemd-boot has no entry file for the kernel %s; add one with kernel-install",
                  kernel);
}

const BootMethod boot_by_systemd_boot = {
    .name = "systemd-boot", .runs_firmware = true, .check = check, .describe = describe
};
