/* The built-in agent as a child process, over a socket pair. */
#include "base/error.h"
#include "base/resource.h"
#include "link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Generous, since the host may itself be emulated, and loaded. */
#define REPLY_TIMEOUT_S 120
#define EXIT_TIMEOUT_US (15 * G_TIME_SPAN_SECOND)
#define MEMFD_EXECUTABLE 0x10U /* MFD_EXEC, which kernels before 6.3 reject */

typedef struct {
    Transport transport;
    int socket;
    pid_t agent;
} Local;

static bool local_pump(Transport *transport, GByteArray *outbox, GByteArray *inbox, GError **error)
{
    const Local *local = (Local *)transport;
    if (outbox->len > 0) {
        /* If the agent is gone, reading says so. */
        ssize_t sent = send(local->socket, outbox->data, outbox->len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            g_byte_array_remove_range(outbox, 0, sent);
    }
    guint8 piece[65536];
    ssize_t got = recv(local->socket, piece, sizeof piece, MSG_DONTWAIT);
    if (got > 0)
        g_byte_array_append(inbox, piece, got);
    return got > 0 || (got < 0 && errno == EAGAIN) || fail(error, "its process has ended");
}

static struct pollfd local_awaited(Transport *transport, bool has_output)
{
    const Local *local = (Local *)transport;
    return (struct pollfd){ .fd = local->socket, .events = POLLIN | (has_output ? POLLOUT : 0) };
}

static void local_end_output(Transport *transport)
{
    shutdown(((Local *)transport)->socket, SHUT_WR);
}

/* An agent that is slow to clean up is left to finish. */
static void local_free(Transport *transport)
{
    Local *local = (Local *)transport;
    close(local->socket);
    int64_t deadline_us = g_get_monotonic_time() + EXIT_TIMEOUT_US;
    while (waitpid(local->agent, NULL, WNOHANG) == 0 && g_get_monotonic_time() < deadline_us)
        g_usleep(1000);
    g_free(local);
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

static bool start_agent(Local *local, int program_fd, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket for the agent");
    int problem = spawn_agent(program_fd, ends[1], &local->agent);
    close(ends[1]);
    if (problem) {
        close(ends[0]);
        return fail(error, "cannot start the agent: %s", g_strerror(problem));
    }
    local->socket = ends[0];
    return true;
}

static Link *local_open(const Transport *sibling, bool interruptible, GError **error)
{
    (void)sibling;
    int program_fd = load_agent(error);
    if (program_fd < 0)
        return NULL;
    g_autofree Local *local = g_new0(Local, 1);
    local->transport = (Transport){
        .pump = local_pump,
        .awaited = local_awaited,
        .end_output = local_end_output,
        .free = local_free,
        .open_another = local_open,
    };
    bool started = start_agent(local, program_fd, error);
    close(program_fd);
    if (!started)
        return NULL;
    return link_new((Transport *)g_steal_pointer(&local), REPLY_TIMEOUT_S, interruptible, -1,
                    error);
}

Link *link_open_local(GError **error)
{
    return local_open(NULL, true, error);
}
