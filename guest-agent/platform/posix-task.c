/*
 * Commands and jobs. Each has a monitor: a forked subreaper that starts, times, drains and ends it.
 * Whatever the command starts stays below its monitor, apart from other tasks.
 *
 * The monitor sets up in itself, before the clock starts, all that the command is to inherit. It
 * ends its task when the agent shuts their socket or dies, and sends the result there as one frame.
 */
#include "frame.h"
#include "platform/posix.h"
#include "task.h"

#include <sys/resource.h>
#include <sys/signalfd.h>

#define CONTROL_FD 3
/* Some programs close every possible descriptor, so the limit is not raised beyond need. */
#define OPEN_FILES_WANTED 65536

enum {
    WATCH_CHILDREN,
    WATCH_CONTROL,
    WATCH_OUT,
    WATCH_ERR,
    WATCH_COUNT,
};

typedef struct {
    const TaskSpec *spec;
    struct pollfd watched[WATCH_COUNT];
    pid_t first; /* 0 once it has been reaped */
    int64_t started_ns;
    int link; /* where a live task's output goes too; else -1 */
    TaskResult result;
} Monitor;

static void raise_open_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    if (limit.rlim_max < OPEN_FILES_WANTED &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ OPEN_FILES_WANTED, OPEN_FILES_WANTED }) == 0)
        return;
    limit.rlim_cur = limit.rlim_max < OPEN_FILES_WANTED ? limit.rlim_max : OPEN_FILES_WANTED;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool capture_stream(int stream, struct pollfd *watched)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || dup2(ends[1], stream) < 0)
        return false;
    close(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *watched = (struct pollfd){ .fd = ends[0], .events = POLLIN };
    return true;
}

static bool prepare(Monitor *monitor)
{
    /* No signal but SIGKILL may end a monitor before its task. */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    monitor->watched[WATCH_CHILDREN] = (struct pollfd){ .fd = children, .events = POLLIN };
    monitor->watched[WATCH_CONTROL] = (struct pollfd){ .fd = CONTROL_FD, .events = POLLIN };

    raise_open_file_limit();
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool ready = children >= 0 && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
                 prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
                 capture_stream(STDOUT_FILENO, &monitor->watched[WATCH_OUT]) &&
                 capture_stream(STDERR_FILENO, &monitor->watched[WATCH_ERR]) && clearenv() == 0 &&
                 setenv("PATH", POSIX_FIXED_PATH, 1) == 0 && setenv("LC_ALL", "C", 1) == 0;
    for (const char *const *setting = monitor->spec->environment; ready && *setting; setting++)
        ready = putenv((char *)*setting) == 0;
    return ready;
}

static bool not_started(Monitor *monitor, const char *action, const char *object, int problem)
{
    monitor->result.end = WIRE_NOT_STARTED;
    buffer_printf(&monitor->result.err.kept, "cannot %s %s: %s", action, object, strerror(problem));
    return false;
}

static bool start(Monitor *monitor)
{
    const TaskSpec *spec = monitor->spec;
    if (!prepare(monitor))
        return not_started(monitor, "prepare to run", spec->argv[0], errno);
    if (spec->directory[0] != '\0' && chdir(spec->directory) != 0)
        return not_started(monitor, "enter", spec->directory, errno);

    sigset_t all, none;
    memset(&all, 0xff, sizeof all); /* sigfillset() leaves out the C library's own two */
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    /* The first terminal that a session's leader opens becomes its controlling one. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; spec->terminal && fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, spec->terminal, O_RDWR, 0);

    char *const *argv = (char *const *)spec->argv;
    const char *program = strcmp(argv[0], WIRE_AGENT_PROGRAM) == 0 ? "/proc/self/exe" : argv[0];
    monitor->started_ns = platform_monotonic_ns();
    int problem = posix_spawnp(&monitor->first, program, &actions, &attributes, argv, environ);
    return problem == 0 || not_started(monitor, "run", spec->argv[0], problem);
}

static void drain(Monitor *monitor, int stream, int most_reads)
{
    static char piece[65536];
    int fd = monitor->watched[stream].fd;
    Capture *capture = stream == WATCH_OUT ? &monitor->result.out : &monitor->result.err;
    for (ssize_t got; most_reads-- > 0 && (got = read(fd, piece, sizeof piece)) > 0;) {
        capture_add(capture, piece, got);
        if (monitor->link >= 0)
            frame_send(monitor->link, WIRE_OUTPUT, &(Buffer){ .data = piece, .length = got });
    }
}

/* Returns whether the task is over. */
static bool reap(Monitor *monitor, int64_t now_ns)
{
    struct signalfd_siginfo signal_info;
    if (read(monitor->watched[WATCH_CHILDREN].fd, &signal_info, sizeof signal_info) < 0)
        return false;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (pid != monitor->first)
            continue;
        monitor->first = 0;
        monitor->result.duration_ns = now_ns - monitor->started_ns;
        monitor->result.end = WIFEXITED(status) ? WIRE_EXITED : WIRE_SIGNALLED;
        monitor->result.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    return monitor->spec->is_job ? pid < 0 : monitor->first == 0;
}

/* We hold the pipes' write ends ourselves, so they never report an end and never spin. */
static void watch(Monitor *monitor)
{
    const TaskSpec *spec = monitor->spec;
    int64_t deadline_ns =
        spec->is_job ? PLATFORM_NEVER : monitor->started_ns + spec->timeout_ms * NS_PER_MS;
    for (;;) {
        int ready = posix_poll_until(monitor->watched, WATCH_COUNT, deadline_ns);
        int64_t now_ns = platform_monotonic_ns();
        if (monitor->watched[WATCH_CHILDREN].revents && reap(monitor, now_ns))
            return;
        if (ready < 0 || now_ns >= deadline_ns || monitor->watched[WATCH_CONTROL].revents) {
            if (monitor->first == 0)
                return;
            monitor->result.duration_ns = now_ns - monitor->started_ns;
            monitor->result.end = now_ns >= deadline_ns ? WIRE_TIMED_OUT : WIRE_SIGNALLED;
            monitor->result.code = SIGKILL;
            kill(-monitor->first, SIGKILL);
            return;
        }
        if (monitor->watched[WATCH_OUT].revents)
            drain(monitor, WATCH_OUT, 1);
        if (monitor->watched[WATCH_ERR].revents)
            drain(monitor, WATCH_ERR, 1);
    }
}

static _Noreturn void monitor_task(const TaskSpec *spec, int control)
{
    Monitor monitor = { .spec = spec };
    dup2(control, CONTROL_FD);
    fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC);
    posix_close_from(CONTROL_FD + 1);
    /* The agent writes nothing to the link until it has the monitor's result. */
    monitor.link = spec->is_live ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;

    if (start(&monitor)) {
        watch(&monitor);
        posix_end_descendants(NULL);
        /* Bounded, since a writer that could not be killed may still be there. */
        drain(&monitor, WATCH_OUT, 64);
        drain(&monitor, WATCH_ERR, 64);
    }
    Buffer payload = { 0 };
    task_put_result(&payload, &monitor.result);
    _exit(!payload.failed && frame_send(CONTROL_FD, WIRE_OK, &payload) ? 0 : 1);
}

/* The agent's side. */

struct Task {
    pid_t monitor;
    int control;
    Task *next;
};

static Task *tasks;

static bool is_monitor(int pid)
{
    for (const Task *task = tasks; task; task = task->next)
        if (task->monitor == pid)
            return true;
    return false;
}

int platform_task_start(const TaskSpec *spec, Task **task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    Task *started = malloc(sizeof *started);
    pid_t monitor = started ? fork() : -1;
    if (monitor == 0)
        monitor_task(spec, ends[1]);

    int problem = errno;
    close(ends[1]);
    if (monitor < 0) {
        close(ends[0]);
        free(started);
        return problem;
    }
    *started = (Task){ .monitor = monitor, .control = ends[0], .next = tasks };
    *task = tasks = started;
    return 0;
}

Stream platform_task_stream(const Task *task)
{
    return task->control;
}

bool platform_task_finish(Task *task, Buffer *result)
{
    WireType type;
    shutdown(task->control, SHUT_WR);
    bool reported = frame_receive(task->control, &type, result);
    close(task->control);
    waitpid(task->monitor, NULL, 0);

    Task **link = &tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    free(task);

    /* A monitor that was killed has left its processes to us. */
    if (!reported)
        posix_end_descendants(is_monitor);
    return reported;
}
