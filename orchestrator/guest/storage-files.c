/* Storage as plain files beside the cached image, for a QEMU that runs as we do. */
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

static bool take_image(Storage *storage, const Image *image, GError **error G_GNUC_UNUSED)
{
    storage->base_path = g_strdup(image->disk_path);
    storage->kernel_path = g_strdup(image->kernel_path);
    if (image_is_own(image))
        storage->initrd_path = g_build_filename(image->directory, "initrd", NULL);
    return true;
}

static bool begin_image(Storage *storage, const Image *image, GError **error)
{
    storage->base_path = g_strdup(image->disk_path);
    return create_overlay(storage, image->disk_path, image->original.disk_path,
                          image->original.disk_format, error);
}

static bool take_original(Storage *storage, const Original *original, GError **error G_GNUC_UNUSED)
{
    storage->base_path = g_strdup(original->disk_path);
    return true;
}

bool storage_use_files(Storage *storage, GError **error)
{
    static const StorageOperations operations = {
        .make_file = make_file,
        .make_overlay = make_overlay,
        .make_scratch = make_scratch,
        .make_name = make_name,
        .discard = discard,
        .take_image = take_image,
        .begin_image = begin_image,
        .take_original = take_original,
    };
    g_autofree char *runs = files_cache_path("runs");
    storage->operations = &operations;
    storage->workspace = workspace_new(storage->hypervisor->host, runs, error);
    storage->directory = storage->workspace ? storage->workspace->path : NULL;
    return storage->workspace != NULL;
}
