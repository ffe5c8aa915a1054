/*
 * The sandbox of place `host`: a second agent with the image's files, in which only the scratch
 * directory, /dev/shm and /proc can be written to.
 *
 * It is made in two steps. Its mounts are made first, as root or else in a user namespace. A
 * further user namespace then inherits them, and the kernel locks what a less privileged namespace
 * inherits: nothing inside can unmount them or make them writable. The agent is process 1 there, so
 * that everything ends with it.
 */
#include "platform/posix.h"

#include <grp.h>
#include <linux/keyctl.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/signalfd.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#define NO_PRIVILEGE (MS_NOSUID | MS_NODEV)
#define NO_PROGRAMS (NO_PRIVILEGE | MS_NOEXEC)
#define TRIAL_ROOT "/tmp"
#define HOST_NAME "guest" /* the one that the image can resolve */
#define REPORT_FD 3 /* where the first process says why it failed, until it becomes the agent */

/* Unless `succeeded`, reports the action with errno and ends the sandbox's first process. */
static void require(bool succeeded, const char *action, const char *object)
{
    if (succeeded)
        return;
    dprintf(REPORT_FD, "cannot %s %s: %s", action, object, strerror(errno));
    _exit(1);
}

static void mount_new(const char *type, const char *target, unsigned long flags,
                      const char *options)
{
    require(mount(type, target, type, flags, options) == 0, "mount", target);
}

static void bind_to(const char *source, const char *target)
{
    require(mount(source, target, NULL, MS_BIND, NULL) == 0, "mount", source);
}

static unsigned long present_flags(const char *path)
{
    struct statvfs system = { 0 };
    require(statvfs(path, &system) == 0, "examine", path);
    return system.f_flag;
}

/* A remount drops what it does not name, and a user namespace may not drop the host's noexec. */
static void restrict_mount(const char *target, unsigned long flags)
{
    flags |= MS_REMOUNT | MS_BIND | (present_flags(target) & ST_NOEXEC ? MS_NOEXEC : 0);
    require(mount(NULL, target, NULL, flags, NULL) == 0, "protect", target);
}

/* A user namespace may mount proc and sysfs only with the access times that the host has there. */
static unsigned long time_flags(const char *path)
{
    unsigned long present = present_flags(path);
    unsigned long directories = present & ST_NODIRATIME ? MS_NODIRATIME : 0;
    if (present & ST_NOATIME)
        return directories | MS_NOATIME;
    return directories | (present & ST_RELATIME ? MS_RELATIME : MS_STRICTATIME);
}

/* It shows the network namespace that we are in. */
static void mount_sysfs(const char *target)
{
    mount_new("sysfs", target, MS_RDONLY | NO_PROGRAMS | time_flags("/sys"), NULL);
}

static void make_directory(const char *path)
{
    require(mkdir(path, 0755) == 0, "make", path);
}

static void make_devices(int64_t memory_mib)
{
    static const char *const devices[] = { "/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                           "/dev/urandom" };
    static const char *const links[][2] = {
        { "/proc/self/fd", "dev/fd" },       { "/proc/self/fd/0", "dev/stdin" },
        { "/proc/self/fd/1", "dev/stdout" }, { "/proc/self/fd/2", "dev/stderr" },
        { "pts/ptmx", "dev/ptmx" },
    };
    mount_new("tmpfs", "dev", NO_PROGRAMS, "mode=755");
    for (size_t i = 0; i < sizeof devices / sizeof devices[0]; i++) {
        const char *inside = devices[i] + 1;
        require(mknod(inside, S_IFREG | 0644, 0) == 0, "make", inside);
        bind_to(devices[i], inside);
    }
    for (size_t i = 0; i < sizeof links / sizeof links[0]; i++)
        require(symlink(links[i][0], links[i][1]) == 0, "link", links[i][1]);

    /* Half of the memory, as in a guest. */
    char size[40] = "size=50%";
    if (memory_mib > 0)
        snprintf(size, sizeof size, "size=%lldk", (long long)memory_mib * 512);
    make_directory("dev/shm");
    mount_new("tmpfs", "dev/shm", NO_PRIVILEGE, size);
    make_directory("dev/pts");
    mount_new("devpts", "dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666");
    restrict_mount("dev", MS_RDONLY | NO_PROGRAMS);
}

/* Builds the file tree in our own mount namespace, and makes it the root. */
static void enter_tree(const SandboxSpec *spec, const char *scratch)
{
    require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "isolate", "mounts");
    if (*spec->root) {
        bind_to(spec->root, spec->root);
        require(chdir(spec->root) == 0, "enter", spec->root);
        bind_to(scratch, "scratch");
        restrict_mount("scratch", NO_PRIVILEGE);
    } else {
        mount_new("tmpfs", TRIAL_ROOT, 0, "mode=755");
        require(chdir(TRIAL_ROOT) == 0, "enter", TRIAL_ROOT);
        make_directory("dev");
        make_directory("proc");
        make_directory("sys");
    }
    make_devices(spec->memory_mib);
    mount_new("proc", "proc", NO_PROGRAMS | time_flags("/proc"), NULL);
    bind_to("proc/sys", "proc/sys");
    restrict_mount("proc/sys", MS_RDONLY | NO_PROGRAMS);
    mount_sysfs("sys");
    restrict_mount(".", MS_RDONLY | NO_PRIVILEGE);

    /* The old root ends up on top of the new one, from where it can be taken away. */
    require(syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
                chdir("/") == 0,
            "change", "the root");
}

/* The sandbox's memory limit: a new cgroup of its own. No cgroup that exists is ever changed. */

#define MOUNT_POINT "/sys/fs/cgroup"
#define NAME_PREFIX "vmtax-sandbox-"

static int write_number(const Buffer *cgroup, const char *name, int64_t number)
{
    ScopedBuffer path = { 0 };
    ScopedBuffer value = { 0 };
    buffer_printf(&path, "%s/%s", buffer_text(cgroup), name);
    buffer_printf(&value, "%lld", (long long)number);
    return platform_write_setting(buffer_text(&path), buffer_text(&value));
}

/* Appends our own cgroup's path in the hierarchy whose line has `label`. */
static bool append_own_cgroup(const char *label, Buffer *path)
{
    ScopedBuffer lines = { 0 };
    buffer_printf(&lines, "\n");
    platform_read_file("/proc/self/cgroup", &lines);
    const char *own = strstr(buffer_text(&lines), label);
    if (!own)
        return false;
    own += strlen(label);
    buffer_append(path, own, strcspn(own, "\n"));
    return !path->failed;
}

/* In version 2 a cgroup with processes cannot limit its children, so an ancestor has to. */
static bool find_unified_parent(Buffer *parent)
{
    buffer_printf(parent, MOUNT_POINT);
    if (!append_own_cgroup("\n0::", parent))
        return false;
    for (;;) {
        ScopedBuffer path = { 0 };
        ScopedBuffer controllers = { 0 };
        buffer_printf(&path, "%s/cgroup.subtree_control", buffer_text(parent));
        platform_read_file(buffer_text(&path), &controllers);
        if (strstr(buffer_text(&controllers), "memory"))
            return true;
        if (parent->length <= strlen(MOUNT_POINT))
            return false;
        buffer_truncate(parent, (size_t)(strrchr(parent->data, '/') - parent->data));
    }
}

/* Closes `fd`. The kernel keeps any cgroup that still has a process. */
static void remove_abandoned_below(int fd)
{
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        bool is_ours = strncmp(entry->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0;
        int owner = is_ours ? (int)strtol(entry->d_name + strlen(NAME_PREFIX), NULL, 10) : 0;
        if (owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH))
            unlinkat(fd, entry->d_name, AT_REMOVEDIR);
        else
            remove_abandoned_below(openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    closedir(directory);
}

void platform_sandbox_sweep(void)
{
    remove_abandoned_below(open(MOUNT_POINT, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* Moves the process to a new cgroup with that limit, or else leaves `cgroup` empty. */
static void limit_memory(int pid, int64_t memory_mib, Buffer *cgroup)
{
    ScopedBuffer parent = { 0 };
    buffer_printf(&parent, MOUNT_POINT "/memory");
    bool is_unified = !append_own_cgroup(":memory:", &parent);
    if (is_unified)
        buffer_clear(&parent);
    if (is_unified && !find_unified_parent(&parent))
        return;

    int64_t bytes = memory_mib << 20;
    buffer_printf(cgroup, "%s/" NAME_PREFIX "%d", buffer_text(&parent), getpid());
    if (mkdir(buffer_text(cgroup), 0755) == 0) {
        if (write_number(cgroup, is_unified ? "memory.max" : "memory.limit_in_bytes", bytes) == 0 &&
            write_number(cgroup, "cgroup.procs", pid) == 0) {
            /* A guest has no swap. Nor has a kernel that lacks these files. */
            write_number(cgroup, is_unified ? "memory.swap.max" : "memory.swappiness", 0);
            return;
        }
        rmdir(buffer_text(cgroup));
    }
    buffer_clear(cgroup);
}

/* The processes: the first one inside, and its supervisor outside. */

static void write_own(const char *path, const char *value)
{
    errno = platform_write_setting(path, value);
    require(errno == 0, "write", path);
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

/* The second step: enters the inner namespaces, and runs the agent there. */
static _Noreturn void become_agent(void)
{
    uid_t user = geteuid();
    gid_t group = getegid();
    int kinds = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
    require(unshare(kinds) == 0, "make", "a user namespace");
    map_to_root(user, group);
    mount_sysfs("/sys");
    struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0, "bring up", "loopback");
    require(sethostname(HOST_NAME, strlen(HOST_NAME)) == 0, "set", "the host name");

    int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
    require(nothing >= 0 && dup2(nothing, STDERR_FILENO) >= 0, "open", "/dev/null");
    /* No namespace hides the caller's keys. A kernel without keyrings has none to hide. */
    syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    require(setsid() >= 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_PDEATHSIG, SIGKILL) == 0,
            "confine", "the agent");
    execve("/proc/self/exe", (char *[]){ WIRE_AGENT_PROGRAM, "serve", NULL }, (char *[]){ NULL });
    require(false, "start", "the agent");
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

    dup2(report, REPORT_FD);
    fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
    posix_close_from(REPORT_FD + 1);
    umask(022);
    if (user != 0)
        map_to_root(user, group);
    enter_tree(spec, scratch);
    /* Capabilities last until the next user namespace, which some hosts let only root make. */
    unsigned id = (unsigned)spec->id;
    if (user == 0)
        require(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 && setgroups(0, NULL) == 0 &&
                    setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0,
                "become", "an unprivileged user");
    become_agent();
}

static void run_tool(const char *const *argv)
{
    posix_run_helper(&(Helper){ .argv = argv, .output = OUTPUT_DISCARDED });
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
    const char *path = buffer_text(&scratch);
    uid_t user = geteuid() == 0 ? spec->id : geteuid();
    gid_t group = geteuid() == 0 ? spec->id : getegid();
    bool is_ready = !*spec->root || (mkdir(path, 0700) == 0 && chown(path, user, group) == 0 &&
                                     chmod(path, 0755) == 0);
    int report[2];
    if (!is_ready || pipe2(report, O_CLOEXEC) != 0) {
        buffer_printf(reason, "cannot make %s: %s", path, strerror(errno));
        return false;
    }
    if (*spec->root)
        buffer_printf(&sandbox->workspace, "%s", spec->workspace);
    sandbox->pid = start_first_process(spec, path, report[1]);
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
        limit_memory(sandbox->pid, spec->memory_mib, &sandbox->cgroup);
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
        posix_poll_until(ends, 2, PLATFORM_NEVER);
    platform_close(ends[1].fd);
    end_sandbox(sandbox);
}
