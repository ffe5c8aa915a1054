/*
 * Frames over a transport, with a bound on every wait and on every size.
 *
 * Each request gets one reply, in order. A request that a signal interrupts is cancelled, and its
 * reply is skipped when it comes, so the link stays usable for cleaning up. Any other failure of
 * the stream breaks the link for good.
 */
#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "base/resource.h"
#include "link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define CANCEL_TIMEOUT_US (2 * G_TIME_SPAN_SECOND)
/* Generous, since the host may itself be emulated, and loaded. */
#define HOST_REPLY_TIMEOUT_S 120
#define CLOSE_TIMEOUT_US (30 * G_TIME_SPAN_SECOND)
#define EXIT_TIMEOUT_US (15 * G_TIME_SPAN_SECOND)
#define INPUT_POLL_MS 200
#define MEMFD_EXECUTABLE 0x10U /* MFD_EXEC, which kernels before 6.3 reject */

struct Link {
    Transport *transport;
    GByteArray *outbox;
    GByteArray *inbox;
    int timeout_s;
    int abort_fd;
    bool interruptible;
    int unanswered; /* requests sent, interrupted ones among them, whose replies have not come */
    Conversation *conversation;
    bool may_get_output; /* it has had a conversation, whose last frames can come after its end */
    unsigned uid;
    Buffer reply; /* the last one */
    WireReader reader;
    GError *call_error; /* of the last call, until link_check_reply() takes it */
    GError *failure;
};

bool link_wait(struct pollfd awaited, bool interruptible, int abort_fd, int64_t deadline_us,
               GError **error)
{
    struct pollfd fds[] = {
        awaited,
        { .fd = abort_fd, .events = POLLIN },
        { .fd = interruptible ? interrupt_fd() : -1, .events = POLLIN },
    };
    int64_t left_ms = (deadline_us - g_get_monotonic_time() + 999) / 1000;
    if (left_ms <= 0)
        return fail(error, "no answer came in time");
    progress_postpone_heartbeat(deadline_us);
    if (poll(fds, G_N_ELEMENTS(fds), (int)MIN(left_ms, G_MAXINT)) < 0 && errno != EINTR)
        return fail_errno(error, "cannot wait for the agent");
    progress_heartbeat();
    if (interruptible && !interrupt_check(error))
        return false;
    return !fds[1].revents || fail(error, "its machine has stopped");
}

void link_queue_frame(Link *link, WireType type, const Buffer *payload)
{
    char header[WIRE_HEADER_SIZE];
    wire_format_header(header, type, payload ? payload->length : 0);
    g_byte_array_append(link->outbox, (const guint8 *)header, sizeof header);
    if (payload)
        g_byte_array_append(link->outbox, (const guint8 *)buffer_text(payload), payload->length);
}

static bool check_header(const GByteArray *inbox, WireHeader *header, GError **error)
{
    WireHeaderCheck check = wire_parse_header((const char *)inbox->data, header);
    if (check == WIRE_HEADER_GARBAGE) {
        g_autofree char *text = text_printable((const char *)inbox->data, MIN(inbox->len, 60));
        return fail(error, "it sent '%s', which is not the agent's protocol",
                    g_strdelimit(g_strchomp(text), "\n", ' '));
    }
    if (check == WIRE_HEADER_OTHER_VERSION)
        return fail(error, "it speaks version %u of the protocol, and this vmtax version %d",
                    header->version, WIRE_VERSION);
    if (check == WIRE_HEADER_OVERSIZE)
        return fail(error, "it announced a reply of %zu bytes, over the limit of %zu",
                    header->length, WIRE_PAYLOAD_LIMIT);
    if (header->type == WIRE_CANCEL)
        return fail(error, "it was told to stop");
    if (header->type != WIRE_OK && header->type != WIRE_ERROR)
        return fail(error, "it sent a frame of type %u in place of a reply", header->type);
    return true;
}

void link_join(Link *link, Conversation *conversation)
{
    link->conversation = conversation;
    link->may_get_output = true;
}

/* Passes on the whole frames of output that lead the inbox. True if a part of one is left. */
static bool take_output(Link *link)
{
    WireHeader header;
    while (link->may_get_output && link->inbox->len >= WIRE_HEADER_SIZE) {
        const char *frame = (const char *)link->inbox->data;
        if (wire_parse_header(frame, &header) != WIRE_HEADER_VALID || header.type != WIRE_OUTPUT)
            break;
        if (link->inbox->len < WIRE_HEADER_SIZE + header.length)
            return true;
        if (link->conversation)
            link->conversation->take_output(link->conversation, frame + WIRE_HEADER_SIZE,
                                            header.length);
        g_byte_array_remove_range(link->inbox, 0, WIRE_HEADER_SIZE + header.length);
    }
    return false;
}

static bool await_more(Link *link, bool interruptible, int64_t deadline_us, GError **error)
{
    const struct pollfd awaited = link->transport->awaited(link->transport, link->outbox->len > 0);
    Conversation *conversation = link->conversation;
    /* Once a call is being cancelled, it takes no more input. */
    if (!conversation || !conversation->give_input || !interruptible)
        return link_wait(awaited, interruptible, link->abort_fd, deadline_us, error);
    struct pollfd fds[] = {
        awaited,
        { .fd = link->abort_fd, .events = POLLIN },
        { .fd = conversation->fd, .events = POLLIN },
    };
    poll(fds, G_N_ELEMENTS(fds), INPUT_POLL_MS);
    return interrupt_check(error) && (!fds[1].revents || fail(error, "its machine has stopped")) &&
           conversation->give_input(conversation, fds[2].revents != 0, error);
}

/* Skips the replies to interrupted requests, and keeps the last one. */
static bool await_reply(Link *link, bool interruptible, int64_t deadline_us, WireType *type,
                        GError **error)
{
    Transport *transport = link->transport;
    while (link->unanswered > 0) {
        /* An agent's last frame may come together with the end of its stream. */
        g_autoptr(GError) ended = NULL;
        transport->pump(transport, link->outbox, link->inbox, &ended);
        WireHeader header = { 0 };
        bool has_header = !take_output(link) && link->inbox->len >= WIRE_HEADER_SIZE;
        if (has_header && !check_header(link->inbox, &header, error))
            return false;
        if (has_header && link->inbox->len >= WIRE_HEADER_SIZE + header.length) {
            *type = header.type;
            buffer_clear(&link->reply);
            buffer_append(&link->reply, (const char *)link->inbox->data + WIRE_HEADER_SIZE,
                          header.length);
            g_byte_array_remove_range(link->inbox, 0, WIRE_HEADER_SIZE + header.length);
            link->unanswered--;
        } else if (ended) {
            return fail_with(error, &ended);
        } else if (!await_more(link, interruptible, deadline_us, error)) {
            return false;
        }
    }
    return true;
}

static bool break_link(Link *link, const char *reason, GError **error)
{
    if (!link->failure)
        fail(&link->failure, "lost the %s: %s", link_lab(link) ? "link to the host" : "agent",
             reason);
    return fail(error, "%s", link->failure->message);
}

bool link_check_reply(Link *link, GError **error)
{
    if (link->call_error)
        return fail_with(error, &link->call_error);
    return wire_finished(&link->reader) || break_link(link, "it sent a malformed reply", error);
}

static bool fail_with_agents_error(Link *link, GError **error)
{
    static const ErrorCode codes[] = {
        [WIRE_FAILED] = ERROR_FAILED,
        [WIRE_NOT_FOUND] = ERROR_NOT_FOUND,
        [WIRE_REFUSED] = ERROR_REFUSED,
        [WIRE_BUSY] = ERROR_BUSY,
        [WIRE_NOT_RESTORED] = ERROR_NOT_RESTORED,
    };
    ErrorCode code = codes[wire_get_int_between(&link->reader, 0, G_N_ELEMENTS(codes) - 1)];
    const char *message = wire_get_text(&link->reader);
    if (!link_check_reply(link, error))
        return false;
    g_autofree char *printable = text_printable(message, (gssize)strnlen(message, 2048));
    return fail_as(error, code, "%s", *printable ? printable : "the agent gave no reason");
}

static bool exchange(Link *link, WireType type, const Buffer *request, int64_t work_ms,
                     GError **error)
{
    if (link->failure)
        return fail(error, "%s", link->failure->message);
    if (link->interruptible && !interrupt_check(error))
        return false;
    if (request && request->failed)
        return fail(error, "the request is too large for the agent");

    link_queue_frame(link, type, request);
    link->unanswered++;
    int64_t deadline_us =
        g_get_monotonic_time() + link->timeout_s * G_TIME_SPAN_SECOND + work_ms * 1000;
    WireType outcome = WIRE_ERROR;
    g_autoptr(GError) problem = NULL;
    if (await_reply(link, link->interruptible, deadline_us, &outcome, &problem)) {
        link->reader = wire_reader(&link->reply);
        return outcome == WIRE_OK || fail_with_agents_error(link, error);
    }
    if (!error_is(problem, ERROR_INTERRUPTED))
        return break_link(link, problem->message, error);
    /* This keeps the link usable, for cleaning up. A reply that is slow is skipped later. */
    link_queue_frame(link, WIRE_CANCEL, NULL);
    await_reply(link, false, g_get_monotonic_time() + CANCEL_TIMEOUT_US, &outcome, NULL);
    return fail_with(error, &problem);
}

WireReader *link_call(Link *link, WireType type, const Buffer *request, int64_t work_ms)
{
    g_clear_error(&link->call_error);
    if (!exchange(link, type, request, work_ms, &link->call_error))
        link->reader = (WireReader){ .failed = true };
    return &link->reader;
}

bool link_greet(Link *link, GError **error)
{
    if (!exchange(link, WIRE_HELLO, NULL, 0, error))
        return break_link(link, "it never answered", NULL);
    wire_get_text(&link->reader);
    link->uid = wire_get_int_between(&link->reader, 0, G_MAXUINT);
    return link_check_reply(link, error);
}

Link *link_new(Transport *transport, int timeout_s, bool interruptible, int abort_fd,
               GError **error)
{
    g_autoptr(Link) link = g_new(Link, 1);
    *link = (Link){
        .transport = transport,
        .outbox = g_byte_array_new(),
        .inbox = g_byte_array_new(),
        .timeout_s = timeout_s,
        .abort_fd = abort_fd,
        .interruptible = interruptible,
    };
    return link_greet(link, error) ? g_steal_pointer(&link) : NULL;
}

static Link *open_another(const Link *link, bool interruptible, GError **error)
{
    if (link->transport->open_another)
        return link->transport->open_another(link->transport, interruptible, error);
    return null_after(fail(error, "a guest has only one agent"));
}

Link *link_open_uninterruptible(const Link *link, GError **error)
{
    return open_another(link, false, error);
}

Link *link_open_beside(const Link *link, GError **error)
{
    return open_another(link, true, error);
}

void link_close(Link *link)
{
    if (!link)
        return;
    Transport *transport = link->transport;
    if (!link->failure) {
        /* The stream ends when the agent has cleaned up and exited. */
        int64_t deadline_us =
            g_get_monotonic_time() + MIN(CLOSE_TIMEOUT_US, link->timeout_s * G_TIME_SPAN_SECOND);
        g_byte_array_set_size(link->outbox, 0);
        transport->end_output(transport);
        while (transport->pump(transport, link->outbox, link->inbox, NULL) &&
               link_wait(transport->awaited(transport, false), false, link->abort_fd, deadline_us,
                         NULL))
            g_byte_array_set_size(link->inbox, 0);
    }
    transport->free(transport);
    g_byte_array_unref(link->outbox);
    g_byte_array_unref(link->inbox);
    buffer_clear(&link->reply);
    g_clear_error(&link->call_error);
    g_clear_error(&link->failure);
    g_free(link);
}

bool link_is_broken(const Link *link)
{
    return link->failure != NULL;
}

void link_set_abort_fd(Link *link, int fd)
{
    link->abort_fd = fd;
}

void link_hang_up(Link *link)
{
    break_link(link, "we hung up", NULL);
    link->transport->end_output(link->transport);
}

struct pollfd link_awaited(const Link *link)
{
    return link->transport->awaited(link->transport, false);
}

unsigned link_uid(const Link *link)
{
    return link->uid;
}

const Lab *link_lab(const Link *link)
{
    return link->transport->lab;
}

/* The transport to a host: a socket whose other end is some process's standard streams. */

static bool socket_pump(Transport *transport, GByteArray *outbox, GByteArray *inbox, GError **error)
{
    const SocketTransport *stream = (SocketTransport *)transport;
    if (outbox->len > 0) {
        /* If the agent is gone, reading says so. */
        ssize_t sent = send(stream->socket, outbox->data, outbox->len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            g_byte_array_remove_range(outbox, 0, sent);
    }
    guint8 piece[65536];
    ssize_t got = recv(stream->socket, piece, sizeof piece, MSG_DONTWAIT);
    if (got > 0)
        g_byte_array_append(inbox, piece, got);
    return got > 0 || (got < 0 && errno == EAGAIN) || fail(error, "%s", stream->end_reason);
}

static struct pollfd socket_awaited(Transport *transport, bool has_output)
{
    return (struct pollfd){ .fd = ((SocketTransport *)transport)->socket,
                            .events = POLLIN | (has_output ? POLLOUT : 0) };
}

static void socket_end_output(Transport *transport)
{
    shutdown(((SocketTransport *)transport)->socket, SHUT_WR);
}

Link *link_new_on_socket(SocketTransport stream, bool interruptible, GError **error)
{
    stream.transport.pump = socket_pump;
    stream.transport.awaited = socket_awaited;
    stream.transport.end_output = socket_end_output;
    return link_new(g_memdup2(&stream, sizeof stream), HOST_REPLY_TIMEOUT_S, interruptible, -1,
                    error);
}

bool link_make_socket_pair(int *ours, int *theirs, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(error, "cannot make a socket");
    *ours = ends[0];
    *theirs = ends[1];
    return true;
}

/* The agent of this machine: the built-in program as a child, on such a socket. */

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
    int theirs = -1;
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
