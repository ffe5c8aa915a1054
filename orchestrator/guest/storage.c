/*
 * A QEMU that runs as we do opens the cache and the user's disks where they are, and a boot's files
 * lie in a workspace. The system's QEMU gets volumes of libvirt's transient pool instead. An image
 * is uploaded there once and named by its hash. libvirt cannot rename a volume, so an empty one
 * beside it marks it as whole.
 *
 * libvirt gives every file beneath a guest's disk to QEMU's user and label, and never gives it
 * back. So a guest rests on a copy of the user's disk, unless QEMU can read that disk as it is.
 */
#include "guest/storage.h"

#include "base/base.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/capacity.h"

#include <libvirt/virterror.h>
#include <unistd.h>

#define POOL_NAME "vmtax"
#define VISIT_PREFIX "visit-"
#define IMAGE_PREFIX "image-"
#define MARK_SUFFIX ".whole"
#define RUN_COPY "run-original"
#define COPY_SOURCE VISIT_PREFIX "original"
#define CANNOT_MAKE "cannot make the volume %s in " STORAGE_POOL_PATH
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

static char *volume_path(virStorageVol *volume, GError **error)
{
    char *path = virStorageVolGetPath(volume);
    if (!path)
        hypervisor_fail(error, "cannot find a volume's path");
    return path;
}

/* The volume's path, or NULL if there is none. */
static char *pool_find(virStoragePool *pool, const char *name)
{
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    return volume ? volume_path(volume, NULL) : NULL;
}

static bool send_content(virStream *stream, const FileSpec *spec, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(spec->content, &size);
    for (gsize sent = 0; sent < size;) {
        if (!interrupt_check(error))
            return false;
        int length = virStreamSend(stream, data + sent, MIN(size - sent, UPLOAD_CHUNK_BYTES));
        if (length < 0)
            return hypervisor_fail(error, "cannot upload to " STORAGE_POOL_PATH);
        if (spec->step)
            progress_advance(spec->step, sent, sent + (gsize)length, size);
        sent += (gsize)length;
    }
    return virStreamFinish(stream) == 0 ||
           hypervisor_fail(error, "cannot upload to " STORAGE_POOL_PATH);
}

static char *pool_create(virStoragePool *pool, const FileSpec *spec, GError **error)
{
    uint64_t bytes = spec->content ? g_bytes_get_size(spec->content) : spec->bytes;
    g_autofree char *backing_xml =
        spec->backing ? g_markup_printf_escaped(
                            "<backingStore><path>%s</path><format type='%s'/></backingStore>",
                            spec->backing, spec->backing_format)
                      : g_strdup("");
    g_autofree char *xml = g_strdup_printf(
        "<volume><name>%s</name><capacity>%" PRIu64 "</capacity><allocation>%" PRIu64
        "</allocation><target><format type='%s'/><permissions><mode>%s</mode></permissions>"
        "</target>%s</volume>",
        spec->name, bytes, spec->is_allocated ? bytes : 0, spec->backing ? "qcow2" : "raw",
        spec->is_public ? "0644" : "0600", backing_xml);
    g_autoptr(virStorageVol) volume = virStorageVolCreateXML(pool, xml, 0);
    if (!volume)
        return null_after(hypervisor_fail(error, CANNOT_MAKE, spec->name));
    if (!spec->content)
        return volume_path(volume, error);

    g_autoptr(virStream) stream = virStreamNew(virStoragePoolGetConnect(pool), 0);
    if (!stream || virStorageVolUpload(volume, stream, 0, bytes, 0) < 0)
        hypervisor_fail(error, "cannot upload %s", spec->name);
    else if (send_content(stream, spec, error))
        return volume_path(volume, error);
    else
        virStreamAbort(stream);
    virStorageVolDelete(volume, 0);
    return NULL;
}

/* The pool's handle is a connection's, and that is replaced when the daemon has been restarted. */
static bool renew_pool(Storage *storage, GError **error)
{
    virConnect *connection = storage->hypervisor->connection;
    if (storage->pool && virStoragePoolGetConnect(storage->pool) == connection)
        return true;
    virStoragePool *pool = pool_open(connection, error);
    if (!pool)
        return false;
    g_clear_pointer(&storage->pool, virStoragePoolFree);
    storage->pool = pool;
    return true;
}

Storage *storage_open(Hypervisor *hypervisor, uint64_t base_bytes, const char *base_format,
                      GError **error)
{
    g_autoptr(Storage) storage = g_new(Storage, 1);
    *storage = (Storage){ .hypervisor = hypervisor,
                          .base_bytes = base_bytes,
                          .base_format = base_format,
                          .directory = STORAGE_POOL_PATH };
    if (hypervisor->driver == DRIVER_SYSTEM)
        return renew_pool(storage, error) ? g_steal_pointer(&storage) : NULL;
    g_autofree char *runs = files_cache_path("runs");
    storage->workspace = workspace_new(hypervisor->host, runs, error);
    if (!storage->workspace)
        return NULL;
    storage->directory = storage->workspace->path;
    return g_steal_pointer(&storage);
}

void storage_close(Storage *storage)
{
    if (!storage)
        return;
    if (storage->is_base_temporary && renew_pool(storage, NULL))
        storage_discard(storage, storage->base_path);
    g_clear_pointer(&storage->pool, virStoragePoolFree);
    workspace_free(storage->workspace);
    g_free(storage->base_path);
    g_free(storage);
}

static bool create_plain_file(const Storage *storage, const char *path, const FileSpec *spec,
                              GError **error)
{
    if (spec->content) {
        gsize size = 0;
        const char *data = g_bytes_get_data(spec->content, &size);
        return g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                        error);
    }
    g_autofree char *size = g_strdup_printf("%" PRIu64, spec->bytes);
    const char *overlay[] = { "qemu-img",           "create", "-q",          "-f", "qcow2", "-F",
                              spec->backing_format, "-b",     spec->backing, path, size,    NULL };
    const char *raw[] = { "fallocate", "--posix", "--length", size, path, NULL };
    return link_run_tool(storage->hypervisor->host, spec->backing ? overlay : raw, TOOL_TIMEOUT_MS,
                         error);
}

char *storage_name_file(const Storage *storage, const char *name)
{
    return g_strconcat(storage->directory, storage->pool ? "/" VISIT_PREFIX : "/", name, NULL);
}

char *storage_make_file(Storage *storage, FileSpec spec, GError **error)
{
    g_autofree char *path = storage_name_file(storage, spec.name);
    if (!storage->pool)
        return create_plain_file(storage, path, &spec, error) ? g_steal_pointer(&path) : NULL;
    spec.name = strrchr(path, '/') + 1;
    return renew_pool(storage, error) ? pool_create(storage->pool, &spec, error) : NULL;
}

void storage_discard(const Storage *storage, const char *path)
{
    if (!storage->pool) {
        unlink(path);
        return;
    }
    /* The pool learns of a file that libvirt's QEMU driver made only by looking. */
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *known = pool_find(storage->pool, name);
    if (!known)
        virStoragePoolRefresh(storage->pool, 0);
    pool_delete(storage->pool, name, NULL);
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
    if (!directory.exists)
        return g_new0(char *, 1);
    g_autoptr(virStoragePool) pool = pool_open(hypervisor->connection, error);
    if (!pool)
        return NULL;
    GPtrArray *deleted = texts_new();
    g_autofree virStorageVol **volumes = NULL;
    int count = virStoragePoolListAllVolumes(pool, &volumes, 0);
    for (int i = 0; i < count; i++) {
        g_autoptr(virStorageVol) volume = volumes[i];
        const char *name = virStorageVolGetName(volume);
        bool is_dead = is_leftover(pool, name) || (with_copy && g_str_equal(name, RUN_COPY));
        if (is_dead && virStorageVolDelete(volume, 0) == 0)
            texts_add(deleted, "%s", name);
    }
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
    const FileSpec spec = { name, .content = content, .step = step, .is_public = is_public };
    return pool_create(storage->pool, &spec, error);
}

char *storage_share(Storage *storage, const CachedFile *file, bool is_public, GError **error)
{
    if (!storage->pool)
        return g_strdup(file->path);
    g_autofree char *name = name_volume(file->hash, file->part);
    g_autofree char *path = find_whole(storage->pool, name);
    if (path)
        return g_steal_pointer(&path);
    path = upload_image_file(storage, file, is_public, error);
    return path && mark_whole(storage->pool, name, error) ? g_steal_pointer(&path) : NULL;
}

char *storage_find_overlay(Storage *storage, const CachedFile *file, GError **error)
{
    g_autofree char *name = name_volume(file->hash, file->part);
    char *path = storage->pool ? find_whole(storage->pool, name) : g_strdup(file->path);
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
    /* The copy is one qcow2 file with all that the overlay shows, whatever that rests on. */
    g_autofree char *xml =
        g_strdup_printf("<volume><name>%s</name><target><format type='qcow2'/>"
                        "<permissions><mode>0600</mode></permissions></target></volume>",
                        name);
    g_autoptr(virStorageVol) from = virStorageVolLookupByName(storage->pool, COPY_SOURCE);
    g_autoptr(virStorageVol) copy =
        from ? virStorageVolCreateXMLFrom(storage->pool, xml, from, 0) : NULL;
    char *path =
        copy ? volume_path(copy, error) : null_after(hypervisor_fail(error, CANNOT_MAKE, name));
    pool_delete(storage->pool, COPY_SOURCE, NULL);
    /* Otherwise the copy would be written out during the first samples. */
    link_run_tool(host, (const char *[]){ "sync", NULL }, TOOL_TIMEOUT_MS, NULL);
    return path;
}

Storage *storage_open_original(Hypervisor *hypervisor, const Original *original, GError **error)
{
    g_autoptr(Storage) storage =
        storage_open(hypervisor, original->disk_bytes, original->disk_format, error);
    if (!storage)
        return NULL;
    storage->base_path = storage->pool ? original_find_public_path(original, hypervisor->host)
                                       : g_strdup(original->disk_path);
    storage->is_base_foreign = storage->pool && storage->base_path;
    if (storage->base_path)
        return g_steal_pointer(&storage);
    storage->base_format = "qcow2";
    if (pool_delete(storage->pool, RUN_COPY, error))
        storage->base_path = copy_original(storage, original, RUN_COPY, error);
    storage->is_base_temporary = storage->base_path != NULL;
    return storage->base_path ? g_steal_pointer(&storage) : NULL;
}

char *storage_begin_overlay(Storage *storage, const CachedFile *file, const Original *original,
                            GError **error)
{
    g_autofree char *name = name_volume(file->hash, file->part);
    FileSpec spec = { name, storage->base_bytes, .backing = original->disk_path,
                      .backing_format = original->disk_format };
    if (!storage->pool)
        return create_plain_file(storage, file->path, &spec, error) ? g_strdup(file->path) : NULL;
    /* The overlay is kept for later runs, so it rests on a copy, whoever may read the original. */
    const CachedFile copy = { file->hash, "original", original->disk_path };
    g_autofree char *copy_name = name_volume(copy.hash, copy.part);
    g_autofree char *backing = original->is_local
                                   ? upload_image_file(storage, &copy, false, error)
                                   : copy_original(storage, original, copy_name, error);
    spec.backing = backing;
    if (!original->is_local)
        spec.backing_format = "qcow2";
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
    for_each_row(part, parts) {
        g_autofree char *name = name_volume(hash, *part);
        if (!pool || !delete_with_mark(pool, name, error))
            return false;
    }
    return true;
}
