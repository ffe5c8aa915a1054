/* What a login needs of keys, in libssh's own type. link.h has the rest. */
#pragma once

#include "link/link.h"

#include <libssh/libssh.h>

struct LinkKey {
    ssh_key pair;
    char *public_line;
};

/* "ssh-ed25519 AAAA...", or NULL. */
char *link_key_format_public(ssh_key key);
/* Refuses a file that is no private key, or that needs a passphrase. */
ssh_key link_key_read_file(const char *path, GError **error);

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(ssh_key, ssh_key_free, NULL)
