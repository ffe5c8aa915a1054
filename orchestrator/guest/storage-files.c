/* Storage as plain files beside the cached image, for a QEMU that runs as we do. */
#include "guest/storage.h"

#include "base/error.h"
#include "base/files.h"

#include <inttypes.h>
#include <unistd.h>

#define TOOL_TIMEOUT_MS (600 * 1000)

static char *make_file(Storage *storage, const char *name, GBytes *content, GError **error)
{
    g_autofree char *path = g_build_filename(storage->workspace->path, name, NULL);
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

static char *make_overlay(Storage *storage, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(storage->workspace->path, name, NULL);
    const char *argv[] = { "qemu-img", "create",           "-q", "-f", "qcow2", "-F", "raw",
                           "-b",       storage->base_path, path, NULL };
    return run_tool(storage, argv, error) ? g_steal_pointer(&path) : NULL;
}

static char *make_scratch(Storage *storage, const char *name, uint64_t mib, GError **error)
{
    g_autofree char *path = g_build_filename(storage->workspace->path, name, NULL);
    g_autofree char *size = g_strdup_printf("%" PRIu64 "M", mib);
    const char *argv[] = { "fallocate", "--posix", "--length", size, path, NULL };
    return run_tool(storage, argv, error) ? g_steal_pointer(&path) : NULL;
}

static void discard(Storage *storage G_GNUC_UNUSED, const char *path)
{
    unlink(path);
}

bool storage_use_files(Storage *storage, const Image *image, GError **error)
{
    static const StorageOperations operations = {
        .make_file = make_file,
        .make_overlay = make_overlay,
        .make_scratch = make_scratch,
        .discard = discard,
    };
    g_autofree char *runs = files_cache_path("runs");
    storage->operations = &operations;
    storage->base_path = g_strdup(image->disk_path);
    storage->kernel_path = g_strdup(image->kernel_path);
    storage->workspace = workspace_new(storage->hypervisor->host, runs, error);
    storage->directory = storage->workspace ? storage->workspace->path : NULL;
    return storage->workspace != NULL;
}
