/* SSH keys, as libssh holds them. */
#include "base/base.h"
#include "link/ssh.h"

#define KEY_TYPE "ssh-ed25519"

LinkKey *link_key_new(GError **error)
{
    g_autoptr(LinkKey) key = g_new0(LinkKey, 1);
    char *encoded = NULL;
    /* Its successor is missing from the libssh of the systems that we support. */
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    int generated = ssh_pki_generate(SSH_KEYTYPE_ED25519, 0, &key->pair);
    G_GNUC_END_IGNORE_DEPRECATIONS
    if (generated != SSH_OK || ssh_pki_export_pubkey_base64(key->pair, &encoded) != SSH_OK)
        return null_after(fail(error, "libssh cannot make an ed25519 key"));
    key->public_line = g_strconcat(KEY_TYPE " ", encoded, NULL);
    ssh_string_free_char(encoded);
    return g_steal_pointer(&key);
}

const char *link_key_public(const LinkKey *key)
{
    return key->public_line;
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

ssh_key link_key_parse_public(const char *line, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(line, " \r\n", 3);
    ssh_key key = NULL;
    if (g_strv_length(words) >= 2 && g_str_equal(words[0], KEY_TYPE) &&
        ssh_pki_import_pubkey_base64(words[1], SSH_KEYTYPE_ED25519, &key) == SSH_OK)
        return key;
    fail(error, "its host key is not an " KEY_TYPE " key");
    return NULL;
}

char *link_key_of_server(ssh_session session)
{
    g_auto(ssh_key) key = NULL;
    char *encoded = NULL;
    if (ssh_get_server_publickey(session, &key) != SSH_OK ||
        ssh_pki_export_pubkey_base64(key, &encoded) != SSH_OK)
        return NULL;
    char *line = g_strconcat(ssh_key_type_to_char(ssh_key_type(key)), " ", encoded, NULL);
    ssh_string_free_char(encoded);
    return line;
}
