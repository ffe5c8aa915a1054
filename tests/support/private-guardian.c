#include "support/private-guardian.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

GuardianState state_now(void)
{
    GuardianState state = GUARDIAN_IDLE;
    g_assert_true(guardian_inspect(host, &state, NULL, NULL));
    return state;
}

void await_ending(Guardian *guardian, const char *reason)
{
    struct pollfd lost = { .fd = guardian_lost_fd(guardian), .events = POLLIN };
    g_assert_cmpint(poll(&lost, 1, 30000), ==, 1);
    g_autoptr(GError) error = NULL;
    g_assert_false(guardian_write(guardian, FLUSH, "never", &error));
    take_error(&error, ERROR_FAILED, reason);
}

void await_loss(Guardian *guardian, const char *reason)
{
    await_ending(guardian, reason);
    assert_as_found();
    release(guardian);
}

pid_t guardian_pid(void)
{
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *pid; (pid = g_dir_read_name(proc));) {
        g_autofree char *link = g_strdup_printf("/proc/%s/ns/mnt", pid);
        g_autofree char *name = g_strdup_printf("/proc/%s/comm", pid);
        g_autofree char *theirs = g_file_read_link(link, NULL);
        g_autofree char *comm = NULL;
        if (g_strcmp0(ours, theirs) == 0 && g_file_get_contents(name, &comm, NULL, NULL) &&
            g_str_equal(comm, "vmtax-guardian\n"))
            return (pid_t)g_ascii_strtoll(pid, NULL, 10);
    }
    g_error("no guardian runs");
}

pid_t start_frozen_orchestrator(int lease_s)
{
    pid_t orchestrator = fork();
    if (orchestrator == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpgid(0, 0);
        Guardian *guardian = start_and_change(lease_s);
        raise(SIGSTOP);
        await_loss(guardian, "not renewed");
        _exit(0);
    }
    int status;
    g_assert_cmpint(waitpid(orchestrator, &status, WUNTRACED), ==, orchestrator);
    g_assert_true(WIFSTOPPED(status));
    return orchestrator;
}

void abandon_changed_host(void)
{
    pid_t orchestrator = start_frozen_orchestrator(600);
    kill(guardian_pid(), SIGKILL);
    end_process(orchestrator);
    EVENTUALLY(state_now() == GUARDIAN_ABANDONED);
}
