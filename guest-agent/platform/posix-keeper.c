/*
 * The process that starts, times, drains and ends one task. It exists for nothing else, so it sets
 * up in itself, before the clock starts, all that the command is to inherit.
 */
#include "frame.h"
#include "platform/posix.h"
#include "task.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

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
    TaskResult result;
} Keeper;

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

static bool set_environment(const char *const *settings)
{
    bool set = clearenv() == 0 && setenv("PATH", POSIX_FIXED_PATH, 1) == 0 &&
               setenv("LC_ALL", "C", 1) == 0;
    for (; set && *settings; settings++)
        set = putenv((char *)*settings) == 0;
    return set;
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

static bool prepare(Keeper *keeper)
{
    /* Only SIGKILL may take a keeper from its task. */
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    keeper->watched[WATCH_CHILDREN] = (struct pollfd){ .fd = children, .events = POLLIN };
    keeper->watched[WATCH_CONTROL] = (struct pollfd){ .fd = CONTROL_FD, .events = POLLIN };

    raise_open_file_limit();
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return children >= 0 && nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
           prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
           capture_stream(STDOUT_FILENO, &keeper->watched[WATCH_OUT]) &&
           capture_stream(STDERR_FILENO, &keeper->watched[WATCH_ERR]) &&
           set_environment(keeper->spec->environment);
}

static int spawn(Keeper *keeper)
{
    sigset_t all, none;
    memset(&all, 0xff, sizeof all); /* sigfillset() leaves out the C library's own two */
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    char *const *argv = (char *const *)keeper->spec->argv;
    const char *program = strcmp(argv[0], WIRE_AGENT_PROGRAM) == 0 ? "/proc/self/exe" : argv[0];
    keeper->started_ns = platform_monotonic_ns();
    return posix_spawnp(&keeper->first, program, NULL, &attributes, argv, environ);
}

static bool not_started(Keeper *keeper, const char *action, const char *object, int problem)
{
    keeper->result.end = WIRE_NOT_STARTED;
    buffer_printf(&keeper->result.err.kept, "cannot %s %s: %s", action, object, strerror(problem));
    return false;
}

static bool start(Keeper *keeper)
{
    const TaskSpec *spec = keeper->spec;
    if (!prepare(keeper))
        return not_started(keeper, "prepare to run", spec->argv[0], errno);
    if (spec->directory[0] != '\0' && chdir(spec->directory) != 0)
        return not_started(keeper, "enter", spec->directory, errno);
    int problem = spawn(keeper);
    return problem == 0 || not_started(keeper, "run", spec->argv[0], problem);
}

static bool drain(const struct pollfd *watched, Capture *capture)
{
    static char piece[65536];
    ssize_t got = read(watched->fd, piece, sizeof piece);
    if (got > 0)
        capture_add(capture, piece, got);
    return got > 0;
}

/* Returns whether the task is over. */
static bool reap(Keeper *keeper, int64_t now_ns)
{
    struct signalfd_siginfo signal_info;
    if (read(keeper->watched[WATCH_CHILDREN].fd, &signal_info, sizeof signal_info) < 0)
        return false;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
        if (pid != keeper->first)
            continue;
        keeper->first = 0;
        keeper->result.duration_ns = now_ns - keeper->started_ns;
        keeper->result.end = WIFEXITED(status) ? WIRE_EXITED : WIRE_SIGNALLED;
        keeper->result.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    return keeper->spec->is_job ? pid < 0 : keeper->first == 0;
}

/* We hold the pipes' write ends ourselves, so they never report an end and never spin. */
static void watch(Keeper *keeper)
{
    const TaskSpec *spec = keeper->spec;
    int64_t deadline_ns =
        spec->is_job ? PLATFORM_NEVER : keeper->started_ns + spec->timeout_ms * NS_PER_MS;
    for (;;) {
        int ready = poll_until(keeper->watched, WATCH_COUNT, deadline_ns);
        int64_t now_ns = platform_monotonic_ns();
        if (keeper->watched[WATCH_CHILDREN].revents && reap(keeper, now_ns))
            return;
        if (ready < 0 || now_ns >= deadline_ns || keeper->watched[WATCH_CONTROL].revents) {
            if (keeper->first == 0)
                return;
            keeper->result.duration_ns = now_ns - keeper->started_ns;
            keeper->result.end = now_ns >= deadline_ns ? WIRE_TIMED_OUT : WIRE_SIGNALLED;
            keeper->result.code = SIGKILL;
            kill(-keeper->first, SIGKILL);
            return;
        }
        if (keeper->watched[WATCH_OUT].revents)
            drain(&keeper->watched[WATCH_OUT], &keeper->result.out);
        if (keeper->watched[WATCH_ERR].revents)
            drain(&keeper->watched[WATCH_ERR], &keeper->result.err);
    }
}

/* Bounded, since a writer that could not be killed may still be there. */
static void drain_rest(const struct pollfd *watched, Capture *capture)
{
    for (int reads = 0; reads < 64 && drain(watched, capture); reads++)
        continue;
}

_Noreturn void posix_keep_task(const TaskSpec *spec, int control)
{
    Keeper keeper = { .spec = spec };
    dup2(control, CONTROL_FD);
    fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC);
    posix_close_from(CONTROL_FD + 1);

    if (start(&keeper)) {
        watch(&keeper);
        posix_end_descendants(NULL);
        drain_rest(&keeper.watched[WATCH_OUT], &keeper.result.out);
        drain_rest(&keeper.watched[WATCH_ERR], &keeper.result.err);
    }
    Buffer payload = { 0 };
    task_put_result(&payload, &keeper.result);
    _exit(!payload.failed && frame_send(CONTROL_FD, WIRE_OK, &payload) ? 0 : 1);
}
