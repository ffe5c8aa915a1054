/*
 * The user's own ssh program: which arguments a libvirt URI stands for, how commands are run with
 * it, and what its complaints mean.
 */
#include "link/openssh.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "wire/fd.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SSH_FAILED 255
#define CAPTURED_BYTES 16384
#define EXIT_POLL_US (5 * G_TIME_SPAN_MILLISECOND)

bool openssh_takes_uri(const char *uri)
{
    return uri && g_str_has_prefix(uri, "qemu+ssh:");
}

/* ssh would take a leading dash for an option, and hands these names to a ProxyCommand's shell. */
static bool is_plain(const char *name)
{
    return pattern_matches("^[\\w:][-\\w.:@%]*\\z", name);
}

static bool add_parameters(const char *query, GPtrArray *words, GError **error)
{
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, query, -1, "&", G_URI_PARAMS_NONE);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        g_autoptr(GError) problem = NULL;
        if (!g_uri_params_iter_next(&parameters, &name, &value, &problem) && !problem)
            return true;
        if (problem || !g_str_equal(name, "keyfile"))
            return refuse(error,
                          "--connect takes no URI parameter but keyfile=PATH, and '%s' has "
                          "another; SSH's options go in ~/.ssh/config",
                          query);
        texts_add(words, "-i");
        g_ptr_array_add(words, g_canonicalize_filename(value, NULL));
    }
}

GStrv openssh_parse_address(const char *text, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED_QUERY, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    const char *user = uri ? g_uri_get_userinfo(uri) : NULL;
    if (user && strchr(user, ':'))
        return null_after(refuse(error, "--connect takes no password; use a key, or ssh-agent"));
    if (!host || !is_plain(host) || (user && !is_plain(user)) || g_uri_get_port(uri) == 0 ||
        !g_str_equal(g_uri_get_path(uri), "/system"))
        return null_after(
            refuse(error, "cannot drive '%s': a lab host is named as " LAB_URI_FORM, text));
    g_autoptr(GPtrArray) words = texts_new();
    if (g_uri_get_query(uri) && !add_parameters(g_uri_get_query(uri), words, error))
        return NULL;
    if (g_uri_get_port(uri) > 0) {
        texts_add(words, "-p");
        texts_add(words, "%d", g_uri_get_port(uri));
    }
    g_ptr_array_add(words, user ? g_strjoin("@", user, host, NULL) : g_strdup(host));
    return texts_end(g_steal_pointer(&words));
}

char *openssh_quote_address(GStrv words)
{
    GPtrArray *quoted = texts_new();
    for_each_text(word, words) {
        size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@:./_-");
        g_ptr_array_add(quoted, word[plain] ? g_shell_quote(word) : g_strdup(word));
    }
    return texts_join(quoted, " ");
}

/* These win over the user's configuration: no key is taken on trust, and no port is opened. */
static const char *const fixed_options[] = {
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "LogLevel=ERROR",
    "ConnectTimeout=30",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=6",
};

const char *openssh_destination(const OpenSsh *ssh)
{
    return ssh->address[g_strv_length(ssh->address) - 1];
}

/* `command` may be NULL. */
static GStrv make_argv(const OpenSsh *ssh, const char *const *options, const char *command)
{
    GPtrArray *argv = texts_new();
    texts_add(argv, "ssh");
    texts_add(argv, "-oControlPath=%s", ssh->control_path);
    for_each_row(option, fixed_options)
        texts_add(argv, "-o%s", *option);
    for_each_text(option, options)
        texts_add(argv, "%s", option);
    for_each_text(word, ssh->address)
        texts_add(argv, "%s", word);
    if (command)
        texts_add(argv, "%s", command);
    return texts_end(argv);
}

/* Ctrl-C must not end ssh or its proxy, since the host is then restored over that connection. */
static void shield_from_terminal(gpointer is_detached)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    if (is_detached)
        setsid();
}

/* Without `pid` it is detached, and needs no reaping. */
static bool spawn(GStrv argv, const int streams[3], GPid *pid, GError **error)
{
    g_autoptr(GError) problem = NULL;
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | (pid ? G_SPAWN_DO_NOT_REAP_CHILD : 0);
    if (g_spawn_async_with_fds(NULL, argv, NULL, flags, shield_from_terminal, GINT_TO_POINTER(!pid),
                               pid, streams[0], streams[1], streams[2], &problem))
        return true;
    if (g_error_matches(problem, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        return refuse(error, "a lab host is reached with ssh; install OpenSSH's client");
    return fail(error, "cannot start ssh: %s", problem->message);
}

bool openssh_start(const OpenSsh *ssh, const char *command, int socket, int errors_fd,
                   GError **error)
{
    const char *options[] = { "-oControlMaster=no", "-oBatchMode=yes", NULL };
    g_auto(GStrv) argv = make_argv(ssh, options, command);
    return spawn(argv, (const int[]){ socket, socket, errors_fd }, NULL, error);
}

int openssh_make_capture(void)
{
    return memfd_create("ssh", MFD_CLOEXEC);
}

char *openssh_read_capture(int fd)
{
    char text[CAPTURED_BYTES];
    ssize_t length = pread(fd, text, sizeof text, 0);
    ssize_t kept = 0;
    for (ssize_t i = 0; i < length; i++)
        if (text[i] != '\r')
            text[kept++] = text[i];
    return g_strstrip(text_printable(text, kept));
}

static bool refuse_login(const OpenSsh *ssh, const char *complaint, GError **error)
{
    const char *name = openssh_destination(ssh);
    g_autofree char *address = openssh_quote_address(ssh->address);
    g_autofree char *changed =
        pattern_capture("key for (\\S+) has changed and you have", complaint);
    g_autofree char *file = pattern_capture("^Offending .*key in (.*):\\d+$", complaint);
    if (changed && file) {
        g_autofree char *quoted_file = g_shell_quote(file);
        g_autofree char *quoted_name = g_shell_quote(changed);
        return refuse(error,
                      "the host key of %s has changed, so this may be another machine. If you know "
                      "why, forget the old key and check the new one:\n    ssh-keygen -f %s -R %s\n"
                      "    ssh -o StrictHostKeyChecking=ask %s true",
                      name, quoted_file, quoted_name, address);
    }
    g_autofree char *unknown = pattern_capture("host key is known for (\\S+)", complaint);
    if (unknown)
        return refuse(error,
                      "the host key of %s is unknown. Check its fingerprint and accept it:\n"
                      "    ssh -o StrictHostKeyChecking=ask %s true",
                      unknown, address);
    g_autofree char *tail = text_tail(complaint, -1, 3);
    return refuse(error, "cannot log in to %s; 'ssh %s true' must work first. ssh said:\n%s", name,
                  address, g_strchomp(tail));
}

char *openssh_run(const OpenSsh *ssh, const char *command, GBytes *input, GError **error)
{
    ScopedFd input_fd = openssh_make_capture();
    ScopedFd output_fd = openssh_make_capture();
    ScopedFd errors_fd = openssh_make_capture();
    gsize size = 0;
    const char *bytes = input ? g_bytes_get_data(input, &size) : "";
    if (output_fd < 0 || errors_fd < 0 || pwrite(input_fd, bytes, size, 0) != (ssize_t)size)
        return null_after(fail_errno(error, "cannot make ssh's streams"));
    /* The connection goes to the background, and ends soon after its last user, whatever we do. */
    const char *options[] = { "-oControlMaster=auto", "-oControlPersist=4",
                              isatty(STDERR_FILENO) && !ssh->never_asks ? NULL : "-oBatchMode=yes",
                              NULL };
    g_auto(GStrv) argv = make_argv(ssh, options, command);
    GPid pid = 0;
    if (!spawn(argv, (const int[]){ input_fd, output_fd, errors_fd }, &pid, error))
        return NULL;
    int status = 0;
    for (; waitpid(pid, &status, WNOHANG) == 0; g_usleep(EXIT_POLL_US)) {
        if (!interrupt_check(error)) {
            kill(pid, SIGTERM);
            waitpid(pid, NULL, 0);
            return NULL;
        }
    }
    if (status == 0)
        return openssh_read_capture(output_fd);
    g_autofree char *complaint = openssh_read_capture(errors_fd);
    if (WIFEXITED(status) && WEXITSTATUS(status) != SSH_FAILED)
        fail(error, "%s", *complaint ? complaint : "its shell failed without a word");
    else
        refuse_login(ssh, complaint, error);
    return NULL;
}

void openssh_disconnect(const OpenSsh *ssh)
{
    if (access(ssh->control_path, F_OK) != 0)
        return;
    g_auto(GStrv) argv = make_argv(ssh, (const char *[]){ "-O", "exit", NULL }, NULL);
    g_spawn_sync(NULL, argv, NULL,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                 NULL, NULL, NULL, NULL, NULL, NULL);
}
