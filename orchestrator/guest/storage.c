/* Chooses the storage. Plain files lie beside the cached image, for a QEMU that runs as we do. */
#include "guest/storage.h"

#include "base/error.h"
#include "base/files.h"

#include <inttypes.h>
#include <unistd.h>

#define TOOL_TIMEOUT_MS (600 * 1000)

static char *make_name(Storage *storage, const char *name)
{
    return g_build_filename(storage->workspace->path, name, NULL);
}

static char *make_file(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autofree char *path = make_name(storage, name);
    gsize size = 0;
    const char *data = g_bytes_get_data(content, &size);
    if (!g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, error))
        return NULL;
    return g_steal_pointer(&path);
}

static bool run_tool(Storage *storage, const char *const *argv, GError **error)
{
    const Command command = { .argv = argv, .timeout_ms = TOOL_TIMEOUT_MS };
    g_autofree char *output = link_run_checked(storage->hypervisor->host, &command, error);
    return output != NULL;
}

static bool create_overlay(Storage *storage, const char *path, const char *backing,
                           const char *format, GError **error)
{
    g_autofree char *size = g_strdup_printf("%" PRIu64, storage->base_bytes);
    const char *argv[] = { "qemu-img", "create", "-q",    "-f", "qcow2", "-F",
                           format,     "-b",     backing, path, size,    NULL };
    return run_tool(storage, argv, error);
}

static char *make_overlay(Storage *storage, const char *name, GError **error)
{
    g_autofree char *path = make_name(storage, name);
    return create_overlay(storage, path, storage->base_path, storage->base_format, error)
               ? g_steal_pointer(&path)
               : NULL;
}

static char *make_scratch(Storage *storage, const char *name, uint64_t mib, GError **error)
{
    g_autofree char *path = make_name(storage, name);
    g_autofree char *size = g_strdup_printf("%" PRIu64 "M", mib);
    const char *argv[] = { "fallocate", "--posix", "--length", size, path, NULL };
    return run_tool(storage, argv, error) ? g_steal_pointer(&path) : NULL;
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
    if (!create_overlay(storage, file->path, original->disk_path, original->disk_format, error))
        return NULL;
    return g_strdup(file->path);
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
    .make_overlay = make_overlay,
    .make_scratch = make_scratch,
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
