/*
 * The kind of image that vmtax builds. Each of the study's profiles is installed once, in a guest
 * of the bare image, and kept as an archive. The run's image is the bare one with those archives.
 *
 * A study without profiles, whose own image is not cached, takes one that holds all that it needs.
 */
#include "image/source.h"

#include "base/base.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/resource.h"
#include "guest/linux.h"
#include "host/capacity.h"
#include "image/build.h"
#include "image/installer.h"

#include <glib/gstdio.h>
#include <unistd.h>

#define ARCHIVES GUEST_SCRATCH "/archives"
/* QEMU's user network has its gateway and its name server here. */
#define OPEN_ROUTE                                                                                 \
    "busybox ip route replace default via 10.0.2.2 && echo nameserver 10.0.2.3 >/etc/resolv.conf"
#define ROUTE_TIMEOUT_MS (60 * 1000)
#define LAYER_TIMEOUT_MS (3600 * 1000)

static bool holds_all(const Image *image, const char *const *needed)
{
    for_each_text(word, needed)
        if (!g_strv_contains(TEXTS(image->contents), word))
            return false;
    return true;
}

static int64_t arrival_s(const Image *image)
{
    g_autofree char *path = g_build_filename(image->directory, "manifest.json", NULL);
    GStatBuf manifest;
    return g_stat(path, &manifest) == 0 ? manifest.st_mtime : G_MAXINT64;
}

static int compare_by_arrival(const void *first_data, const void *second_data)
{
    const Image *first = *(const Image *const *)first_data;
    const Image *second = *(const Image *const *)second_data;
    int64_t first_s = arrival_s(first);
    int64_t second_s = arrival_s(second);
    if (first_s != second_s)
        return first_s < second_s ? -1 : 1;
    return strcmp(first->id, second->id);
}

/*
 * Of those that would do, the one that has been in the cache longest, rather than the smallest. No
 * image that is built or imported for another study can then move a nightly run off its own.
 */
static Image *find_larger(const Recipe *recipe)
{
    if (recipe->guest_installs->len > 0)
        return NULL;
    g_auto(GStrv) needed = recipe_list_contents(recipe);
    g_autoptr(GPtrArray) images = image_list(build_is_whole);
    g_ptr_array_sort(images, compare_by_arrival);
    for (guint i = 0; i < images->len; i++)
        if (holds_all(images->pdata[i], TEXTS(needed)))
            return g_ptr_array_steal_index(images, i);
    return NULL;
}

/* Leaves `image` NULL if one must be made. */
static bool find_cached(const Recipe *recipe, Image **image, GError **error)
{
    if (!image_look_up(recipe->whole_id, build_is_whole, image, error))
        return false;
    if (!*image)
        *image = find_larger(recipe);
    return true;
}

static char *describe(const ImageSource *source, const Recipe *recipe, bool is_snapshot)
{
    g_autoptr(Image) image = NULL;
    if (!is_snapshot)
        find_cached(recipe, &image, NULL);
    const char *state = is_snapshot ? "built unless it is cached" : "to be built";
    if (image)
        state = g_str_equal(image->id, recipe->whole_id) ? "cached" : "cached, and holds more";
    g_autofree char *names = g_strjoinv(", ", recipe->packages);
    return g_strdup_printf("%s (%s): Debian %s%s%s", image ? image->id : recipe->whole_id, state,
                           source->spec->suite, *names ? " with " : "", names);
}

/* Anyone may read the pool's copy, to unpack it for a sandbox. */
static GuestDisk *open_disk(const ImageSource *source G_GNUC_UNUSED, const Image *image,
                            Hypervisor *hypervisor, GError **error)
{
    static const ImageSpec login = { .user = "root" };
    const CachedFile root = { image->hash, "disk", image->disk_path };
    const CachedFile kernel = { image->hash, "kernel", image->kernel_path };
    Storage *storage = storage_open(hypervisor, image->disk_bytes, "raw", error);
    g_autoptr(GuestDisk) disk = guest_disk_new(&built_guest, &login, storage);
    if (!disk)
        return NULL;
    disk->directory = image->directory;
    storage->base_path = storage_share(storage, &root, true, error);
    if (storage->base_path)
        disk->kernel_path = storage_share(storage, &kernel, true, error);
    return disk->kernel_path ? g_steal_pointer(&disk) : NULL;
}

static bool check(const ImageSource *source G_GNUC_UNUSED, const ImageRequest *request,
                  GError **error)
{
    g_autoptr(Image) bare = image_open(request->recipe->id, build_is_whole, NULL);
    g_autoptr(Image) whole = NULL;
    return find_cached(request->recipe, &whole, error) &&
           (bare || whole || build_check_tools(error));
}

static char *archive_path(const Image *base, const GuestInstall *install)
{
    g_autofree char *name = recipe_name_archive(install);
    return g_build_filename(base->directory, "profiles", name, NULL);
}

/* Each profile has a guest to itself, so that none can change another. */
static bool install_in_new_guest(const GuestInstall *install, GuestRequest request,
                                 GHashTable *downloads, const char *path, GError **error)
{
    progress_tell(PROGRESS_NOTE, "Installing the profile %s in a guest%s; this is done once.",
                  install->name, install->is_online ? " with a route out" : "");
    request.scratch_mib = 2 * install->scratch_mib; /* for the archive too */
    request.domain.has_route_out = install->is_online;
    const Storage *storage = request.disk->storage;
    if (!capacity_check_disk(storage->hypervisor->host, storage->directory, request.scratch_mib,
                             "the guest's disks", error))
        return false;
    g_autoptr(Guest) guest = guest_boot(&request, error);
    const Command open_route = { (const char *[]){ "sh", "-c", OPEN_ROUTE, NULL },
                                 .timeout_ms = (int64_t)ROUTE_TIMEOUT_MS * request.patience };
    if (!guest || (install->is_online && !installer_run_script(guest->link, &open_route, error)) ||
        !installer_run(install, guest, downloads, ARCHIVES, error))
        return false;

    progress_tell(PROGRESS_STEP, "keeping what %s installed", install->name);
    g_autofree char *source = guest_install_archive(install, ARCHIVES);
    g_autofree char *unfinished = g_strdup_printf("%s.%d.part", path, getpid());
    g_autofree char *directory = g_path_get_dirname(path);
    bool is_kept = files_make_directory(directory, 0755, error) &&
                   installer_fetch_file(guest->link, source, unfinished, request.scratch_mib,
                                        request.patience, error) &&
                   (g_rename(unfinished, path) == 0 || fail_errno(error, "cannot write %s", path));
    g_unlink(unfinished);
    return is_kept && guest_stop(guest, error);
}

static bool install_each(const GPtrArray *installs, const ImageRequest *request, const Image *base,
                         GHashTable *downloads, GError **error)
{
    g_autoptr(Hypervisor) opened = NULL;
    Hypervisor *hypervisor = request->hypervisor;
    if (!hypervisor)
        hypervisor = opened = hypervisor_open(request->uri, request->host, request->found, error);
    if (!hypervisor)
        return fail_prefix(error, "a profile is installed in a guest, even for place host");
    g_autoptr(GuestDisk) disk = open_disk(NULL, base, hypervisor, error);
    if (!disk)
        return false;
    const GuestRequest boot =
        guest_request(disk, request->found, &request->study->baseline->guest, request->pinning);
    for_each(const GuestInstall, install, installs) {
        g_autofree char *path = archive_path(base, install);
        if (!install_in_new_guest(install, boot, downloads, path, error))
            return fail_prefix(error, "cannot install the profile %s", install->name);
    }
    return true;
}

/* Lays the archives over the bare image. */
static Image *add_profiles(const Image *base, const Recipe *recipe, GError **error)
{
    progress_tell(PROGRESS_STEP, "image: adding the profiles");
    g_autoptr(ImageDraft) draft = image_draft_new(error);
    if (!draft)
        return NULL;
    const char *script = resource_find("images/guest/layer.sh")->data;
    const char *start[] = { "sh", "-c", script, "layer.sh", base->directory, draft->directory };
    GPtrArray *words = texts_new();
    for_each_row(word, start)
        texts_add(words, "%s", *word);
    for_each(const GuestInstall, install, recipe->guest_installs) {
        g_ptr_array_add(words, recipe_name_archive(install));
        g_ptr_array_add(words, guest_install_archive(install, GUEST_INSTALL_HOME));
    }
    g_auto(GStrv) argv = texts_end(words);
    g_autoptr(Link) here = link_open_local(error);
    if (!here || !link_run_tool(here, TEXTS(argv), LAYER_TIMEOUT_MS, error))
        return null_after(fail_prefix(error, "cannot add the profiles to the image"));
    return build_publish(recipe, draft, recipe->whole_id, base->kernel_release, error);
}

static Image *obtain(const ImageSource *source G_GNUC_UNUSED, const ImageRequest *request,
                     GError **error)
{
    const Recipe *recipe = request->recipe;
    Image *image = NULL;
    if (!find_cached(recipe, &image, error))
        return NULL;
    if (image && !g_str_equal(image->id, recipe->whole_id))
        progress_tell(PROGRESS_NOTE, "The cached image %s holds all that the study needs.",
                      image->id);
    if (image)
        return image;
    if (recipe->guest_installs->len == 0)
        return build_ensure(recipe, error);

    /* The downloads come before the build, which a missing one would waste. */
    g_autoptr(Image) cached = image_open(recipe->id, build_is_whole, NULL);
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for_each(GuestInstall, install, recipe->guest_installs) {
        g_autofree char *path = cached ? archive_path(cached, install) : NULL;
        if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
            g_ptr_array_add(missing, install);
    }
    g_autoptr(GHashTable) downloads = installer_gather(missing, request->downloads, error);
    g_autoptr(Image) base = downloads ? build_ensure(recipe, error) : NULL;
    if (!base)
        return NULL;
    if (missing->len == 0 || install_each(missing, request, base, downloads, error))
        return add_profiles(base, recipe, error);
    if (error && !error_is(*error, ERROR_INTERRUPTED))
        fail_recode(error, ERROR_REFUSED);
    return NULL;
}

const ImageKind built_image = {
    .guest = &built_guest,
    .heading = "Image",
    .describe = describe,
    .open_disk = open_disk,
    .is_whole = build_is_whole,
    .check = check,
    .obtain = obtain,
    .export = build_export,
};
