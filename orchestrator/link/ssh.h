/* Inside link/: what ssh.c needs of key.c and sftp.c. */
#pragma once

#include "link/link.h"

#include <libssh/libssh.h>

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(ssh_key, ssh_key_free, NULL)

struct LinkKey {
    ssh_key pair;
    char *public_line;
};

ssh_key link_key_read_file(const char *path, GError **error);
/* From "ssh-ed25519 AAAA...", with or without a comment. */
ssh_key link_key_parse_public(const char *line, GError **error);
/* The line that link_key_parse_public() takes, or NULL. */
char *link_key_of_server(ssh_session session);

/*
 * Writes a program to the user's home, within `timeout_s`. An interrupt or `abort_fd` ends it
 * early. After a failure the session is of no more use.
 */
bool link_sftp_upload(ssh_session session, const char *name, GBytes *content, int timeout_s,
                      int abort_fd, GError **error);
