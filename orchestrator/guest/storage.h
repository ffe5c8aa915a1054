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
    char *(*make_name)(Storage *storage, const char *name); /* for a file that libvirt makes */
    void (*discard)(Storage *storage, const char *path);
    /* These three set the paths. */
    bool (*take_image)(Storage *storage, const Image *image, GError **error);
    bool (*begin_image)(Storage *storage, const Image *image, GError **error);
    bool (*take_original)(Storage *storage, const Original *original, GError **error);
} StorageOperations;

struct Storage {
    const StorageOperations *operations;
    char *base_path; /* the image's disk, which overlays rest on */
    const char *base_format;
    bool is_base_foreign;   /* it is one whole file of the user's, which libvirt must leave alone */
    bool is_base_temporary; /* it is a copy, which goes when the storage is closed */
    char *kernel_path;
    char *initrd_path; /* NULL unless the image is the user's own */
    uint64_t base_bytes;
    const char *directory; /* where the files are made */
    const Hypervisor *hypervisor;
    Workspace *workspace; /* of plain files */
    virStoragePool *pool; /* of volumes */
};

Storage *storage_open(const Hypervisor *hypervisor, const Image *image, GError **error);
/* To prepare the user's own image: the base is a new overlay on the original, to be written. */
Storage *storage_begin_image(const Hypervisor *hypervisor, const Image *image, GError **error);
/* For Windows, which is not prepared: the base is the original, or a copy of it. */
Storage *storage_open_original(const Hypervisor *hypervisor, const Original *original,
                               GError **error);
/* Until then, storage_sweep() takes such an overlay for a dead run's. */
bool storage_keep_image(Storage *storage, const Image *image, GError **error);
/* Whether the overlay of the user's own image is still there, with the copy beneath it. */
bool storage_has_image(const Hypervisor *hypervisor, const Image *image);
void storage_close(Storage *storage);

bool storage_use_files(Storage *storage, GError **error);
bool storage_use_pool(Storage *storage, GError **error);
/* Deletes every visit's volumes, and returns their names. Only for the holder of the claim. */
GStrv storage_sweep(const Hypervisor *hypervisor, GError **error);
/* The same, and a copy of an original too. Only while no storage is open. */
GStrv storage_sweep_all(const Hypervisor *hypervisor, GError **error);
/* Deletes the pool's copy of an image, where there is one. */
bool storage_forget_image(const Hypervisor *hypervisor, const Image *image, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Storage, storage_close)
