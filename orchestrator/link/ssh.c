/*
 * An agent in a guest, over one SSH channel. The session never blocks: every wait is ours, so that
 * it has a deadline and can be interrupted. Nothing is sent while a command runs.
 */
#include "base/base.h"
#include "base/interrupt.h"
#include "link/lab.h"
#include "link/sftp.h"
#include "link/ssh-key.h"
#include "link/transport.h"
#include "wire/vsock.h"

#include <fcntl.h>
#include <libssh/callbacks.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_COMPLAINT_SIZE 400
#define WRITE_PIECE_SIZE 32768
#define BANNER_LIMIT_KIB 64
#define SHOWN_BANNER_LINES 10
#define SHOWN_BANNER_SIZE 1000
#define MAGIC_SIZE 2

typedef struct {
    Transport transport;
    ssh_session session;
    ssh_channel channel;
    ssh_event event;
    struct ssh_channel_callbacks_struct callbacks;
    GByteArray *upload; /* what is left of the agent, which goes before any request */
    GByteArray *received;
    GString *complaint; /* the start of the agent's standard error, or its shell's */
    GString *banner;    /* what precedes the first frame; NULL where nothing may, and after it */
    bool closed;
    bool flooded;
    int relay_fd; /* to a guest on a lab host, or over vsock; else -1 */
    ino_t relay_inode;

    const GuestLogin *login; /* these are only for logging in */
    int abort_fd;
    ssh_key key; /* borrowed; NULL for ssh-agent's and the usual files */
} Ssh;

/* Leaves out Windows' carriage returns, and lets `text` grow to `limit` bytes at most. */
static void append_without_returns(GString *text, const char *bytes, size_t count, size_t limit)
{
    for (size_t i = 0; i < count && text->len < limit; i++)
        if (bytes[i] != '\r')
            g_string_append_c(text, bytes[i]);
}

static int on_data(ssh_session session, ssh_channel channel, void *data, uint32_t length,
                   int is_stderr, void *user_data)
{
    (void)session, (void)channel;
    Ssh *ssh = user_data;
    if (is_stderr)
        append_without_returns(ssh->complaint, data, length, KEPT_COMPLAINT_SIZE);
    else if (ssh->received->len > LINK_INBOX_LIMIT)
        ssh->flooded = true;
    else
        g_byte_array_append(ssh->received, data, length);
    return (int)length;
}

static void on_close(ssh_session session, ssh_channel channel, void *user_data)
{
    (void)session, (void)channel;
    ((Ssh *)user_data)->closed = true;
}

/* libssh's messages can quote the peer. */
static bool fail_ssh(const Ssh *ssh, const char *what, GError **error)
{
    g_autofree char *reason = text_printable(ssh_get_error(ssh->session), -1);
    return fail(error, "%s%s%s", what, reason[0] ? ": " : "", reason);
}

static bool send_some(Ssh *ssh, GByteArray *outbox)
{
    size_t done = 0;
    int sent = 1;
    while (sent > 0 && done < outbox->len && ssh_channel_window_size(ssh->channel) > 0) {
        size_t count =
            MIN(MIN(outbox->len - done, WRITE_PIECE_SIZE), ssh_channel_window_size(ssh->channel));
        sent = ssh_channel_write(ssh->channel, outbox->data + done, count);
        done += MAX(sent, 0);
    }
    g_byte_array_remove_range(outbox, 0, done);
    return sent != SSH_ERROR;
}

/* Moves what precedes the first frame from `received` to `banner`, and drops it once that comes. */
static bool skip_banner(Ssh *ssh, GError **error)
{
    GString *text =
        g_string_append_len(ssh->banner, (const char *)ssh->received->data, ssh->received->len);
    g_byte_array_set_size(ssh->received, 0);
    /* A code page may have the magic bytes as letters, but no text goes on with a version. */
    char header[WIRE_HEADER_SIZE];
    wire_format_header(header, WIRE_OK, 0);
    const char *frame = NULL;
    for (const char *at = text->str; !frame && at + MAGIC_SIZE < text->str + text->len; at++)
        if (memcmp(at, header, MAGIC_SIZE) == 0 && (guint8)at[MAGIC_SIZE] < '\t')
            frame = at;
    size_t length = frame ? (size_t)(frame - text->str) : text->len;
    if (length > (size_t)BANNER_LIMIT_KIB * 1024)
        return fail(error, "more than %d KiB came before its first reply", BANNER_LIMIT_KIB);
    if (frame) {
        g_byte_array_append(ssh->received, (const guint8 *)frame, text->len - length);
        g_string_truncate(text, 0);
        ssh->banner = NULL;
    }
    return true;
}

static bool ssh_pump(Transport *transport, GByteArray *outbox, GByteArray *inbox, GError **error)
{
    Ssh *ssh = (Ssh *)transport;
    ssh_event_dopoll(ssh->event, 0);
    bool sound = ssh->closed ||
                 (send_some(ssh, ssh->upload) && (ssh->upload->len > 0 || send_some(ssh, outbox)));
    if (ssh->flooded || inbox->len > LINK_INBOX_LIMIT)
        return fail(error, "it sends more than it was asked for");
    if (ssh->banner && !skip_banner(ssh, error))
        return false;
    g_byte_array_append(inbox, ssh->received->data, ssh->received->len);
    g_byte_array_set_size(ssh->received, 0);

    if (ssh->closed) {
        g_autofree char *text = text_printable(ssh->complaint->str, (gssize)ssh->complaint->len);
        return fail(error, "its process has ended%s%s", text[0] ? ": " : "", g_strchomp(text));
    }
    if (!sound || !ssh_is_connected(ssh->session) ||
        ssh_get_status(ssh->session) & (SSH_CLOSED | SSH_CLOSED_ERROR))
        return fail_ssh(ssh, "the SSH connection has closed", error);
    return true;
}

/* Output that is left waits for the peer's window, which arrives as input. */
static struct pollfd ssh_awaited(Transport *transport, bool has_output)
{
    (void)has_output;
    const Ssh *ssh = (Ssh *)transport;
    bool writing = ssh_get_poll_flags(ssh->session) & SSH_WRITE_PENDING;
    return (struct pollfd){ .fd = ssh_get_fd(ssh->session),
                            .events = POLLIN | (writing ? POLLOUT : 0) };
}

static void ssh_end_output(Transport *transport)
{
    ssh_channel_send_eof(((Ssh *)transport)->channel);
}

static void ssh_transport_free(Transport *transport)
{
    Ssh *ssh = (Ssh *)transport;
    if (ssh->event) {
        ssh_event_remove_session(ssh->event, ssh->session);
        ssh_event_free(ssh->event);
    }
    ssh_disconnect(ssh->session);
    ssh_free(ssh->session);
    /* Whether libssh closes a socket that it was given depends on its version, and on the error. */
    struct stat status;
    if (fstat(ssh->relay_fd, &status) == 0 && status.st_ino == ssh->relay_inode)
        close(ssh->relay_fd);
    g_byte_array_unref(ssh->upload);
    g_byte_array_unref(ssh->received);
    g_string_free(ssh->complaint, true);
    g_free(ssh);
}

static Ssh *ssh_transport_new(const GuestLogin *login)
{
    Ssh *ssh = g_new(Ssh, 1);
    *ssh = (Ssh){
        .transport = { ssh_pump, ssh_awaited, ssh_end_output, .free = ssh_transport_free },
        .session = ssh_new(),
        .callbacks = { .size = sizeof ssh->callbacks,
                       .userdata = ssh,
                       .channel_data_function = on_data,
                       .channel_close_function = on_close },
        .upload = g_byte_array_new(),
        .received = g_byte_array_new(),
        .complaint = g_string_new(NULL),
        .relay_fd = -1,
        .login = login,
        .abort_fd = login->abort_fd > 0 ? login->abort_fd : -1,
    };
    return ssh;
}

/* Of a line such as "ssh-ed25519 AAAA...". */
static enum ssh_keytypes_e type_of_key(const char *line)
{
    g_autofree char *name = g_strndup(line, strcspn(line, " "));
    return ssh_key_type_from_name(name);
}

/* A guest may have several keys. Without a choice, libssh's order leads to the same each time. */
static const char *choose_host_key_algorithm(const GuestLogin *login)
{
    enum ssh_keytypes_e type = type_of_key(text_or(login->host_key, ""));
    bool has_one_algorithm = type == SSH_KEYTYPE_ED25519 || type == SSH_KEYTYPE_ECDSA_P256;
    return has_one_algorithm ? ssh_key_type_to_char(type) : NULL;
}

/* For a guest that libssh cannot connect to by itself. Returns -1 on an error. */
static int open_relay(const GuestLogin *login, GError **error)
{
    if (login->lab) {
        g_autofree char *address = login->context_id
                                       ? g_strdup_printf(VSOCK_PREFIX "%u", login->context_id)
                                       : g_strdup_printf("%d", login->port);
        return lab_connect(login->lab, address, error);
    }
    int fd = vsock_connect(login->context_id);
    if (fd < 0 && interrupt_check(error))
        fail_errno(error, "cannot reach the guest over vsock");
    return fd;
}

/*
 * The first algorithms are those that cost least on an emulated CPU. The others are for a host in
 * FIPS mode, where libssh drops the first, and for guests that are hardened alike.
 */
static bool configure(Ssh *ssh, const GuestLogin *login, GError **error)
{
    static const char ciphers[] = "chacha20-poly1305@openssh.com,aes128-gcm@openssh.com,"
                                  "aes256-gcm@openssh.com,aes256-ctr";
    static const char exchanges[] = "curve25519-sha256,ecdh-sha2-nistp256,ecdh-sha2-nistp384,"
                                    "diffie-hellman-group16-sha512";
    const bool process_config = false;
    const int no_delay = 1;
    const unsigned port = login->context_id ? VSOCK_SSH_PORT : login->port;
    const long timeout_s = login->timeout_s;
    const struct {
        enum ssh_options_e option;
        const void *value;
    } options[] = {
        { SSH_OPTIONS_PROCESS_CONFIG, &process_config },
        { SSH_OPTIONS_SSH_DIR, login->key ? "/nonexistent" : NULL },
        { SSH_OPTIONS_KNOWNHOSTS, "/dev/null" },
        { SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null" },
        { SSH_OPTIONS_HOST, "127.0.0.1" },
        { SSH_OPTIONS_PORT, &port },
        { SSH_OPTIONS_USER, login->user },
        { SSH_OPTIONS_TIMEOUT, &timeout_s },
        { SSH_OPTIONS_NODELAY, &no_delay },
        { SSH_OPTIONS_HOSTKEYS, choose_host_key_algorithm(login) },
        { SSH_OPTIONS_KEY_EXCHANGE, exchanges },
        { SSH_OPTIONS_CIPHERS_C_S, ciphers },
        { SSH_OPTIONS_CIPHERS_S_C, ciphers },
        { SSH_OPTIONS_COMPRESSION, "no" },
    };
    for_each_row(row, options)
        if (row->value && ssh_options_set(ssh->session, row->option, row->value) < 0)
            return fail_ssh(ssh, "libssh rejects an option", error);
    ssh_set_blocking(ssh->session, 0);
    if (!login->lab && !login->context_id)
        return true;

    ssh->relay_fd = open_relay(login, error);
    if (ssh->relay_fd < 0)
        return false;
    struct stat status;
    if (fstat(ssh->relay_fd, &status) != 0 || fcntl(ssh->relay_fd, F_SETFL, O_NONBLOCK) != 0)
        return fail_errno(error, "cannot use the relay");
    ssh->relay_inode = status.st_ino;
    return ssh_options_set(ssh->session, SSH_OPTIONS_FD, &ssh->relay_fd) == 0 ||
           fail_ssh(ssh, "libssh rejects the relay", error);
}

/* The steps of logging in. Each gives SSH_OK, SSH_ERROR, or SSH_AGAIN to be called again. */

static int connect_session(Ssh *ssh)
{
    int status = ssh_connect(ssh->session);
    if (status != SSH_ERROR)
        fcntl(ssh_get_fd(ssh->session), F_SETFD, FD_CLOEXEC);
    return status;
}

static int authenticate(Ssh *ssh)
{
    int answer = ssh->key ? ssh_userauth_publickey(ssh->session, NULL, ssh->key)
                          : ssh_userauth_publickey_auto(ssh->session, NULL, "");
    if (answer == SSH_AUTH_AGAIN)
        return SSH_AGAIN;
    return answer == SSH_AUTH_SUCCESS ? SSH_OK : SSH_ERROR;
}

static int open_channel(Ssh *ssh)
{
    if (!ssh->channel) {
        ssh->channel = ssh_channel_new(ssh->session);
        ssh_set_channel_callbacks(ssh->channel, &ssh->callbacks);
    }
    return ssh_channel_open_session(ssh->channel);
}

static int start_agent(Ssh *ssh)
{
    const GuestLogin *login = ssh->login;
    if (login->command)
        return ssh_channel_request_exec(ssh->channel, login->command);
    g_autofree char *quoted = g_shell_quote(login->agent_path);
    g_autofree char *command = NULL;
    if (!login->agent)
        command = g_strconcat("exec ", quoted, " serve", NULL);
    else
        /* In memory of its own, since /run and /tmp may forbid programs. dd reads no byte more. */
        command = g_strdup_printf(
            "exec %ssh -c 'mkdir -p \"${0%%/*}\" && mount -t tmpfs -o mode=755 vmtax \"${0%%/*}\" "
            "&& dd bs=%zu count=1 iflag=fullblock status=none of=\"$0\" && chmod 755 \"$0\" && "
            "exec \"$0\" serve' %s",
            g_str_equal(login->user, "root") ? "" : "sudo -n ", g_bytes_get_size(login->agent),
            quoted);
    return ssh_channel_request_exec(ssh->channel, command);
}

/* `failure` and `code` are for the step's own failure, not for that of a wait. */
static bool take_step(Ssh *ssh, int (*step)(Ssh *ssh), const char *failure, ErrorCode code,
                      GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + ssh->login->timeout_s * G_TIME_SPAN_SECOND;
    int status;
    while ((status = step(ssh)) == SSH_AGAIN)
        if (!link_wait(ssh_awaited(&ssh->transport, false), true, ssh->abort_fd, deadline_us,
                       error))
            return false;
    if (status == SSH_OK)
        return true;
    fail_ssh(ssh, failure, error);
    return fail_recode(error, code);
}

/* `line` is "ssh-ed25519 AAAA...", with or without a comment. */
static bool check_host_key(const Ssh *ssh, const char *line, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(line, " \r\n", 3);
    g_auto(ssh_key) expected = NULL;
    g_auto(ssh_key) offered = NULL;
    if (g_strv_length(words) < 2 ||
        ssh_pki_import_pubkey_base64(words[1], type_of_key(line), &expected) != SSH_OK)
        return fail(error, "its host key cannot be read");
    if (ssh_get_server_publickey(ssh->session, &offered) == SSH_OK &&
        ssh_key_cmp(expected, offered, SSH_KEY_CMP_PUBLIC) == 0)
        return true;
    return fail(error, "the server on port %d has another host key than the guest",
                ssh->login->port);
}

static bool log_in(Ssh *ssh, const GuestLogin *login, GError **error)
{
    if (!take_step(ssh, connect_session, "no SSH connection", ERROR_NOT_FOUND, error)) {
        if (!error || error_is(*error, ERROR_INTERRUPTED))
            return false;
        /* A server that is still starting may answer later. One with other algorithms has answered.
         */
        if (!strstr(ssh_get_error(ssh->session), "no match for method"))
            return fail_recode(error, ERROR_NOT_FOUND);
        g_clear_error(error);
        fail_ssh(ssh, "its SSH server must allow one of vmtax's algorithms", error);
        return fail_recode(error, ERROR_INCOMPATIBLE);
    }
    if (login->host_key && !check_host_key(ssh, login->host_key, error))
        return false;
    g_auto(ssh_key) from_file = NULL;
    if (!login->key && login->key_path && !(from_file = link_key_read_file(login->key_path, error)))
        return false;
    ssh->key = login->key ? login->key->pair : from_file;
    if (!take_step(ssh, authenticate, "our key was not accepted", ERROR_REFUSED, error))
        return false;

    if (login->agent && !login->sftp_name)
        g_byte_array_append(ssh->upload, g_bytes_get_data(login->agent, NULL),
                            g_bytes_get_size(login->agent));
    else if (login->agent && !link_sftp_upload(ssh->session, login->sftp_name, login->agent,
                                               login->timeout_s, ssh->abort_fd, error))
        return false;
    if (!take_step(ssh, open_channel, "no SSH channel", ERROR_FAILED, error) ||
        !take_step(ssh, start_agent, "the agent was not started", ERROR_FAILED, error))
        return false;
    ssh->event = ssh_event_new();
    return ssh_event_add_session(ssh->event, ssh->session) == SSH_OK ||
           fail_ssh(ssh, "libssh cannot watch the session", error);
}

Link *link_open_guest(const GuestLogin *login, GError **error)
{
    Ssh *ssh = ssh_transport_new(login);
    if (!configure(ssh, login, error) || !log_in(ssh, login, error)) {
        ssh_transport_free(&ssh->transport);
        return null_after(fail_prefix(error, "cannot log in to the guest"));
    }
    g_autoptr(GString) banner = g_string_new(NULL);
    ssh->banner = login->may_print_first ? banner : NULL;
    Link *link = link_new(&ssh->transport, login->timeout_s, true, ssh->abort_fd, error);
    if (link && login->seen_host_key) {
        g_auto(ssh_key) key = NULL;
        bool is_known = ssh_get_server_publickey(ssh->session, &key) == SSH_OK;
        *login->seen_host_key = is_known ? link_key_format_public(key) : NULL;
    }
    if (link || banner->len == 0 || !error || error_is(*error, ERROR_INTERRUPTED))
        return link;

    /* The agent never answered, so the error shows what was printed instead. */
    size_t shown = MIN(banner->len, SHOWN_BANNER_SIZE);
    g_autoptr(GString) end = g_string_new(NULL);
    append_without_returns(end, banner->str + banner->len - shown, shown, shown);
    g_autofree char *tail = text_tail(end->str, (gssize)end->len, SHOWN_BANNER_LINES);
    g_autofree char *before = (*error)->message;
    (*error)->message =
        g_strdup_printf("%s; the login shell printed:\n%s", before, g_strchomp(tail));
    return NULL;
}
