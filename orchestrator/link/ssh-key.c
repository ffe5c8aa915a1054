/* Making, reading and writing SSH keys. */
#include "link/ssh-key.h"

#include "base/base.h"

#define ECDSA_BITS 256

char *link_key_format_public(ssh_key key)
{
    char *encoded = NULL;
    if (ssh_pki_export_pubkey_base64(key, &encoded) != SSH_OK)
        return NULL;
    char *line = g_strconcat(ssh_key_type_to_char(ssh_key_type(key)), " ", encoded, NULL);
    ssh_string_free_char(encoded);
    return line;
}

bool link_allows_ed25519(void)
{
    ssh_session session = ssh_new();
    bool is_allowed = ssh_options_set(session, SSH_OPTIONS_HOSTKEYS, "ssh-ed25519") == 0;
    ssh_free(session);
    return is_allowed;
}

LinkKey *link_key_new(GError **error)
{
    g_autoptr(LinkKey) key = g_new0(LinkKey, 1);
    /* Its successor is missing from the libssh of the systems that we support. */
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    int generated = link_allows_ed25519()
                        ? ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key->pair)
                        : ssh_pki_generate(SSH_KEYTYPE_ECDSA_P256, ECDSA_BITS, &key->pair);
    G_GNUC_END_IGNORE_DEPRECATIONS
    key->public_line = generated == SSH_OK ? link_key_format_public(key->pair) : NULL;
    if (!key->public_line)
        return null_after(fail(error, "libssh cannot make a key"));
    return g_steal_pointer(&key);
}

const char *link_key_public(const LinkKey *key)
{
    return key->public_line;
}

char *link_key_export(const LinkKey *key, GError **error)
{
    char *exported = NULL;
    if (ssh_pki_export_privkey_base64(key->pair, NULL, NULL, NULL, &exported) != SSH_OK)
        return null_after(fail(error, "libssh cannot export a key"));
    char *text = g_strdup(exported);
    ssh_string_free_char(exported);
    return text;
}

void link_key_free(LinkKey *key)
{
    if (!key)
        return;
    ssh_key_free(key->pair);
    g_free(key->public_line);
    g_free(key);
}

ssh_key link_key_read_file(const char *path, GError **error)
{
    ssh_key key = NULL;
    int status = ssh_pki_import_privkey_file(path, "", NULL, NULL, &key);
    if (status == SSH_EOF)
        refuse(error, "cannot read the key file %s", path);
    else if (status != SSH_OK)
        refuse(error,
               "%s is no private key, or has a passphrase; for one that has, leave out key= and "
               "use ssh-add",
               path);
    return key;
}

bool link_key_check_file(const char *path, GError **error)
{
    g_auto(ssh_key) key = link_key_read_file(path, error);
    return key != NULL;
}
