/*
 * Storage as volumes of the transient pool "vmtax". An image is uploaded once and named by its
 * hash. libvirt cannot rename a volume, so an empty one beside it marks the upload as whole.
 */
#include "guest/storage.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/room.h"

#include <inttypes.h>
#include <stdlib.h>

#define POOL_NAME "vmtax"
#define POOL_PATH STORAGE_POOL_PATH
#define UPLOAD_CHUNK_BYTES (256 * 1024 - 24) /* what one message of any libvirt holds */
#define VISIT_PREFIX "visit-"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStorageVol, virStorageVolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStoragePool, virStoragePoolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStream, virStreamFree)

static virStoragePool *open_pool(virConnect *connection, GError **error)
{
    static const char xml[] = "<pool type='dir'><name>" POOL_NAME "</name><target><path>" POOL_PATH
                              "</path><permissions><mode>0711</mode></permissions></target></pool>";
    g_autoptr(virStoragePool) pool = virStoragePoolLookupByName(connection, POOL_NAME);
    if (!pool)
        pool = virStoragePoolCreateXML(connection, xml, VIR_STORAGE_POOL_CREATE_WITH_BUILD);
    if (!pool || (virStoragePoolIsActive(pool) == 0 && virStoragePoolCreate(pool, 0) < 0) ||
        virStoragePoolRefresh(pool, 0) < 0) {
        fail_libvirt(error, "cannot use the storage pool '" POOL_NAME "' in " POOL_PATH);
        return NULL;
    }
    return g_steal_pointer(&pool);
}

static bool delete_volume(virStoragePool *pool, const char *name, GError **error)
{
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    return !volume || virStorageVolDelete(volume, 0) == 0 ||
           fail_libvirt(error, "cannot delete the volume %s", name);
}

/* The pool of the hypervisor's present connection. */
static virStoragePool *current_pool(Storage *storage, GError **error)
{
    virConnect *connection = storage->hypervisor->connection;
    if (storage->pool && virStoragePoolGetConnect(storage->pool) == connection)
        return storage->pool;
    virStoragePool *pool = open_pool(connection, error);
    if (pool && storage->pool)
        virStoragePoolFree(storage->pool);
    if (pool)
        storage->pool = pool;
    return pool;
}

GStrv storage_sweep(const Hypervisor *hypervisor, GError **error)
{
    PathFacts directory = { 0 };
    if (hypervisor->driver == DRIVER_SYSTEM &&
        !link_inspect_path(hypervisor->host, POOL_PATH, &directory, error))
        return NULL;
    g_autoptr(virStoragePool) pool =
        directory.exists ? open_pool(hypervisor->connection, error) : NULL;
    if (directory.exists && !pool)
        return NULL;
    GPtrArray *deleted = g_ptr_array_new();
    virStorageVol **volumes = NULL;
    int count = pool ? virStoragePoolListAllVolumes(pool, &volumes, 0) : 0;
    for (int i = 0; i < count; i++) {
        const char *name = virStorageVolGetName(volumes[i]);
        if (g_str_has_prefix(name, VISIT_PREFIX) && virStorageVolDelete(volumes[i], 0) == 0)
            g_ptr_array_add(deleted, g_strdup(name));
        virStorageVolFree(volumes[i]);
    }
    free(volumes);
    g_ptr_array_add(deleted, NULL);
    return (GStrv)g_ptr_array_free(deleted, false);
}

/* `backing` makes it a qcow2 overlay; otherwise it is raw. Anyone may read an image, to unpack it.
 */
static virStorageVol *create_volume(virStoragePool *pool, const char *name, uint64_t bytes,
                                    uint64_t allocated, const char *backing, GError **error)
{
    g_autofree char *backing_xml =
        backing ? g_markup_printf_escaped(
                      "<backingStore><path>%s</path><format type='raw'/></backingStore>", backing)
                : g_strdup("");
    g_autofree char *xml = g_strdup_printf(
        "<volume><name>%s</name><capacity>%" PRIu64 "</capacity><allocation>%" PRIu64
        "</allocation><target><format type='%s'/><permissions><mode>%s</mode></permissions>"
        "</target>%s</volume>",
        name, bytes, allocated, backing ? "qcow2" : "raw",
        g_str_has_prefix(name, VISIT_PREFIX) ? "0600" : "0644", backing_xml);
    virStorageVol *volume = virStorageVolCreateXML(pool, xml, 0);
    if (!volume)
        fail_libvirt(error, "cannot make the volume %s in " POOL_PATH, name);
    return volume;
}

static char *volume_path(virStorageVol *volume, GError **error)
{
    char *path = virStorageVolGetPath(volume);
    if (!path)
        fail_libvirt(error, "cannot find a volume's path");
    char *copy = g_strdup(path);
    free(path);
    return copy;
}

/* `step` is for progress, and may be NULL. */
static bool send_content(virStream *stream, GBytes *content, const char *step, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    for (gsize sent = 0; sent < size;) {
        if (!interrupt_check(error))
            return false;
        int length = virStreamSend(stream, data + sent, MIN(size - sent, UPLOAD_CHUNK_BYTES));
        if (length < 0)
            return fail_libvirt(error, "cannot upload to " POOL_PATH);
        if (step)
            progress_advance(step, sent, sent + (gsize)length, size);
        sent += (gsize)length;
    }
    return virStreamFinish(stream) == 0 || fail_libvirt(error, "cannot upload to " POOL_PATH);
}

static char *upload(virStoragePool *pool, const char *name, GBytes *content, const char *step,
                    GError **error)
{
    gsize size = g_bytes_get_size(content);
    g_autoptr(virStorageVol) volume = create_volume(pool, name, size, 0, NULL, error);
    if (!volume)
        return NULL;
    g_autoptr(virStream) stream = virStreamNew(virStoragePoolGetConnect(pool), 0);
    if (!stream || virStorageVolUpload(volume, stream, 0, size, 0) < 0)
        fail_libvirt(error, "cannot upload %s", name);
    else if (send_content(stream, content, step, error))
        return volume_path(volume, error);
    else
        virStreamAbort(stream);
    virStorageVolDelete(volume, 0);
    return NULL;
}

static char *image_volume_name(const Image *image, const char *part)
{
    return g_strdup_printf("image-%.16s.%s", image->hash, part);
}

static char *share_image_file(const Storage *storage, const Image *image, const char *part,
                              const char *source, GError **error)
{
    virStoragePool *pool = storage->pool;
    g_autofree char *name = image_volume_name(image, part);
    g_autofree char *mark_name = g_strconcat(name, ".whole", NULL);
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    g_autoptr(virStorageVol) mark = virStorageVolLookupByName(pool, mark_name);
    if (volume && mark)
        return volume_path(volume, error);

    g_autofree char *step = g_strdup_printf("copying the image's %s to libvirt's pool", part);
    g_autoptr(GMappedFile) file = g_mapped_file_new(source, false, error);
    if (!file || !delete_volume(pool, mark_name, error) || !delete_volume(pool, name, error))
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    if (!room_check(storage->hypervisor->host, POOL_PATH, g_bytes_get_size(content) >> 20,
                    "the image", error))
        return NULL;
    progress_tell(PROGRESS_STEP, "%s", step);
    g_autofree char *path = upload(pool, name, content, step, error);
    g_autoptr(virStorageVol) new_mark =
        path ? create_volume(pool, mark_name, 1, 0, NULL, error) : NULL;
    return new_mark ? g_steal_pointer(&path) : NULL;
}

static char *make_file(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autofree char *volume_name = g_strconcat(VISIT_PREFIX, name, NULL);
    virStoragePool *pool = current_pool(storage, error);
    return pool ? upload(pool, volume_name, content, NULL, error) : NULL;
}

static char *make_disk(Storage *storage, const char *name, uint64_t bytes, const char *backing,
                       GError **error)
{
    g_autofree char *volume_name = g_strconcat(VISIT_PREFIX, name, NULL);
    virStoragePool *pool = current_pool(storage, error);
    g_autoptr(virStorageVol) volume =
        pool ? create_volume(pool, volume_name, bytes, backing ? 0 : bytes, backing, error) : NULL;
    return volume ? volume_path(volume, error) : NULL;
}

static char *make_overlay(Storage *storage, const char *name, GError **error)
{
    return make_disk(storage, name, storage->base_bytes, storage->base_path, error);
}

static char *make_scratch(Storage *storage, const char *name, uint64_t mib, GError **error)
{
    return make_disk(storage, name, mib << 20, NULL, error);
}

static void discard(Storage *storage, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    delete_volume(storage->pool, name, NULL);
}

bool storage_use_pool(Storage *storage, const Image *image, GError **error)
{
    static const StorageOperations operations = {
        .make_file = make_file,
        .make_overlay = make_overlay,
        .make_scratch = make_scratch,
        .discard = discard,
    };
    storage->operations = &operations;
    storage->directory = POOL_PATH;
    if (!current_pool(storage, error))
        return false;
    storage->base_path = share_image_file(storage, image, "disk", image->disk_path, error);
    if (storage->base_path)
        storage->kernel_path =
            share_image_file(storage, image, "kernel", image->kernel_path, error);
    return storage->kernel_path != NULL;
}

bool storage_forget_image(const Hypervisor *hypervisor, const Image *image, GError **error)
{
    static const char *const parts[] = { "disk.whole", "disk", "kernel.whole", "kernel" };
    if (hypervisor->driver != DRIVER_SYSTEM)
        return true;
    g_autoptr(virStoragePool) pool = open_pool(hypervisor->connection, error);
    for (size_t i = 0; pool && i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *name = image_volume_name(image, parts[i]);
        if (!delete_volume(pool, name, error))
            return false;
    }
    return pool != NULL;
}
