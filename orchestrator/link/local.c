/* The built-in agent as a child process, over a socket pair. */
#include "base/base.h"
#include "base/resource.h"
#include "link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_TIMEOUT_US (15 * G_TIME_SPAN_SECOND)
#define MEMFD_EXECUTABLE 0x10U /* MFD_EXEC, which kernels before 6.3 reject */

/* An agent that is slow to clean up is left to finish. */
static void local_free(Transport *transport)
{
    g_autofree SocketTransport *stream = (SocketTransport *)transport;
    close(stream->socket);
    int64_t deadline_us = g_get_monotonic_time() + EXIT_TIMEOUT_US;
    while (waitpid(stream->child, NULL, WNOHANG) == 0 && g_get_monotonic_time() < deadline_us)
        g_usleep(1000);
}

/* Sealed, since a sandbox runs the very file that its supervisor does. */
static int load_agent(GError **error)
{
    ScopedFd fd =
        memfd_create(LINK_AGENT_PROGRAM, MFD_CLOEXEC | MFD_ALLOW_SEALING | MEMFD_EXECUTABLE);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(LINK_AGENT_PROGRAM, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const Resource *agent = resource_find(LINK_AGENT_PROGRAM);
    if (fd >= 0 && write(fd, agent->data, resource_size(agent)) == (ssize_t)resource_size(agent) &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return fd_take(&fd);
    fail_errno(error, "cannot load the agent into memory");
    return -1;
}

/*
 * Returns our end of its socket, or -1. The agent may outlive us, so it gets none of our streams: a
 * pipeline would wait for it.
 */
static int spawn_agent(pid_t *pid, GError **error)
{
    ScopedFd program_fd = load_agent(error);
    ScopedFd ours = -1;
    ScopedFd theirs = -1;
    if (program_fd < 0 || !link_make_socket_pair(&ours, &theirs, error))
        return -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program_fd);
    char *const argv[] = { LINK_AGENT_PROGRAM, "serve", NULL };
    char *const environment[] = { NULL };
    int problem = posix_spawn(pid, path, &actions, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!problem)
        return fd_take(&ours);
    fail(error, "cannot start the agent: %s", g_strerror(problem));
    return -1;
}

static Link *local_open(const Transport *sibling, bool interruptible, GError **error)
{
    (void)sibling;
    SocketTransport stream = {
        .transport = { .free = local_free, .open_another = local_open },
        .end_reason = "its process has ended",
    };
    stream.socket = spawn_agent(&stream.child, error);
    return stream.socket < 0 ? NULL : link_new_on_socket(stream, interruptible, error);
}

Link *link_open_local(GError **error)
{
    return local_open(NULL, true, error);
}
