/* The link through a real sshd on a loopback port, to the real agent and to hostile stand-ins. */
#include "base/error.h"
#include "base/interrupt.h"
#include "base/resource.h"
#include "link/link.h"
#include "link/windows.h"
#include "support/sshd.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SHELL(script) (&(Command){ .argv = ARGV("sh", "-c", script), .timeout_ms = 60000 })

/* Frames for printf(1), written out from the protocol's manual. */
#define INT(byte) byte "\\0\\0\\0\\0\\0\\0\\0"
#define OK_HEADER(length) "\\376V\\2\\1" length "\\0\\0\\0"
#define GREETING OK_HEADER("\\22") INT("\\1") "x\\0" INT("\\0")
#define THEN_WAIT "; exec cat >/dev/null"

static Sshd *sshd;
static GuestLogin good_login;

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
    g_autofree char *owned = g_build_filename(sshd->directory, "owned", NULL);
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
    assert_login_fails(&login, "its host key cannot be read");
    login = good_login;
    login.key = other;
    assert_login_fails(&login, "our key was not accepted");
    login = good_login;
    login.agent_path = "/no/such/agent";
    assert_login_fails(&login, "/no/such/agent");
}

static void test_first_login_learns_the_host_key(void)
{
    g_autofree char *seen = NULL;
    GuestLogin login = good_login;
    login.host_key = NULL;
    login.seen_host_key = &seen;
    link_close(open_guest(&login));
    g_assert_cmpuint(strlen(seen), ==, strlen(link_key_public(sshd->key)));
    g_assert_true(g_str_has_prefix(good_login.host_key, seen));
}

static void test_hardened_servers_let_us_in(void)
{
    static const char *const configurations[] = {
        "KexAlgorithms ecdh-sha2-nistp256",
        "KexAlgorithms ecdh-sha2-nistp384",
        "KexAlgorithms diffie-hellman-group16-sha512",
        "Ciphers aes256-gcm@openssh.com",
        "Ciphers aes256-ctr\nMACs hmac-sha2-512",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(configurations); i++) {
        sshd_configure(sshd, configurations[i]);
        link_close(open_guest(&good_login));
    }
    sshd_configure(sshd, "");
}

/* The key that a first login has seen must serve each later one, whatever its type. */
static void test_any_type_of_host_key_is_learnt(void)
{
    static const char *const types[][2] = { { "ecdsa", "ecdsa-sha2-nistp256" },
                                            { "rsa", "rsa-sha2-512" } };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        const char *const *argv =
            ARGV("ssh-keygen", "-qN", "", "-t", types[i][0], "-f", types[i][0]);
        const Command generate = { argv, .directory = sshd->directory, .timeout_ms = 60000 };
        g_free(link_run_checked(sshd->local, &generate, NULL));
        g_autofree char *lines = g_strdup_printf("HostKey %s/%s\nHostKeyAlgorithms %s",
                                                 sshd->directory, types[i][0], types[i][1]);
        sshd_configure(sshd, lines);
        g_autofree char *seen = NULL;
        GuestLogin login = good_login;
        login.host_key = NULL;
        login.seen_host_key = &seen;
        link_close(open_guest(&login));
        g_assert_nonnull(strstr(seen, types[i][0]));
        login.host_key = seen;
        login.seen_host_key = NULL;
        link_close(open_guest(&login));
    }
    sshd_configure(sshd, "");
}

static void test_sshd_serves_a_host_key_that_we_made(void)
{
    g_autoptr(LinkKey) key = link_key_new(NULL);
    g_autofree char *secret = link_key_export(key, NULL);
    g_autofree char *path = g_build_filename(sshd->directory, "host", NULL);
    g_autofree char *usual = link_read_file(sshd->local, path, NULL);
    g_free(sshd_write_file(sshd, "host", secret, strlen(secret), 0600));
    GuestLogin login = good_login;
    login.host_key = link_key_public(key);
    link_close(open_guest(&login));
    g_free(sshd_write_file(sshd, "host", usual, strlen(usual), 0600));
}

static void test_a_failed_negotiation_is_no_absent_server(void)
{
    sshd_configure(sshd, "Ciphers aes192-ctr");
    g_autoptr(GError) error = NULL;
    g_assert_null(link_open_guest(&good_login, &error));
    g_assert_true(error_is(error, ERROR_INCOMPATIBLE));
    assert_says(error, "must allow one of vmtax's algorithms");
    assert_says(error, "aes192-ctr");
    sshd_configure(sshd, "");
}

/* Each takes the place of Windows' sshd_config, or of its login shell. */
static void test_windows_logins_fail_clearly(void)
{
    static const struct {
        const char *configuration;
        bool uploads;
        const char *expected;
        int timeout_s;
    } guests[] = {
        { "", true, "'Subsystem sftp sftp-server.exe'", 60 },
        { "Subsystem sftp /bin/false", true, "SFTP server does not answer", 60 },
        { "Subsystem sftp echo Welcome; cat >/dev/null", true, "profile may print", 60 },
        /* From 0.11, libssh's own limit may end the wait before ours. */
        { "Subsystem sftp cat >/dev/null", true, " answer", 2 },
        { "Subsystem sftp internal-sftp -R", true, "cannot be written to", 60 },
        { "ForceCommand printf 'Hello\\r\\n\\033you\\r\\n'", false,
          "the login shell printed:\n    Hello\n    ?you", 60 },
        { "ForceCommand exec yes", false, "more than 64 KiB came", 60 },
    };
    g_autoptr(GBytes) agent = g_bytes_new_static("MZ", 2);
    for (size_t i = 0; i < G_N_ELEMENTS(guests); i++) {
        GuestLogin login = good_login;
        link_adapt_to_windows(&login);
        login.agent = guests[i].uploads ? agent : NULL;
        login.timeout_s = guests[i].timeout_s;
        sshd_configure(sshd, guests[i].configuration);
        assert_login_fails(&login, guests[i].expected);
    }
    sshd_configure(sshd, "");
}

static void test_upload_is_interrupted(void)
{
    g_autoptr(GBytes) agent = g_bytes_new_static("MZ", 2);
    GuestLogin login = good_login;
    link_adapt_to_windows(&login);
    login.agent = agent;
    login.timeout_s = 600;
    g_autofree char *line =
        g_strdup_printf("Subsystem sftp kill -INT %d; cat >/dev/null", getpid());
    sshd_configure(sshd, line);
    g_autoptr(GError) error = NULL;
    g_assert_null(link_open_guest(&login, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_INTERRUPTED);
    interrupt_clear();
    sshd_configure(sshd, "");
}

static void test_silent_server_is_given_up(void)
{
    GuestLogin login = good_login;
    int listener = sshd_listen_on_loopback(&login.port);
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
        { "printf '\\376V\\1\\1\\0\\0\\0\\0'" THEN_WAIT, "version 1", 60 },
        { "printf '\\376V\\2\\1\\377\\377\\377\\377'; exec yes", "over the limit", 60 },
        { "printf '\\376V\\2\\10\\0\\0\\0\\0'" THEN_WAIT, "in place of a reply", 60 },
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
        g_autofree char *path = sshd_write_file(sshd, name, script, strlen(script), 0755);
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
    if (!sshd_is_installed()) {
        g_test_add_func("/link-ssh/sshd", test_without_sshd);
        return g_test_run();
    }
    sshd = sshd_start();
    const Resource *agent = resource_find(LINK_AGENT_PROGRAM);
    g_autofree char *path =
        sshd_write_file(sshd, "the agent", agent->data, resource_size(agent), 0755);
    good_login = sshd->login;
    good_login.agent_path = path;
    interrupt_install();
    g_test_add_func("/link-ssh/large-data", test_large_data_crosses_both_ways);
    g_test_add_func("/link-ssh/credentials", test_wrong_credentials_are_refused);
    g_test_add_func("/link-ssh/host-key", test_first_login_learns_the_host_key);
    g_test_add_func("/link-ssh/hardened-servers", test_hardened_servers_let_us_in);
    g_test_add_func("/link-ssh/our-host-key", test_sshd_serves_a_host_key_that_we_made);
    g_test_add_func("/link-ssh/types-of-host-key", test_any_type_of_host_key_is_learnt);
    g_test_add_func("/link-ssh/failed-negotiation", test_a_failed_negotiation_is_no_absent_server);
    g_test_add_func("/link-ssh/windows-logins", test_windows_logins_fail_clearly);
    g_test_add_func("/link-ssh/interrupted-upload", test_upload_is_interrupted);
    g_test_add_func("/link-ssh/silent-server", test_silent_server_is_given_up);
    g_test_add_func("/link-ssh/waits", test_waits_end_early);
    g_test_add_func("/link-ssh/hostile-peers", test_hostile_peers_are_cut_off);
    int status = g_test_run();
    sshd_stop(sshd);
    return status;
}
