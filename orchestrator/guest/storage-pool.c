/*
 * Storage as volumes of the transient pool "vmtax". An image is uploaded once and named by its
 * hash. libvirt cannot rename a volume, so an empty one beside it marks the upload as whole.
 */
#include "guest/storage.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define POOL_NAME "vmtax"
#define POOL_PATH "/var/lib/libvirt/images/vmtax"
#define UPLOAD_CHUNK_BYTES (256 * 1024 - 24) /* what one message of any libvirt holds */
#define VISIT_PREFIX "visit-"
#define LEFT_BEHIND_S 600 /* a visit's volumes are deleted as soon as QEMU has opened them */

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

static void delete_left_behind(virStoragePool *pool)
{
    virStorageVol **volumes = NULL;
    int count = virStoragePoolListAllVolumes(pool, &volumes, 0);
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
    for (int i = 0; i < count; i++) {
        const char *name = virStorageVolGetName(volumes[i]);
        if (g_str_has_prefix(name, VISIT_PREFIX) &&
            now_s - g_ascii_strtoll(name + strlen(VISIT_PREFIX), NULL, 10) > LEFT_BEHIND_S)
            virStorageVolDelete(volumes[i], 0);
        virStorageVolFree(volumes[i]);
    }
    free(volumes);
}

/* `backing` makes it a qcow2 overlay; otherwise it is raw. */
static virStorageVol *create_volume(virStoragePool *pool, const char *name, uint64_t bytes,
                                    uint64_t allocated, const char *backing, GError **error)
{
    g_autofree char *backing_xml =
        backing ? g_markup_printf_escaped(
                      "<backingStore><path>%s</path><format type='raw'/></backingStore>", backing)
                : g_strdup("");
    g_autofree char *xml = g_strdup_printf(
        "<volume><name>%s</name><capacity>%" PRIu64 "</capacity><allocation>%" PRIu64
        "</allocation><target><format type='%s'/></target>%s</volume>",
        name, bytes, allocated, backing ? "qcow2" : "raw", backing_xml);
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

static bool send_content(virStream *stream, GBytes *content, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    for (gsize sent = 0; sent < size;) {
        if (!interrupt_check(error))
            return false;
        int length = virStreamSend(stream, data + sent, MIN(size - sent, UPLOAD_CHUNK_BYTES));
        if (length < 0)
            return fail_libvirt(error, "cannot upload to " POOL_PATH);
        sent += (gsize)length;
    }
    return virStreamFinish(stream) == 0 || fail_libvirt(error, "cannot upload to " POOL_PATH);
}

static char *upload(virStoragePool *pool, const char *name, GBytes *content, GError **error)
{
    gsize size = g_bytes_get_size(content);
    g_autoptr(virStorageVol) volume = create_volume(pool, name, size, 0, NULL, error);
    if (!volume)
        return NULL;
    g_autoptr(virStream) stream = virStreamNew(virStoragePoolGetConnect(pool), 0);
    if (!stream || virStorageVolUpload(volume, stream, 0, size, 0) < 0)
        fail_libvirt(error, "cannot upload %s", name);
    else if (send_content(stream, content, error))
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

static char *share_image_file(virStoragePool *pool, const Image *image, const char *part,
                              const char *source, GError **error)
{
    g_autofree char *name = image_volume_name(image, part);
    g_autofree char *mark_name = g_strconcat(name, ".whole", NULL);
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    g_autoptr(virStorageVol) mark = virStorageVolLookupByName(pool, mark_name);
    if (volume && mark)
        return volume_path(volume, error);

    progress_tell(PROGRESS_STEP, "copying the image's %s to libvirt's pool", part);
    g_autoptr(GMappedFile) file = g_mapped_file_new(source, false, error);
    if (!file || !delete_volume(pool, mark_name, error) || !delete_volume(pool, name, error))
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    g_autofree char *path = upload(pool, name, content, error);
    g_autoptr(virStorageVol) new_mark =
        path ? create_volume(pool, mark_name, 1, 0, NULL, error) : NULL;
    return new_mark ? g_steal_pointer(&path) : NULL;
}

static char *visit_volume_name(const char *name)
{
    return g_strdup_printf(VISIT_PREFIX "%" PRId64 "-%s", g_get_real_time() / G_USEC_PER_SEC, name);
}

static char *make_file(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autofree char *volume_name = visit_volume_name(name);
    return upload(storage->pool, volume_name, content, error);
}

static char *make_overlay(Storage *storage, const char *name, GError **error)
{
    g_autofree char *volume_name = visit_volume_name(name);
    g_autoptr(virStorageVol) volume = create_volume(storage->pool, volume_name, storage->base_bytes,
                                                    0, storage->base_path, error);
    return volume ? volume_path(volume, error) : NULL;
}

static char *make_scratch(Storage *storage, const char *name, uint64_t mib, GError **error)
{
    g_autofree char *volume_name = visit_volume_name(name);
    g_autoptr(virStorageVol) volume =
        create_volume(storage->pool, volume_name, mib << 20, mib << 20, NULL, error);
    return volume ? volume_path(volume, error) : NULL;
}

static void discard(Storage *storage, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    delete_volume(storage->pool, name, NULL);
}

bool storage_use_pool(Storage *storage, const Hypervisor *hypervisor, const Image *image,
                      GError **error)
{
    static const StorageOperations operations = {
        .make_file = make_file,
        .make_overlay = make_overlay,
        .make_scratch = make_scratch,
        .discard = discard,
    };
    storage->operations = &operations;
    storage->pool = open_pool(hypervisor->connection, error);
    if (!storage->pool)
        return false;
    delete_left_behind(storage->pool);
    storage->base_path = share_image_file(storage->pool, image, "disk", image->disk_path, error);
    if (storage->base_path)
        storage->kernel_path =
            share_image_file(storage->pool, image, "kernel", image->kernel_path, error);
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
