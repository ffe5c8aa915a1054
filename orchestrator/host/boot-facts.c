#include "host/boot.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>
#include <sys/sysmacros.h>

#define LISTING_TIMEOUT_MS (120 * 1000)

static const char listing_script[] =
    "printf '%s\\n' /boot/* /boot/grub*/grub.cfg; [ ! -d /run/systemd/system ] || echo systemd\n"
    "[ ! -d /sys/firmware/efi ] || echo uefi; readlink -f /boot/grub2/grubenv\n"
    "for tool in kexec grub-editenv grub2-editenv; do\n"
    "    ! command -v $tool >/dev/null || echo $tool\n"
    "done";

static char *find_environment_device(Link *host, const BootFacts *facts, GError **error)
{
    g_autofree char *path = g_build_filename(boot_grub_directory(facts), "grubenv", NULL);
    PathFacts file;
    if (!link_inspect_path(host, path, &file, error))
        return NULL;
    return g_strdup_printf("%u:%u", major(file.device), minor(file.device));
}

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
        "/etc/libvirt/qemu/autostart/*.xml*",
        "/var/lib/libvirt/libvirt-guests",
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
        facts->environment_device = find_environment_device(host, facts, error);
    }
    if (!facts->environment_device) {
        fail_prefix(error, "cannot read how the host boots");
        return NULL;
    }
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
    return g_strv_contains((const char *const *)facts->present, name);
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
