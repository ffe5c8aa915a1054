/* The files that the guardian relies on. */
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FLAGS (O_CLOEXEC | O_NOFOLLOW)

int platform_write_setting(const char *path, const char *value)
{
    ScopedBuffer line = { 0 };
    buffer_printf(&line, "%s\n", value);
    int fd = open(path, O_WRONLY | O_TRUNC | OPEN_FLAGS);
    if (fd < 0)
        return errno;
    int problem = platform_write(fd, buffer_text(&line), line.length) ? 0 : errno;
    close(fd);
    return problem;
}

void posix_sync_parent(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}

int platform_ensure_root_directory(const char *path)
{
    if (mkdir(path, 0755) == 0) {
        chmod(path, 0755);
        posix_sync_parent(path);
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
    int fd = open(path, O_WRONLY | O_CREAT | OPEN_FLAGS | flags, 0600);
    if (fd < 0)
        return errno;
    if (fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0) {
        int problem = errno;
        close(fd);
        return problem;
    }
    *stream = fd;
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
    posix_sync_parent(path);
    return 0;
}

bool platform_log_is_held(const char *path)
{
    int fd = open(path, O_RDONLY | OPEN_FLAGS);
    if (fd < 0)
        return false;
    struct flock wanted = { .l_type = F_RDLCK };
    bool held = fcntl(fd, F_OFD_GETLK, &wanted) == 0 && wanted.l_type != F_UNLCK;
    close(fd);
    return held;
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
    posix_sync_parent(path);
    return 0;
}
