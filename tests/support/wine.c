#include "support/wine.h"

#include "base/resource.h"
#include "link/windows.h"
#include "support/sshd.h"

#include <unistd.h>

#define SFTP_SERVER "/usr/lib/openssh/sftp-server"
#define LIMIT_MS 600000

struct Wine {
    Sshd *sshd;
    GBytes *agent;
    int job;
};

/*
 * All that touches Wine goes through this script. It keeps out the display, the desktop's menus,
 * the machine's USB and input devices, and the installers that would go to the network.
 * Addresses are not randomised. Debian's Wine has no preloader, so about one process in 10,000
 * would find its heap where Windows' shared page belongs, and fail to start with error 1359.
 */
static const char enter_script[] =
    "#!/bin/sh\n"
    "top=${0%/*}\n"
    "exec env -i PATH=\"$PATH\" HOME=\"$top\" TMPDIR=\"$top\" LC_ALL=C.UTF-8 WINEDEBUG=-all \\\n"
    "    WINEPREFIX=\"$top/prefix\" \\\n"
    "    WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winebus.sys,wineusb.sys=' \\\n"
    "    setarch --addr-no-randomize \"$@\"\n";

static const char login_script[] =
    "#!/bin/sh\n"
    "top=${0%/*}\n"
    "cd \"$top/prefix/drive_c/home\" || exit\n"
    "[ \"$SSH_ORIGINAL_COMMAND\" != " SFTP_SERVER " ] || exec " SFTP_SERVER "\n"
    "exec \"$top/enter\" sh \"$top/shell\" \"$SSH_ORIGINAL_COMMAND\"\n";

/* As a job it holds Wine's server and services, so they go even if the test crashes. */
static const char boot_script[] =
    "mkdir -p prefix/drive_c/home && wineserver -p && wine wineboot && "
    "echo >booted";

static bool is_installed(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}

const char *wine_missing(void)
{
    if (!resource_find(LINK_WINDOWS_AGENT))
        return "this build has no " LINK_WINDOWS_AGENT ", which needs mingw-w64";
    if (!is_installed("wine") || !is_installed("wineserver"))
        return "wine is not installed";
    if (!sshd_is_installed() || access(SFTP_SERVER, X_OK) != 0)
        return "openssh-server is not installed";
    return NULL;
}

static char *write_script(const Wine *wine, const char *name, const char *script)
{
    return sshd_write_file(wine->sshd, name, script, strlen(script), 0755);
}

static void boot(Wine *wine)
{
    const Sshd *sshd = wine->sshd;
    g_autofree char *enter = g_build_filename(sshd->directory, "enter", NULL);
    g_autofree char *booted = g_build_filename(sshd->directory, "booted", NULL);
    g_autofree char *path = g_strconcat("PATH=", g_getenv("PATH"), NULL);
    const Command command = {
        .argv = (const char *const[]){ enter, "sh", "-c", boot_script, NULL },
        .environment = (const char *const[]){ path, NULL },
        .directory = sshd->directory,
    };
    g_assert_true(link_start_job(sshd->local, &command, &wine->job, NULL));
    int64_t deadline_us = g_get_monotonic_time() + LIMIT_MS * G_TIME_SPAN_MILLISECOND;
    for (bool running = true; unlink(booted) != 0; g_usleep(20000)) {
        g_assert_true(link_job_is_running(sshd->local, wine->job, &running, NULL));
        if (!running || g_get_monotonic_time() > deadline_us)
            g_error("Wine did not start: %s",
                    link_stop_job(sshd->local, wine->job, NULL)->err->str);
    }
}

static void shut_down(const Wine *wine)
{
    const Sshd *sshd = wine->sshd;
    g_autofree char *enter = g_build_filename(sshd->directory, "enter", NULL);
    g_autofree char *path = g_strconcat("PATH=", g_getenv("PATH"), NULL);
    const Command command = {
        .argv = (const char *const[]){ enter, "sh", "-c", "wineserver -k; wineserver -w", NULL },
        .environment = (const char *const[]){ path, NULL },
        .timeout_ms = LIMIT_MS,
    };
    command_result_free(link_run(sshd->local, &command, NULL));
    command_result_free(link_stop_job(sshd->local, wine->job, NULL));
}

void wine_set_shell(const Wine *wine, const char *script)
{
    g_free(write_script(wine, "shell", script ? script : "exec wine cmd /c \"$1\""));
}

Wine *wine_start(void)
{
    const Resource *agent = resource_find(LINK_WINDOWS_AGENT);
    Wine *wine = g_new0(Wine, 1);
    wine->agent = g_bytes_new_static(agent->data, resource_size(agent));
    wine->sshd = sshd_start();
    g_free(write_script(wine, "enter", enter_script));
    wine_set_shell(wine, NULL);
    g_autofree char *login = write_script(wine, "login", login_script);
    g_autofree char *lines =
        g_strdup_printf("Subsystem sftp " SFTP_SERVER "\nForceCommand PATH='%s' exec '%s'",
                        g_getenv("PATH"), login);
    sshd_configure(wine->sshd, lines);
    boot(wine);
    return wine;
}

GuestLogin wine_login(const Wine *wine)
{
    GuestLogin login = wine->sshd->login;
    link_adapt_to_windows(&login);
    login.agent = wine->agent;
    login.timeout_s = LIMIT_MS / 1000;
    return login;
}

char *wine_path(const Wine *wine, const char *name)
{
    return g_build_filename(wine->sshd->directory, "prefix", "drive_c", name, NULL);
}

void wine_restart(Wine *wine)
{
    shut_down(wine);
    boot(wine);
}

void wine_stop(Wine *wine)
{
    shut_down(wine);
    sshd_stop(wine->sshd);
    g_bytes_unref(wine->agent);
    g_free(wine);
}
