#include "cli/reboot-files.h"

#include "base/error.h"
#include "base/files.h"
#include "host/boot-survival.h"

#include <string.h>

#define BOOT_RECORD_DIRECTORY "/var/lib/vmtax"

typedef struct {
    Link *link;
    GHashTable *files;
} Machine;

/* A NULL path passes. */
static bool check(const Machine *host, const char *path, const char *what, GError **error)
{
    if (!path)
        return true;
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    if (strchr(whole, '\n'))
        return refuse(error, "the path of %s has a line break; choose another", what);
    return boot_survival_check(host->link, host->files, whole, what, error);
}

static bool check_source(const Machine *host, const Preflight *preflight, const ImageSource *source,
                         GError **error)
{
    const ImageKind *kind = source->kind;
    if (!kind->list_files)
        return true;
    if (kind->lives_in_pool && preflight->hypervisor->driver == DRIVER_SYSTEM &&
        !check(host, STORAGE_POOL_PATH, "libvirt's pool", error))
        return false;
    g_auto(GStrv) paths = kind->list_files(source, preflight->study, preflight->hypervisor, error);
    for (char **path = paths; path && *path; path++)
        if (!check(host, *path, kind->noun, error))
            return false;
    return paths != NULL;
}

/* The run has a copy of the study's text, and reads all that the study names anew. */
static bool check_study(const Machine *host, const Study *study, GError **error)
{
    for (guint i = 0; i < study->quota.paths->len; i++) {
        const char *path = study->quota.paths->pdata[i];
        if (!check(host, path, "a workload's file", error))
            return false;
        /* A path that climbs out of the study's directory still needs that directory. */
        if (strstr(path, "../") && g_path_is_absolute(study->file)) {
            g_autofree char *directory = g_path_get_dirname(study->file);
            if (!check(host, directory, "the study", error))
                return false;
        }
    }
    return check(host, study->profiles, "the profiles", error);
}

static bool check_key(const Machine *host, const ImageSource *source, GError **error)
{
    if (!source->kind->find_key)
        return true;
    const char *path = source->kind->find_key(source, error);
    return path && check(host, path, "the key", error);
}

/* These are on the controller, which a lab host's reboot does not touch. */
static bool check_own_files(const Machine *host, const Options *options, const Preflight *preflight,
                            GError **error)
{
    sources_foreach(source, &preflight->sources)
        if (!check_key(host, source, error))
            return false;
    g_autofree char *store = options_store_path(options);
    g_autofree char *images = files_cache_path("images");
    return check(host, store, "the store", error) && check(host, images, "the images", error) &&
           check(host, options->output, "the output", error) &&
           check_study(host, preflight->study, error);
}

bool reboot_files_check(const Options *options, const Preflight *preflight, GError **error)
{
    if (!preflight->boot_method)
        return true;
    g_autoptr(GHashTable) files = boot_survival_read(preflight->host, error);
    const Machine host = { preflight->host, files };
    if (!files || (!link_lab(host.link) && !check_own_files(&host, options, preflight, error)) ||
        !check(&host, BOOT_RECORD_DIRECTORY, "the boot record", error))
        return false;
    sources_foreach(source, &preflight->sources)
        if (!check_source(&host, preflight, source, error))
            return false;
    return true;
}
