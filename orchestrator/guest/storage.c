#include "guest/storage.h"

Storage *storage_open(const Hypervisor *hypervisor, const Image *image, GError **error)
{
    g_autoptr(Storage) storage = g_new0(Storage, 1);
    storage->hypervisor = hypervisor;
    storage->base_bytes = image->disk_bytes;
    bool opened = hypervisor->driver == DRIVER_SYSTEM ? storage_use_pool(storage, image, error)
                                                      : storage_use_files(storage, image, error);
    return opened ? g_steal_pointer(&storage) : NULL;
}

void storage_close(Storage *storage)
{
    if (!storage)
        return;
    if (storage->pool)
        virStoragePoolFree(storage->pool);
    workspace_free(storage->workspace);
    g_free(storage->base_path);
    g_free(storage->kernel_path);
    g_free(storage);
}
