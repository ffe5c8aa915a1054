/*
 * All that the agent needs from an operating system. A function that returns `int` gives 0 or an
 * errno value.
 */
#pragma once

#include "wire/wire.h"

/* A byte stream, or a set of events: a file descriptor or a handle. */
typedef intptr_t Stream;

#define STREAM_NONE ((Stream)-1)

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

int64_t platform_monotonic_ns(void);
int64_t platform_user_id(void);
int platform_set_cpus(const int *cpus, size_t count);
/* The cheapest call that enters the kernel, `count` times. */
void platform_null_system_calls(uint64_t count);

/* Appends to `content`. */
int platform_read_file(const char *path, Buffer *content);
/* Offset 0 starts the file anew, and makes its parents. */
int platform_write_file(const char *path, int64_t offset, const char *bytes, size_t count,
                        unsigned mode);
/* Appends the matching paths, in order, as wire texts. */
void platform_glob(const char *pattern, Buffer *paths);
/* Follows no link and enters no other file system. */
void platform_remove_tree(const char *path);

typedef struct {
    const char *const *argv;
    const char *const *environment; /* over the platform's fixed one */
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

/* Tells a process from a later one with the same id. */
typedef struct {
    int pid;
    int64_t started;
} ProcessIdentity;

int platform_identify_process(int pid, ProcessIdentity *process);
/* Returns once it is dead, or after a few seconds. */
void platform_kill_process(const ProcessIdentity *process);
/* Appends, for each visible process that holds a virtual machine, a wire int and text: id, name. */
void platform_list_vms(Buffer *vms);
