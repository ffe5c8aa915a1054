/* The link through a real sshd on a loopback port, to the real agent and to hostile stand-ins. */
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resource.h"
#include "link/link.h"

#include <arpa/inet.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SSHD "/usr/sbin/sshd"
#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SHELL(script) (&(Command){ .argv = ARGV("sh", "-c", script), .timeout_ms = 60000 })

/* Frames for printf(1), written out from the protocol's manual. */
#define INT(byte) byte "\\0\\0\\0\\0\\0\\0\\0"
#define OK_HEADER(length) "\\376V\\1\\1" length "\\0\\0\\0"
#define GREETING OK_HEADER("\\22") INT("\\1") "x\\0" INT("\\0")
#define THEN_WAIT "; exec cat >/dev/null"

static Link *local;
static char *directory;
static GuestLogin good_login;

static char *write_file(const char *name, const char *content, size_t size, unsigned mode)
{
    char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new(content, size);
    g_assert_true(link_write_file(local, path, bytes, mode, NULL));
    return path;
}

static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_cmpint(bind(listener, (struct sockaddr *)&address, size), ==, 0);
    g_assert_cmpint(listen(listener, 4), ==, 0);
    g_assert_cmpint(getsockname(listener, (struct sockaddr *)&address, &size), ==, 0);
    *port = ntohs(address.sin_port);
    return listener;
}

/* One sshd for each connection, as under inetd, so the port is ours before anyone connects. */
static pid_t serve_ssh(int listener, const char *configuration)
{
    pid_t server = fork();
    if (server != 0)
        return server;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0; close(connection)) {
        if (fork() != 0)
            continue;
        dup2(connection, STDIN_FILENO);
        dup2(connection, STDOUT_FILENO);
        execl(SSHD, SSHD, "-i", "-f", configuration, "-E", "/dev/null", NULL);
        break;
    }
    _exit(1);
}

static pid_t start_server(const LinkKey *key)
{
    local = link_open_local(NULL);
    directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_assert_true(link_own_directory(local, directory, NULL));
    Command *generate = SHELL("ssh-keygen -q -t ed25519 -N '' -f host && cat host.pub");
    generate->directory = directory;
    const Resource *agent = resource_find(LINK_AGENT_PROGRAM);
    good_login = (GuestLogin){
        .user = g_get_user_name(),
        .key = key,
        .host_key = link_run_checked(local, generate, NULL),
        .agent_path = write_file("the agent", agent->data, resource_size(agent), 0755),
        .timeout_s = 60,
    };
    g_assert_nonnull(good_login.host_key);

    const char *line = link_key_public(key);
    g_autofree char *keys = write_file("keys", line, strlen(line), 0600);
    g_autofree char *text =
        g_strdup_printf("HostKey %s/host\nAuthorizedKeysFile %s\nStrictModes no\n"
                        "AuthenticationMethods publickey\nPermitUserRC no\n",
                        directory, keys);
    g_autofree char *configuration = write_file("config", text, strlen(text), 0600);
    /* As root, sshd insists on this empty directory, which only its service makes. */
    if (geteuid() == 0)
        g_mkdir("/run/sshd", 0755);
    int listener = listen_on_loopback(&good_login.port);
    pid_t server = serve_ssh(listener, configuration);
    close(listener);
    return server;
}

static Link *open_guest(const GuestLogin *login)
{
    g_autoptr(GError) error = NULL;
    Link *link = link_open_guest(login, &error);
    g_assert_no_error(error);
    return link;
}

static void assert_says(const GError *error, const char *expected)
{
    g_assert_nonnull(error);
    if (!strstr(error->message, expected) || strchr(error->message, '\033'))
        g_error("expected '%s' in '%s'", expected, error->message);
}

static void assert_login_fails(const GuestLogin *login, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(link_open_guest(login, &error));
    assert_says(error, expected);
}

static void test_large_data_crosses_both_ways(void)
{
    Link *link = open_guest(&good_login);
    g_autofree char *owned = g_build_filename(directory, "owned", NULL);
    g_autofree char *path = g_build_filename(owned, "large", NULL);
    g_autofree char *text = g_strnfill(5000000, 'x');
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    g_assert_true(link_own_directory(link, owned, NULL));
    g_assert_true(link_write_file(link, path, content, 0600, NULL));
    g_autofree char *read_back = link_read_file(link, path, NULL);
    g_assert_true(g_strcmp0(read_back, text) == 0);

    /* One request that is larger than the channel's window. */
    const Command huge = { .argv = ARGV("true", text), .timeout_ms = 60000 };
    g_autoptr(CommandResult) result = link_run(link, &huge, NULL);
    g_assert_cmpint(result->end, ==, COMMAND_NOT_STARTED);

    link_close(link);
    g_assert_false(g_file_test(owned, G_FILE_TEST_EXISTS));
}

static void test_wrong_credentials_are_refused(void)
{
    g_autoptr(LinkKey) other = link_key_new(NULL);
    GuestLogin login = good_login;
    login.host_key = link_key_public(other);
    assert_login_fails(&login, "another host key");
    login.host_key = "ssh-rsa AAAA";
    assert_login_fails(&login, "not an ssh-ed25519 key");
    login = good_login;
    login.key = other;
    assert_login_fails(&login, "our key was not accepted");
    login = good_login;
    login.agent_path = "/no/such/agent";
    assert_login_fails(&login, "/no/such/agent");
}

static void test_silent_server_is_given_up(void)
{
    GuestLogin login = good_login;
    int listener = listen_on_loopback(&login.port);
    login.timeout_s = 1;
    assert_login_fails(&login, "cannot log in");
    login.timeout_s = 600;
    login.abort_fd = eventfd(1, EFD_CLOEXEC);
    assert_login_fails(&login, "its machine has stopped");
    close(login.abort_fd);
    login.abort_fd = 0;
    shutdown(listener, SHUT_RDWR);
    assert_login_fails(&login, "no SSH connection");
    close(listener);
}

static void test_waits_end_early(void)
{
    g_autoptr(Link) link = open_guest(&good_login);
    g_autofree char *script = g_strdup_printf("kill -INT %d; sleep 600", getpid());
    g_autoptr(GError) error = NULL;
    g_assert_null(link_run(link, SHELL(script), &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_INTERRUPTED);
    g_clear_error(&error);
    interrupt_clear();
    g_autofree char *output = link_run_checked(link, SHELL("echo next"), NULL);
    g_assert_cmpstr(output, ==, "next\n");

    int stopped = eventfd(1, EFD_CLOEXEC);
    link_set_abort_fd(link, stopped);
    g_assert_null(link_run(link, SHELL("sleep 600"), &error));
    assert_says(error, "its machine has stopped");
    g_assert_true(link_is_broken(link));
    close(stopped);
}

static void test_hostile_peers_are_cut_off(void)
{
    static const struct {
        const char *script;
        const char *expected;
        int timeout_s;
    } peers[] = {
        { "printf 'Welcome \\033[2J!'" THEN_WAIT, "not the agent's protocol", 60 },
        { "exec yes", "not the agent's protocol", 60 },
        { "printf '\\376V\\2\\1\\0\\0\\0\\0'" THEN_WAIT, "version 2", 60 },
        { "printf '\\376V\\1\\1\\377\\377\\377\\377'; exec yes", "over the limit", 60 },
        { "printf '\\376V\\1\\10\\0\\0\\0\\0'" THEN_WAIT, "in place of a reply", 60 },
        { "printf '" OK_HEADER("\\10") INT("\\177") "'" THEN_WAIT, "malformed", 60 },
        { "printf '" GREETING OK_HEADER("\\10") INT("\\11") "'" THEN_WAIT, "malformed", 60 },
        { "printf '" GREETING "'; exec yes", "not the agent's protocol", 60 },
        { "head -c 8 >/dev/null; printf '" OK_HEADER("\\77") "half'", "has ended", 60 },
        { "printf '" GREETING "'" THEN_WAIT, "no answer came in time", 2 },
        { "exec yes >&2", "no answer came in time", 2 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++) {
        g_autofree char *script = g_strconcat("#!/bin/sh\n", peers[i].script, "\n", NULL);
        g_autofree char *name = g_strdup_printf("peer%zu", i);
        g_autofree char *path = write_file(name, script, strlen(script), 0755);
        GuestLogin login = good_login;
        login.agent_path = path;
        login.timeout_s = peers[i].timeout_s;

        g_autoptr(GError) error = NULL;
        g_autoptr(Link) link = link_open_guest(&login, &error);
        if (link) {
            const Command command = { .argv = ARGV("true"), .timeout_ms = 1 };
            g_assert_null(link_run(link, &command, &error));
            g_assert_true(link_is_broken(link));
        }
        assert_says(error, peers[i].expected);
    }
}

static void test_without_sshd(void)
{
    g_assert_cmpstr(g_getenv("CI"), !=, "true");
    g_test_skip("openssh-server is not installed");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (access(SSHD, X_OK) != 0) {
        g_test_add_func("/link-ssh/sshd", test_without_sshd);
        return g_test_run();
    }
    g_autoptr(LinkKey) key = link_key_new(NULL);
    pid_t server = start_server(key);
    interrupt_install();
    g_test_add_func("/link-ssh/large-data", test_large_data_crosses_both_ways);
    g_test_add_func("/link-ssh/credentials", test_wrong_credentials_are_refused);
    g_test_add_func("/link-ssh/silent-server", test_silent_server_is_given_up);
    g_test_add_func("/link-ssh/waits", test_waits_end_early);
    g_test_add_func("/link-ssh/hostile-peers", test_hostile_peers_are_cut_off);
    int status = g_test_run();
    kill(server, SIGKILL);
    waitpid(server, NULL, 0);
    link_close(local);
    return status;
}
