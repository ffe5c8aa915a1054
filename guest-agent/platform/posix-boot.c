#include "platform/boot.h"
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TOOL_TIMEOUT_NS (300 * NS_PER_S)
#define KEPT_OUTPUT 400

bool platform_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static int sync_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int problem = fd < 0 || fsync(fd) != 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    return problem;
}

int platform_replace_file(const char *path, const char *bytes, size_t count, unsigned mode)
{
    struct stat status;
    ScopedBuffer temporary = { 0 };
    buffer_printf(&temporary, "%s.vmtax-%d", path, getpid());
    const char *written = buffer_text(&temporary);
    int problem = platform_write_file(written, 0, bytes, count,
                                      stat(path, &status) == 0 ? status.st_mode & 0777 : mode);
    if (!problem)
        problem = sync_file(written);
    if (!problem && rename(written, path) != 0)
        problem = errno;
    if (problem)
        unlink(written);
    posix_sync_parent(path);
    return problem;
}

int platform_truncate_file(const char *path, size_t length)
{
    return truncate(path, (off_t)length) == 0 ? sync_file(path) : errno;
}

int platform_append_file(const char *path, const Buffer *text)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int problem = platform_log_append(fd, text);
    close(fd);
    return problem;
}

int platform_make_link(const char *target, const char *path)
{
    posix_make_parents(path);
    if (symlink(target, path) != 0 && errno != EEXIST)
        return errno;
    posix_sync_parent(path);
    return 0;
}

/* With -1 for `output_fd`, it has our streams. */
static int spawn(const char *const *argv, int output_fd, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int stream = STDOUT_FILENO; output_fd >= 0 && stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&actions, output_fd, stream);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    /* The search follows our own PATH, which may lack sbin. */
    setenv("PATH", POSIX_FIXED_PATH, 1);
    char *const environment[] = { "PATH=" POSIX_FIXED_PATH, "LC_ALL=C.UTF-8", NULL };
    int problem =
        posix_spawnp(pid, argv[0], &actions, &attributes, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static bool read_to_end(int fd, Buffer *output)
{
    int64_t deadline_ns = platform_monotonic_ns() + TOOL_TIMEOUT_NS;
    struct pollfd awaited = { .fd = fd, .events = POLLIN };
    while (poll_until(&awaited, 1, deadline_ns) > 0) {
        char bytes[KEPT_OUTPUT];
        ssize_t count = read(fd, bytes, sizeof bytes);
        if (count <= 0)
            return true;
        if (output->length < KEPT_OUTPUT)
            buffer_append(output, bytes, (size_t)count);
    }
    return false;
}

int platform_run_tool(const char *const *argv, Buffer *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    pid_t pid;
    int status = 0;
    int problem = spawn(argv, ends[1], &pid);
    close(ends[1]);
    if (!problem && !read_to_end(ends[0], output))
        kill(pid, SIGKILL);
    close(ends[0]);
    if (!problem && (waitpid(pid, &status, 0) != pid || status != 0))
        problem = EIO;
    return problem;
}

int platform_start_child(const char *const *argv, int *pid)
{
    return spawn(argv, -1, pid);
}

bool platform_child_has_ended(int pid)
{
    return waitpid(pid, NULL, WNOHANG) != 0;
}

void platform_await_child(int pid)
{
    waitpid(pid, NULL, 0);
}
