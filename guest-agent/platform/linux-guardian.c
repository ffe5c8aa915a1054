/*
 * The guardian's process. It starts where whatever kills the orchestrator and its agent does not
 * reach: as a systemd unit, or else in its own session and the root cgroup. It then locks its pages
 * and takes the highest priority, so that a loaded host cannot starve it.
 *
 * Its heartbeat is a line in a file, with its identity and the time by which the next line is due.
 * A thread rewrites that line for as long as the main thread keeps the deadlines that it sets
 * itself.
 */
#include "platform/posix.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/un.h>

#define CONNECT_TIMEOUT_NS (60 * NS_PER_S)
#define DETACHED (POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK)
#define OWN_PROGRAM "/proc/self/exe"
#define PROGRAM_DIRECTORY "/usr/local/libexec/vmtax"

/* SELinux lets systemd execute what is under /usr, and not what is under /var/lib. */
static const char *choose_program_directory(const char *state_directory)
{
    static const char *const way[] = { "/usr/local", "/usr/local/libexec", PROGRAM_DIRECTORY };
    ScopedBuffer enforcing = { 0 };
    platform_read_file("/sys/fs/selinux/enforce", &enforcing);
    struct statvfs system;
    if (buffer_text(&enforcing)[0] != '1' && statvfs(state_directory, &system) == 0 &&
        !(system.f_flag & ST_NOEXEC))
        return state_directory;
    for (size_t i = 0; i < sizeof way / sizeof way[0]; i++)
        if (platform_ensure_root_directory(way[i]) != 0)
            return state_directory;
    return PROGRAM_DIRECTORY;
}

/* systemd needs a file, and this program may exist only in memory. */
int platform_install_program(const char *state_directory, const char *source, const char *name,
                             Buffer *path)
{
    ScopedBuffer program = { 0 };
    buffer_printf(path, "%s/%s", choose_program_directory(state_directory), name);
    int problem = platform_read_file(source ? source : OWN_PROGRAM, &program);
    return problem ? problem
                   : platform_replace_file(buffer_text(path), buffer_text(&program), program.length,
                                           0755);
}

void platform_sweep_own_directories(const char *run_directory, const char *state_directory)
{
    /* From inside a container, the host's processes would all seem dead. */
    if (platform_is_contained())
        return;
    platform_remove_dead_temporaries(run_directory);
    platform_remove_dead_temporaries(state_directory);
    platform_remove_dead_temporaries(PROGRAM_DIRECTORY);
}

static bool start_as_unit(const char *state_directory, const char *address, Buffer *systemd_problem)
{
    if (access("/run/systemd/system", F_OK) != 0)
        return false;
    ScopedBuffer program = { 0 };
    ScopedBuffer unit = { 0 };
    ScopedBuffer on_stop = { 0 };
    int problem = platform_install_program(state_directory, NULL, WIRE_AGENT_PROGRAM, &program);
    buffer_printf(&unit, "--unit=vmtax-guardian-%d", getpid());
    buffer_printf(&on_stop, "--property=ExecStopPost=-%s restore", buffer_text(&program));
    if (problem) {
        buffer_printf(systemd_problem, "%s cannot be written", buffer_text(&program));
        return false;
    }

    const char *const argv[] = {
        "systemd-run",
        "--quiet",
        "--collect",
        "--no-ask-password",
        "--service-type=exec",
        "--description=vmtax guardian, which restores this host after a study",
        "--property=OOMScoreAdjust=-1000",
        "--property=NotifyAccess=main", /* for the watchdog, which the guardian sets itself */
        "--property=KillMode=process", /* a child that waits for a disk must not delay the replay */
        buffer_text(&unit),
        buffer_text(&on_stop),
        buffer_text(&program),
        "guard",
        address,
        NULL,
    };
    if (posix_run_helper(&(Helper){ .argv = argv, .output = OUTPUT_DISCARDED, .flags = DETACHED }))
        return true;
    buffer_printf(systemd_problem,
                  "systemd-run could not start %s (see 'journalctl -u vmtax-guardian-%d')",
                  buffer_text(&program), getpid());
    return false;
}

static int start_detached(const char *address)
{
    const char *const argv[] = { WIRE_AGENT_PROGRAM, "guard", address, NULL };
    const Helper guardian = { OWN_PROGRAM, argv, .output = OUTPUT_DISCARDED, .flags = DETACHED };
    pid_t pid;
    int problem = posix_start_helper(&guardian, &pid);
    if (problem)
        return problem;

    /* It moves to the top of each hierarchy of cgroups, as far as that is allowed. */
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    ScopedBuffer paths = { 0 };
    if (platform_write_setting("/sys/fs/cgroup/cgroup.procs", number) == ENOENT)
        platform_glob("/sys/fs/cgroup/*/cgroup.procs", &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);)
        platform_write_setting(wire_get_text(&list), number);
    return 0;
}

int platform_start_guardian(const char *run_directory, const char *state_directory,
                            Stream *guardian, Buffer *systemd_problem)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s/link" POSIX_TEMPORARY_MARK "%d",
             run_directory, getpid());
    ScopedFd listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return errno;
    unlink(address.sun_path);

    int problem = 0;
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, 0600) != 0 || listen(listener, 1) != 0)
        problem = errno;
    else if (!start_as_unit(state_directory, address.sun_path, systemd_problem))
        problem = start_detached(address.sun_path);
    int64_t deadline_ns = platform_monotonic_ns() + CONNECT_TIMEOUT_NS;
    if (!problem && platform_wait(&(Stream){ listener }, 1, deadline_ns) != 0)
        problem = ETIMEDOUT;
    if (!problem) {
        *guardian = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        problem = *guardian < 0 ? errno : 0;
    }
    unlink(address.sun_path);
    return problem;
}

int platform_become_guardian(const char *address, Stream *link)
{
    int problem = platform_begin_serving();
    if (problem)
        return problem;
    prctl(PR_SET_NAME, "vmtax-guardian");
    platform_write_setting("/proc/self/oom_score_adj", "-1000");
    return chdir("/") == 0 ? platform_connect(address, link) : errno;
}

#define BEATS_PER_LIMIT 4

static struct {
    int file;
    ProcessIdentity process;
    int64_t limit_ns;
    _Atomic int64_t promised_ns;
} heartbeat;

int platform_get_thread_cpus(int thread, CpuMask *cpus)
{
    return sched_getaffinity(thread, sizeof *cpus, (cpu_set_t *)cpus) == 0 ? 0 : errno;
}

int platform_set_thread_cpus(int thread, const CpuMask *cpus)
{
    return sched_setaffinity(thread, sizeof *cpus, (const cpu_set_t *)cpus) == 0 ? 0 : errno;
}

/* Tools and children that the guardian starts get the ordinary priority again. */
static void take_highest_priority(void)
{
    const struct sched_param highest = { sched_get_priority_max(SCHED_FIFO) };
    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &highest);
}

void platform_take_priority(void)
{
    mlockall(MCL_CURRENT);
    take_highest_priority();
}

static void notify_systemd(const char *message)
{
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (!name || strlen(name) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, name, strlen(name));
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    ScopedFd fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(name));
}

static int beat(void)
{
    char line[80];
    int length =
        snprintf(line, sizeof line, "%10d %20" PRId64 " %20" PRId64 "\n", heartbeat.process.pid,
                 heartbeat.process.started, platform_monotonic_ns() + heartbeat.limit_ns);
    notify_systemd("WATCHDOG=1");
    return pwrite(heartbeat.file, line, length, 0) == length ? 0 : errno;
}

/* One write of the guardian's takes minutes on a large host, so the beats come from a thread. */
static void *keep_beating(void *unused)
{
    (void)unused;
    take_highest_priority();
    for (;;) {
        platform_sleep_ms((int)(heartbeat.limit_ns / BEATS_PER_LIMIT / NS_PER_MS));
        /* On the guardian's own CPUs it disturbs no guest, and is starved when the guardian is. */
        CpuMask cpus;
        if (platform_get_thread_cpus(heartbeat.process.pid, &cpus) == 0)
            platform_set_thread_cpus(0, &cpus);
        if (platform_monotonic_ns() < heartbeat.promised_ns)
            beat();
    }
    return NULL;
}

/* systemd's watchdog sends SIGABRT, and a core dump would wait for a disk. */
static void die_at_once(int number)
{
    (void)number;
    kill(getpid(), SIGKILL);
}

int platform_heartbeat_start(const char *path, int64_t limit_ns)
{
    heartbeat.limit_ns = limit_ns;
    platform_heartbeat_promise(limit_ns);
    unlink(path);
    heartbeat.file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (heartbeat.file < 0 || fchmod(heartbeat.file, 0644) != 0)
        return errno;
    int problem = platform_identify_process(getpid(), &heartbeat.process);
    if (!problem)
        problem = beat();
    if (problem)
        return problem;
    signal(SIGABRT, die_at_once);
    char order[48];
    snprintf(order, sizeof order, "WATCHDOG_USEC=%" PRId64, limit_ns / 1000);
    notify_systemd(order);
    pthread_t thread;
    return pthread_create(&thread, NULL, keep_beating, NULL);
}

void platform_heartbeat_promise(int64_t duration_ns)
{
    heartbeat.promised_ns = platform_monotonic_ns() + duration_ns;
}

static Heartbeat read_once(const char *path, ProcessIdentity *process)
{
    int64_t now_ns = platform_monotonic_ns();
    ScopedBuffer line = { 0 };
    if (platform_read_file(path, &line) != 0 || line.length == 0)
        return HEARTBEAT_NONE;
    char *rest = line.data;
    process->pid = (int)strtol(rest, &rest, 10);
    process->started = strtoll(rest, &rest, 10);
    int64_t deadline_ns = strtoll(rest, NULL, 10);
    if (!posix_process_is_alive(process))
        return HEARTBEAT_NONE;
    ScopedBuffer status = { 0 };
    platform_read_process_file(process->pid, "stat", &status);
    const char *after_name = strrchr(buffer_text(&status), ')');
    bool is_stopped = after_name && strncmp(after_name, ") T", 3) == 0;
    return now_ns > deadline_ns || is_stopped ? HEARTBEAT_STUCK : HEARTBEAT_ALIVE;
}

/* A line that was read in the middle of a beat can look late, so lateness is read twice. */
Heartbeat platform_heartbeat_read(const char *path, ProcessIdentity *process)
{
    Heartbeat first = read_once(path, process);
    return first == HEARTBEAT_STUCK ? read_once(path, process) : first;
}
