/* Links to a lab host. The host is a private one, and its `ssh` runs each command right there. */
#include "link/lab.h"
#include "support/private-host.h"
#include "support/sshd.h"

#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define COMMANDS "/run/commands"

static Link *open_lab(const char *ssh_script, GError **error)
{
    g_autofree char *script = g_strconcat("#!/bin/sh\n", ssh_script, NULL);
    put("/run/bin/ssh", script);
    g_assert_cmpint(g_chmod("/run/bin/ssh", 0755), ==, 0);
    g_setenv("PATH", "/run/bin:/usr/bin:/bin", true);
    return link_open_host("qemu+ssh://me@lab.invalid/system", error);
}

static Link *open_working_lab(void)
{
    GError *error = NULL;
    Link *link = open_lab(
        "for last; do :; done; echo \"$last\" >>" COMMANDS "; exec sh -c \"$last\"", &error);
    g_assert_no_error(error);
    return link;
}

static bool was_asked(const char *words)
{
    g_autofree char *commands = get(COMMANDS);
    return strstr(commands, words) != NULL;
}

static void test_the_agent_is_sent_only_once(void)
{
    g_autoptr(Link) first = open_working_lab();
    g_assert_cmpstr(lab_name(link_lab(first)), ==, "me@lab.invalid");
    g_assert_true(g_str_has_prefix(lab_agent(link_lab(first))->path, "/var/lib/vmtax/agents/"));
    g_assert_true(was_asked("cat >$new"));

    put(COMMANDS, "");
    g_autoptr(Link) second = open_working_lab();
    g_assert_false(was_asked("cat >$new"));
    g_autoptr(Link) beside = link_open_beside(second, NULL);
    put("/run/a", "text");
    g_autofree char *content = link_read_file(beside, "/run/a", NULL);
    g_assert_cmpstr(g_strchomp(content), ==, "text");
}

/* Closes both. The bytes are also a whole message of libvirt's, which starts with its length. */
static void assert_joined(int client, int listener)
{
    static const char sent[] = "\0\0\0\10text";
    const ssize_t size = sizeof sent - 1;
    char received[sizeof sent - 1];
    g_assert_cmpint(write(client, sent, size), ==, size);
    int server = accept(listener, NULL, NULL);
    g_assert_cmpint(recv(server, received, size, MSG_WAITALL), ==, size);
    g_assert_cmpint(write(server, received, size), ==, size);
    memset(received, 0, size);
    g_assert_cmpint(recv(client, received, size, MSG_WAITALL), ==, size);
    g_assert_cmpmem(received, size, sent, size);
    close(client);
    g_assert_cmpint(read(server, received, size), ==, 0);
    close(server);
    close(listener);
}

static void test_a_port_is_relayed(void)
{
    g_autoptr(Link) link = open_working_lab();
    int port;
    int listener = sshd_listen_on_loopback(&port);
    g_autofree char *address = g_strdup_printf("%d", port);
    assert_joined(lab_connect(link_lab(link), address, NULL), listener);
}

static void test_a_tunnel_leads_to_the_first_socket_that_answers(void)
{
    g_autoptr(Link) link = open_working_lab();
    struct sockaddr_un address = { AF_UNIX, "/run/daemon" };
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_cmpint(bind(listener, (struct sockaddr *)&address, sizeof address), ==, 0);
    g_assert_cmpint(listen(listener, 1), ==, 0);

    const char *const targets[] = { "/run/absent", "/run/daemon", NULL };
    g_autoptr(LabTunnel) tunnel = lab_tunnel_open(link_lab(link), targets, NULL);
    g_strlcpy(address.sun_path, lab_tunnel_path(tunnel), sizeof address.sun_path);
    int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_cmpint(connect(client, (struct sockaddr *)&address, sizeof address), ==, 0);
    assert_joined(client, listener);
}

static void test_a_failed_login_shows_what_ssh_said(void)
{
    GError *error = NULL;
    g_assert_null(open_lab("echo Permission denied >&2; exit 255", &error));
    take_error(&error, ERROR_REFUSED, "ssh said:\n    Permission denied");
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/lab-link/sent-once", test_the_agent_is_sent_only_once },
        { "/lab-link/port", test_a_port_is_relayed },
        { "/lab-link/tunnel", test_a_tunnel_leads_to_the_first_socket_that_answers },
        { "/lab-link/failed-login", test_a_failed_login_shows_what_ssh_said },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
