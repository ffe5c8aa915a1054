#include "guest/storage.h"

static Storage *storage_new(const Hypervisor *hypervisor, uint64_t bytes, const char *format,
                            GError **error)
{
    g_autoptr(Storage) storage = g_new0(Storage, 1);
    storage->hypervisor = hypervisor;
    storage->base_bytes = bytes;
    storage->base_format = format;
    bool opened = hypervisor->driver == DRIVER_SYSTEM ? storage_use_pool(storage, error)
                                                      : storage_use_files(storage, error);
    return opened ? g_steal_pointer(&storage) : NULL;
}

Storage *storage_open(const Hypervisor *hypervisor, const Image *image, GError **error)
{
    g_autoptr(Storage) storage =
        storage_new(hypervisor, image->disk_bytes, image_is_own(image) ? "qcow2" : "raw", error);
    bool opened = storage && storage->operations->take_image(storage, image, error);
    return opened ? g_steal_pointer(&storage) : NULL;
}

Storage *storage_begin_image(const Hypervisor *hypervisor, const Image *image, GError **error)
{
    g_autoptr(Storage) storage = storage_new(hypervisor, image->disk_bytes, "qcow2", error);
    bool opened = storage && storage->operations->begin_image(storage, image, error);
    return opened ? g_steal_pointer(&storage) : NULL;
}

Storage *storage_open_original(const Hypervisor *hypervisor, const Original *original,
                               GError **error)
{
    g_autoptr(Storage) storage =
        storage_new(hypervisor, original->disk_bytes, original->disk_format, error);
    bool opened = storage && storage->operations->take_original(storage, original, error);
    return opened ? g_steal_pointer(&storage) : NULL;
}

void storage_close(Storage *storage)
{
    if (!storage)
        return;
    if (storage->is_base_temporary)
        storage->operations->discard(storage, storage->base_path);
    if (storage->pool)
        virStoragePoolFree(storage->pool);
    workspace_free(storage->workspace);
    g_free(storage->base_path);
    g_free(storage->kernel_path);
    g_free(storage->initrd_path);
    g_free(storage);
}
