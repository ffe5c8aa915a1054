#include "support/sshd.h"

#include <arpa/inet.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SSHD "/usr/sbin/sshd"

bool sshd_is_installed(void)
{
    return access(SSHD, X_OK) == 0;
}

char *sshd_write_file(const Sshd *sshd, const char *name, const char *content, size_t size,
                      unsigned mode)
{
    char *path = g_build_filename(sshd->directory, name, NULL);
    g_autoptr(GBytes) bytes = g_bytes_new(content, size);
    g_assert_true(link_write_file(sshd->local, path, bytes, mode, NULL));
    return path;
}

int sshd_listen_on_loopback(int *port)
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

void sshd_configure(const Sshd *sshd, const char *lines)
{
    g_autofree char *text =
        g_strdup_printf("HostKey %s/host\nAuthorizedKeysFile %s/keys\nStrictModes no\n"
                        "AuthenticationMethods publickey\nPermitUserRC no\n%s\n",
                        sshd->directory, sshd->directory, lines);
    g_free(sshd_write_file(sshd, "config", text, strlen(text), 0600));
}

static void make_keys(Sshd *sshd)
{
    const char *argv[] = { "sh", "-c", "ssh-keygen -q -t \"$0\" -N '' -f host && cat host.pub",
                           link_allows_ed25519() ? "ed25519" : "ecdsa", NULL };
    const Command generate = { argv, .directory = sshd->directory, .timeout_ms = 60000 };
    sshd->host_key = link_run_checked(sshd->local, &generate, NULL);
    g_assert_nonnull(sshd->host_key);
    sshd->key = link_key_new(NULL);
    const char *line = link_key_public(sshd->key);
    g_free(sshd_write_file(sshd, "keys", line, strlen(line), 0600));
}

Sshd *sshd_start(void)
{
    Sshd *sshd = g_new0(Sshd, 1);
    sshd->local = link_open_local(NULL);
    sshd->directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_assert_true(link_own_directory(sshd->local, sshd->directory, NULL));
    make_keys(sshd);
    sshd_configure(sshd, "");
    sshd->login = (GuestLogin){
        .user = g_get_user_name(),
        .key = sshd->key,
        .host_key = sshd->host_key,
        .timeout_s = 60,
    };
    /* As root, sshd insists on this empty directory, which only its service makes. */
    if (geteuid() == 0)
        g_mkdir("/run/sshd", 0755);
    g_autofree char *configuration = g_build_filename(sshd->directory, "config", NULL);
    int listener = sshd_listen_on_loopback(&sshd->login.port);
    sshd->listener = serve_ssh(listener, configuration);
    close(listener);
    return sshd;
}

void sshd_stop(Sshd *sshd)
{
    kill(sshd->listener, SIGKILL);
    waitpid(sshd->listener, NULL, 0);
    link_close(sshd->local);
    link_key_free(sshd->key);
    g_free(sshd->host_key);
    g_free(sshd->directory);
    g_free(sshd);
}
