/* Inside link/: a transport over a socket whose other end is some process's standard streams. */
#pragma once

#include "link/transport.h"

/* Generous, since the host may itself be emulated, and loaded. */
#define HOST_REPLY_TIMEOUT_S 120

/* The first member of such a transport. */
typedef struct {
    Transport transport;
    int socket;
} SocketTransport;

/* Leaves `free` and `open_another` for the caller to set. */
SocketTransport socket_transport(int socket);
/* Both ends are closed on exec. */
bool socket_make_pair(int ends[2], GError **error);
