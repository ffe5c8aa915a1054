/*
 * All that the agent needs from an operating system. A function that returns `int` gives 0, an
 * errno value, or a code of the system's own for platform_error_text().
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
Stream platform_standard_input(void);
Stream platform_standard_output(void);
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

/* Appends to `content`. */
int platform_read_file(const char *path, Buffer *content);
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
} TaskSpec;

/* A command with everything that it starts. */
typedef struct Task Task;

int platform_task_start(const TaskSpec *spec, Task **task);
/* Ready for platform_wait() once the task has ended. */
Stream platform_task_stream(const Task *task);
/* Ends what is left, sets `result` as task_put_result() does, and frees the task. */
bool platform_task_finish(Task *task, Buffer *result);

/* From here on, only Linux has to provide it. */

int platform_set_cpus(const int *cpus, size_t count);
/* Appends the matching paths, in order, as wire texts. */
void platform_glob(const char *pattern, Buffer *paths);
/* Likewise below a directory, whose own name is no pattern. `pattern` starts with a slash. */
void platform_glob_under(const char *directory, const char *pattern, Buffer *paths);

/* Tells a process from a later one with the same id. */
typedef struct {
    int pid;
    int64_t started;
} ProcessIdentity;

int platform_identify_process(int pid, ProcessIdentity *process);
/* Appends its arguments, each with a NUL. */
int platform_read_command_line(int pid, Buffer *command_line);
/* Returns once it is dead, or after a few seconds. */
void platform_kill_process(const ProcessIdentity *process);
/* Tells whether it has died in that time. */
bool platform_kill_process_within(const ProcessIdentity *process, int64_t timeout_ns);
/* Appends, for each visible process that holds a virtual machine, a wire int and text: id, name. */
void platform_list_vms(Buffer *vms);

/* The rest serves the guardian, and so is needed only on a host. */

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
 * `setback` gets the reason if the host has a service manager and that could not start it.
 */
int platform_start_guardian(const char *run_directory, const char *state_directory,
                            Stream *guardian, Buffer *setback);
/* The other end, in the new process. */
int platform_become_guardian(const char *address, Stream *link);
