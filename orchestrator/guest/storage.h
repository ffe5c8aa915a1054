/*
 * The files that QEMU opens, kept where it may read them: volumes of a libvirt pool for the
 * system's confined QEMU, and plain files otherwise.
 */
#pragma once

#include "guest/hypervisor.h"
#include "guest/image.h"

#define STORAGE_POOL_PATH "/var/lib/libvirt/images/vmtax"

typedef struct Storage Storage;

/* Each `make_` call returns the path of a new file, which lasts until `discard`. */
typedef struct {
    char *(*make_file)(Storage *storage, const char *name, GBytes *content, GError **error);
    char *(*make_overlay)(Storage *storage, const char *name, GError **error);
    char *(*make_scratch)(Storage *storage, const char *name, uint64_t mib, GError **error);
    void (*discard)(Storage *storage, const char *path);
} StorageOperations;

struct Storage {
    const StorageOperations *operations;
    char *base_path; /* the image's disk, which overlays rest on */
    char *kernel_path;
    uint64_t base_bytes;
    const char *directory; /* where the files are made */
    const Hypervisor *hypervisor;
    Workspace *workspace; /* of plain files */
    virStoragePool *pool; /* of volumes */
};

Storage *storage_open(const Hypervisor *hypervisor, const Image *image, GError **error);
void storage_close(Storage *storage);

bool storage_use_files(Storage *storage, const Image *image, GError **error);
bool storage_use_pool(Storage *storage, const Image *image, GError **error);
/* Deletes every visit's volumes, and returns their names. Only for the holder of the claim. */
GStrv storage_sweep(const Hypervisor *hypervisor, GError **error);
/* Deletes the pool's copy of an image, where there is one. */
bool storage_forget_image(const Hypervisor *hypervisor, const Image *image, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Storage, storage_close)
