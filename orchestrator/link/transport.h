/* Inside link/: the byte streams that carry frames, and the exchange of one frame for another. */
#pragma once

#include "link/link.h"
#include "wire/fd.h"

#include <poll.h>

#define LINK_INBOX_LIMIT (WIRE_HEADER_SIZE + WIRE_PAYLOAD_LIMIT)
#define LINK_LONGEST_WORK_MS (INT64_C(1) << 40)

typedef struct Transport Transport;

/* The first member of each kind of transport. */
struct Transport {
    /* Moves what it can without waiting, removing what it sent. Fails once the stream has ended. */
    bool (*pump)(Transport *transport, GByteArray *outbox, GByteArray *inbox, GError **error);
    /* What to wait for before pumping again. */
    struct pollfd (*awaited)(Transport *transport, bool has_output);
    /* Tells the agent that no more requests will come. */
    void (*end_output)(Transport *transport);
    void (*free)(Transport *transport);
    /* A link to a new agent on the same machine. NULL where only one may run. */
    Link *(*open_another)(const Transport *transport, bool interruptible, GError **error);
    Lab *lab; /* NULL unless the agent is on one */
};

/* Of `transport`, its maker sets only the last three members. */
typedef struct {
    Transport transport;
    int socket;
    int child;              /* the agent's process, if it is ours to reap */
    const char *end_reason; /* what the end of the stream means */
} SocketTransport;

/* Takes the transport, also on failure, and greets the agent. */
Link *link_new(Transport *transport, int timeout_s, bool interruptible, int abort_fd,
               GError **error);
/* Likewise, with a copy of `stream` as the transport. */
Link *link_new_on_socket(SocketTransport stream, bool interruptible, GError **error);
/* Both ends are closed on exec. */
bool link_make_socket_pair(int *ours, int *theirs, GError **error);
/* Learns who the agent is. */
bool link_greet(Link *link, GError **error);
/* Tells the agent to finish, without waiting for that. */
void link_hang_up(Link *link);

/*
 * Sends a request, which may be NULL, and returns a reader of its reply that lasts until the next
 * call. `work_ms` is how long the agent may need beyond the link's own time limit. If the call
 * fails, the reader gives only 0 and "". So the caller reads all fields, and then checks once.
 */
WireReader *link_call(Link *link, WireType type, const Buffer *request, int64_t work_ms);
/* Gives that call's error. Else breaks the link unless its reader took a whole, sound reply. */
bool link_check_reply(Link *link, GError **error);
/* Both, for a call whose reply is empty. */
bool link_call_for_nothing(Link *link, WireType type, const Buffer *request, int64_t work_ms,
                           GError **error);
/* The fields that all requests to run something start with, and the call that makes one. */
void link_put_command(Buffer *request, const Command *command, int64_t timeout_ms);
CommandResult *link_call_for_result(Link *link, WireType type, const Buffer *request,
                                    int64_t work_ms, GError **error);

typedef struct Conversation Conversation;

/* What passes between a request and its reply. The first member of each kind of it. */
struct Conversation {
    void (*take_output)(Conversation *conversation, const char *bytes, size_t count);
    /* Is called when `fd` has input, and several times a second. A failure ends the call. */
    bool (*give_input)(Conversation *conversation, bool has_input, GError **error); /* or NULL */
    int fd;
};

/* For the calls from now on; NULL for none. */
void link_join(Link *link, Conversation *conversation);
/* A frame that gets no reply of its own. `payload` may be NULL. */
void link_queue_frame(Link *link, WireType type, const Buffer *payload);
/* Becomes ready when the agent speaks unasked or goes away. */
struct pollfd link_awaited(const Link *link);

/* Returns true when `awaited` may be ready. An interrupt, `abort_fd` and the deadline fail it. */
bool link_wait(struct pollfd awaited, bool interruptible, int abort_fd, int64_t deadline_us,
               GError **error);
