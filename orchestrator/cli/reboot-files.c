#include "cli/reboot-files.h"

#include "base/error.h"
#include "base/files.h"
#include "guest/storage.h"
#include "host/boot-survival.h"
#include "run/own-image.h"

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

static bool check_original(const Machine *host, const Original *original, const char *what,
                           GError **error)
{
    g_auto(GStrv) paths = original_list_files(original, host->link);
    for (char **path = paths; *path; path++)
        if (!check(host, *path, what, error))
            return false;
    return true;
}

/* The pool's copy of a built image is made again if it has gone, and a prepared overlay is not. */
static bool check_own_image(const Machine *host, const Preflight *preflight, GError **error)
{
    const Study *study = preflight->study;
    if (study->image.kind == IMAGE_BUILT || !study_has_system(study, SYSTEM_LINUX))
        return true;
    bool is_in_pool = preflight->hypervisor->driver == DRIVER_SYSTEM;
    if (is_in_pool && !check(host, STORAGE_POOL_PATH, "libvirt's pool", error))
        return false;
    if (is_in_pool && study->image.kind == IMAGE_CLOUD)
        return true;
    Original original;
    return own_image_find(preflight, &original, error) &&
           check_original(host, &original, "the guest's image", error);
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

/* Unlike a Linux image, Windows takes the user's own key in every visit. */
static bool check_windows_key(const Machine *host, const Study *study, GError **error)
{
    if (!study_has_system(study, SYSTEM_WINDOWS))
        return true;
    if (!study->windows.key_path)
        return refuse(error, "ssh-agent does not outlast a reboot; add <windows key=\"FILE\"/> to "
                             "a copy of the study, or drive the host from another machine");
    return check(host, study->windows.key_path, "the key", error);
}

/* These are on the controller, which a lab host's reboot does not touch. */
static bool check_own_files(const Machine *host, const Options *options, const Study *study,
                            GError **error)
{
    g_autofree char *store = options_store_path(options);
    g_autofree char *images = files_cache_path("images");
    return check_windows_key(host, study, error) && check(host, store, "the store", error) &&
           check(host, images, "the images", error) &&
           check(host, options->output, "the output", error) && check_study(host, study, error);
}

bool reboot_files_check(const Options *options, const Preflight *preflight, GError **error)
{
    if (!preflight->boot_method)
        return true;
    const Study *study = preflight->study;
    g_autoptr(GHashTable) files = boot_survival_read(preflight->host, error);
    const Machine host = { preflight->host, files };
    return files && (link_lab(host.link) || check_own_files(&host, options, study, error)) &&
           check(&host, BOOT_RECORD_DIRECTORY, "the boot record", error) &&
           check_own_image(&host, preflight, error) &&
           (!study_has_system(study, SYSTEM_WINDOWS) ||
            check_original(&host, &preflight->windows, "the Windows image", error));
}
