#include "sandbox/tree.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/resource.h"
#include "base/text.h"
#include "host/room.h"

#define TOOL_TIMEOUT_MS (600 * 1000)
#define PROGRESS_POLL_US (100 * G_TIME_SPAN_MILLISECOND)

bool tree_check_tools(Link *host, GError **error)
{
    const char *argv[] = { "debugfs", "-V", NULL };
    g_autoptr(CommandResult) result =
        link_run(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error);
    return result && (command_succeeded(result) ||
                      refuse(error, "place host needs debugfs; install the package e2fsprogs"));
}

static char *directory_of(const Link *host, const Image *image)
{
    g_autofree char *name = g_strdup_printf("trees/%.16s", image->hash);
    return link_lab(host) ? link_cache_path(host, name) : g_strdup(image->directory);
}

static bool remove_path(Link *host, const char *path, GError **error)
{
    const char *argv[] = { "rm", "-rf", "--one-file-system", "--", path, NULL };
    g_autofree char *output =
        link_run_checked(host, &(Command){ argv, .timeout_ms = TOOL_TIMEOUT_MS }, error);
    return output != NULL;
}

static bool follow_unpacking(Link *host, int job, const char *tree, GError **error)
{
    g_autofree char *path = g_strconcat(tree, ".progress", NULL);
    uint64_t told = 0;
    for (bool running = true; running; g_usleep(PROGRESS_POLL_US)) {
        if (!link_job_is_running(host, job, &running, error))
            return false;
        g_autofree char *lines = link_read_file(host, path, NULL);
        uint64_t tenths = 0;
        for (const char *at = lines; at && *at; at++)
            tenths += *at == '\n';
        progress_advance("unpacking the image", told, tenths, 10);
        told = MAX(told, tenths);
    }
    return true;
}

static bool unpack(Link *host, const char *disk, const char *tree, unsigned owner, GError **error)
{
    g_autofree char *id = g_strdup_printf("%u", owner);
    const char *script = resource_find("images/guest/unpack.sh")->data;
    const char *argv[] = { "sh", "-c", script, "unpack.sh", disk, tree, id, NULL };
    int job = 0;
    if (!link_start_job(host, &(Command){ .argv = argv }, &job, error) ||
        !follow_unpacking(host, job, tree, error))
        return false;
    g_autoptr(CommandResult) result = link_stop_job(host, job, error);
    if (!result || command_succeeded(result))
        return result != NULL;
    g_autofree char *complaint = text_tail(result->err->str, (gssize)result->err->len, 5);
    return fail(error, "cannot unpack the image into %s:\n%s", tree, g_strchomp(complaint));
}

static bool send_and_unpack(Link *host, const Image *image, const char *tree, unsigned owner,
                            GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(image->disk_path, false, error);
    if (!file)
        return false;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    g_autofree char *disk = g_strconcat(tree, ".disk", NULL);
    bool unpacked = link_send_file(host, disk, content, "sending the image", error) &&
                    unpack(host, disk, tree, owner, error);
    return remove_path(host, disk, unpacked ? error : NULL) && unpacked;
}

char *tree_ensure(Link *host, const Image *image, const char *pool_copy, unsigned owner,
                  GError **error)
{
    g_autofree char *directory = directory_of(host, image);
    g_autofree char *tree = g_strdup_printf("%s/tree-%u", directory, owner);
    PathFacts place;
    PathFacts copy = { 0 };
    if (!link_inspect_path(host, tree, &place, error) ||
        (pool_copy && !link_inspect_path(host, pool_copy, &copy, error)))
        return NULL;
    if (!place.allows_programs) {
        refuse(error, "place host runs programs from %s, which is mounted noexec; %s", directory,
               link_lab(host) ? "mount it without that, or use --place guest"
                              : "set VMTAX_CACHE_DIR to a directory that is not");
        return NULL;
    }
    if (place.exists)
        return g_steal_pointer(&tree);

    const char *disk = !link_lab(host)                   ? image->disk_path
                       : copy.exists && copy.is_readable ? pool_copy
                                                         : NULL;
    if (!room_check(host, directory, (image->disk_bytes >> 20) * (disk ? 1 : 2), "the image",
                    error))
        return NULL;
    progress_tell(PROGRESS_NOTE, "Unpacking the image %s for place host; this is done once.",
                  image->id);
    bool unpacked = disk ? unpack(host, disk, tree, owner, error)
                         : send_and_unpack(host, image, tree, owner, error);
    return unpacked ? g_steal_pointer(&tree) : NULL;
}

bool tree_forget_image(Link *host, const Image *image, GError **error)
{
    g_autofree char *directory = directory_of(host, image);
    return !link_lab(host) || remove_path(host, directory, error);
}
