/*
 * Preloaded into vmtax, this names the steps that it takes and holds it at one of them. A step is a
 * request to an agent, a commit to the store or a call that starts or ends a guest, with its number
 * among its like: "write-setting.2".
 *
 *   FAULT_TRACE  a file that gets a line for each step: its name and the time in ms
 *   FAULT_AT     "before:STEP" or "after:STEP"
 *   FAULT_PIPES  a directory with two FIFOs: a line goes to "reached", and one is awaited on "go"
 */
#include "wire/wire.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libssh/libssh.h>
#include <libvirt/libvirt.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define FRAME_TYPES 256

typedef struct {
    char name[48]; /* empty for what is no step */
} Step;

static const char *const request_names[FRAME_TYPES] = {
    [WIRE_CANCEL] = "cancel",
    [WIRE_HELLO] = "hello",
    [WIRE_READ_FILE] = "read-file",
    [WIRE_READ_FILES] = "read-files",
    [WIRE_WRITE_FILE] = "write-file",
    [WIRE_RUN] = "run",
    [WIRE_START_JOB] = "start-job",
    [WIRE_POLL_JOB] = "poll-job",
    [WIRE_STOP_JOB] = "stop-job",
    [WIRE_CLOCK] = "clock",
    [WIRE_SET_CPUS] = "set-cpus",
    [WIRE_OWN_PROCESS] = "own-process",
    [WIRE_OWN_DIRECTORY] = "own-directory",
    [WIRE_LIST_VMS] = "list-vms",
    [WIRE_GUARDIAN_INSPECT] = "inspect",
    [WIRE_GUARDIAN_RESTORE] = "restore",
    [WIRE_GUARDIAN_START] = "start-guardian",
    [WIRE_LEASE_RENEW] = "renew",
    [WIRE_LEASE_WRITE] = "write-setting",
    [WIRE_LEASE_RELEASE] = "release",
    [WIRE_ENTER_SANDBOX] = "enter-sandbox",
    [WIRE_REMOVE_DIRECTORY] = "remove-directory",
    [WIRE_SWEEP] = "sweep",
    [WIRE_INSPECT_PATH] = "inspect-path",
    [WIRE_CLAIM] = "claim",
    [WIRE_WATCH_WRITES] = "watch-writes",
    [WIRE_LIST_BOUND] = "list-bound",
    [WIRE_WRITE_ENTRIES] = "write-entries",
    [WIRE_RUN_LIVE] = "run-live",
    [WIRE_RUN_ON_TERMINAL] = "run-on-terminal",
    [WIRE_OUTPUT] = "output",
    [WIRE_KEYS] = "keys",
    [WIRE_COUNT_EXITS] = "count-exits",
};

static int trace_fd = -1;
static const char *wanted_moment;
static const char *pipes;

/* What vmtax starts, ssh and QEMU among it, runs as it always does. */
__attribute__((constructor)) static void set_up(void)
{
    unsetenv("LD_PRELOAD");
    wanted_moment = getenv("FAULT_AT");
    pipes = getenv("FAULT_PIPES");
    const char *trace = getenv("FAULT_TRACE");
    if (trace)
        trace_fd = open(trace, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644);
}

static int open_pipe(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", pipes, name);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        abort();
    return fd;
}

static void hold_if_wanted(const char *side, const Step *step)
{
    char moment[sizeof step->name + 8];
    snprintf(moment, sizeof moment, "%s:%s", side, step->name);
    if (!wanted_moment || !pipes || strcmp(moment, wanted_moment) != 0)
        return;
    int saved_errno = errno;
    int reached = open_pipe("reached");
    int go = open_pipe("go");
    dprintf(reached, "\n");
    char newline;
    while (read(go, &newline, 1) < 0 && errno == EINTR)
        continue;
    close(reached);
    close(go);
    errno = saved_errno;
}

static Step begin(const char *prefix, const char *name, atomic_int *count)
{
    Step step;
    snprintf(step.name, sizeof step.name, "%s%s.%d", prefix, name, ++*count);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (trace_fd >= 0)
        dprintf(trace_fd, "%s %ld\n", step.name, now.tv_sec * 1000 + now.tv_nsec / 1000000);
    hold_if_wanted("before", &step);
    return step;
}

static void end(const Step *step)
{
    if (step->name[0])
        hold_if_wanted("after", step);
}

/* A request that is newer than the table above goes by its number. */
static Step begin_frame(const char *prefix, atomic_int counts[FRAME_TYPES], const void *bytes,
                        size_t length)
{
    WireHeader header;
    if (length < WIRE_HEADER_SIZE || wire_parse_header(bytes, &header) != WIRE_HEADER_VALID)
        return (Step){ "" };
    char number[16];
    snprintf(number, sizeof number, "request-%u", header.type);
    const char *name = request_names[header.type];
    return begin(prefix, name ? name : number, &counts[header.type]);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    static atomic_int counts[FRAME_TYPES];
    Step step = begin_frame("", counts, buf, n);
    ssize_t sent = sendto(fd, buf, n, flags, NULL, 0);
    end(&step);
    return sent;
}

int ssh_channel_write(ssh_channel channel, const void *data, uint32_t len)
{
    static atomic_int counts[FRAME_TYPES];
    Step step = begin_frame("guest-", counts, data, len);
    int written = REAL(ssh_channel_write)(channel, data, len);
    end(&step);
    return written;
}

/* SQLite also syncs and removes files to change its mode, and in checkpoints. */
static bool is_committing;
static atomic_int commits;

int sqlite3_exec(sqlite3 *database, const char *sql, int (*callback)(void *, int, char **, char **),
                 void *context, char **errmsg)
{
    is_committing = strcmp(sql, "COMMIT") == 0;
    int status = REAL(sqlite3_exec)(database, sql, callback, context, errmsg);
    is_committing = false;
    return status;
}

/* Without a log, SQLite commits by removing its journal. Before that, the store is half changed. */
int unlink(const char *name)
{
    const char *suffix = strrchr(name, '-');
    bool is_step = is_committing && suffix && strcmp(suffix, "-journal") == 0;
    Step step = is_step ? begin("", "commit", &commits) : (Step){ "" };
    int result = unlinkat(AT_FDCWD, name, 0);
    end(&step);
    return result;
}

/* With a log, SQLite commits by syncing it. A new log's header of 32 bytes is synced first. */
int fdatasync(int fildes)
{
    char descriptor[32];
    char path[4096] = "";
    snprintf(descriptor, sizeof descriptor, "/proc/self/fd/%d", fildes);
    const char *suffix =
        readlink(descriptor, path, sizeof path - 1) > 0 ? strrchr(path, '-') : NULL;
    struct stat status;
    bool is_step = is_committing && suffix && strcmp(suffix, "-wal") == 0 &&
                   fstat(fildes, &status) == 0 && status.st_size > 32;
    Step step = is_step ? begin("", "commit", &commits) : (Step){ "" };
    int result = REAL(fdatasync)(fildes);
    end(&step);
    return result;
}

virDomainPtr virDomainCreateXML(virConnectPtr conn, const char *xmlDesc, unsigned int flags)
{
    static atomic_int count;
    Step step = begin("", "create-domain", &count);
    virDomainPtr domain = REAL(virDomainCreateXML)(conn, xmlDesc, flags);
    end(&step);
    return domain;
}

int virDomainResume(virDomainPtr domain)
{
    static atomic_int count;
    Step step = begin("", "resume-domain", &count);
    int result = REAL(virDomainResume)(domain);
    end(&step);
    return result;
}

int virDomainDestroy(virDomainPtr domain)
{
    static atomic_int count;
    Step step = begin("", "destroy-domain", &count);
    int result = REAL(virDomainDestroy)(domain);
    end(&step);
    return result;
}
