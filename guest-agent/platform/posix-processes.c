/*
 * Other processes: identifying and killing them, finding those that are virtual machines, and
 * starting helper programs.
 */
#include "platform/posix.h"
#include "qemu.h"

#include <linux/netlink.h>

#define DEATH_POLL_MS 2
#define STAT_START_TIME_FIELD 22
/* The kernel fixes this number, as PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE "pid:[4026531836]"

/* The next process in an open /proc, or 0. */
static int next_pid(DIR *proc)
{
    for (const struct dirent *entry; (entry = readdir(proc));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (int)strtol(entry->d_name, NULL, 10);
    return 0;
}

int platform_read_process_file(int pid, const char *name, Buffer *content)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return platform_read_file(path, content);
}

bool platform_is_contained(void)
{
    ScopedBuffer status = { 0 };
    if (platform_read_file("/proc/self/status", &status) != 0)
        return true;
    /* NSpid has an id for each PID namespace, from that of /proc down to the process's own. */
    const char *line = strstr(buffer_text(&status), "\nNSpid:\t");
    const char *ids = line ? line + strlen("\nNSpid:\t") : "";
    if (ids[strcspn(ids, "\t\n")] == '\t')
        return true;
    /* Process 1 defines the namespace, but not everyone may look at it. */
    char name[64] = "";
    if (readlink("/proc/1/ns/pid", name, sizeof name - 1) < 0 &&
        readlink("/proc/self/ns/pid", name, sizeof name - 1) < 0)
        return errno != ENOENT; /* a kernel without PID namespaces */
    return strcmp(name, INITIAL_PID_NAMESPACE) != 0;
}

static bool has_child(idtype_t kind, int pid)
{
    siginfo_t info;
    return waitid(kind, pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* Returns how many there were. Their own children become ours, for the next pass. */
static int kill_children(bool (*is_spared)(int pid))
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return 0;
    int count = 0;
    for (int pid; (pid = next_pid(proc)) != 0;) {
        if (!has_child(P_PID, pid) || (is_spared && is_spared(pid)))
            continue;
        /* The whole group at once, which a process that keeps forking cannot outrun. */
        pid_t group = getpgid(pid);
        if (group > 1 && getsid(pid) != getsid(0))
            kill(-group, SIGKILL);
        kill(pid, SIGKILL);
        waitpid(pid, NULL, WNOHANG | __WALL);
        count++;
    }
    closedir(proc);
    return count;
}

void posix_end_descendants(bool (*is_spared)(int pid))
{
    int64_t deadline_ns = platform_monotonic_ns() + PLATFORM_DEATH_TIMEOUT_NS;
    while (has_child(P_ALL, 0) && kill_children(is_spared) > 0 &&
           platform_monotonic_ns() < deadline_ns)
        platform_sleep_ms(DEATH_POLL_MS);
}

int platform_identify_process(int pid, ProcessIdentity *process)
{
    ScopedBuffer status = { 0 };
    if (platform_read_process_file(pid, "stat", &status) != 0)
        return ESRCH;
    /* The second field is the name, in parentheses, and may hold anything. */
    const char *field = strrchr(buffer_text(&status), ')');
    if (!field || strncmp(field, ") Z", 3) == 0)
        return ESRCH;
    for (int number = 2; field && number < STAT_START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    if (!field)
        return EINVAL;
    *process = (ProcessIdentity){ .pid = pid, .started = strtoll(field, NULL, 10) };
    return 0;
}

bool posix_process_is_alive(const ProcessIdentity *process)
{
    ProcessIdentity now;
    return platform_identify_process(process->pid, &now) == 0 && now.started == process->started;
}

bool platform_kill_process_within(const ProcessIdentity *process, int64_t timeout_ns)
{
    bool is_dying = posix_process_is_alive(process) && kill(process->pid, SIGKILL) == 0;
    int64_t deadline_ns = platform_monotonic_ns() + timeout_ns;
    while (is_dying && posix_process_is_alive(process) && platform_monotonic_ns() < deadline_ns)
        platform_sleep_ms(DEATH_POLL_MS);
    return !posix_process_is_alive(process);
}

/* By what anyone can read of a process. */
static bool looks_like_vm(int pid)
{
    ScopedBuffer command_line = { 0 };
    platform_read_process_file(pid, "cmdline", &command_line);
    if (command_line.length == 0)
        return false;
    if (qemu_asks_for_kvm(&command_line))
        return true;

    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/comm", pid);
    ScopedBuffer paths = { 0 };
    platform_glob(pattern, &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        ScopedBuffer name = { 0 };
        platform_read_file(wire_get_text(&list), &name);
        if (qemu_is_kvm_thread(buffer_text(&name)))
            return true;
    }
    return false;
}

static bool holds_vm(int pid)
{
    static const char vm_target[] = "anon_inode:kvm-vm";
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *fds = opendir(path);
    if (!fds)
        return looks_like_vm(pid);
    bool found = false;
    bool denied = false;
    for (const struct dirent *entry; !found && !denied && (entry = readdir(fds));) {
        if (entry->d_name[0] == '.')
            continue;
        char target[sizeof vm_target];
        ssize_t length = readlinkat(dirfd(fds), entry->d_name, target, sizeof target);
        denied = length < 0 && (errno == EACCES || errno == EPERM);
        found = length == sizeof target - 1 && memcmp(target, vm_target, sizeof target - 1) == 0;
    }
    closedir(fds);
    return denied ? looks_like_vm(pid) : found;
}

void platform_list_vms(Buffer *vms)
{
    DIR *proc = opendir("/proc");
    if (!proc) {
        vms->failed = true;
        return;
    }
    for (int pid; (pid = next_pid(proc)) != 0;) {
        if (!holds_vm(pid))
            continue;
        ScopedBuffer command_line = { 0 };
        ScopedBuffer name = { 0 };
        platform_read_process_file(pid, "cmdline", &command_line);
        if (qemu_is_probe(&command_line))
            continue;
        if (qemu_guest_name(&command_line, &name) ||
            platform_read_process_file(pid, "comm", &name) == 0) {
            wire_put_int(vms, pid);
            wire_put_bytes(vms, buffer_text(&name), strcspn(buffer_text(&name), "\n"));
        }
    }
    closedir(proc);
}

/* KVM announces each new virtual machine with a uevent, so watching for one costs nothing. */
Stream platform_watch_vms(void)
{
    /* A container with users of its own is sent no uevents, though it may listen. */
    ScopedBuffer map = { 0 };
    if (platform_read_file("/proc/self/uid_map", &map) != ENOENT &&
        !strstr(buffer_text(&map), " 4294967295\n"))
        return STREAM_NONE;
    ScopedFd fd =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    /* The kernel sends to group 1. */
    const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd_take(&fd);
    return STREAM_NONE;
}

bool platform_vm_was_created(Stream watch)
{
    static const char device[] = "/misc/kvm";
    static const char creation[] = "EVENT=create";
    bool created = false;
    char event[4096];
    ssize_t length;
    while ((length = recv((int)watch, event, sizeof event, 0)) > 0)
        created = created || (memmem(event, length, device, sizeof device) &&
                              memmem(event, length, creation, sizeof creation));
    /* After an overflow, anything may have been missed. */
    return created || errno != EAGAIN;
}

#define TOOL_TIMEOUT_NS (300 * NS_PER_S)
#define KEPT_OUTPUT 400

int posix_start_helper(const Helper *helper, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (helper->output == OUTPUT_DISCARDED)
            posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
        else if (helper->output != OUTPUT_INHERITED)
            posix_spawn_file_actions_adddup2(&actions, helper->output, stream);
    }
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, helper->flags);

    const char *program = helper->program ? helper->program : helper->argv[0];
    char *const *environment = helper->environment ? helper->environment : (char *[]){ NULL };
    int problem =
        posix_spawnp(pid, program, &actions, &attributes, (char *const *)helper->argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

bool posix_run_helper(const Helper *helper)
{
    pid_t pid;
    int status;
    return posix_start_helper(helper, &pid) == 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static int start_tool(const char *const *argv, int output, pid_t *pid)
{
    /* The search follows our own PATH, which may lack sbin. */
    setenv("PATH", POSIX_FIXED_PATH, 1);
    char *const environment[] = { "PATH=" POSIX_FIXED_PATH, "LC_ALL=C.UTF-8", NULL };
    const Helper tool = { NULL, argv, environment, output, POSIX_SPAWN_SETSIGMASK };
    return posix_start_helper(&tool, pid);
}

int platform_run_tool(const char *const *argv, Buffer *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    ScopedFd said = ends[0];
    pid_t pid;
    int problem = start_tool(argv, ends[1], &pid);
    close(ends[1]);
    if (problem)
        return problem;

    int64_t deadline_ns = platform_monotonic_ns() + TOOL_TIMEOUT_NS;
    struct pollfd awaited = { .fd = said, .events = POLLIN };
    ssize_t count = 1;
    while (count > 0 && posix_poll_until(&awaited, 1, deadline_ns) > 0) {
        char bytes[KEPT_OUTPUT];
        count = read(said, bytes, sizeof bytes);
        if (count > 0 && output->length < KEPT_OUTPUT)
            buffer_append(output, bytes, (size_t)count);
    }
    /* The time is up, and the output has not ended. */
    if (count > 0)
        kill(pid, SIGKILL);
    int status = 0;
    return waitpid(pid, &status, 0) == pid && status == 0 ? 0 : EIO;
}

int platform_start_child(const char *const *argv, int *pid)
{
    return start_tool(argv, OUTPUT_INHERITED, pid);
}

bool platform_child_has_ended(int pid)
{
    return waitpid(pid, NULL, WNOHANG) != 0;
}

void platform_await_child(int pid)
{
    waitpid(pid, NULL, 0);
}
