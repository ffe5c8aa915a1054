#include "link/socket.h"

#include "base/error.h"

#include <errno.h>
#include <sys/socket.h>

static bool socket_pump(Transport *transport, GByteArray *outbox, GByteArray *inbox, GError **error)
{
    int socket = ((SocketTransport *)transport)->socket;
    if (outbox->len > 0) {
        /* If the agent is gone, reading says so. */
        ssize_t sent = send(socket, outbox->data, outbox->len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent > 0)
            g_byte_array_remove_range(outbox, 0, sent);
    }
    guint8 piece[65536];
    ssize_t got = recv(socket, piece, sizeof piece, MSG_DONTWAIT);
    if (got > 0)
        g_byte_array_append(inbox, piece, got);
    return got > 0 || (got < 0 && errno == EAGAIN) ||
           fail(error, transport->lab ? "the SSH connection has closed" : "its process has ended");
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

SocketTransport socket_transport(int socket)
{
    return (SocketTransport){
        .transport = { .pump = socket_pump,
                       .awaited = socket_awaited,
                       .end_output = socket_end_output },
        .socket = socket,
    };
}

bool socket_make_pair(int ends[2], GError **error)
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ||
           fail_errno(error, "cannot make a socket");
}
