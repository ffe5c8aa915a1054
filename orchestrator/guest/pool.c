#include "guest/pool.h"

#include "base/interrupt.h"
#include "base/progress.h"

#include <inttypes.h>
#include <stdlib.h>

#define POOL_NAME "vmtax"
#define POOL_PATH STORAGE_POOL_PATH
#define UPLOAD_CHUNK_BYTES (256 * 1024 - 24) /* what one message of any libvirt holds */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStream, virStreamFree)

virStoragePool *pool_open(virConnect *connection, GError **error)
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

bool pool_delete(virStoragePool *pool, const char *name, GError **error)
{
    g_autoptr(virStorageVol) volume = virStorageVolLookupByName(pool, name);
    return !volume || virStorageVolDelete(volume, 0) == 0 ||
           fail_libvirt(error, "cannot delete the volume %s", name);
}

static virStorageVol *create_volume(virStoragePool *pool, const VolumeSpec *spec, GError **error)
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
        fail_libvirt(error, "cannot make the volume %s in " POOL_PATH, spec->name);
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

char *pool_create(virStoragePool *pool, const VolumeSpec *spec, GError **error)
{
    g_autoptr(virStorageVol) volume = create_volume(pool, spec, error);
    return volume ? volume_path(volume, error) : NULL;
}

char *pool_flatten(virStoragePool *pool, const char *source, const char *name, GError **error)
{
    g_autofree char *xml =
        g_strdup_printf("<volume><name>%s</name><target><format type='qcow2'/>"
                        "<permissions><mode>0600</mode></permissions></target></volume>",
                        name);
    g_autoptr(virStorageVol) from = virStorageVolLookupByName(pool, source);
    g_autoptr(virStorageVol) volume = from ? virStorageVolCreateXMLFrom(pool, xml, from, 0) : NULL;
    if (volume)
        return volume_path(volume, error);
    fail_libvirt(error, "cannot make the volume %s in " POOL_PATH, name);
    return NULL;
}

char *pool_find(virStoragePool *pool, const char *name)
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
            return fail_libvirt(error, "cannot upload to " POOL_PATH);
        if (step)
            progress_advance(step, sent, sent + (gsize)length, size);
        sent += (gsize)length;
    }
    return virStreamFinish(stream) == 0 || fail_libvirt(error, "cannot upload to " POOL_PATH);
}

char *pool_upload(virStoragePool *pool, VolumeSpec spec, GBytes *content, const char *step,
                  GError **error)
{
    spec.bytes = g_bytes_get_size(content);
    g_autoptr(virStorageVol) volume = create_volume(pool, &spec, error);
    if (!volume)
        return NULL;
    g_autoptr(virStream) stream = virStreamNew(virStoragePoolGetConnect(pool), 0);
    if (!stream || virStorageVolUpload(volume, stream, 0, spec.bytes, 0) < 0)
        fail_libvirt(error, "cannot upload %s", spec.name);
    else if (send_content(stream, content, step, error))
        return volume_path(volume, error);
    else
        virStreamAbort(stream);
    virStorageVolDelete(volume, 0);
    return NULL;
}
