/* The built-in agent as a child process, over a socket pair. */
#include "base/error.h"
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
    int fd = memfd_create(LINK_AGENT_PROGRAM, MFD_CLOEXEC | MFD_ALLOW_SEALING | MEMFD_EXECUTABLE);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create(LINK_AGENT_PROGRAM, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const Resource *agent = resource_find(LINK_AGENT_PROGRAM);
    if (fd >= 0 && write(fd, agent->data, resource_size(agent)) == (ssize_t)resource_size(agent) &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return fd;
    fail_errno(error, "cannot load the agent into memory");
    if (fd >= 0)
        close(fd);
    return -1;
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
    char *const environment[] = { NULL };
    int problem = posix_spawn(pid, path, &actions, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

static bool start_agent(SocketTransport *stream, int program_fd, GError **error)
{
    int ends[2];
    if (!link_make_socket_pair(ends, error))
        return false;
    int problem = spawn_agent(program_fd, ends[1], &stream->child);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        return fail(error, "cannot start the agent: %s", g_strerror(problem));
    }
    stream->socket = ends[0];
    return true;
}

static Link *local_open(const Transport *sibling, bool interruptible, GError **error)
{
    (void)sibling;
    int program_fd = load_agent(error);
    if (program_fd < 0)
        return NULL;
    SocketTransport stream = {
        .transport = { .free = local_free, .open_another = local_open },
        .end_reason = "its process has ended",
    };
    bool started = start_agent(&stream, program_fd, error);
    close(program_fd);
    return started ? link_new_on_socket(stream, interruptible, error) : NULL;
}

Link *link_open_local(GError **error)
{
    return local_open(NULL, true, error);
}
