/* What only the guardian needs of a host. A function that returns `int` gives 0 or an errno value.
 */
#pragma once

#include "platform/platform.h"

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
