/* Starting the guardian where whatever kills the orchestrator and its agent does not reach. */
#include "platform/boot.h"
#include "platform/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONNECT_TIMEOUT_NS (60 * NS_PER_S)
#define OWN_PROGRAM "/proc/self/exe"
#define PROGRAM_DIRECTORY "/usr/local/libexec/vmtax"

static int spawn_detached(const char *program, const char *const *argv, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

    char *const environment[] = { NULL };
    int problem =
        posix_spawnp(pid, program, &actions, &attributes, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* SELinux lets systemd execute what is under /usr, and not what is under /var/lib. */
static bool may_execute_from(const char *state_directory)
{
    ScopedBuffer enforcing = { 0 };
    platform_read_file("/sys/fs/selinux/enforce", &enforcing);
    struct statvfs system;
    return buffer_text(&enforcing)[0] != '1' && statvfs(state_directory, &system) == 0 &&
           !(system.f_flag & ST_NOEXEC);
}

static const char *choose_program_directory(const char *state_directory)
{
    static const char *const way[] = { "/usr/local", "/usr/local/libexec", PROGRAM_DIRECTORY };
    if (may_execute_from(state_directory))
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

static bool start_as_unit(const char *state_directory, const char *address, Buffer *setback)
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
        buffer_printf(setback, "%s cannot be written", buffer_text(&program));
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
    pid_t pid;
    int status;
    if (spawn_detached(argv[0], argv, &pid) == 0 && waitpid(pid, &status, 0) == pid && status == 0)
        return true;
    buffer_printf(setback, "systemd-run could not start %s (see 'journalctl -u vmtax-guardian-%d')",
                  buffer_text(&program), getpid());
    return false;
}

/* To the top of each hierarchy, as far as that is allowed. */
static void move_out_of_cgroups(pid_t pid)
{
    char number[16];
    snprintf(number, sizeof number, "%d", pid);
    if (platform_write_setting("/sys/fs/cgroup/cgroup.procs", number) != ENOENT)
        return;
    ScopedBuffer paths = { 0 };
    platform_glob("/sys/fs/cgroup/*/cgroup.procs", &paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);)
        platform_write_setting(wire_get_text(&list), number);
}

static int start_detached(const char *address)
{
    const char *const argv[] = { WIRE_AGENT_PROGRAM, "guard", address, NULL };
    pid_t pid;
    int problem = spawn_detached(OWN_PROGRAM, argv, &pid);
    if (problem == 0)
        move_out_of_cgroups(pid);
    return problem;
}

static int accept_guardian(int listener, Stream *guardian)
{
    Stream stream = listener;
    if (platform_wait(&stream, 1, platform_monotonic_ns() + CONNECT_TIMEOUT_NS) != 0)
        return ETIMEDOUT;
    *guardian = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return *guardian < 0 ? errno : 0;
}

int platform_start_guardian(const char *run_directory, const char *state_directory,
                            Stream *guardian, Buffer *setback)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s/link-%d", run_directory, getpid());
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return errno;
    unlink(address.sun_path);

    int problem = 0;
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, 0600) != 0 || listen(listener, 1) != 0)
        problem = errno;
    else if (!start_as_unit(state_directory, address.sun_path, setback))
        problem = start_detached(address.sun_path);
    if (problem == 0)
        problem = accept_guardian(listener, guardian);
    unlink(address.sun_path);
    close(listener);
    return problem;
}

int platform_become_guardian(const char *address, Stream *link)
{
    int problem = platform_begin_serving();
    if (problem)
        return problem;
    prctl(PR_SET_NAME, "vmtax-guardian");
    platform_write_setting("/proc/self/oom_score_adj", "-1000");

    struct sockaddr_un peer = { .sun_family = AF_UNIX };
    snprintf(peer.sun_path, sizeof peer.sun_path, "%s", address);
    *link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*link < 0 || connect((int)*link, (struct sockaddr *)&peer, sizeof peer) != 0 ||
        chdir("/") != 0)
        return errno;
    return 0;
}
