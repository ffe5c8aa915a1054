/*
 * The guardian's half of each boot method: arming an entry for one boot, and disarming it.
 *
 * kexec loads the kernel into memory, and changes no file. GRUB boots the entry that next_entry
 * names, once. That entry is one text: a menuentry, for the end of custom.cfg, or a file among the
 * boot loader entries. grub.cfg itself is never written. systemd-boot gets an entry file too, which
 * an EFI variable names for one boot.
 */
#include "boot/method.h"

#include <errno.h>
#include <string.h>

#define ENTRIES_DIRECTORY "/boot/loader/entries"
#define ENTRY_PATH ENTRIES_DIRECTORY "/" WIRE_TRIAL_ENTRY ".conf"
#define BEGIN "### BEGIN vmtax, which removes these lines after one boot ###\n"
#define END "### END vmtax ###\n"
#define VARIABLE "\nnext_entry="

/*
 * With no default set, systemd-boot takes the entry whose name sorts last, and no usual name comes
 * before a capital A.
 */
#define LOADER_ENTRY "A-" WIRE_TRIAL_ENTRY ".conf"

#define LOADED_PATH "/sys/kernel/kexec_loaded"
#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"
/* Under /run, since a loaded kernel too ends with the boot. */
#define OUR_KEXEC_PATH RUN_DIRECTORY "/kexec-loaded"

bool boot_run_tool(const char *const *argv, Buffer *why)
{
    ScopedBuffer output = { 0 };
    int problem = platform_run_tool(argv, &output);
    const char *said = output.length ? output.data : strerror(problem);
    return !problem || boot_fail(why, "%s failed: %.*s", argv[0], (int)strcspn(said, "\n"), said);
}

bool boot_check(int problem, const char *action, const char *path, Buffer *why)
{
    return !problem || boot_fail(why, "cannot %s %s: %s", action, path, strerror(problem));
}

static bool is_loaded(void)
{
    return kernel_file_holds(LOADED_PATH, "1");
}

/* The entry is the kernel's path, the initrd's and the command line. */
static bool arm_kexec(const BootRecord *record, const char *const *entry, Buffer *why)
{
    (void)record;
    if (is_loaded())
        return boot_fail(why, "someone else has loaded a kernel for kexec");
    if (!entry[0] || !entry[1] || !entry[2])
        return boot_fail(why, "the entry is incomplete");
    const char *const argv[] = { "kexec",  "--kexec-syscall-auto", "--load", entry[0], "--initrd",
                                 entry[1], "--command-line",       entry[2], NULL };
    if (!boot_check(platform_write_file(OUR_KEXEC_PATH, 0, "", 0, 0600), "make", OUR_KEXEC_PATH,
                    why))
        return false;
    if (boot_run_tool(argv, why))
        return true;
    ScopedBuffer modes = { 0 };
    if (platform_read_file(LOCKDOWN_PATH, &modes) == 0 && !strstr(buffer_text(&modes), "[none]"))
        buffer_printf(why, "; under lockdown, kexec loads only a kernel with a trusted signature");
    return false;
}

static bool disarm_kexec(const BootRecord *record, Buffer *why)
{
    (void)record;
    const char *const argv[] = { "kexec", "--kexec-syscall-auto", "--unload", NULL };
    if (platform_path_exists(OUR_KEXEC_PATH) && is_loaded() && !boot_run_tool(argv, why))
        return false;
    return boot_check(platform_remove_file(OUR_KEXEC_PATH), "remove", OUR_KEXEC_PATH, why);
}

static void name_file(const BootRecord *record, const char *name, Buffer *path)
{
    buffer_printf(path, "%s/%s", buffer_text(&record->directory), name);
}

/* Whether the variable is there at all. */
static bool read_next_entry(const BootRecord *record, Buffer *value)
{
    ScopedBuffer path = { 0 };
    ScopedBuffer environment = { 0 };
    name_file(record, "grubenv", &path);
    platform_read_file(buffer_text(&path), &environment);
    const char *found = strstr(buffer_text(&environment), VARIABLE);
    if (found)
        buffer_append(value, found + strlen(VARIABLE), strcspn(found + strlen(VARIABLE), "\n"));
    return found != NULL;
}

static bool edit_environment(const BootRecord *record, const char *action, const char *operand,
                             Buffer *why)
{
    ScopedBuffer path = { 0 };
    name_file(record, "grubenv", &path);
    /* Only Red Hat's family keeps GRUB's files elsewhere, and it has another name for the tool. */
    bool is_debian = buffer_is(&record->directory, "/boot/grub");
    const char *tool = is_debian ? "grub-editenv" : "grub2-editenv";
    return boot_run_tool((const char *[]){ tool, buffer_text(&path), action, operand, NULL }, why);
}

static void survey_grub(BootRecord *record)
{
    ScopedBuffer value = { 0 };
    record->keeps_variable = read_next_entry(record, &value);
}

static bool set_next_entry(const BootRecord *record, Buffer *why)
{
    ScopedBuffer value = { 0 };
    read_next_entry(record, &value);
    if (value.length == 0)
        return edit_environment(record, "set", "next_entry=" WIRE_TRIAL_ENTRY, why);
    return boot_fail(why, "someone else has set GRUB's next_entry, to '%s'", value.data);
}

/* GRUB leaves the variable empty once it has used it. */
static bool clear_next_entry(const BootRecord *record, Buffer *why)
{
    ScopedBuffer value = { 0 };
    if (!read_next_entry(record, &value) ||
        (value.length > 0 && strcmp(value.data, WIRE_TRIAL_ENTRY) != 0))
        return true;
    if (!record->keeps_variable)
        return edit_environment(record, "unset", "next_entry", why);
    return value.length == 0 || edit_environment(record, "set", "next_entry=", why);
}

/* In a file that was there before, even an empty one, our lines start with a line break. */
static bool arm_menu(const BootRecord *record, const char *const *entry, Buffer *why)
{
    ScopedBuffer path = { 0 };
    ScopedBuffer block = { 0 };
    name_file(record, "custom.cfg", &path);
    const char *file = buffer_text(&path);
    bool exists = platform_path_exists(file);
    buffer_printf(&block, "%s" BEGIN "%s" END, exists ? "\n" : "", entry[0] ? entry[0] : "");
    int problem = exists ? platform_append_file(file, &block)
                         : platform_replace_file(file, buffer_text(&block), block.length, 0600);
    return boot_check(problem, "write", file, why) && set_next_entry(record, why);
}

static int remove_block(const char *file)
{
    ScopedBuffer content = { 0 };
    int problem = platform_read_file(file, &content);
    const char *text = buffer_text(&content);
    const char *begin = strstr(text, BEGIN);
    if (problem || !begin)
        return problem == ENOENT ? 0 : problem;
    /* A power cut may have kept the end from the disk. */
    const char *end = strstr(begin, END);
    const char *rest = end ? end + strlen(END) : "";
    size_t kept = begin == text ? 0 : (size_t)(begin - text) - 1;
    if (!*rest)
        return begin == text ? platform_remove_file(file) : platform_truncate_file(file, kept);

    ScopedBuffer others = { 0 };
    bool lacks_line_break = kept > 0 && text[kept - 1] != '\n';
    buffer_printf(&others, "%.*s%s", (int)kept + lacks_line_break, text, rest);
    return others.failed ? ENOMEM : platform_replace_file(file, others.data, others.length, 0600);
}

static bool disarm_menu(const BootRecord *record, Buffer *why)
{
    ScopedBuffer path = { 0 };
    name_file(record, "custom.cfg", &path);
    return clear_next_entry(record, why) &&
           boot_check(remove_block(buffer_text(&path)), "edit", buffer_text(&path), why);
}

static bool arm_entries(const BootRecord *record, const char *const *entry, Buffer *why)
{
    const char *text = entry[0] ? entry[0] : "";
    return boot_check(platform_replace_file(ENTRY_PATH, text, strlen(text), 0644), "write",
                      ENTRY_PATH, why) &&
           set_next_entry(record, why);
}

static bool disarm_entries(const BootRecord *record, Buffer *why)
{
    platform_remove_dead_temporaries(ENTRIES_DIRECTORY);
    return clear_next_entry(record, why) &&
           boot_check(platform_remove_file(ENTRY_PATH), "remove", ENTRY_PATH, why);
}

/* The variable is four bytes of attributes, and then UTF-16. */
static bool one_shot_is_ours(void)
{
    ScopedBuffer variable = { 0 };
    ScopedBuffer name = { 0 };
    platform_read_file(WIRE_ONE_SHOT_PATH, &variable);
    for (size_t i = 4; i < variable.length; i += 2)
        buffer_append(&name, variable.data + i, 1);
    return strcmp(buffer_text(&name), LOADER_ENTRY) == 0;
}

/* Were ours the default, a reset would not bring the normal boot back. */
static bool check_listing(Buffer *why)
{
    ScopedBuffer listing = { 0 };
    const char *const argv[] = { "sh", "-c", "bootctl list | grep -F \"$0\"", WIRE_TRIAL_TITLE,
                                 NULL };
    if (platform_run_tool(argv, &listing) != 0)
        return boot_fail(why, "'bootctl list' does not show the trial's entry");
    return !strstr(buffer_text(&listing), "(default)") ||
           boot_fail(why, "the trial's entry would become the default; name the normal one with "
                          "'bootctl set-default'");
}

static bool arm_one_shot(const BootRecord *record, const char *const *entry, Buffer *why)
{
    if (platform_path_exists(WIRE_ONE_SHOT_PATH))
        return boot_fail(why, "someone else has chosen systemd-boot's next entry");
    ScopedBuffer path = { 0 };
    name_file(record, LOADER_ENTRY, &path);
    const char *text = entry[0] ? entry[0] : "";
    return boot_check(platform_replace_file(buffer_text(&path), text, strlen(text), 0644), "write",
                      buffer_text(&path), why) &&
           check_listing(why) &&
           boot_run_tool((const char *[]){ "bootctl", "set-oneshot", LOADER_ENTRY, NULL }, why);
}

static bool disarm_one_shot(const BootRecord *record, Buffer *why)
{
    ScopedBuffer path = { 0 };
    name_file(record, LOADER_ENTRY, &path);
    return (!one_shot_is_ours() ||
            boot_run_tool((const char *[]){ "bootctl", "set-oneshot", "", NULL }, why)) &&
           boot_check(platform_remove_file(buffer_text(&path)), "remove", buffer_text(&path), why);
}

const BootMethod *boot_method_find(const char *name)
{
    static const BootMethod methods[] = {
        { "kexec", "kexec", NULL, arm_kexec, disarm_kexec },
        { "grub-menu", "reboot", survey_grub, arm_menu, disarm_menu },
        { "grub-entries", "reboot", survey_grub, arm_entries, disarm_entries },
        { "systemd-boot", "reboot", NULL, arm_one_shot, disarm_one_shot },
    };
    for (size_t i = 0; i < sizeof methods / sizeof methods[0]; i++)
        if (strcmp(methods[i].name, name) == 0)
            return &methods[i];
    return NULL;
}
