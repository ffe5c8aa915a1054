/* libvirt's transient pool "vmtax", and its volumes. */
#pragma once

#include "guest/storage.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStorageVol, virStorageVolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStoragePool, virStoragePoolFree)

typedef struct {
    const char *name;
    uint64_t bytes;
    bool is_allocated;
    bool is_public;      /* anyone on the host may read it */
    const char *backing; /* makes it a qcow2 overlay; without one it is raw */
    const char *backing_format;
} VolumeSpec;

virStoragePool *pool_open(virConnect *connection, GError **error);
/* These two return the new volume's path. `step` is for progress, and may be NULL. */
char *pool_create(virStoragePool *pool, const VolumeSpec *spec, GError **error);
char *pool_upload(virStoragePool *pool, VolumeSpec spec, GBytes *content, const char *step,
                  GError **error);
/* Likewise: one qcow2 file with all that the volume `source` shows, whatever that rests on. */
char *pool_flatten(virStoragePool *pool, const char *source, const char *name, GError **error);
/* Its path, or NULL if there is none. */
char *pool_find(virStoragePool *pool, const char *name);
/* A missing volume is no error. */
bool pool_delete(virStoragePool *pool, const char *name, GError **error);
