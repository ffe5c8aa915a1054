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

/* The agent may outlive us, so it gets none of our streams: a pipeline would wait for it. */
static int spawn_agent(int program_fd, int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", program_fd);
    char *const argv[] = { LINK_AGENT_PROGRAM, "serve", NULL };
    int problem = posix_spawn(pid, path, &actions, &attributes, argv, (char *[]){ NULL });
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static Link *local_open(const Transport *sibling, bool interruptible, GError **error)
{
    (void)sibling;
    /* Sealed, since a sandbox runs the very file that its supervisor does. */
    const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    ScopedFd program = memfd_create(LINK_AGENT_PROGRAM, flags | MEMFD_EXECUTABLE);
    if (program < 0 && errno == EINVAL)
        program = memfd_create(LINK_AGENT_PROGRAM, flags);
    const Resource *agent = resource_find(LINK_AGENT_PROGRAM);
    if (program < 0 ||
        write(program, agent->data, resource_size(agent)) != (ssize_t)resource_size(agent) ||
        fcntl(program, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) != 0)
        return null_after(fail_errno(error, "cannot load the agent into memory"));

    ScopedFd ours = -1;
    int theirs;
    if (!link_make_socket_pair(&ours, &theirs, error))
        return NULL;
    SocketTransport stream = {
        .transport = { .free = local_free, .open_another = local_open },
        .end_reason = "its process has ended",
    };
    int problem = spawn_agent(program, theirs, &stream.child);
    close(theirs);
    if (problem)
        return null_after(fail(error, "cannot start the agent: %s", g_strerror(problem)));
    stream.socket = fd_take(&ours);
    return link_new_on_socket(stream, interruptible, error);
}

Link *link_open_local(GError **error)
{
    return local_open(NULL, true, error);
}
