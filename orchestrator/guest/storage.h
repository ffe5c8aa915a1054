/*
 * The files that QEMU opens, kept where it may read them: volumes of a libvirt pool for the
 * system's confined QEMU, and plain files otherwise.
 */
#pragma once

#include "guest/original.h"

#define STORAGE_POOL_PATH "/var/lib/libvirt/images/vmtax"

/* One of a cached image's files. */
typedef struct {
    const char *hash; /* the image's, which names its volumes */
    const char *part; /* "disk", "kernel" or "initrd" */
    const char *path; /* in the cache */
} CachedFile;

/* A new file: one with content, a qcow2 overlay, or else an empty raw disk. */
typedef struct {
    const char *name;
    uint64_t bytes; /* of a disk */
    GBytes *content;
    const char *step; /* for the progress of the content's upload; may be NULL */
    const char *backing;
    const char *backing_format;
    bool is_allocated;
    bool is_public; /* anyone on the host may read it */
} FileSpec;

typedef struct {
    char *base_path; /* the image's disk, which overlays rest on */
    const char *base_format;
    bool is_base_foreign;   /* it is one whole file of the user's, which libvirt must leave alone */
    bool is_base_temporary; /* it is a copy, which goes when the storage is closed */
    uint64_t base_bytes;
    const char *directory; /* where the files are made */
    Hypervisor *hypervisor;
    Workspace *workspace; /* of plain files */
    virStoragePool *pool; /* of volumes */
} Storage;

/* The caller then sets `base_path`, by one of the functions below. */
Storage *storage_open(Hypervisor *hypervisor, uint64_t base_bytes, const char *base_format,
                      GError **error);
/* For a disk that is not prepared, so that overlays rest on the original or on a copy of it. */
Storage *storage_open_original(Hypervisor *hypervisor, const Original *original, GError **error);
void storage_close(Storage *storage);

/* Each text here is the path by which QEMU opens the file. These two last until it is discarded. */
char *storage_make_file(Storage *storage, FileSpec spec, GError **error);
char *storage_name_file(const Storage *storage, const char *name); /* that libvirt makes */
void storage_discard(const Storage *storage, const char *path);
/* Anyone on the host may read what `is_public`. */
char *storage_share(Storage *storage, const CachedFile *file, bool is_public, GError **error);
/* Makes the file as an overlay on the original, for a guest to write to. */
char *storage_begin_overlay(Storage *storage, const CachedFile *file, const Original *original,
                            GError **error);
/* Finds one that was made so in an earlier run. */
char *storage_find_overlay(Storage *storage, const CachedFile *file, GError **error);

/* The base's path if it is in the pool, or else NULL. */
const char *storage_pool_base(const Storage *storage);
/* Until then, storage_pool_sweep() takes an overlay that was begun for a dead run's. */
bool storage_pool_keep_overlay(Storage *storage, const char *hash, GError **error);
/* Whether that overlay is still there, with the copy beneath it. */
bool storage_pool_has_overlay(const Hypervisor *hypervisor, const char *hash);
/* Deletes the volumes of an image, where there are any. */
bool storage_pool_forget(const Hypervisor *hypervisor, const char *hash, GError **error);
/*
 * Deletes every visit's volumes, and returns their names. Only for the holder of the claim. A run's
 * copy of an original goes too `with_copy`, which is for when no storage is open.
 */
GStrv storage_pool_sweep(const Hypervisor *hypervisor, bool with_copy, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Storage, storage_close)
