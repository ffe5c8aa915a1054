/*
 * The sandbox is made in two steps. Its mounts are made first, as root or else in a user namespace.
 * A further user namespace then inherits them, and the kernel locks what a less privileged
 * namespace inherits: nothing inside can unmount them or make them writable. The agent is process 1
 * there, so that everything ends with it.
 */
#include "platform/linux-sandbox.h"
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOST_NAME "guest" /* the one that the image can resolve */

void sandbox_require(bool succeeded, const char *action, const char *object)
{
    if (succeeded)
        return;
    dprintf(SANDBOX_REPORT_FD, "cannot %s %s: %s", action, object, strerror(errno));
    _exit(1);
}

static void write_own(const char *path, const char *value)
{
    errno = platform_write_setting(path, value);
    sandbox_require(errno == 0, "write", path);
}

/* The ids are ours as the namespace above knows them. */
static void map_to_root(uid_t user, gid_t group)
{
    char line[40];
    /* After a change of user, our files in /proc would stay root's. */
    prctl(PR_SET_DUMPABLE, 1);
    write_own("/proc/self/setgroups", "deny");
    snprintf(line, sizeof line, "0 %u 1", user);
    write_own("/proc/self/uid_map", line);
    snprintf(line, sizeof line, "0 %u 1", group);
    write_own("/proc/self/gid_map", line);
}

/* Capabilities last until the next user namespace, which some hosts let only root make. */
static void give_up_root(unsigned id)
{
    sandbox_require(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
                        setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 &&
                        setresuid(id, id, id) == 0,
                    "become", "an unprivileged user");
}

static void bring_up_loopback(void)
{
    struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sandbox_require(fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0, "bring up", "loopback");
}

static void enter_inner_namespaces(void)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    int kinds = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    sandbox_require(unshare(kinds) == 0, "make", "a user namespace");
    map_to_root(user, group);
    sandbox_mount_sysfs("/sys");
    bring_up_loopback();
    sandbox_require(sethostname(HOST_NAME, strlen(HOST_NAME)) == 0, "set", "the host name");
}

static _Noreturn void become_agent(void)
{
    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    sandbox_require(nothing >= 0 && dup2(nothing, STDERR_FILENO) >= 0, "open", "/dev/null");
    /* No namespace hides the caller's keys. A kernel without keyrings has none to hide. */
    syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    sandbox_require(setsid() >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0,
                    "confine", "the agent");
    execve("/proc/self/exe", (char *[]){ WIRE_AGENT_PROGRAM, "serve", NULL }, (char *[]){ NULL });
    sandbox_require(false, "start", "the agent");
    _exit(1);
}

static pid_t start_first_process(const SandboxSpec *spec, const char *scratch, int report)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    /* Only the owner of a network namespace may mount sysfs. */
    int kinds = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | (user == 0 ? 0 : CLONE_NEWUSER);
    pid_t pid = (pid_t)syscall(SYS_clone, kinds | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid != 0)
        return pid;

    dup2(report, SANDBOX_REPORT_FD);
    fcntl(SANDBOX_REPORT_FD, F_SETFD, FD_CLOEXEC);
    posix_close_from(SANDBOX_REPORT_FD + 1);
    umask(022);
    if (user != 0)
        map_to_root(user, group);
    sandbox_enter_tree(spec, scratch);
    if (user == 0)
        give_up_root((unsigned)spec->id);
    enter_inner_namespaces();
    become_agent();
}

static bool make_scratch(const SandboxSpec *spec, const char *scratch)
{
    bool is_root = geteuid() == 0;
    return mkdir(scratch, 0700) == 0 &&
           chown(scratch, is_root ? spec->id : geteuid(), is_root ? spec->id : getegid()) == 0 &&
           chmod(scratch, 0755) == 0;
}

static void run_tool(const char *const *argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    pid_t pid;
    if (posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, (char *[]){ NULL }) == 0)
        waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
}

/* Process 1 can be reaped only once every other process of its namespace has gone. */
static void end_sandbox(Sandbox *sandbox)
{
    if (sandbox->pid > 0) {
        kill(sandbox->pid, SIGKILL);
        waitpid(sandbox->pid, NULL, 0);
    }
    if (sandbox->cgroup.length > 0)
        rmdir(buffer_text(&sandbox->cgroup));
    /* A workload may leave directories that are closed to their owner, or deeper than any path. */
    const char *workspace = buffer_text(&sandbox->workspace);
    if (*workspace && geteuid() != 0)
        run_tool((const char *[]){ "chmod", "-R", "u+rwX", "--", workspace, NULL });
    if (*workspace)
        run_tool((const char *[]){ "rm", "-rf", "--one-file-system", "--", workspace, NULL });
    buffer_clear(&sandbox->workspace);
    buffer_clear(&sandbox->cgroup);
    sandbox->pid = 0;
}

bool platform_sandbox_start(const SandboxSpec *spec, Sandbox *sandbox, Buffer *reason)
{
    ScopedBuffer scratch = { 0 };
    buffer_printf(&scratch, "%s/scratch", spec->workspace);
    int report[2];
    if ((*spec->root && !make_scratch(spec, buffer_text(&scratch))) ||
        pipe2(report, O_CLOEXEC) != 0) {
        buffer_printf(reason, "cannot make %s: %s", buffer_text(&scratch), strerror(errno));
        return false;
    }
    if (*spec->root)
        buffer_printf(&sandbox->workspace, "%s", spec->workspace);
    sandbox->pid = start_first_process(spec, buffer_text(&scratch), report[1]);
    if (sandbox->pid < 0)
        buffer_printf(reason, "cannot make namespaces: %s", strerror(errno));
    close(report[1]);
    char piece[512];
    for (ssize_t got; (got = read(report[0], piece, sizeof piece)) > 0;)
        buffer_append(reason, piece, (size_t)got);
    close(report[0]);

    if (reason->length > 0)
        end_sandbox(sandbox);
    else if (spec->memory_mib > 0)
        sandbox_limit_memory(sandbox->pid, spec->memory_mib, &sandbox->cgroup);
    return sandbox->pid > 0;
}

/* It is not left to the agent inside to see the link close, since a workload can hinder that. */
void platform_sandbox_supervise(Sandbox *sandbox)
{
    sigset_t signals;
    sigprocmask(SIG_SETMASK, NULL, &signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    struct pollfd ends[] = {
        { .fd = STDIN_FILENO, .events = POLLRDHUP },
        { .fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN },
    };
    siginfo_t ended = { 0 };
    waitid(P_PID, sandbox->pid, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == 0)
        poll_until(ends, 2, PLATFORM_NEVER);
    platform_close(ends[1].fd);
    end_sandbox(sandbox);
}
