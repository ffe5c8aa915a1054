/*
 * The system's logs are root's, and libvirt has no call that removes one. So their directory is a
 * transient pool for a moment, and the daemon deletes them as volumes, for whoever may drive it.
 */
#include "guest/sweep.h"

#include "base/base.h"
#include "base/pattern.h"
#include "guest/guest.h"

#include <stdlib.h>

#define POOL_NAME "vmtax-logs"
#define SYSTEM_LOGS "/var/log/libvirt/qemu"
#define PROFILE_PREFIX "/etc/apparmor.d/libvirt/libvirt-"
#define LOG_SUFFIX ".log"
#define KEPT_LOGS 10
#define REMOVE_TIMEOUT_MS (60 * 1000)

typedef struct {
    virStorageVol *volume;
    double written_s;
} Log;

bool sweep_knows_name(const char *name)
{
    return pattern_matches("^" GUEST_NAME_PREFIX "[0-9a-f]{8}-[0-9]+\\z", name);
}

GStrv sweep_guests(const Hypervisor *hypervisor, GError **error)
{
    virDomain **domains = NULL;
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
    free(domains);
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

void sweep_log(const Hypervisor *hypervisor, const char *guest_name)
{
    g_autoptr(virStoragePool) pool = open_logs(hypervisor);
    if (!pool)
        return;
    g_autofree char *name = g_strconcat(guest_name, LOG_SUFFIX, NULL);
    g_autoptr(virStorageVol) log = virStorageVolLookupByName(pool, name);
    if (log)
        virStorageVolDelete(log, 0);
    virStoragePoolDestroy(pool);
}

/* Takes the handle. */
static bool exists(virDomain *domain)
{
    if (!domain)
        return false;
    virDomainFree(domain);
    return true;
}

static bool is_of_gone_guest(virConnect *connection, const char *file_name)
{
    if (!g_str_has_suffix(file_name, LOG_SUFFIX))
        return false;
    g_autofree char *name = g_strndup(file_name, strlen(file_name) - strlen(LOG_SUFFIX));
    return sweep_knows_name(name) && !exists(virDomainLookupByName(connection, name));
}

static double read_time(virStorageVol *volume)
{
    g_autofree char *xml = virStorageVolGetXMLDesc(volume, 0);
    g_autofree char *time = xml ? pattern_fetch("<mtime>([\\d.]+)<", xml, 1) : NULL;
    return time ? g_ascii_strtod(time, NULL) : 0;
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
    g_autofree char *uuid = text ? pattern_fetch("\\s-uuid ([-0-9a-f]{36})\\s", text, 1) : NULL;
    if (!uuid || exists(virDomainLookupByUUIDString(hypervisor->connection, uuid)))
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
    virStorageVol **volumes = NULL;
    int count = virStoragePoolListAllVolumes(pool, &volumes, 0);
    g_autoptr(GArray) logs = g_array_new(false, false, sizeof(Log));
    for (int i = 0; i < count; i++) {
        if (!is_of_gone_guest(hypervisor->connection, virStorageVolGetName(volumes[i])))
            continue;
        const Log log = { volumes[i], read_time(volumes[i]) };
        g_array_append_val(logs, log);
    }
    g_array_sort(logs, compare_newest_first);
    for (guint i = 0; i < logs->len; i++) {
        virStorageVol *volume = g_array_index(logs, Log, i).volume;
        if (hypervisor->driver == DRIVER_SYSTEM && link_uid(hypervisor->host) == 0)
            remove_profile(hypervisor, virStorageVolGetName(volume));
        if (i >= KEPT_LOGS)
            virStorageVolDelete(volume, 0);
    }
    for (int i = 0; i < count; i++)
        virStorageVolFree(volumes[i]);
    free(volumes);
    virStoragePoolDestroy(pool);
}
