/* Keeping the guardian able to act, and showing to others whether it is. */
#include "platform/guardian.h"
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define BEATS_PER_LIMIT 4
#define CHILD_POLL_MS 2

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

/* A child that is stuck must hold neither the host's lock nor a link, nor pass for the guardian. */
static pid_t fork_with_only(int kept)
{
    pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_NAME, "vmtax-journal");
    if (kept >= 0)
        dup2(kept, 0);
    posix_close_from(kept >= 0 ? 1 : 0);
    return 0;
}

void platform_log_write_later(Stream log, size_t offset, const Buffer *text)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    /* The children may finish in any order, so each writes at its own place. */
    fcntl((int)log, F_SETFL, 0);
    if (fork_with_only((int)log) == 0)
        _exit(pwrite(0, buffer_text(text), text->length, (off_t)offset) < 0);
}

int platform_remove_file_within(const char *path, int64_t timeout_ns)
{
    pid_t child = fork_with_only(-1);
    if (child == 0)
        _exit(unlink(path) == 0 || errno == ENOENT ? 0 : errno);
    if (child < 0)
        return errno;
    int64_t deadline_ns = platform_monotonic_ns() + timeout_ns;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (platform_monotonic_ns() > deadline_ns)
            return ETIMEDOUT;
        platform_sleep_ms(CHILD_POLL_MS);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

/* The tools and the children that it starts are ordinary again. */
static void run_first(void)
{
    const struct sched_param highest = { sched_get_priority_max(SCHED_FIFO) };
    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &highest);
}

void platform_take_priority(void)
{
    mlockall(MCL_CURRENT);
    run_first();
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
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return;
    sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(name));
    close(fd);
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
    run_first();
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

static bool is_stopped(int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    ScopedBuffer status = { 0 };
    platform_read_file(path, &status);
    const char *after_name = strrchr(buffer_text(&status), ')');
    return after_name && strncmp(after_name, ") T", 3) == 0;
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
    ProcessIdentity present;
    if (platform_identify_process(process->pid, &present) != 0 ||
        present.started != process->started)
        return HEARTBEAT_NONE;
    return now_ns > deadline_ns || is_stopped(process->pid) ? HEARTBEAT_STUCK : HEARTBEAT_ALIVE;
}

/* A line that was read in the middle of a beat can look late, so bad news is read twice. */
Heartbeat platform_heartbeat_read(const char *path, ProcessIdentity *process)
{
    Heartbeat first = read_once(path, process);
    return first == HEARTBEAT_STUCK ? read_once(path, process) : first;
}
