/*
 * An agent in a guest, over one SSH channel. The session never blocks: every wait is ours, so that
 * it has a deadline and can be interrupted. Nothing is sent while a command runs.
 */
#include "link/ssh.h"
#include "base/base.h"
#include "link/lab.h"
#include "link/transport.h"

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
    int relay_fd; /* to a guest on a lab host; else -1 */
    ino_t relay_inode;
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

/* A code page may have the magic bytes as letters, but no text goes on with a version's number. */
static const char *find_frame(const GString *text)
{
    char header[WIRE_HEADER_SIZE];
    wire_format_header(header, WIRE_OK, 0);
    for (size_t i = 0; i + MAGIC_SIZE < text->len; i++)
        if (memcmp(text->str + i, header, MAGIC_SIZE) == 0 &&
            (guint8)text->str[i + MAGIC_SIZE] < '\t')
            return text->str + i;
    return NULL;
}

/* Moves what precedes the first frame from `received` to `banner`, and drops it once that comes. */
static bool skip_banner(Ssh *ssh, GError **error)
{
    GString *text =
        g_string_append_len(ssh->banner, (const char *)ssh->received->data, ssh->received->len);
    g_byte_array_set_size(ssh->received, 0);
    const char *frame = find_frame(text);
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

static Ssh *ssh_transport_new(void)
{
    Ssh *ssh = g_new0(Ssh, 1);
    ssh->transport = (Transport){
        .pump = ssh_pump,
        .awaited = ssh_awaited,
        .end_output = ssh_end_output,
        .free = ssh_transport_free,
    };
    ssh->session = ssh_new();
    ssh->relay_fd = -1;
    ssh->upload = g_byte_array_new();
    ssh->received = g_byte_array_new();
    ssh->complaint = g_string_new(NULL);
    ssh->callbacks = (struct ssh_channel_callbacks_struct){
        .size = sizeof ssh->callbacks,
        .userdata = ssh,
        .channel_data_function = on_data,
        .channel_close_function = on_close,
    };
    return ssh;
}

static bool use_relay(Ssh *ssh, const GuestLogin *login, GError **error)
{
    ssh->relay_fd = lab_connect(login->lab, login->port, error);
    if (ssh->relay_fd < 0)
        return false;
    struct stat status;
    if (fstat(ssh->relay_fd, &status) != 0 || fcntl(ssh->relay_fd, F_SETFL, O_NONBLOCK) != 0)
        return fail_errno(error, "cannot use the relay");
    ssh->relay_inode = status.st_ino;
    return ssh_options_set(ssh->session, SSH_OPTIONS_FD, &ssh->relay_fd) == 0 ||
           fail_ssh(ssh, "libssh rejects the relay", error);
}

/* The algorithms are those that cost least on an emulated CPU. */
static bool configure(Ssh *ssh, const GuestLogin *login, GError **error)
{
    static const char ciphers[] = "chacha20-poly1305@openssh.com,aes128-gcm@openssh.com";
    const bool process_config = false;
    const int no_delay = 1;
    const unsigned port = login->port;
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
        { SSH_OPTIONS_HOSTKEYS, login->host_key || login->seen_host_key ? "ssh-ed25519" : NULL },
        { SSH_OPTIONS_KEY_EXCHANGE, "curve25519-sha256" },
        { SSH_OPTIONS_CIPHERS_C_S, ciphers },
        { SSH_OPTIONS_CIPHERS_S_C, ciphers },
        { SSH_OPTIONS_COMPRESSION, "no" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].value &&
            ssh_options_set(ssh->session, options[i].option, options[i].value) < 0)
            return fail_ssh(ssh, "libssh rejects an option", error);
    ssh_set_blocking(ssh->session, 0);
    return !login->lab || use_relay(ssh, login, error);
}

typedef enum {
    STEP_DONE,
    STEP_AGAIN,
    STEP_FAILED,
} StepResult;

/* A step of logging in is called again whenever the session is ready, until it is done or fails. */
typedef StepResult LoginStep(Ssh *ssh, const GuestLogin *login, GError **error);

static StepResult step_result(const Ssh *ssh, int status, const char *failure, GError **error)
{
    if (status == SSH_OK)
        return STEP_DONE;
    if (status == SSH_AGAIN)
        return STEP_AGAIN;
    fail_ssh(ssh, failure, error);
    return STEP_FAILED;
}

static StepResult connect_session(Ssh *ssh, const GuestLogin *login, GError **error)
{
    (void)login;
    int status = ssh_connect(ssh->session);
    if (status != SSH_ERROR)
        fcntl(ssh_get_fd(ssh->session), F_SETFD, FD_CLOEXEC);
    return step_result(ssh, status, "no SSH connection", error);
}

static StepResult check_host_key(Ssh *ssh, const GuestLogin *login, GError **error)
{
    if (!login->host_key)
        return STEP_DONE;
    g_auto(ssh_key) expected = link_key_parse_public(login->host_key, error);
    g_auto(ssh_key) offered = NULL;
    if (!expected)
        return STEP_FAILED;
    if (ssh_get_server_publickey(ssh->session, &offered) == SSH_OK &&
        ssh_key_cmp(expected, offered, SSH_KEY_CMP_PUBLIC) == 0)
        return STEP_DONE;
    fail(error, "the server on port %d has another host key than the guest", login->port);
    return STEP_FAILED;
}

static StepResult authenticate(Ssh *ssh, const GuestLogin *login, GError **error)
{
    g_auto(ssh_key) from_file = NULL;
    if (!login->key && login->key_path && !(from_file = link_key_read_file(login->key_path, error)))
        return STEP_FAILED;
    ssh_key key = login->key ? login->key->pair : from_file;
    int answer = key ? ssh_userauth_publickey(ssh->session, NULL, key)
                     : ssh_userauth_publickey_auto(ssh->session, NULL, "");
    if (answer == SSH_AUTH_SUCCESS)
        return STEP_DONE;
    if (answer == SSH_AUTH_AGAIN)
        return STEP_AGAIN;
    fail_ssh(ssh, "our key was not accepted", error);
    fail_recode(error, ERROR_REFUSED);
    return STEP_FAILED;
}

static StepResult open_channel(Ssh *ssh, const GuestLogin *login, GError **error)
{
    (void)login;
    if (!ssh->channel) {
        ssh->channel = ssh_channel_new(ssh->session);
        ssh_set_channel_callbacks(ssh->channel, &ssh->callbacks);
    }
    return step_result(ssh, ssh_channel_open_session(ssh->channel), "no SSH channel", error);
}

/* In memory of its own, since /run and /tmp may forbid programs. dd reads no byte too many. */
static char *compose_upload(const GuestLogin *login)
{
    g_autofree char *script = g_strdup_printf(
        "mkdir -p \"${0%%/*}\" && mount -t tmpfs -o mode=755 vmtax \"${0%%/*}\" && "
        "dd bs=%zu count=1 iflag=fullblock status=none of=\"$0\" && chmod 755 \"$0\" && "
        "exec \"$0\" serve",
        g_bytes_get_size(login->agent));
    g_autofree char *quoted = g_shell_quote(login->agent_path);
    return g_strdup_printf("exec %ssh -c '%s' %s",
                           g_str_equal(login->user, "root") ? "" : "sudo -n ", script, quoted);
}

static char *compose_command(const GuestLogin *login)
{
    if (login->command)
        return g_strdup(login->command);
    g_autofree char *quoted = g_shell_quote(login->agent_path);
    return login->agent ? compose_upload(login) : g_strconcat("exec ", quoted, " serve", NULL);
}

static StepResult start_agent(Ssh *ssh, const GuestLogin *login, GError **error)
{
    g_autofree char *command = compose_command(login);
    return step_result(ssh, ssh_channel_request_exec(ssh->channel, command),
                       "the agent was not started", error);
}

static bool take_step(Ssh *ssh, LoginStep *step, const GuestLogin *login, int abort_fd,
                      GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + login->timeout_s * G_TIME_SPAN_SECOND;
    StepResult result;
    while ((result = step(ssh, login, error)) == STEP_AGAIN)
        if (!link_wait(ssh_awaited(&ssh->transport, false), true, abort_fd, deadline_us, error))
            break;
    return result == STEP_DONE;
}

static bool deliver_agent(Ssh *ssh, const GuestLogin *login, int abort_fd, GError **error)
{
    if (!login->agent)
        return true;
    if (login->sftp_name)
        return link_sftp_upload(ssh->session, login->sftp_name, login->agent, login->timeout_s,
                                abort_fd, error);
    g_byte_array_append(ssh->upload, g_bytes_get_data(login->agent, NULL),
                        g_bytes_get_size(login->agent));
    return true;
}

static bool log_in(Ssh *ssh, const GuestLogin *login, int abort_fd, GError **error)
{
    if (!take_step(ssh, connect_session, login, abort_fd, error)) {
        if (error && !error_is(*error, ERROR_INTERRUPTED))
            fail_recode(error, ERROR_NOT_FOUND);
        return false;
    }
    if (!take_step(ssh, check_host_key, login, abort_fd, error) ||
        !take_step(ssh, authenticate, login, abort_fd, error) ||
        !deliver_agent(ssh, login, abort_fd, error) ||
        !take_step(ssh, open_channel, login, abort_fd, error) ||
        !take_step(ssh, start_agent, login, abort_fd, error))
        return false;
    ssh->event = ssh_event_new();
    return ssh_event_add_session(ssh->event, ssh->session) == SSH_OK ||
           fail_ssh(ssh, "libssh cannot watch the session", error);
}

/* Takes `ssh`. If the agent never answers, the error shows what was printed instead. */
static Link *greet_agent(Ssh *ssh, const GuestLogin *login, int abort_fd, GError **error)
{
    g_autoptr(GString) banner = g_string_new(NULL);
    ssh->banner = login->may_print_first ? banner : NULL;
    Link *link = link_new(&ssh->transport, login->timeout_s, true, abort_fd, error);
    if (link || banner->len == 0 || !error || error_is(*error, ERROR_INTERRUPTED))
        return link;

    size_t shown = MIN(banner->len, SHOWN_BANNER_SIZE);
    g_autoptr(GString) end = g_string_new(NULL);
    append_without_returns(end, banner->str + banner->len - shown, shown, shown);
    g_autofree char *tail = text_tail(end->str, (gssize)end->len, SHOWN_BANNER_LINES);
    g_autofree char *before = (*error)->message;
    (*error)->message =
        g_strdup_printf("%s; the login shell printed:\n%s", before, g_strchomp(tail));
    return NULL;
}

Link *link_open_guest(const GuestLogin *login, GError **error)
{
    int abort_fd = login->abort_fd > 0 ? login->abort_fd : -1;
    Ssh *ssh = ssh_transport_new();
    if (!configure(ssh, login, error) || !log_in(ssh, login, abort_fd, error)) {
        ssh_transport_free(&ssh->transport);
        fail_prefix(error, "cannot log in to the guest");
        return NULL;
    }
    Link *link = greet_agent(ssh, login, abort_fd, error);
    if (link && login->seen_host_key)
        *login->seen_host_key = link_key_of_server(ssh->session);
    return link;
}
