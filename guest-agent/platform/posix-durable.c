/*
 * The files that the guardian and trial boots rely on: locks, journals, boot records and the
 * kernel's settings. A new name is synced with its directory, so that it survives a power cut.
 */
#include "platform/posix.h"

#include <limits.h>

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW)
#define CHILD_POLL_MS 2

int platform_write_setting(const char *path, const char *value)
{
    ScopedBuffer line = { 0 };
    buffer_printf(&line, "%s\n", value);
    ScopedFd fd = open(path, O_WRONLY | O_TRUNC | OPEN_FLAGS);
    return fd >= 0 && platform_write(fd, buffer_text(&line), line.length) ? 0 : errno;
}

static int sync_file(const char *path)
{
    ScopedFd fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fsync(fd) == 0 ? 0 : errno;
}

static void sync_parent(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    sync_file(parent);
}

int platform_ensure_root_directory(const char *path)
{
    if (mkdir(path, 0755) == 0) {
        chmod(path, 0755);
        sync_parent(path);
    } else if (errno != EEXIST) {
        return errno;
    }
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISDIR(status.st_mode))
        return ENOTDIR;
    return status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? 0 : EPERM;
}

static int open_locked(const char *path, int flags, Stream *stream)
{
    ScopedFd fd = open(path, O_WRONLY | O_CREAT | OPEN_FLAGS | flags, 0600);
    if (fd < 0 || fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0)
        return errno;
    *stream = fd_take(&fd);
    return 0;
}

int platform_lock(const char *path, Stream *lock)
{
    return open_locked(path, 0, lock);
}

/* Others may open it only once it is locked, so none of them can lock it first. */
int platform_log_create(const char *path, Stream *log)
{
    int problem = open_locked(path, O_EXCL | O_APPEND, log);
    if (problem)
        return problem;
    fchmod((int)*log, 0644);
    sync_parent(path);
    return 0;
}

bool platform_log_is_held(const char *path)
{
    ScopedFd fd = open(path, O_RDONLY | OPEN_FLAGS);
    struct flock wanted = { .l_type = F_RDLCK };
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &wanted) == 0 && wanted.l_type != F_UNLCK;
}

int platform_log_append(Stream log, const Buffer *text)
{
    if (text->failed)
        return ENOMEM;
    off_t end = lseek((int)log, 0, SEEK_END);
    if (platform_write(log, buffer_text(text), text->length) && fsync((int)log) == 0)
        return 0;
    int problem = errno;
    return ftruncate((int)log, end) == 0 ? problem : errno;
}

int platform_remove_file(const char *path)
{
    if (unlink(path) != 0)
        return errno == ENOENT ? 0 : errno;
    sync_parent(path);
    return 0;
}

bool platform_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

int platform_replace_file(const char *path, const char *bytes, size_t count, unsigned mode)
{
    struct stat status;
    ScopedBuffer temporary = { 0 };
    buffer_printf(&temporary, "%s" POSIX_TEMPORARY_MARK "%d", path, getpid());
    const char *written = buffer_text(&temporary);
    int problem = platform_write_file(written, 0, bytes, count,
                                      stat(path, &status) == 0 ? status.st_mode & 0777 : mode);
    if (!problem)
        problem = sync_file(written);
    if (!problem && rename(written, path) != 0)
        problem = errno;
    if (problem)
        unlink(written);
    sync_parent(path);
    return problem;
}

void platform_remove_dead_temporaries(const char *directory)
{
    ScopedBuffer paths = { 0 };
    platform_glob_under(directory, "/*" POSIX_TEMPORARY_MARK "[1-9]*", &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        char *end = NULL;
        long owner = strtol(strrchr(path, '-') + 1, &end, 10);
        if (!*end && owner > 0 && owner <= INT_MAX && kill((int)owner, 0) != 0 && errno == ESRCH)
            unlink(path);
    }
}

int platform_truncate_file(const char *path, size_t length)
{
    return truncate(path, (off_t)length) == 0 ? sync_file(path) : errno;
}

int platform_append_file(const char *path, const Buffer *text)
{
    ScopedFd fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd < 0 ? errno : platform_log_append(fd, text);
}

int platform_make_link(const char *target, const char *path)
{
    posix_make_parents(path);
    if (symlink(target, path) != 0 && errno != EEXIST)
        return errno;
    sync_parent(path);
    return 0;
}

/* A child that is stuck must hold neither the host's lock nor a link, nor pass for the guardian. */
static pid_t fork_with_only(int kept)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_NAME, "vmtax-journal");
    if (kept >= 0)
        dup2(kept, 0);
    posix_close_from(kept >= 0 ? 1 : 0);
    return 0;
}

void platform_log_write_later(Stream log, size_t offset, const Buffer *text)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    /* The children may finish in any order, so each writes at its own place. */
    fcntl((int)log, F_SETFL, 0);
    if (fork_with_only((int)log) == 0)
        _exit(pwrite(0, buffer_text(text), text->length, (off_t)offset) < 0);
}

int platform_remove_file_within(const char *path, int64_t timeout_ns)
{
    pid_t child = fork_with_only(-1);
    if (child == 0)
        _exit(unlink(path) == 0 || errno == ENOENT ? 0 : errno);
    if (child < 0)
        return errno;
    int64_t deadline_ns = platform_monotonic_ns() + timeout_ns;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (platform_monotonic_ns() > deadline_ns)
            return ETIMEDOUT;
        platform_sleep_ms(CHILD_POLL_MS);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}
