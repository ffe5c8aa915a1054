/*
 * images/guest/build.sh makes the image with mmdebstrap, and this file runs it and follows its
 * output. A built image's hash is the SHA-256 of its kernels and its disk, so an archive of one can
 * be checked. An archive is someone else's: it is unpacked within limits, and may hold only files.
 */
#include "image/build.h"

#include "base/base.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "base/progress.h"
#include "guest/linux.h"

#include <errno.h>
#include <gio/gio.h>
#include <gio/gunixinputstream.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LOG_KEPT_BYTES 16384
#define TURN_POLL_US (200 * G_TIME_SPAN_MILLISECOND)
#define DEEPEST_DIRECTORY 4 /* ID/kernels/NAME/modules */
#define MOST_MEMBERS 1000
#define LARGEST_CONTENT_GIB 64
/* As `tar -vv --numeric-owner` names a member, before it unpacks it. */
#define MEMBER_LINE "^\\S{10,11} +\\S+/\\S+ +(\\d+)"

bool build_is_whole(const Image *image)
{
    GStatBuf disk;
    return !image->origin && g_stat(image->disk_path, &disk) == 0 &&
           (uint64_t)disk.st_size == image->disk_bytes;
}

static bool add_file_to_hash(GChecksum *hash, const char *directory, const char *name,
                             uint64_t *bytes, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return files_add_to_sum(path, hash, bytes, error);
}

/* Syncs the files, and gives the disk's size too. */
static char *compute_hash(const Image *image, uint64_t *disk_bytes, GError **error)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    for_each_text(kernel, image->kernels) {
        g_autofree char *own = linux_kernel_directory(image->directory, kernel);
        if (!add_file_to_hash(hash, own, "kernel", disk_bytes, error))
            return NULL;
    }
    if (!add_file_to_hash(hash, image->directory, "kernel", disk_bytes, error) ||
        !add_file_to_hash(hash, image->directory, "root.img", disk_bytes, error))
        return NULL;
    return g_strdup(g_checksum_get_string(hash));
}

Image *build_publish(const Recipe *recipe, const ImageDraft *draft, const char *id,
                     const char *kernel_release, GError **error)
{
    g_autoptr(Image) image = image_new(id, draft->directory);
    image->label = g_strdup(recipe->suite);
    image->packages = g_strdupv(recipe->packages);
    image->kernels = g_strdupv(recipe->kernels);
    /* What a profile has installed is someone else's code, which only its own studies get. */
    if (g_str_equal(id, recipe->id))
        image->contents = recipe_list_contents(recipe);
    image->kernel_release = g_strdup(kernel_release);
    image->hash = compute_hash(image, &image->disk_bytes, error);
    if (!image->hash || !image_write_manifest(image, error))
        return NULL;
    return image_publish(draft->directory, id, build_is_whole, error);
}

static bool have_program(const char *name)
{
    g_autofree char *in_path = g_find_program_in_path(name);
    g_autofree char *in_sbin = g_build_filename("/usr/sbin", name, NULL);
    return in_path || access(in_sbin, X_OK) == 0;
}

bool build_check_tools(GError **error)
{
    static const struct {
        const char *program;
        const char *package;
        bool root_needs_it;
    } tools[] = {
        { "mmdebstrap", "mmdebstrap", true },
        { "mke2fs", "e2fsprogs", true },
        { "xz", "xz-utils", true },
        { "fakeroot", "fakeroot", false },
    };
    g_autoptr(GString) missing = g_string_new(NULL);
    for_each_row(tool, tools)
        if ((tool->root_needs_it || geteuid() != 0) && !have_program(tool->program))
            g_string_append_printf(missing, " %s", tool->package);
    if (geteuid() != 0 && !have_program("newuidmap") && !have_program("fakechroot"))
        g_string_append(missing, " uidmap");
    if (!have_program("apt-get"))
        return refuse(error, "cannot build a guest image here, since that needs apt. On a Debian "
                             "machine with this version of vmtax, run 'vmtax image export STUDY -o "
                             "FILE' with the same --workload options; then here, 'vmtax image "
                             "import FILE'");
    return missing->len == 0 ||
           refuse(error, "cannot build a guest image here; run: apt-get install%s", missing->str);
}

/* Its own process group, so that one signal from us reaches all of mmdebstrap. */
static void detach_child(gpointer unused G_GNUC_UNUSED)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Tells of the whole lines after `*told`, and forgets all but the end of the log. */
static void tell_new_lines(GString *log, size_t *told)
{
    for (const char *end; (end = memchr(log->str + *told, '\n', log->len - *told));) {
        const char *line = log->str + *told;
        if (g_str_has_prefix(line, "I: ") && !g_str_has_prefix(line, "I: running ") &&
            !g_str_has_prefix(line, "I: automatically ")) {
            g_autofree char *step = text_printable(line + 3, end - line - 3);
            progress_tell(PROGRESS_STEP, "image: %s", step);
        }
        *told = (size_t)(end + 1 - log->str);
    }
    if (*told > LOG_KEPT_BYTES) {
        g_string_erase(log, 0, (gssize)(*told - LOG_KEPT_BYTES));
        *told = LOG_KEPT_BYTES;
    }
}

/* Reads to the end even after a signal: mmdebstrap must be let unmount and clean up. */
static void follow_recipe(GSubprocess *process, GString *log)
{
    const char *identifier = g_subprocess_get_identifier(process);
    pid_t group = identifier ? (pid_t)g_ascii_strtoll(identifier, NULL, 10) : 0;
    GUnixInputStream *output = G_UNIX_INPUT_STREAM(g_subprocess_get_stdout_pipe(process));
    struct pollfd waits[] = {
        { .fd = g_unix_input_stream_get_fd(output), .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    for (size_t told = 0;;) {
        if (poll(waits, G_N_ELEMENTS(waits), -1) < 0)
            continue;
        if (waits[1].revents && group > 0)
            kill(-group, SIGTERM);
        if (waits[1].revents)
            waits[1].fd = -1;
        if (!waits[0].revents)
            continue;
        char buffer[4096];
        ssize_t length = read(waits[0].fd, buffer, sizeof(buffer));
        if (length <= 0)
            return;
        g_string_append_len(log, buffer, length);
        tell_new_lines(log, &told);
    }
}

/* apt's own words for these name neither the cause nor the way out. */
static const char *advise_on_failure(const char *log)
{
    if (pattern_matches("NO_PUBKEY|Missing key [0-9A-F]{40}", log))
        return "this machine's keyring lacks the key that signs the mirror, as an older "
               "system's does; install a newer debian-archive-keyring, or name a keyring in "
               "VMTAX_KEYRING";
    if (pattern_matches(
            "Could not (resolve|connect)|Unable to connect|Cannot initiate|failure resolving", log))
        return "the mirror cannot be reached; check apt's proxy, or name another mirror in "
               "VMTAX_MIRROR";
    if (strstr(log, "does not have a Release file"))
        return "the mirror does not offer that suite; check its name, or name another mirror in "
               "VMTAX_MIRROR";
    return "check the packages' names, the mirror and the free space";
}

static bool run_recipe(const Recipe *recipe, const char *directory, GError **error)
{
    const char *scripts[] = { RECIPE_BUILD_SCRIPT, RECIPE_INSTALL_SCRIPT, "images/apt-sources.sh",
                              NULL };
    g_autoptr(GHashTable) files = recipe_list_files(recipe, scripts);
    table_foreach(name, text, files) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_autofree char *parent = g_path_get_dirname(path);
        if (!files_make_directory(parent, 0755, error) ||
            !g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0755, error))
            return fail_prefix(error, "cannot start building the guest image");
    }
    g_autofree char *script = g_build_filename(directory, "build.sh", NULL);
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_set_child_setup(launcher, detach_child, NULL, NULL);
    g_autoptr(GSubprocess) process = g_subprocess_launcher_spawn(launcher, error, "/bin/sh", script,
                                                                 directory, recipe->suite, NULL);
    if (!process)
        return fail_prefix(error, "cannot start building the guest image");

    g_autoptr(GString) log = g_string_new(NULL);
    follow_recipe(process, log);
    bool succeeded = g_subprocess_wait_check(process, NULL, NULL);
    if (!interrupt_check(error))
        return false;
    g_autofree char *end = text_tail(log->str, (gssize)log->len, 20);
    /* apt quotes a URL with its password, and this message may go to a nightly job's log. */
    g_autofree char *tail = pattern_replace("://[^/\\s]*@", end, "://");
    return succeeded ||
           fail(error,
                "cannot build the guest image from Debian '%s': %s. The build ended with:\n%s",
                recipe->suite, advise_on_failure(log->str), tail);
}

/* The runs of a fleet start together, and one of them builds for all. Returns the lock, or -1. */
static int await_turn(const ImageDraft *draft, GError **error)
{
    g_autofree char *images = g_path_get_dirname(draft->directory);
    for (bool is_told = false; interrupt_check(error); g_usleep(TURN_POLL_US), is_told = true) {
        int lock = files_try_lock(images);
        if (lock >= 0)
            return lock;
        if (errno != EWOULDBLOCK) {
            fail_errno(error, "cannot lock %s", images);
            return -1;
        }
        if (!is_told)
            progress_tell(PROGRESS_STEP, "waiting for another vmtax to build its image");
    }
    return -1;
}

Image *build_ensure(const Recipe *recipe, GError **error)
{
    Image *image = NULL;
    if (!image_look_up(recipe->id, build_is_whole, &image, error) || image)
        return image;
    g_autoptr(ImageDraft) draft = build_check_tools(error) ? image_draft_new(error) : NULL;
    int lock = draft ? await_turn(draft, error) : -1;
    if (lock < 0)
        return NULL;
    /* Whoever had the turn before may have built it. */
    image = image_open(recipe->id, build_is_whole, NULL);
    if (!image) {
        progress_tell(PROGRESS_NOTE,
                      "Building the guest image %s from Debian %s; this is done once.", recipe->id,
                      recipe->suite);
        g_autofree char *path = g_build_filename(draft->directory, "kernel-release", NULL);
        g_autofree char *release = NULL;
        if (run_recipe(recipe, draft->directory, error) &&
            g_file_get_contents(path, &release, NULL, error))
            image = build_publish(recipe, draft, recipe->id, g_strstrip(release), error);
    }
    close(lock);
    return image;
}

/* Reads all that tar prints, keeping its first complaint, unless the archive passes a limit. */
static bool follow_tar(GSubprocess *tar, char **complaint, GError **error)
{
    g_autoptr(GDataInputStream) lines = g_data_input_stream_new(g_subprocess_get_stdout_pipe(tar));
    double bytes = 0;
    for (int count = 0; count <= MOST_MEMBERS; count++) {
        g_autofree char *line = g_data_input_stream_read_line(lines, NULL, NULL, NULL);
        if (!line)
            return true;
        g_autofree char *size = pattern_fetch(MEMBER_LINE, line, 1);
        if (!size && !*complaint && *g_strstrip(line))
            *complaint = text_printable(line, -1);
        bytes += size ? g_ascii_strtod(size, NULL) : 0;
        if (bytes > (double)LARGEST_CONTENT_GIB * (1 << 30))
            return fail(error, "it unpacks to more than the limit of %d GiB", LARGEST_CONTENT_GIB);
    }
    return fail(error, "it holds more than the limit of %d files", MOST_MEMBERS);
}

static bool run_tar(const char *const *argv, GError **error)
{
    g_autoptr(GSubprocess) tar = g_subprocess_newv(
        argv, G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE, error);
    if (!tar)
        return false;
    g_autofree char *complaint = NULL;
    bool is_within = follow_tar(tar, &complaint, error);
    if (!is_within)
        g_subprocess_force_exit(tar);
    g_subprocess_wait(tar, NULL, NULL);
    return is_within && (g_subprocess_get_successful(tar) ||
                         fail(error, "%.200s", complaint ? complaint : "tar was stopped"));
}

bool build_export(const Image *image, const char *path, GError **error)
{
    g_autofree char *unfinished = g_strconcat(path, ".unfinished", NULL);
    g_autofree char *under_id = g_strdup_printf("--transform=s|^|%s/|", image->id);
    const char *argv[] = {
        "tar",           "--force-local", "-czSf",   unfinished, under_id,   "-C", image->directory,
        "manifest.json", "kernel",        "modules", "kernels",  "root.img", NULL
    };
    bool written = run_tar(argv, error) &&
                   (g_rename(unfinished, path) == 0 || fail_errno(error, "cannot name it"));
    g_unlink(unfinished);
    return written || fail_prefix(error, "cannot write %s", path);
}

/* A link could lead a guest to any file of this machine's. */
static bool has_only_files(const char *path, int depth)
{
    GStatBuf status;
    if (g_lstat(path, &status) != 0)
        return false;
    if (!S_ISDIR(status.st_mode) || depth > DEEPEST_DIRECTORY)
        return S_ISREG(status.st_mode);
    g_auto(GStrv) names = files_list(path);
    for_each_text(name, names) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (!has_only_files(child, depth + 1))
            return false;
    }
    return true;
}

static Image *unpack(const char *path, const char *directory, GError **error)
{
    const char *argv[] = { "tar",
                           "--force-local",
                           "-xvvzf",
                           path,
                           "-C",
                           directory,
                           "--touch", /* its manifest's time says when it came into the cache */
                           "--numeric-owner",
                           "--no-same-owner",
                           "--no-same-permissions",
                           NULL };
    if (!run_tar(argv, error))
        return NULL;
    g_auto(GStrv) names = files_list(directory);
    const char *id = g_strv_length(names) == 1 ? names[0] : "";
    g_autofree char *unpacked = g_build_filename(directory, id, NULL);
    g_autoptr(Image) image = image_new(id, unpacked);
    if (!pattern_matches("^[0-9a-f]{12}\\z", id) || !has_only_files(unpacked, 1) ||
        !image_read_manifest(image) || image->origin)
        return null_after(fail(error, "it holds no image"));
    uint64_t disk_bytes = 0;
    g_autofree char *hash = compute_hash(image, &disk_bytes, error);
    if (!hash)
        return NULL;
    if (!g_str_equal(hash, image->hash) || disk_bytes != image->disk_bytes)
        return null_after(fail(error, "its image has changed since it was built"));
    return g_steal_pointer(&image);
}

Image *build_import(const char *path, GError **error)
{
    g_autoptr(ImageDraft) draft = image_draft_new(error);
    if (!draft)
        return NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(Image) unpacked = unpack(path, draft->directory, &problem);
    if (!unpacked)
        return null_after(
            refuse(error, "cannot import %s: %s; expected a whole file from 'vmtax image export'",
                   path, problem->message));
    g_autoptr(Image) image =
        image_publish(unpacked->directory, unpacked->id, build_is_whole, error);
    if (!image || g_str_equal(image->hash, unpacked->hash))
        return g_steal_pointer(&image);
    refuse(error,
           "the cache has another build of the image %s, which runs may rest on; to replace it, "
           "first run: vmtax image remove %s",
           image->id, image->id);
    return NULL;
}
