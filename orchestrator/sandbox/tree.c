/*
 * debugfs unpacks the disk, never as root, so that each file is the sandbox's own user's and none
 * is set-id. The tree appears by a rename once it is whole, so one that exists can be trusted.
 */
#include "sandbox/tree.h"

#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"

#include <fcntl.h>
#include <ftw.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define DISK_FD 3
#define INODE_COUNTS_OFFSET 1024 /* ext4's superblock starts with five counts */
#define LOCK_RETRY_US (100 * G_TIME_SPAN_MILLISECOND)

static char *find_debugfs(void)
{
    static const char *const names[] = { "/usr/sbin/debugfs", "/sbin/debugfs", "debugfs" };
    char *path = NULL;
    for (size_t i = 0; !path && i < G_N_ELEMENTS(names); i++)
        path = g_find_program_in_path(names[i]);
    return path;
}

bool tree_check_tools(GError **error)
{
    g_autofree char *debugfs = find_debugfs();
    return debugfs || refuse(error, "place host needs debugfs; install the package e2fsprogs");
}

static unsigned count_files(int disk)
{
    struct {
        guint32 inodes, blocks, reserved_blocks, free_blocks, free_inodes;
    } counts = { 0 };
    if (pread(disk, &counts, sizeof counts, INODE_COUNTS_OFFSET) != sizeof counts)
        return 0;
    return GUINT32_FROM_LE(counts.inodes) - GUINT32_FROM_LE(counts.free_inodes);
}

/* It has entered the tree and holds the disk by now, so it need not be able to reach either. */
static void become_owner(gpointer owner)
{
    unsigned id = GPOINTER_TO_UINT(owner);
    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setgid(id) != 0 || setuid(id) != 0))
        _exit(1);
    umask(022);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Takes `disk`. */
static GSubprocess *start_debugfs(int disk, const char *directory, unsigned owner, GError **error)
{
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_take_fd(launcher, disk, DISK_FD);
    g_subprocess_launcher_set_cwd(launcher, directory);
    g_subprocess_launcher_set_environ(launcher, (char *[]){ "LC_ALL=C", NULL });
    g_subprocess_launcher_set_child_setup(launcher, become_owner, GUINT_TO_POINTER(owner), NULL);
    if (!tree_check_tools(error))
        return NULL;
    g_autofree char *debugfs = find_debugfs();
    return g_subprocess_launcher_spawn(launcher, error, debugfs, "-R", "rdump / .",
                                       "/proc/self/fd/" G_STRINGIFY(DISK_FD), NULL);
}

/*
 * debugfs exits with 0 whatever happens, so its output decides. It complains once for each file
 * that it cannot give to root, which tells how far it is. Any other complaint is a failure.
 */
static bool follow_debugfs(GSubprocess *process, unsigned files, GError **error)
{
    g_autoptr(GDataInputStream) output =
        g_data_input_stream_new(g_subprocess_get_stdout_pipe(process));
    for (guint64 done = 0, told_percent = 0; interrupt_check(error);) {
        g_autofree char *line = g_data_input_stream_read_line(output, NULL, NULL, NULL);
        if (!line)
            return true;
        if (g_str_has_prefix(line, "debugfs ") || !*line)
            continue;
        if (!strstr(line, " while changing ownership of ")) {
            g_autofree char *complaint = text_printable(line, -1);
            return fail(error, "%s", complaint);
        }
        done++;
        guint64 percent = MIN(done * 10 / MAX(files, 1), 10) * 10;
        if (percent > told_percent)
            progress_tell(PROGRESS_STEP, "unpacking the image: %d%%", (int)percent);
        told_percent = percent;
    }
    return false;
}

/* Or an ordinary user could not remove what is in it. */
static int open_to_owner(const char *path, const struct stat *status, int type,
                         struct FTW *position G_GNUC_UNUSED)
{
    bool is_closed = (type == FTW_D || type == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU;
    return is_closed ? chmod(path, (status->st_mode & ACCESSPERMS) | S_IRWXU) : 0;
}

static void discard(const char *directory)
{
    nftw(directory, open_to_owner, 16, FTW_PHYS | FTW_MOUNT);
    files_remove_tree(directory, NULL);
}

static bool write_to_disk(const char *directory, GError **error)
{
    int fd = open(directory, O_RDONLY | O_CLOEXEC);
    bool written = (fd >= 0 && syncfs(fd) == 0) || fail_errno(error, "cannot write %s", directory);
    if (fd >= 0)
        close(fd);
    return written;
}

static bool unpack(const Image *image, const char *directory, unsigned owner, GError **error)
{
    if (g_mkdir(directory, 0755) != 0 || (geteuid() == 0 && chown(directory, owner, owner) != 0))
        return fail_errno(error, "cannot make %s", directory);
    int disk = open(image->disk_path, O_RDONLY | O_CLOEXEC);
    if (disk < 0)
        return fail_errno(error, "cannot read %s", image->disk_path);
    unsigned files = count_files(disk);
    g_autoptr(GSubprocess) process = start_debugfs(disk, directory, owner, error);
    if (!process)
        return false;
    bool quiet = follow_debugfs(process, files, error);
    if (!quiet)
        g_subprocess_force_exit(process);
    if (!g_subprocess_wait_check(process, NULL, quiet ? error : NULL) || !quiet)
        return false;
    if (nftw(directory, open_to_owner, 16, FTW_PHYS | FTW_MOUNT) != 0)
        return fail_errno(error, "cannot set the modes in %s", directory);
    return write_to_disk(directory, error);
}

/* Another run may be unpacking the same image. */
static int await_lock(const Image *image, GError **error)
{
    for (bool told = false; interrupt_check(error); told = true) {
        int lock = files_try_lock(image->directory);
        if (lock >= 0)
            return lock;
        if (g_access(image->directory, R_OK) != 0) {
            fail_errno(error, "cannot read %s", image->directory);
            break;
        }
        if (!told)
            progress_tell(PROGRESS_STEP, "waiting for another run to unpack the image");
        g_usleep(LOCK_RETRY_US);
    }
    return -1;
}

static bool unpack_into_cache(const Image *image, const char *tree, unsigned owner, GError **error)
{
    progress_tell(PROGRESS_NOTE, "Unpacking the image %s for place host; this is done once.",
                  image->id);
    g_autofree char *unfinished = g_strconcat(tree, ".unfinished", NULL);
    discard(unfinished);
    if (unpack(image, unfinished, owner, error) &&
        (g_rename(unfinished, tree) == 0 || fail_errno(error, "cannot make %s", tree)))
        return true;
    discard(unfinished);
    return fail_prefix(error, "cannot unpack the image into %s", image->directory);
}

char *tree_ensure(const Image *image, unsigned owner, GError **error)
{
    g_autofree char *tree = g_strdup_printf("%s/tree-%u", image->directory, owner);
    if (g_file_test(tree, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&tree);
    int lock = await_lock(image, error);
    if (lock < 0)
        return NULL;
    bool exists =
        g_file_test(tree, G_FILE_TEST_IS_DIR) || unpack_into_cache(image, tree, owner, error);
    close(lock);
    return exists ? g_steal_pointer(&tree) : NULL;
}
