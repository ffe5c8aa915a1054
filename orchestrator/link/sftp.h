#pragma once

#include <glib.h>
#include <libssh/libssh.h>
#include <stdbool.h>

/*
 * Writes a program to the user's home, within `timeout_s`. An interrupt or `abort_fd` ends it
 * early. After a failure the session is of no more use.
 */
bool link_sftp_upload(ssh_session session, const char *name, GBytes *content, int timeout_s,
                      int abort_fd, GError **error);
