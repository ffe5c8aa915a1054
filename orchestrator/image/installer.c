/*
 * A profile's own scripts install it, in a guest, since they are someone else's. Its downloads are
 * fetched on this machine and sent in. All that comes back from the guest is bounded.
 */
#include "image/installer.h"

#include "base/base.h"
#include "base/pattern.h"
#include "base/progress.h"
#include "base/resource.h"
#include "guest/linux.h"
#include "image/download.h"
#include "image/recipe.h"

#include <stdio.h>
#include <unistd.h>

#define PIECE_TIMEOUT_S 120
#define PIECE_BYTES ((size_t)1 << 20)
#define MIB_PER_MESSAGE 100

/* An install may write its own path into its files, so it is the one that every sample has. */
#define DIRECTORY GUEST_SCRATCH "/" WORKLOAD_DIRECTORY
#define INSTALL_TIMEOUT_S (6 * 3600)

bool installer_run_script(Link *link, const Command *command, GError **error)
{
    g_autoptr(CommandResult) result = link_run(link, command, error);
    if (!result || command_succeeded(result))
        return result != NULL;
    g_autofree char *printable = text_printable(result->out->str, (gssize)result->out->len);
    g_autofree char *reason = pattern_capture("^vmtax: (.{1,2000})", printable);
    g_autofree char *ending = command_describe_end(result);
    g_autofree char *tail = g_strchomp(text_tail(result->err->str, (gssize)result->err->len, 10));
    return fail(error, "%s%s%s%s", reason ? "" : "the script ", reason ? reason : ending,
                *tail ? ":\n" : "", tail);
}

static bool copy_pieces(Link *link, const char *source, FILE *file, uint64_t most_mib, int patience,
                        GError **error)
{
    int64_t work_ms = (int64_t)PIECE_TIMEOUT_S * 1000 * patience;
    size_t count = PIECE_BYTES;
    for (uint64_t mib = 0; count == PIECE_BYTES; mib++) {
        g_autofree char *piece =
            link_read_part(link, source, (int64_t)(mib * PIECE_BYTES), &count, work_ms, error);
        if (!piece)
            return false;
        if (mib > most_mib)
            return fail(error, "%s is larger than %" PRIu64 " MiB", source, most_mib);
        if (mib > 0 && mib % MIB_PER_MESSAGE == 0)
            progress_tell(PROGRESS_STEP, "%" PRIu64 " MiB copied from the guest", mib);
        if (fwrite(piece, 1, count, file) != count)
            break;
    }
    return true;
}

bool installer_fetch_file(Link *link, const char *source, const char *target, uint64_t most_mib,
                          int patience, GError **error)
{
    FILE *file = fopen(target, "we");
    if (!file)
        return fail_errno(error, "cannot write %s", target);
    bool is_copied = copy_pieces(link, source, file, most_mib, patience, error);
    if (is_copied && (ferror(file) || fflush(file) != 0 || fsync(fileno(file)) != 0))
        is_copied = fail_errno(error, "cannot write %s", target);
    fclose(file);
    return is_copied;
}

GHashTable *installer_gather(const GPtrArray *installs, const char *directory, GError **error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for_each(const GuestInstall, install, installs) {
        for_each(Download, download, install->downloads) {
            g_autoptr(GError) problem = NULL;
            char *path = download_obtain(download, directory, &problem);
            if (path) {
                g_hash_table_insert(paths, download, path);
            } else if (download->is_optional && error_is(problem, ERROR_REFUSED)) {
                progress_tell(PROGRESS_WARNING, "%s goes without its optional %s", install->name,
                              download->name);
            } else {
                fail_with(error, &problem);
                return null_after(fail_prefix(error, "profile %s", install->name));
            }
        }
    }
    return g_steal_pointer(&paths);
}

/* Sends the profile's own files, the script that runs them, and the downloads that were found. */
static bool send_files(const GuestInstall *install, Link *link, GHashTable *downloads,
                       GError **error)
{
    for_each(const WorkloadFile, file, install->files) {
        g_autofree char *path = g_build_filename(DIRECTORY, file->name, NULL);
        if (!link_write_file(link, path, file->content, 0755, error))
            return false;
    }
    const Resource *runner = resource_find(INSTALLER_SCRIPT);
    g_autoptr(GBytes) script = g_bytes_new_static(runner->data, resource_size(runner));
    if (!link_write_file(link, DIRECTORY "/" GUEST_INSTALL_RUNNER, script, 0755, error))
        return false;
    for_each(const Download, download, install->downloads) {
        const char *source = g_hash_table_lookup(downloads, download);
        if (!source)
            continue;
        g_autofree char *path =
            g_build_filename(DIRECTORY, download->directory, download->name, NULL);
        g_autofree char *step = g_strconcat("sending ", download->name, NULL);
        g_autoptr(GMappedFile) file = g_mapped_file_new(source, false, error);
        g_autoptr(GBytes) content = file ? g_mapped_file_get_bytes(file) : NULL;
        if (!content || !link_send_file(link, path, content, step, error))
            return false;
    }
    return true;
}

static bool run(const Guest *guest, const char *const *argv, GError **error)
{
    const char *environment[] = { "TMPDIR=" DIRECTORY, NULL };
    int64_t timeout_ms = (int64_t)INSTALL_TIMEOUT_S * 1000 * guest->request.patience;
    const Command command = { argv, environment, .timeout_ms = timeout_ms };
    return installer_run_script(guest->link, &command, error);
}

bool installer_run(const GuestInstall *install, const Guest *guest, GHashTable *downloads,
                   const char *archives, GError **error)
{
    static const char runner[] = DIRECTORY "/" GUEST_INSTALL_RUNNER;
    static const char directory[] = DIRECTORY;
    if (!send_files(install, guest->link, downloads, error))
        return false;
    progress_tell(PROGRESS_STEP, "installing %s", install->name);
    g_autofree char *threads = g_strdup_printf("%d", guest->pinning->vcpus);
    g_autofree char *archive = guest_install_archive(install, archives);
    return run(guest, (const char *[]){ "sh", runner, "survey", threads, NULL }, error) &&
           run(guest, (const char *[]){ "sh", runner, "install", archive, NULL }, error) &&
           run(guest, (const char *[]){ "rm", "-rf", directory, NULL }, error);
}
