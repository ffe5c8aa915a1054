/* What the POSIX files share among themselves. */
#pragma once

#include "platform/platform.h"
#include "wire/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define POSIX_FIXED_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
/* In the name of a file that exists only for a moment. The id of its process follows. */
#define POSIX_TEMPORARY_MARK ".vmtax-"

enum {
    OUTPUT_INHERITED = -1,
    OUTPUT_DISCARDED = -2,
};

/* A helper program of the agent's own. Its input is /dev/null. */
typedef struct {
    const char *program; /* NULL: argv[0], which is looked up in our PATH */
    const char *const *argv;
    char *const *environment; /* NULL for an empty one */
    int output;               /* for both streams: a descriptor, or one of the two above */
    short flags;              /* of posix_spawn(); POSIX_SPAWN_SETSIGMASK unblocks all signals */
} Helper;

int posix_start_helper(const Helper *helper, pid_t *pid);
/* Whether it could be started, and exited with status 0. */
bool posix_run_helper(const Helper *helper);

int posix_poll_until(struct pollfd *fds, int count, int64_t deadline_ns);
/* Whatever fails here shows when the path is used. */
void posix_make_parents(const char *path);
void posix_close_from(int first_fd);
/* Kills and reaps all descendants of this subreaper, but for those under a spared child. */
void posix_end_descendants(bool (*is_spared)(int pid));
bool posix_process_is_alive(const ProcessIdentity *process);
