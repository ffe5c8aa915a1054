/*
 * Storage as volumes of libvirt's pool. An image is uploaded once and named by its hash. libvirt
 * cannot rename a volume, so an empty one beside it marks it as whole.
 *
 * libvirt gives every file beneath a guest's disk to QEMU's user and label, and never gives it
 * back. So a guest rests on a copy of the user's disk, unless QEMU can read that disk as it is.
 */
#include "base/error.h"
#include "base/progress.h"
#include "base/pulse.h"
#include "base/texts.h"
#include "guest/pool.h"
#include "host/room.h"

#include <libvirt/virterror.h>
#include <stdlib.h>

#define VISIT_PREFIX "visit-"
#define IMAGE_PREFIX "image-"
#define MARK_SUFFIX ".whole"
#define RUN_COPY "run-original"
#define COPY_SOURCE VISIT_PREFIX "original"
#define TOOL_TIMEOUT_MS (600 * 1000)
#define SLOWEST_COPY_MIB_PER_S 10

/* The pool of the hypervisor's present connection. */
static virStoragePool *current_pool(Storage *storage, GError **error)
{
    virConnect *connection = storage->hypervisor->connection;
    if (storage->pool && virStoragePoolGetConnect(storage->pool) == connection)
        return storage->pool;
    virStoragePool *pool = pool_open(connection, error);
    if (pool && storage->pool)
        virStoragePoolFree(storage->pool);
    if (pool)
        storage->pool = pool;
    return pool;
}

/* NULL unless it is there and marked. */
static char *find_whole(virStoragePool *pool, const char *name)
{
    g_autofree char *mark_name = g_strconcat(name, MARK_SUFFIX, NULL);
    g_autofree char *mark = pool_find(pool, mark_name);
    return mark ? pool_find(pool, name) : NULL;
}

static bool mark_whole(virStoragePool *pool, const char *name, GError **error)
{
    g_autofree char *mark_name = g_strconcat(name, MARK_SUFFIX, NULL);
    g_autofree char *mark = pool_create(pool, &(VolumeSpec){ mark_name, .bytes = 1 }, error);
    return mark != NULL;
}

static bool delete_with_mark(virStoragePool *pool, const char *name, GError **error)
{
    g_autofree char *mark_name = g_strconcat(name, MARK_SUFFIX, NULL);
    return pool_delete(pool, mark_name, error) && pool_delete(pool, name, error);
}

static bool is_leftover(virStoragePool *pool, const char *name)
{
    if (!g_str_has_prefix(name, IMAGE_PREFIX) || g_str_has_suffix(name, MARK_SUFFIX))
        return g_str_has_prefix(name, VISIT_PREFIX);
    g_autofree char *whole = find_whole(pool, name);
    return !whole && virGetLastErrorCode() == VIR_ERR_NO_STORAGE_VOL;
}

static GStrv sweep(const Hypervisor *hypervisor, bool with_copy, GError **error)
{
    PathFacts directory = { 0 };
    if (hypervisor->driver == DRIVER_SYSTEM &&
        !link_inspect_path(hypervisor->host, STORAGE_POOL_PATH, &directory, error))
        return NULL;
    g_autoptr(virStoragePool) pool =
        directory.exists ? pool_open(hypervisor->connection, error) : NULL;
    if (directory.exists && !pool)
        return NULL;
    GPtrArray *deleted = g_ptr_array_new();
    virStorageVol **volumes = NULL;
    int count = pool ? virStoragePoolListAllVolumes(pool, &volumes, 0) : 0;
    for (int i = 0; i < count; i++) {
        const char *name = virStorageVolGetName(volumes[i]);
        bool is_dead = is_leftover(pool, name) || (with_copy && g_str_equal(name, RUN_COPY));
        if (is_dead && virStorageVolDelete(volumes[i], 0) == 0)
            g_ptr_array_add(deleted, g_strdup(name));
        virStorageVolFree(volumes[i]);
    }
    free(volumes);
    return texts_end(deleted);
}

GStrv storage_sweep(const Hypervisor *hypervisor, GError **error)
{
    return sweep(hypervisor, false, error);
}

GStrv storage_sweep_all(const Hypervisor *hypervisor, GError **error)
{
    return sweep(hypervisor, true, error);
}

static char *image_volume_name(const Image *image, const char *part)
{
    return g_strdup_printf(IMAGE_PREFIX "%.16s.%s", image->hash, part);
}

/* Anyone may read a built image, to unpack it. The user's own may hold secrets. */
static char *upload_image_file(const Storage *storage, const Image *image, const char *part,
                               const char *source, GError **error)
{
    g_autofree char *name = image_volume_name(image, part);
    g_autofree char *step = g_strdup_printf("copying the image's %s to libvirt's pool", part);
    g_autoptr(GMappedFile) file = g_mapped_file_new(source, false, error);
    if (!file || !delete_with_mark(storage->pool, name, error))
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    if (!room_check(storage->hypervisor->host, STORAGE_POOL_PATH, g_bytes_get_size(content) >> 20,
                    "the image", error))
        return NULL;
    progress_tell(PROGRESS_STEP, "%s", step);
    const VolumeSpec spec = { name, .is_public = !image_is_own(image) };
    return pool_upload(storage->pool, spec, content, step, error);
}

static bool share_image_file(const Storage *storage, const Image *image, const char *part,
                             const char *source, char **path, GError **error)
{
    g_autofree char *name = image_volume_name(image, part);
    *path = find_whole(storage->pool, name);
    if (*path)
        return true;
    if (image_is_own(image) && g_str_equal(part, "disk"))
        return fail(error, "the prepared overlay %s has left libvirt's pool; start a new run",
                    name);
    *path = upload_image_file(storage, image, part, source, error);
    return *path && mark_whole(storage->pool, name, error);
}

static bool take_image(Storage *storage, const Image *image, GError **error)
{
    g_autofree char *initrd = g_build_filename(image->directory, "initrd", NULL);
    return share_image_file(storage, image, "disk", image->disk_path, &storage->base_path, error) &&
           share_image_file(storage, image, "kernel", image->kernel_path, &storage->kernel_path,
                            error) &&
           (!image_is_own(image) ||
            share_image_file(storage, image, "initrd", initrd, &storage->initrd_path, error));
}

/* The daemon reads the disk, through an overlay, so we need no right to it or to its chain. */
static char *copy_original(const Storage *storage, const Original *original, const char *name,
                           GError **error)
{
    Link *host = storage->hypervisor->host;
    const Command measure = { (const char *[]){ "du", "-Lm", "--", original->disk_path, NULL },
                              .timeout_ms = TOOL_TIMEOUT_MS };
    g_autofree char *size = link_run_checked(host, &measure, error);
    if (!size || !room_check(host, STORAGE_POOL_PATH, g_ascii_strtoull(size, NULL, 10),
                             "a copy of the image", error))
        return NULL;
    progress_tell(PROGRESS_STEP, "copying %s to libvirt's pool", original->disk_path);
    const VolumeSpec spec = { COPY_SOURCE, original->disk_bytes, .backing = original->disk_path,
                              .backing_format = original->disk_format };
    g_autofree char *source = pool_create(storage->pool, &spec, error);
    if (!source)
        return NULL;
    int64_t longest_s = (int64_t)(original->disk_bytes >> 20) / SLOWEST_COPY_MIB_PER_S;
    pulse_promise(g_get_monotonic_time() + longest_s * G_USEC_PER_SEC);
    char *path = pool_flatten(storage->pool, COPY_SOURCE, name, error);
    pool_delete(storage->pool, COPY_SOURCE, NULL);
    /* Otherwise the copy would be written out during the first samples. */
    const Command sync = { (const char *[]){ "sync", NULL }, .timeout_ms = TOOL_TIMEOUT_MS };
    command_result_free(link_run(host, &sync, NULL));
    return path;
}

static bool take_original(Storage *storage, const Original *original, GError **error)
{
    storage->base_path = original_find_public_path(original, storage->hypervisor->host);
    storage->is_base_foreign = storage->base_path != NULL;
    if (storage->is_base_foreign)
        return true;
    storage->base_format = "qcow2";
    if (pool_delete(storage->pool, RUN_COPY, error))
        storage->base_path = copy_original(storage, original, RUN_COPY, error);
    storage->is_base_temporary = storage->base_path != NULL;
    return storage->is_base_temporary;
}

/* A prepared overlay is kept for later runs, so it rests on a copy whoever may read the original.
 */
static bool begin_image(Storage *storage, const Image *image, GError **error)
{
    const Original *original = &image->original;
    bool is_cloud = original->kind == IMAGE_CLOUD;
    g_autofree char *name = image_volume_name(image, "disk");
    g_autofree char *copy_name = image_volume_name(image, "original");
    g_autofree char *backing =
        is_cloud ? upload_image_file(storage, image, "original", original->disk_path, error)
                 : copy_original(storage, original, copy_name, error);
    const VolumeSpec spec = { name, storage->base_bytes, .backing = backing,
                              .backing_format = is_cloud ? original->disk_format : "qcow2" };
    storage->base_path = backing ? pool_create(storage->pool, &spec, error) : NULL;
    return storage->base_path != NULL;
}

bool storage_keep_image(Storage *storage, const Image *image, GError **error)
{
    g_autofree char *copy = image_volume_name(image, "original");
    g_autofree char *overlay = image_volume_name(image, "disk");
    return !storage->pool ||
           (mark_whole(storage->pool, copy, error) && mark_whole(storage->pool, overlay, error));
}

bool storage_has_image(const Hypervisor *hypervisor, const Image *image)
{
    g_autoptr(virStoragePool) pool =
        image->is_in_pool ? pool_open(hypervisor->connection, NULL) : NULL;
    g_autofree char *name = image_volume_name(image, "disk");
    g_autofree char *copy_name = image_volume_name(image, "original");
    g_autofree char *path = pool ? find_whole(pool, name) : NULL;
    g_autofree char *copy = pool ? find_whole(pool, copy_name) : NULL;
    return !image->is_in_pool || (path && copy);
}

static char *make_name(Storage *storage G_GNUC_UNUSED, const char *name)
{
    return g_strconcat(STORAGE_POOL_PATH "/" VISIT_PREFIX, name, NULL);
}

static char *make_file(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autofree char *volume_name = g_strconcat(VISIT_PREFIX, name, NULL);
    virStoragePool *pool = current_pool(storage, error);
    return pool ? pool_upload(pool, (VolumeSpec){ .name = volume_name }, content, NULL, error)
                : NULL;
}

static char *make_disk(Storage *storage, VolumeSpec spec, GError **error)
{
    g_autofree char *volume_name = g_strconcat(VISIT_PREFIX, spec.name, NULL);
    virStoragePool *pool = current_pool(storage, error);
    spec.name = volume_name;
    return pool ? pool_create(pool, &spec, error) : NULL;
}

static char *make_overlay(Storage *storage, const char *name, GError **error)
{
    const VolumeSpec spec = { name, storage->base_bytes, .backing = storage->base_path,
                              .backing_format = storage->base_format };
    return make_disk(storage, spec, error);
}

static char *make_scratch(Storage *storage, const char *name, uint64_t mib, GError **error)
{
    return make_disk(storage, (VolumeSpec){ name, mib << 20, .is_allocated = true }, error);
}

/* The pool learns of a file that libvirt's QEMU driver made only by looking. */
static void discard(Storage *storage, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *known = pool_find(storage->pool, name);
    if (!known)
        virStoragePoolRefresh(storage->pool, 0);
    pool_delete(storage->pool, name, NULL);
}

bool storage_use_pool(Storage *storage, GError **error)
{
    static const StorageOperations operations = {
        .make_file = make_file,
        .make_overlay = make_overlay,
        .make_scratch = make_scratch,
        .make_name = make_name,
        .discard = discard,
        .take_image = take_image,
        .begin_image = begin_image,
        .take_original = take_original,
    };
    storage->operations = &operations;
    storage->directory = STORAGE_POOL_PATH;
    return current_pool(storage, error) != NULL;
}

bool storage_forget_image(const Hypervisor *hypervisor, const Image *image, GError **error)
{
    static const char *const parts[] = { "disk", "kernel", "initrd", "original" };
    if (hypervisor->driver != DRIVER_SYSTEM)
        return true;
    g_autoptr(virStoragePool) pool = pool_open(hypervisor->connection, error);
    for (size_t i = 0; pool && i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *name = image_volume_name(image, parts[i]);
        if (!delete_with_mark(pool, name, error))
            return false;
    }
    return pool != NULL;
}
