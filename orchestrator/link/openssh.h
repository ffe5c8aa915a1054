/*
 * One connection to a lab host, shared by all that is run there. It is made by the user's own ssh,
 * as virsh's is, so every keyword of ~/.ssh/config means what it does to ssh.
 * A command is one line for the login's shell, whichever that is.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define LAB_URI_FORM "qemu+ssh://[USER@]HOST[:PORT]/system"

/* Whether the URI starts as that of a lab host does. NULL does not. */
bool openssh_takes_uri(const char *uri);
/* The arguments with which ssh reaches that host, "[USER@]HOST" last. Refuses any other URI. */
GStrv openssh_parse_address(const char *text, GError **error);
/* Those arguments as a user would type them. */
char *openssh_quote_address(GStrv words);

typedef struct {
    GStrv address; /* from openssh_parse_address() */
    char *control_path;
    bool never_asks; /* for a password, even on a terminal */
} OpenSsh;

/* "[USER@]HOST", for messages. */
const char *openssh_destination(const OpenSsh *ssh);

/*
 * Returns the command's standard output once it has succeeded. `input` may be NULL. This makes the
 * connection if there is none, and ssh may then ask for a passphrase.
 */
char *openssh_run(const OpenSsh *ssh, const char *command, GBytes *input, GError **error);
/*
 * Starts a command on `socket`, which the caller keeps. It ends when that closes. Where the shared
 * connection has been lost, it tries one of its own. ssh's complaints go to `errors_fd`.
 */
bool openssh_start(const OpenSsh *ssh, const char *command, int socket, int errors_fd,
                   GError **error);
void openssh_disconnect(const OpenSsh *ssh);

/* A file in memory, or -1. */
int openssh_make_capture(void);
/* The start of what was written to it, printable. */
char *openssh_read_capture(int fd);
