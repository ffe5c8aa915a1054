/* Chooses the storage. Plain files lie beside the cached image, for a QEMU that runs as we do. */
#include "guest/storage.h"

#include "base/base.h"
#include "base/files.h"

#include <unistd.h>

#define TOOL_TIMEOUT_MS (600 * 1000)

static char *make_name(Storage *storage, const char *name)
{
    return g_build_filename(storage->workspace->path, name, NULL);
}

static bool create(const Storage *storage, const char *path, FileSpec spec, GError **error)
{
    if (spec.content) {
        gsize size = 0;
        const char *data = g_bytes_get_data(spec.content, &size);
        return g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                        error);
    }
    g_autofree char *size = g_strdup_printf("%" PRIu64, spec.bytes);
    const char *overlay[] = { "qemu-img",          "create", "-q",         "-f", "qcow2", "-F",
                              spec.backing_format, "-b",     spec.backing, path, size,    NULL };
    const char *raw[] = { "fallocate", "--posix", "--length", size, path, NULL };
    return link_run_tool(storage->hypervisor->host, spec.backing ? overlay : raw, TOOL_TIMEOUT_MS,
                         error);
}

static char *make_file(Storage *storage, FileSpec spec, GError **error)
{
    g_autofree char *path = make_name(storage, spec.name);
    return create(storage, path, spec, error) ? g_steal_pointer(&path) : NULL;
}

static void discard(Storage *storage G_GNUC_UNUSED, const char *path)
{
    unlink(path);
}

static char *find_overlay(Storage *storage G_GNUC_UNUSED, const CachedFile *file,
                          GError **error G_GNUC_UNUSED)
{
    return g_strdup(file->path);
}

static char *share(Storage *storage, const CachedFile *file, bool is_public G_GNUC_UNUSED,
                   GError **error)
{
    return find_overlay(storage, file, error);
}

static char *begin_overlay(Storage *storage, const CachedFile *file, const Original *original,
                           GError **error)
{
    const FileSpec spec = { .bytes = storage->base_bytes,
                            .backing = original->disk_path,
                            .backing_format = original->disk_format };
    return create(storage, file->path, spec, error) ? g_strdup(file->path) : NULL;
}

static char *take_original(Storage *storage G_GNUC_UNUSED, const Original *original,
                           GError **error G_GNUC_UNUSED)
{
    return g_strdup(original->disk_path);
}

static bool open_workspace(Storage *storage, GError **error)
{
    g_autofree char *runs = files_cache_path("runs");
    storage->workspace = workspace_new(storage->hypervisor->host, runs, error);
    storage->directory = storage->workspace ? storage->workspace->path : NULL;
    return storage->workspace != NULL;
}

static const StorageOperations file_operations = {
    .open = open_workspace,
    .make_file = make_file,
    .make_name = make_name,
    .discard = discard,
    .share = share,
    .begin_overlay = begin_overlay,
    .find_overlay = find_overlay,
    .take_original = take_original,
};

Storage *storage_open(Hypervisor *hypervisor, uint64_t base_bytes, const char *base_format,
                      GError **error)
{
    g_autoptr(Storage) storage = g_new0(Storage, 1);
    storage->operations =
        hypervisor->driver == DRIVER_SYSTEM ? &storage_pool_operations : &file_operations;
    storage->hypervisor = hypervisor;
    storage->base_bytes = base_bytes;
    storage->base_format = base_format;
    return storage->operations->open(storage, error) ? g_steal_pointer(&storage) : NULL;
}

Storage *storage_open_original(Hypervisor *hypervisor, const Original *original, GError **error)
{
    g_autoptr(Storage) storage =
        storage_open(hypervisor, original->disk_bytes, original->disk_format, error);
    if (!storage)
        return NULL;
    storage->base_path = storage->operations->take_original(storage, original, error);
    return storage->base_path ? g_steal_pointer(&storage) : NULL;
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
    g_free(storage);
}
