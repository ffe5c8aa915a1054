/*
 * The system's logs are root's, and libvirt has no call that removes one. So their directory is a
 * transient pool for a moment, and the daemon deletes them as volumes, for whoever may drive it.
 * Root removes them itself, since SELinux does not let the daemon.
 */
#include "guest/sweep.h"

#include "base/base.h"
#include "base/pattern.h"
#include "guest/guest.h"

#define POOL_NAME "vmtax-logs"
#define SYSTEM_LOGS "/var/log/libvirt/qemu"
#define PROFILE_PREFIX "/etc/apparmor.d/libvirt/libvirt-"
#define GUEST_NAME GUEST_NAME_PREFIX "[0-9a-f]{8}-[0-9]+"
#define KEPT_LOGS 10
#define REMOVE_TIMEOUT_MS (60 * 1000)

typedef struct {
    virStorageVol *volume;
    double written_s;
} Log;

bool sweep_knows_name(const char *name)
{
    return pattern_matches("^" GUEST_NAME "\\z", name);
}

GStrv sweep_guests(const Hypervisor *hypervisor, GError **error)
{
    g_autofree virDomain **domains = NULL;
    int count = virConnectListAllDomains(hypervisor->connection, &domains,
                                         VIR_CONNECT_LIST_DOMAINS_TRANSIENT);
    if (count < 0)
        return null_after(hypervisor_fail(error, "cannot list the running VMs"));
    GPtrArray *destroyed = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        const char *name = virDomainGetName(domains[i]);
        if (sweep_knows_name(name) && virDomainDestroy(domains[i]) == 0)
            g_ptr_array_add(destroyed, g_strdup(name));
        virDomainFree(domains[i]);
    }
    return texts_end(destroyed);
}

/* Without a daemon the logs are in the run's own directory, and the result is NULL. */
static virStoragePool *open_logs(const Hypervisor *hypervisor)
{
    if (hypervisor->driver == DRIVER_EMBEDDED || !hypervisor->connection)
        return NULL;
    /* A run may have been killed while it had the pool. */
    virStoragePool *pool = virStoragePoolLookupByName(hypervisor->connection, POOL_NAME);
    if (pool) {
        virStoragePoolRefresh(pool, 0);
        return pool;
    }
    g_autofree char *session = g_build_filename(g_get_user_cache_dir(), "libvirt/qemu/log", NULL);
    g_autofree char *xml = g_markup_printf_escaped(
        "<pool type='dir'><name>" POOL_NAME "</name><target><path>%s</path></target></pool>",
        hypervisor->driver == DRIVER_SYSTEM ? SYSTEM_LOGS : session);
    return virStoragePoolCreateXML(hypervisor->connection, xml, 0);
}

static bool is_systems_root(const Hypervisor *hypervisor)
{
    return hypervisor->driver == DRIVER_SYSTEM && link_uid(hypervisor->host) == 0;
}

static void remove_as_root(const Hypervisor *hypervisor, const char *file_name)
{
    g_autofree char *path = g_build_filename(SYSTEM_LOGS, file_name, NULL);
    link_run_tool(hypervisor->host, (const char *[]){ "rm", "-f", path, NULL }, REMOVE_TIMEOUT_MS,
                  NULL);
}

void sweep_log(const Hypervisor *hypervisor, const char *guest_name)
{
    g_autofree char *name = g_strconcat(guest_name, ".log", NULL);
    if (is_systems_root(hypervisor)) {
        remove_as_root(hypervisor, name);
        return;
    }
    g_autoptr(virStoragePool) pool = open_logs(hypervisor);
    if (!pool)
        return;
    g_autoptr(virStorageVol) log = virStorageVolLookupByName(pool, name);
    if (log)
        virStorageVolDelete(log, 0);
    virStoragePoolDestroy(pool);
}

static int compare_newest_first(gconstpointer first, gconstpointer second)
{
    double difference = ((const Log *)second)->written_s - ((const Log *)first)->written_s;
    return (difference > 0) - (difference < 0);
}

/* Only QEMU's command line in a guest's log tells that a profile was that guest's. */
static void remove_profile(const Hypervisor *hypervisor, const char *file_name)
{
    g_autofree char *path = g_build_filename(SYSTEM_LOGS, file_name, NULL);
    g_autofree char *text = link_read_file(hypervisor->host, path, NULL);
    g_autofree char *uuid = pattern_fetch("\\s-uuid ([-0-9a-f]{36})\\s", text, 1);
    g_autoptr(virDomain) owner =
        uuid ? virDomainLookupByUUIDString(hypervisor->connection, uuid) : NULL;
    if (!uuid || owner)
        return;
    g_autofree char *profile = g_strconcat(PROFILE_PREFIX, uuid, NULL);
    g_autofree char *files = g_strconcat(profile, ".files", NULL);
    link_run_tool(hypervisor->host, (const char *[]){ "rm", "-f", profile, files, NULL },
                  REMOVE_TIMEOUT_MS, NULL);
}

void sweep_logs(const Hypervisor *hypervisor)
{
    g_autoptr(virStoragePool) pool = open_logs(hypervisor);
    if (!pool)
        return;
    g_autofree virStorageVol **volumes = NULL;
    int count = virStoragePoolListAllVolumes(pool, &volumes, 0);
    g_autoptr(GArray) logs = g_array_new(false, false, sizeof(Log));
    for (int i = 0; i < count; i++) {
        g_autofree char *name =
            pattern_fetch("^(" GUEST_NAME ")\\.log\\z", virStorageVolGetName(volumes[i]), 1);
        g_autoptr(virDomain) guest =
            name ? virDomainLookupByName(hypervisor->connection, name) : NULL;
        if (!name || guest)
            continue;
        g_autofree char *xml = virStorageVolGetXMLDesc(volumes[i], 0);
        g_autofree char *time = pattern_fetch("<mtime>([\\d.]+)<", xml, 1);
        const Log log = { volumes[i], g_ascii_strtod(text_or(time, "0"), NULL) };
        g_array_append_val(logs, log);
    }
    g_array_sort(logs, compare_newest_first);
    for (guint i = 0; i < logs->len; i++) {
        virStorageVol *volume = g_array_index(logs, Log, i).volume;
        if (is_systems_root(hypervisor))
            remove_profile(hypervisor, virStorageVolGetName(volume));
        if (i >= KEPT_LOGS && is_systems_root(hypervisor))
            remove_as_root(hypervisor, virStorageVolGetName(volume));
        else if (i >= KEPT_LOGS)
            virStorageVolDelete(volume, 0);
    }
    for (int i = 0; i < count; i++)
        virStorageVolFree(volumes[i]);
    virStoragePoolDestroy(pool);
}
