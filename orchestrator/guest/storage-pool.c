/*
 * Storage as volumes of libvirt's transient pool. An image is uploaded once and named by its hash.
 * libvirt cannot rename a volume, so an empty one beside it marks it as whole.
 *
 * libvirt gives every file beneath a guest's disk to QEMU's user and label, and never gives it
 * back. So a guest rests on a copy of the user's disk, unless QEMU can read that disk as it is.
 */
#include "guest/storage.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/capacity.h"

#include <libvirt/virterror.h>
#include <stdlib.h>

#define POOL_NAME "vmtax"
#define VISIT_PREFIX "visit-"
#define IMAGE_PREFIX "image-"
#define MARK_SUFFIX ".whole"
#define RUN_COPY "run-original"
#define COPY_SOURCE VISIT_PREFIX "original"
#define TOOL_TIMEOUT_MS (600 * 1000)
#define SLOWEST_COPY_MIB_PER_S 10
#define UPLOAD_CHUNK_BYTES (256 * 1024 - 24) /* what one message of any libvirt holds */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStream, virStreamFree)

static virStoragePool *pool_open(virConnect *connection, GError **error)
{
    static const char xml[] =
        "<pool type='dir'><name>" POOL_NAME "</name><target><path>" STORAGE_POOL_PATH
        "</path><permissions><mode>0711</mode></permissions></target></pool>";
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(connection, POOL_NAME);
    if (!pool)
        pool = virStoragePoolCreateXML(connection, xml, VIR_STORAGE_POOL_CREATE_WITH_BUILD);
    if (!pool || (virStoragePoolIsActive(pool) == 0 && virStoragePoolCreate(pool, 0) < 0) ||
        virStoragePoolRefresh(pool, 0) < 0)
        return null_after(hypervisor_fail(error, "cannot use the storage pool '" POOL_NAME
                                                 "' in " STORAGE_POOL_PATH));
    return g_steal_pointer(&pool);
}

/* A missing volume is no error. */
static bool pool_delete(virStoragePool *pool, const char *name, GError **error)
{
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    return !volume || virStorageVolDelete(volume, 0) == 0 ||
           hypervisor_fail(error, "cannot delete the volume %s", name);
}

static virStorageVol *create_volume(virStoragePool *pool, const FileSpec *spec, GError **error)
{
    g_autofree char *backing_xml =
        spec->backing ? g_markup_printf_escaped(
                            "<backingStore><path>%s</path><format type='%s'/></backingStore>",
                            spec->backing, spec->backing_format)
                      : g_strdup("");
    g_autofree char *xml = g_strdup_printf(
        "<volume><name>%s</name><capacity>%" PRIu64 "</capacity><allocation>%" PRIu64
        "</allocation><target><format type='%s'/><permissions><mode>%s</mode></permissions>"
        "</target>%s</volume>",
        spec->name, spec->bytes, spec->is_allocated ? spec->bytes : 0,
        spec->backing ? "qcow2" : "raw", spec->is_public ? "0644" : "0600", backing_xml);
    virStorageVol *volume = virStorageVolCreateXML(pool, xml, 0);
    if (!volume)
        hypervisor_fail(error, "cannot make the volume %s in " STORAGE_POOL_PATH, spec->name);
    return volume;
}

static char *volume_path(virStorageVol *volume, GError **error)
{
    char *path = virStorageVolGetPath(volume);
    if (!path)
        hypervisor_fail(error, "cannot find a volume's path");
    return path;
}

static char *pool_create(virStoragePool *pool, const FileSpec *spec, GError **error)
{
    g_autoptr(virStorageVol) volume = create_volume(pool, spec, error);
    return volume ? volume_path(volume, error) : NULL;
}

/* Makes one qcow2 file with all that the volume `source` shows, whatever that rests on. */
static char *pool_flatten(virStoragePool *pool, const char *source, const char *name,
                          GError **error)
{
    g_autofree char *xml =
        g_strdup_printf("<volume><name>%s</name><target><format type='qcow2'/>"
                        "<permissions><mode>0600</mode></permissions></target></volume>",
                        name);
    g_autoptr(virStorageVol) from = virStorageVolLookupByName(pool, source);
    g_autoptr(virStorageVol) volume = from ? virStorageVolCreateXMLFrom(pool, xml, from, 0) : NULL;
    if (volume)
        return volume_path(volume, error);
    hypervisor_fail(error, "cannot make the volume %s in " STORAGE_POOL_PATH, name);
    return NULL;
}

/* The volume's path, or NULL if there is none. */
static char *pool_find(virStoragePool *pool, const char *name)
{
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    return volume ? volume_path(volume, NULL) : NULL;
}

static bool send_content(virStream *stream, GBytes *content, const char *step, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    for (gsize sent = 0; sent < size;) {
        if (!interrupt_check(error))
            return false;
        int length = virStreamSend(stream, data + sent, MIN(size - sent, UPLOAD_CHUNK_BYTES));
        if (length < 0)
            return hypervisor_fail(error, "cannot upload to " STORAGE_POOL_PATH);
        if (step)
            progress_advance(step, sent, sent + (gsize)length, size);
        sent += (gsize)length;
    }
    return virStreamFinish(stream) == 0 ||
           hypervisor_fail(error, "cannot upload to " STORAGE_POOL_PATH);
}

/* `step` is for progress, and may be NULL. */
static char *pool_upload(virStoragePool *pool, FileSpec spec, const char *step, GError **error)
{
    spec.bytes = g_bytes_get_size(spec.content);
    g_autoptr(virStorageVol) volume = create_volume(pool, &spec, error);
    if (!volume)
        return NULL;
    g_autoptr(virStream) stream = virStreamNew(virStoragePoolGetConnect(pool), 0);
    if (!stream || virStorageVolUpload(volume, stream, 0, spec.bytes, 0) < 0)
        hypervisor_fail(error, "cannot upload %s", spec.name);
    else if (send_content(stream, spec.content, step, error))
        return volume_path(volume, error);
    else
        virStreamAbort(stream);
    virStorageVolDelete(volume, 0);
    return NULL;
}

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
    g_autofree char *mark = pool_create(pool, &(FileSpec){ mark_name, .bytes = 1 }, error);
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

GStrv storage_pool_sweep(const Hypervisor *hypervisor, bool with_copy, GError **error)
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

static char *name_volume(const char *hash, const char *part)
{
    return g_strdup_printf(IMAGE_PREFIX "%.16s.%s", hash, part);
}

static char *upload_image_file(const Storage *storage, const CachedFile *cached, bool is_public,
                               GError **error)
{
    g_autofree char *name = name_volume(cached->hash, cached->part);
    g_autofree char *step =
        g_strdup_printf("copying the image's %s to libvirt's pool", cached->part);
    g_autoptr(GMappedFile) file = g_mapped_file_new(cached->path, false, error);
    if (!file || !delete_with_mark(storage->pool, name, error))
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    if (!capacity_check_disk(storage->hypervisor->host, STORAGE_POOL_PATH,
                             g_bytes_get_size(content) >> 20, "the image", error))
        return NULL;
    progress_tell(PROGRESS_STEP, "%s", step);
    const FileSpec spec = { name, .content = content, .is_public = is_public };
    return pool_upload(storage->pool, spec, step, error);
}

static char *share(Storage *storage, const CachedFile *file, bool is_public, GError **error)
{
    g_autofree char *name = name_volume(file->hash, file->part);
    g_autofree char *path = find_whole(storage->pool, name);
    if (path)
        return g_steal_pointer(&path);
    path = upload_image_file(storage, file, is_public, error);
    return path && mark_whole(storage->pool, name, error) ? g_steal_pointer(&path) : NULL;
}

static char *find_overlay(Storage *storage, const CachedFile *file, GError **error)
{
    g_autofree char *name = name_volume(file->hash, file->part);
    char *path = find_whole(storage->pool, name);
    if (!path)
        fail(error, "the prepared overlay %s has left libvirt's pool; start a new run", name);
    return path;
}

/* The daemon reads the disk, through an overlay, so we need no right to it or to its chain. */
static char *copy_original(const Storage *storage, const Original *original, const char *name,
                           GError **error)
{
    Link *host = storage->hypervisor->host;
    const Command measure = { (const char *[]){ "du", "-Lm", "--", original->disk_path, NULL },
                              .timeout_ms = TOOL_TIMEOUT_MS };
    g_autofree char *size = link_run_checked(host, &measure, error);
    if (!size || !capacity_check_disk(host, STORAGE_POOL_PATH, g_ascii_strtoull(size, NULL, 10),
                                      "a copy of the image", error))
        return NULL;
    progress_tell(PROGRESS_STEP, "copying %s to libvirt's pool", original->disk_path);
    const FileSpec spec = { COPY_SOURCE, original->disk_bytes, .backing = original->disk_path,
                            .backing_format = original->disk_format };
    g_autofree char *source = pool_create(storage->pool, &spec, error);
    if (!source)
        return NULL;
    int64_t longest_s = (int64_t)(original->disk_bytes >> 20) / SLOWEST_COPY_MIB_PER_S;
    progress_postpone_heartbeat(g_get_monotonic_time() + longest_s * G_USEC_PER_SEC);
    char *path = pool_flatten(storage->pool, COPY_SOURCE, name, error);
    pool_delete(storage->pool, COPY_SOURCE, NULL);
    /* Otherwise the copy would be written out during the first samples. */
    link_run_tool(host, (const char *[]){ "sync", NULL }, TOOL_TIMEOUT_MS, NULL);
    return path;
}

static char *take_original(Storage *storage, const Original *original, GError **error)
{
    char *path = original_find_public_path(original, storage->hypervisor->host);
    storage->is_base_foreign = path != NULL;
    if (path)
        return path;
    storage->base_format = "qcow2";
    if (pool_delete(storage->pool, RUN_COPY, error))
        path = copy_original(storage, original, RUN_COPY, error);
    storage->is_base_temporary = path != NULL;
    return path;
}

/* The overlay is kept for later runs, so it rests on a copy, whoever may read the original. */
static char *begin_overlay(Storage *storage, const CachedFile *file, const Original *original,
                           GError **error)
{
    const CachedFile copy = { file->hash, "original", original->disk_path };
    g_autofree char *name = name_volume(file->hash, file->part);
    g_autofree char *copy_name = name_volume(copy.hash, copy.part);
    g_autofree char *backing = original->is_local
                                   ? upload_image_file(storage, &copy, false, error)
                                   : copy_original(storage, original, copy_name, error);
    const FileSpec spec = { name, storage->base_bytes, .backing = backing,
                            .backing_format =
                                original->is_local ? original->disk_format : "qcow2" };
    return backing ? pool_create(storage->pool, &spec, error) : NULL;
}

const char *storage_pool_base(const Storage *storage)
{
    return storage->pool ? storage->base_path : NULL;
}

bool storage_pool_keep_overlay(Storage *storage, const char *hash, GError **error)
{
    g_autofree char *copy = name_volume(hash, "original");
    g_autofree char *overlay = name_volume(hash, "disk");
    return !storage->pool ||
           (mark_whole(storage->pool, copy, error) && mark_whole(storage->pool, overlay, error));
}

bool storage_pool_has_overlay(const Hypervisor *hypervisor, const char *hash)
{
    g_autoptr(virStoragePool) pool = pool_open(hypervisor->connection, NULL);
    g_autofree char *name = name_volume(hash, "disk");
    g_autofree char *copy_name = name_volume(hash, "original");
    g_autofree char *path = pool ? find_whole(pool, name) : NULL;
    g_autofree char *copy = pool ? find_whole(pool, copy_name) : NULL;
    return path && copy;
}

bool storage_pool_forget(const Hypervisor *hypervisor, const char *hash, GError **error)
{
    static const char *const parts[] = { "disk", "kernel", "initrd", "original" };
    if (hypervisor->driver != DRIVER_SYSTEM)
        return true;
    g_autoptr(virStoragePool) pool = pool_open(hypervisor->connection, error);
    for (size_t i = 0; pool && i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *name = name_volume(hash, parts[i]);
        if (!delete_with_mark(pool, name, error))
            return false;
    }
    return pool != NULL;
}

static char *make_name(Storage *storage G_GNUC_UNUSED, const char *name)
{
    return g_strconcat(STORAGE_POOL_PATH "/" VISIT_PREFIX, name, NULL);
}

static char *make_file(Storage *storage, FileSpec spec, GError **error)
{
    virStoragePool *pool = current_pool(storage, error);
    g_autofree char *name = g_strconcat(VISIT_PREFIX, spec.name, NULL);
    spec.name = name;
    if (!pool)
        return NULL;
    return spec.content ? pool_upload(pool, spec, NULL, error) : pool_create(pool, &spec, error);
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

static bool open_pool(Storage *storage, GError **error)
{
    storage->directory = STORAGE_POOL_PATH;
    return current_pool(storage, error) != NULL;
}

const StorageOperations storage_pool_operations = {
    .open = open_pool,
    .make_file = make_file,
    .make_name = make_name,
    .discard = discard,
    .share = share,
    .begin_overlay = begin_overlay,
    .find_overlay = find_overlay,
    .take_original = take_original,
};
