/*
 * What a host shows of how it boots: its kernels, its boot loader's files, and the VMs that start
 * with it. All is read at once, so that the boot methods judge a host without I/O.
 */
#include "host/boot.h"

#include "base/base.h"
#include "base/pattern.h"
#include "wire/wire.h"

#include <sys/sysmacros.h>

#define KERNEL_PREFIX "/boot/vmlinuz-"
#define AUTOSTART_PREFIX "/etc/libvirt/qemu/autostart/"
#define SUSPENDED_LIST_PATH "/var/lib/libvirt/libvirt-guests"
#define LOADER_PATH WIRE_LOADER_VARIABLE("LoaderInfo")
#define LISTING_TIMEOUT_MS (120 * 1000)

static const char listing_script[] =
    "printf '%s\\n' /boot/* /boot/grub*/grub.cfg; [ ! -d /run/systemd/system ] || echo systemd\n"
    "[ ! -d /sys/firmware/efi ] || echo uefi; readlink -f /boot/grub2/grubenv\n"
    "holds() { tr -d '\\0' <\"$1\" | grep -qa \"$2\"; } 2>/dev/null\n"
    "! holds " LOADER_PATH " systemd-boot || echo systemd-boot\n"
    "[ ! -e " WIRE_ONE_SHOT_PATH " ] || holds " WIRE_ONE_SHOT_PATH " " WIRE_TRIAL_ENTRY
    " || echo one-shot\n"
    "for tool in kexec grub-editenv grub2-editenv bootctl; do\n"
    "    ! command -v $tool >/dev/null || echo $tool\n"
    "done";

BootFacts *boot_facts_read(Link *host, GError **error)
{
    static const char *const patterns[] = {
        "/proc/cmdline",
        "/proc/mounts",
        "/proc/sys/kernel/kexec_load_disabled",
        "/sys/kernel/kexec_loaded",
        "/sys/kernel/security/lockdown",
        "/sys/class/block/dm-*/dev",
        "/sys/class/block/dm-*/dm/uuid",
        "/sys/class/block/md*/dev",
        "/boot/grub*/grub.cfg",
        "/boot/grub*/grubenv",
        "/boot/efi/EFI/*/grub.cfg",
        "/boot/efi/EFI/*/grubenv",
        "/boot/loader/entries/*.conf",
        "/boot/efi/loader/entries/*.conf",
        "/efi/loader/entries/*.conf",
        "/etc/libvirt/qemu/autostart/*.xml*",
        SUSPENDED_LIST_PATH,
        NULL,
    };
    g_autoptr(BootFacts) facts = g_new0(BootFacts, 1);
    const Command listing = { (const char *[]){ "sh", "-c", listing_script, NULL },
                              .timeout_ms = LISTING_TIMEOUT_MS };
    facts->is_root = link_uid(host) == 0;
    facts->files = link_read_files(host, patterns, error);
    g_autofree char *names = facts->files ? link_run_checked(host, &listing, error) : NULL;
    if (names) {
        g_autofree char *printable = text_printable(names, -1);
        facts->present = g_strsplit(printable, "\n", -1);
        g_autofree char *path = g_build_filename(boot_facts_grub_directory(facts), "grubenv", NULL);
        PathFacts file;
        if (link_inspect_path(host, path, &file, error))
            facts->environment_device =
                g_strdup_printf("%u:%u", major(file.device), minor(file.device));
    }
    if (!facts->environment_device)
        return null_after(fail_prefix(error, "cannot read how the host boots"));
    return g_steal_pointer(&facts);
}

void boot_facts_free(BootFacts *facts)
{
    if (!facts)
        return;
    g_clear_pointer(&facts->files, g_hash_table_unref);
    g_strfreev(facts->present);
    g_free(facts->environment_device);
    g_free(facts);
}

const char *boot_facts_file(const BootFacts *facts, const char *path)
{
    return g_hash_table_lookup(facts->files, path);
}

bool boot_facts_have(const BootFacts *facts, const char *name)
{
    return g_strv_contains(TEXTS(facts->present), name);
}

GPtrArray *boot_facts_paths(const BootFacts *facts, const char *prefix, const char *suffix)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(facts->files), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next)
        if (g_str_has_prefix(path->data, prefix) && g_str_has_suffix(path->data, suffix))
            g_ptr_array_add(found, path->data);
    return found;
}

/*
 * Up to version 8, Red Hat keeps the menu on the EFI partition, and /boot/grub2/grubenv links to
 * there. Other systems have only a stub there. Without the link, a menu there may be another
 * system's, so it counts only if it is the host's only one. The result is interned.
 */
static const char *find_efi_directory(const BootFacts *facts, bool needs_link)
{
    g_autoptr(GPtrArray) menus = boot_facts_paths(facts, EFI_PREFIX, "/grub.cfg");
    const char *last = NULL;
    int count = 0;
    for_each(const char, menu, menus) {
        if (!pattern_matches("(?m)^\\s*(blscfg|menuentry)\\b", boot_facts_file(facts, menu)))
            continue;
        g_autofree char *directory = g_path_get_dirname(menu);
        g_autofree char *environment = g_build_filename(directory, "grubenv", NULL);
        last = g_intern_string(directory);
        count++;
        if (boot_facts_have(facts, environment))
            return last;
    }
    return count == 1 && !needs_link ? last : NULL;
}

const char *boot_facts_grub_directory(const BootFacts *facts)
{
    bool has_grub2 = boot_facts_have(facts, "/boot/grub2/grub.cfg");
    bool has_usual = has_grub2 || boot_facts_have(facts, DEBIAN_DIRECTORY "/grub.cfg");
    const char *efi = find_efi_directory(facts, has_usual);
    if (efi && (!has_usual || boot_facts_have(facts, "uefi")))
        return efi;
    return has_grub2 ? "/boot/grub2" : DEBIAN_DIRECTORY;
}

char *boot_facts_find_kernel(const BootFacts *facts, const char *release, GError **error)
{
    g_autofree char *path = g_strconcat(KERNEL_PREFIX, release, NULL);
    if (boot_facts_have(facts, path))
        return g_steal_pointer(&path);
    g_autoptr(GString) installed = g_string_new(NULL);
    for_each_text(name, facts->present)
        if (g_str_has_prefix(name, KERNEL_PREFIX))
            text_append_item(installed, ", ", "%s", name + strlen(KERNEL_PREFIX));
    return null_after(refuse(error, "the host has no %s; its installed kernels are: %s", path,
                             installed->len ? installed->str : "none that can be seen"));
}

bool boot_facts_check_no_autostart(const BootFacts *facts, GError **error)
{
    /* Each is NAME.xml, or NAME.xml.once. */
    g_autoptr(GPtrArray) links = boot_facts_paths(facts, AUTOSTART_PREFIX, "");
    if (links->len > 0) {
        const char *file = (const char *)links->pdata[0] + strlen(AUTOSTART_PREFIX);
        const char *end = g_strrstr(file, ".xml");
        g_autofree char *name = text_printable(file, end ? end - file : -1);
        g_autofree char *quoted = g_shell_quote(name);
        return fail_as(error, ERROR_BUSY,
                       "the VM %s starts at every boot, so it would run on the weakened host; "
                       "first run: virsh autostart --disable %s",
                       name, quoted);
    }
    const char *suspended = boot_facts_file(facts, SUSPENDED_LIST_PATH);
    if (pattern_matches("[0-9a-f]{8}-[0-9a-f]{4}-", suspended))
        return fail_as(error, ERROR_BUSY,
                       "libvirt-guests would resume the VMs in " SUSPENDED_LIST_PATH " on the "
                       "weakened host; start that service now, and stop the VMs or move them away");
    return true;
}
