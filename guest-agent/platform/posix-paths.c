/* Questions about paths, and directories that belong to a living process. */
#include "platform/host.h"
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

int platform_inspect_path(const char *path, PathStatus *status)
{
    if (*path != '/')
        return EINVAL;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    char *nearest = copy;
    struct stat file;
    bool exists = true;
    for (; stat(nearest, &file) != 0; nearest = dirname(nearest)) {
        if (nearest[1] == '\0')
            return errno;
        exists = false;
    }
    struct statvfs system;
    if (statvfs(nearest, &system) != 0)
        return errno;
    *status = (PathStatus){
        .exists = exists,
        .is_readable = access(nearest, R_OK) == 0,
        .is_writable = access(nearest, W_OK) == 0,
        .allows_programs = !(system.f_flag & ST_NOEXEC),
        .owner = file.st_uid,
        .device = (int64_t)file.st_dev,
        .free_mib = (int64_t)((uint64_t)system.f_bavail * system.f_frsize >> 20),
    };
    return 0;
}

/* ENOENT too if it was removed before the lock was had. */
static int lock_own_directory(const char *path, int flags, Stream *lock)
{
    int fd = open(path, DIRECTORY_FLAGS);
    if (fd < 0)
        return errno;
    struct stat status = { 0 };
    int problem = fstat(fd, &status) != 0 ? errno : status.st_uid != geteuid() ? EPERM : 0;
    if (!problem && (flock(fd, LOCK_EX | flags) != 0 || access(path, F_OK) != 0))
        problem = errno;
    if (problem)
        close(fd);
    else
        *lock = fd;
    return problem;
}

/* Until it is locked, another process may take it for abandoned and remove it. */
int platform_hold_directory(const char *path, Stream *lock)
{
    posix_make_parents(path);
    int problem = ENOENT;
    for (int attempt = 0; problem == ENOENT && attempt < 3; attempt++) {
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return errno;
        problem = lock_own_directory(path, 0, lock);
    }
    return problem;
}

Stream platform_take_abandoned_directory(const char *path)
{
    Stream lock = STREAM_NONE;
    lock_own_directory(path, LOCK_NB, &lock);
    return lock;
}
