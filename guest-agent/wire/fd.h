/* File descriptors that close with their scope, for both programs. GLib has them only from 2.76. */
#pragma once

#include <errno.h>
#include <unistd.h>

/* Closing keeps errno, so a caller still sees why the function failed. */
#define ScopedFd __attribute__((cleanup(fd_close))) int

static inline void fd_close(const int *fd)
{
    int problem = errno;
    if (*fd >= 0)
        close(*fd);
    errno = problem;
}

/* Returns the descriptor, which then outlasts its scope. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
