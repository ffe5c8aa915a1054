/*
 * A trial's entry is a copy of the host's own for that kernel, so that it finds the same partition
 * and loads the same microcode. Debian has its entries in grub.cfg, and Fedora in a file each.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "host/boot-line.h"
#include "host/boot.h"
#include "wire/wire.h"

#define ENTRIES "/boot/loader/entries/"

static const char *read_own(const BootFacts *facts, const char *name)
{
    g_autofree char *path = g_build_filename(boot_facts_grub_directory(facts), name, NULL);
    return boot_facts_file(facts, path);
}

static bool uses_entry_files(const BootFacts *facts)
{
    return pattern_matches("(?m)^\\s*blscfg\\s*$", read_own(facts, "grub.cfg"));
}

/* Of the last and longest mount point above GRUB's directory. */
static char *find_file_system(const BootFacts *facts)
{
    const char *directory = boot_facts_grub_directory(facts);
    const char *own = g_str_has_prefix(directory, EFI_PREFIX) ? "/boot/efi" : directory;
    const char *points[] = { own, "/boot", "/", NULL };
    for_each_text(point, points) {
        g_autofree char *pattern = g_strdup_printf("(?s:.*)^\\S+ %s (\\S+) ", point);
        char *type = pattern_capture(pattern, boot_facts_file(facts, "/proc/mounts"));
        if (type)
            return type;
    }
    return g_strdup("a file system that is no partition");
}

/* NULL where the environment is on a plain partition. */
static char *name_unwritable_store(const BootFacts *facts)
{
    if (g_str_has_prefix(facts->environment_device, "0:"))
        return find_file_system(facts);
    g_autoptr(GPtrArray) devices = boot_facts_paths(facts, "/sys/class/block/", "/dev");
    for_each(const char, device, devices) {
        if (!g_str_equal(boot_facts_file(facts, device), facts->environment_device))
            continue;
        g_autofree char *directory = g_path_get_dirname(device);
        g_autofree char *uuid_path = g_build_filename(directory, "dm/uuid", NULL);
        const char *uuid = boot_facts_file(facts, uuid_path);
        if (!uuid)
            return g_strdup("RAID");
        return g_strdup(g_str_has_prefix(uuid, "LVM-") ? "LVM" : "a mapped or encrypted device");
    }
    return NULL;
}

static bool check_environment(const BootFacts *facts, GError **error)
{
    const char *directory = boot_facts_grub_directory(facts);
    const char *environment = read_own(facts, "grubenv");
    const char *tool = g_str_equal(directory, DEBIAN_DIRECTORY) ? "grub-editenv" : "grub2-editenv";
    if (!boot_facts_have(facts, tool))
        return refuse(error, "%s is missing; install GRUB's tools", tool);
    if (!environment || !g_str_has_prefix(environment, "# GRUB Environment Block"))
        return refuse(error, "%s/grubenv is missing or damaged; run '%s - create'", directory,
                      tool);
    g_autofree char *store = name_unwritable_store(facts);
    if (store)
        return refuse(error,
                      "%s/grubenv is on %s, where GRUB cannot write, so \"once\" would become "
                      "\"always\"",
                      directory, store);
    if (pattern_matches("(?m)^next_entry=.", environment))
        return refuse(
            error, "someone else has chosen the next boot; reboot, or run '%s - unset next_entry'",
            tool);

    /* Were the default a position in the menu, one more entry file could move it. */
    g_autofree char *saved = pattern_capture("^saved_entry=(.+)$", environment);
    g_autofree char *path = g_strconcat(ENTRIES, text_or(saved, ""), ".conf", NULL);
    return !uses_entry_files(facts) || boot_facts_file(facts, path) ||
           refuse(error, "the default entry is not saved by name, so another entry could change "
                         "it; name it with 'grubby --set-default'");
}

static bool check(const BootFacts *facts, GError **error)
{
    const char *directory = boot_facts_grub_directory(facts);
    const char *line = boot_facts_file(facts, "/proc/cmdline");
    const char *menu = read_own(facts, "grub.cfg");
    /* Only GRUB's own line names the image, and a trial by kexec has lost that word. */
    bool may_hide_it = line && boot_line_is_trial(line) && !boot_facts_have(facts, "systemd-boot");
    if (!may_hide_it && (!line || !g_str_has_prefix(line, "BOOT_IMAGE=")))
        return refuse(error, "another boot loader started this kernel");
    if (!menu && !facts->is_root)
        return refuse(error, "only root may read its files here; try again with sudo");
    if (!menu)
        return refuse(error,
                      "there is no %s/grub.cfg, nor one menu under " EFI_PREFIX
                      " that is clearly this system's",
                      directory);
    if (!strstr(menu, "save_env next_entry") ||
        !(uses_entry_files(facts) || strstr(menu, "/custom.cfg")))
        return refuse(error,
                      "%s/grub.cfg does not clear next_entry or does not read custom.cfg; make it "
                      "anew with grub-mkconfig",
                      directory);
    return check_environment(facts, error);
}

/* GRUB puts the double quotes back around a word with spaces. */
static void add_arguments(GString *entry, const char *line)
{
    g_auto(GStrv) words = boot_line_split(line);
    for_each_text(word, words) {
        g_autofree char *bare = pattern_replace("\"", word, "");
        g_autofree char *quoted = g_shell_quote(bare);
        bool is_plain = pattern_matches("^[-\\w.,:=+/@]+\\z", bare);
        g_string_append_printf(entry, " %s", is_plain ? bare : quoted);
    }
}

static char *find_loading(const char *text, const char *kernel)
{
    g_autofree char *release = g_regex_escape_string(kernel, -1);
    g_autofree char *pattern =
        g_strdup_printf("^[ \\t]*(linux(?:16|efi)?[ \\t]+\\S*/vmlinuz-%s)(?:\\s|$)", release);
    return pattern_capture(pattern, text);
}

static char *describe_in_menu(const BootFacts *facts, const char *kernel, const char *line)
{
    g_auto(GStrv) lines = g_strsplit(read_own(facts, "grub.cfg"), "\n", -1);
    for (char **start = lines; *start; start++) {
        if (!pattern_matches("(?m)^\\s*menuentry\\s.*\\{\\s*$", *start))
            continue;
        g_autoptr(GString) entry = g_string_new("menuentry '" WIRE_TRIAL_TITLE
                                                "' --unrestricted --id " WIRE_TRIAL_ENTRY " {\n");
        bool loads_kernel = false;
        for (char **at = start + 1; *at && !pattern_matches("(?m)^\\s*}\\s*$", *at); at++) {
            g_autofree char *loading = find_loading(*at, kernel);
            if (pattern_matches("(?m)^\\s*(savedefault|recordfail|initrdfail)\\b", *at))
                continue;
            g_string_append_printf(entry, "\t%s", loading ? loading : g_strstrip(*at));
            if (loading)
                add_arguments(entry, line);
            g_string_append_c(entry, '\n');
            loads_kernel |= loading != NULL;
        }
        if (loads_kernel)
            return g_strconcat(entry->str, "}\n", NULL);
    }
    return NULL;
}

static char *describe_as_file(const BootFacts *facts, const char *kernel, const char *line)
{
    g_autoptr(GPtrArray) paths = boot_facts_paths(facts, ENTRIES, ".conf");
    for_each(const char, path, paths) {
        const char *original = boot_facts_file(facts, path);
        g_autofree char *loading = find_loading(original, kernel);
        if (!loading)
            continue;
        GString *entry = g_string_new("title " WIRE_TRIAL_TITLE "\nversion 0\n");
        g_auto(GStrv) lines = g_strsplit(original, "\n", -1);
        for (char **kept = lines; *kept; kept++)
            if (pattern_matches("(?m)^(linux|initrd|grub_users|grub_arg|grub_class)\\s", *kept))
                g_string_append_printf(entry, "%s\n", *kept);
        /* blscfg pastes the options into a script, so they are quoted as in a menu. */
        g_string_append(entry, "options");
        add_arguments(entry, line);
        g_string_append_c(entry, '\n');
        return g_string_free(entry, false);
    }
    return NULL;
}

static bool describe(const BootFacts *facts, const char *kernel, const char *line, BootOrder *order,
                     GError **error)
{
    g_autofree char *image = boot_facts_find_kernel(facts, kernel, error);
    if (!image)
        return false;
    bool as_file = uses_entry_files(facts);

    /* blscfg expands variables before any quote is read, and not every version heeds a '\'. */
    g_auto(GStrv) words = boot_line_split(line);
    for_each_text(word, words)
        if (as_file && strchr(word, '$'))
            return refuse(error,
                          "GRUB would take the '$' in the boot parameter '%s' for a variable, and "
                          "its entry files have no way to quote it; use --boot-method kexec",
                          word);

    g_autofree char *entry =
        as_file ? describe_as_file(facts, kernel, line) : describe_in_menu(facts, kernel, line);
    if (!entry)
        return refuse(error, "GRUB has no entry for %s; add one with %s", image,
                      as_file ? "kernel-install" : "update-grub");
    order->method = as_file ? "grub-entries" : "grub-menu";
    order->directory = boot_facts_grub_directory(facts);
    order->entry = g_strdupv((char *[]){ entry, NULL });
    return true;
}

const BootMethod boot_by_grub = {
    .name = "grub", .runs_firmware = true, .check = check, .describe = describe
};
