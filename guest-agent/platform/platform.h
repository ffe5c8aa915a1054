/*
 * Each function that the rest of the agent needs from an operating system; benchmarks.h has those
 * that the benchmarks measure. A function that returns `int` gives 0, an errno value, or a code of
 * the system's own for platform_error_text().
 *
 * Windows provides only the first part. The fuzzers replace all of it by a fake that touches
 * nothing.
 */
#pragma once

#include "wire/wire.h"

/* A byte stream, or a set of events: a file descriptor or a handle. */
typedef intptr_t Stream;

#define STREAM_NONE ((Stream)-1)

/* UTF-8, and valid until this thread asks again. */
const char *platform_error_text(int problem);

/* Prepares to serve. From then on, a request to terminate looks like the end of every stream. */
int platform_begin_serving(void);
void platform_standard_streams(Stream *input, Stream *output);
/* These transfer all of the bytes, or fail. */
bool platform_read(Stream stream, char *bytes, size_t count);
bool platform_write(Stream stream, const char *bytes, size_t count);
void platform_close(Stream stream);

#define PLATFORM_NEVER INT64_MAX
#define PLATFORM_WAIT_LIMIT 4

enum {
    PLATFORM_DEADLINE = -1,
    PLATFORM_TERMINATED = -2,
};

/* The index of the first stream that has data or has ended, else one of the two above. */
int platform_wait(const Stream *streams, int count, int64_t deadline_ns);

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

int64_t platform_monotonic_ns(void);
/* Lasts its time even after a request to terminate. */
void platform_sleep_ms(int duration_ms);
int64_t platform_user_id(void);
/* The cheapest call that enters the kernel, `count` times. */
void platform_null_system_calls(uint64_t count);

/* Appends at most `count` bytes from `offset` on to `content`. Fewer mean that the file ends. */
int platform_read_part(const char *path, int64_t offset, size_t count, Buffer *content);
#define platform_read_file(path, content) platform_read_part(path, 0, SIZE_MAX, content)
/* Offset 0 starts the file anew, and makes its parents. */
int platform_write_file(const char *path, int64_t offset, const char *bytes, size_t count,
                        unsigned mode);

/* Of a path, or where that is absent, of its nearest ancestor. */
typedef struct {
    bool exists;
    bool is_readable;
    bool is_writable;
    bool allows_programs;
    int64_t owner;
    int64_t device;
    int64_t free_mib;
} PathStatus;

int platform_inspect_path(const char *path, PathStatus *status);
/*
 * Follows no link and enters no other file system. Removes all that it can, and appends the first
 * path that resisted to `obstacle`. An absent path is no error.
 */
int platform_remove_tree(const char *path, Buffer *obstacle);
/* A new one, with its parents, that all can read. */
int platform_make_directory(const char *path);
/* Writes out the file system that holds the path. */
int platform_sync_file_system(const char *path);

typedef struct {
    const char *const *argv;
    const char *const *environment; /* over a fixed one; on Windows, over the agent's own */
    const char *directory;          /* "" for the agent's own */
    int64_t timeout_ms;
    bool is_job; /* has no time limit, and lasts until its last process ends, not its first */
    /* Only Linux heeds these two. */
    bool is_live;         /* its output also goes to our standard output, as WIRE_OUTPUT frames */
    const char *terminal; /* the path of one that takes the place of its streams; may be NULL */
} TaskSpec;

/* A command with everything that it starts. */
typedef struct Task Task;

int platform_task_start(const TaskSpec *spec, Task **task);
/* Ready for platform_wait() once the task has ended. */
Stream platform_task_stream(const Task *task);
/* Ends what is left, sets `result` as task_put_result() does, and frees the task. */
bool platform_task_finish(Task *task, Buffer *result);

/* From here on, only Linux has to provide it. */

/*
 * Runs a task on a new terminal, whose rows and columns `window` has next. Until it ends, WIRE_KEYS
 * frames from `input` are typed there, and what it shows goes to `output`.
 */
int platform_run_on_terminal(const TaskSpec *spec, WireReader *window, Stream input, Stream output,
                             Buffer *result);
/* A directory's owner keeps all rights to it, so that it can be filled and removed. */
int platform_write_entry(const WireFileEntry *entry);

int platform_set_cpus(const int *cpus, size_t count);
/* Appends the paths that are `directory` and a match of `pattern`, in order, as wire texts. */
void platform_glob_under(const char *directory, const char *pattern, Buffer *paths);
#define platform_glob(pattern, paths) platform_glob_under("", pattern, paths)

/* Tells a process from a later one with the same id. */
typedef struct {
    int pid;
    int64_t started;
} ProcessIdentity;

int platform_identify_process(int pid, ProcessIdentity *process);
/* Appends the content of /proc/PID/NAME. */
int platform_read_process_file(int pid, const char *name, Buffer *content);
/* After this, a process that is stuck in the kernel, or that we may not signal, is given up on. */
#define PLATFORM_DEATH_TIMEOUT_NS (10 * NS_PER_S)
/* Tells whether it has died in that time. */
bool platform_kill_process_within(const ProcessIdentity *process, int64_t timeout_ns);
/* Appends, for each visible process that holds a virtual machine, a wire int and text: id, name. */
void platform_list_vms(Buffer *vms);

/* The guardian: how it starts, what it watches, and its files. */

/* Whether this process is in a container that hides the host's other processes. */
bool platform_is_contained(void);
/* Ready for platform_wait() when the kernel has news. STREAM_NONE where it would not tell us. */
Stream platform_watch_vms(void);
/* Takes the news, and tells whether a virtual machine may have been created. */
bool platform_vm_was_created(Stream watch);

/* One write to an existing file of the kernel's. */
int platform_write_setting(const char *path, const char *value);
/* Makes the directory if need be. EPERM unless root alone can write to it. */
int platform_ensure_root_directory(const char *path);
/* Held until `lock` is closed. Only root can open the file. EAGAIN if another has it. */
int platform_lock(const char *path, Stream *lock);

/* A new file that all can read, and that counts as held until `log` is closed. */
int platform_log_create(const char *path, Stream *log);
bool platform_log_is_held(const char *path);
/* On the disk when this returns, or not in the file at all. */
int platform_log_append(Stream log, const Buffer *text);
int platform_remove_file(const char *path);

/*
 * Starts `vmtax-agent guard ADDRESS` where a signal to our process group or cgroup cannot reach
 * it, and connects to it. It may keep a socket in the first directory, and itself in the second.
 * `systemd_problem` gets the reason if the host has systemd and that could not start it.
 */
int platform_start_guardian(const char *run_directory, const char *state_directory,
                            Stream *guardian, Buffer *systemd_problem);
/* The other end, in the new process. */
int platform_become_guardian(const char *address, Stream *link);

#define PLATFORM_MOST_CPUS 8192

/* It has the layout of the kernel's mask. */
typedef struct {
    uint64_t words[PLATFORM_MOST_CPUS / 64];
} CpuMask;

/* Gives only those of its CPUs that are online. */
int platform_get_thread_cpus(int thread, CpuMask *cpus);
int platform_set_thread_cpus(int thread, const CpuMask *cpus);

/*
 * A write to a frozen or hung disk cannot be interrupted, so these two leave it to a child. The
 * first does not wait for it at all. The second gives ETIMEDOUT, and the child goes on.
 */
void platform_log_write_later(Stream log, size_t offset, const Buffer *text);
int platform_remove_file_within(const char *path, int64_t timeout_ns);

/* As far as is allowed, this process then needs no disk for its code and runs before all others. */
void platform_take_priority(void);

/*
 * Tells the file at `path`, and systemd's watchdog, several times in each `limit_ns` that this
 * process is alive. It stops telling once the last promise has been broken.
 */
int platform_heartbeat_start(const char *path, int64_t limit_ns);
/* The caller will be back for another promise within this time. */
void platform_heartbeat_promise(int64_t duration_ns);

typedef enum {
    HEARTBEAT_NONE, /* no such file, or its process is dead */
    HEARTBEAT_ALIVE,
    HEARTBEAT_STUCK, /* its process is stopped, or has been silent for longer than its limit */
} Heartbeat;

Heartbeat platform_heartbeat_read(const char *path, ProcessIdentity *process);

/* Trial boots: files that must survive a reboot, and the system's tools. */

bool platform_path_exists(const char *path);
/* Atomic, and on the disk when this returns. An existing file keeps its mode. */
int platform_replace_file(const char *path, const char *bytes, size_t count, unsigned mode);
/* Those that a process left there when it was killed while replacing a file, or the like. */
void platform_remove_dead_temporaries(const char *directory);
/* Needs no free space. */
int platform_truncate_file(const char *path, size_t length);
/* Synced. After a failure the file is as it was. */
int platform_append_file(const char *path, const Buffer *text);
int platform_make_link(const char *target, const char *path);
/* Copies a program to where systemd may run it, and appends its path. `source` is NULL for ours. */
int platform_install_program(const char *state_directory, const char *source, const char *name,
                             Buffer *path);
/* Removes what dead agents left while they installed a program or started a guardian. */
void platform_sweep_own_directories(const char *run_directory, const char *state_directory);

/*
 * Runs a system tool to its end, even after a request to terminate. EIO if it fails, and then
 * `output` has the start of what it said.
 */
int platform_run_tool(const char *const *argv, Buffer *output);
/* Starts a program on our own standard streams. */
int platform_start_child(const char *const *argv, int *pid);
bool platform_child_has_ended(int pid);
void platform_await_child(int pid);

/* A run's directories, its claim on the host, and its connections. */

/* Makes a private directory, or takes one of ours, and locks it until `lock` is closed. */
int platform_hold_directory(const char *path, Stream *lock);
/* Locks a directory of ours that nobody holds. STREAM_NONE for anything else. */
Stream platform_take_abandoned_directory(const char *path);

#define CLAIM_UNKNOWN_USER (-1)

typedef struct {
    const char *holder;
    const char *lock_path; /* for root, in a directory that only root can write to */
    bool displaces;        /* root takes it from any other user */
    const char *progress;  /* a few short lines, for every user to see */
} Claim;

/*
 * The host's one claim, until this process ends. EADDRINUSE if a rival has it. A later call tells
 * whether it still holds. `rival` gets any other holder, and `rival_user` a displaced one's user.
 */
int platform_claim_host(const Claim *claim, Buffer *rival, int64_t *rival_user);

typedef enum {
    WATCH_AT_ONCE,      /* a write counts as soon as it begins */
    WATCH_UNTIL_CLOSED, /* only once its file is closed, and so it has had its effect */
} WatchKind;

/* Starts to note every write to these files, which are wire texts. `watch` is then ready. */
int platform_watch_writes(const Buffer *paths, WatchKind kind, Stream *watch, Buffer *watched);
/* Ends the watch, and appends the files that were written, as wire texts. */
void platform_end_write_watch(Stream watch, const Buffer *watched, Buffer *written);

/* The other end of this socket then reads its end, and can still write. */
void platform_end_output(Stream socket);
/* `address` is the path of a socket, a port on 127.0.0.1, or "vsock:" and a guest's context id. */
int platform_connect(const char *address, Stream *stream);
/* Copies between the standard streams and `stream` until either side ends. */
int platform_relay(Stream stream);

/* Moves an interface into the network namespace of a process, and follows it there. */
int platform_network_hand_over(const char *interface, int pid);
/* Gives it an IPv4 address in a /24 and no IPv6, which would send packets unasked. */
int platform_network_bring_up(const char *interface, const char *address);

/* Both give EINVAL if the kernel has no core scheduling, and ENODEV while no core has siblings. */
int platform_core_cookie_create(int pid);
/* 0 for none. Thread 0 is this one. */
int platform_core_cookie_get(int thread, uint64_t *cookie);

typedef struct {
    bool is_counting;
    Stream event;
    Stream map;
} ExitCounter;

/* Begins to count the exits of these processes' vCPUs. It needs root, and tracefs. */
int platform_exits_start(const int *pids, int count, ExitCounter *counter);
/* Adds two wire ints for each reason that was seen: the CPU's number for it, and its count. */
void platform_exits_stop(ExitCounter *counter, Buffer *counts);

/* A confined second agent, for place `host`. docs/guest.md has its promises. */

typedef struct {
    const char *root;      /* the image's files; "" for a trial with none */
    const char *workspace; /* an empty directory for the scratch files, removed at the end */
    int64_t id;            /* the user and group that root becomes; others stay who they are */
    int64_t memory_mib;    /* 0 for no limit */
} SandboxSpec;

typedef struct {
    int pid; /* of its process 1; 0 while there is no sandbox */
    Buffer workspace;
    Buffer cgroup; /* empty where memory is not limited */
} Sandbox;

/* Its agent then reads our standard input, so we must not. On failure, `reason` says why. */
bool platform_sandbox_start(const SandboxSpec *spec, Sandbox *sandbox, Buffer *reason);
/* Waits until it ends or its link closes. Then leaves none of its processes or files. */
void platform_sandbox_supervise(Sandbox *sandbox);
/* Removes the cgroups of supervisors that were killed. */
void platform_sandbox_sweep(void);
