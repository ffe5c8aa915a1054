/*
 * What the built-in benchmarks need from an operating system. A function that returns `int` gives
 * 0 or a code as in platform.h. None does more than it says, since these calls are what is
 * measured.
 */
#pragma once

#include "platform/platform.h"

#include <stdatomic.h>

/* The caller fills in `body` and `index`, and keeps the struct in place until it is joined. */
typedef struct {
    void (*body)(int index);
    int index;
    uintptr_t handle;
} Thread;

int platform_thread_start(Thread *thread);
void platform_thread_join(const Thread *thread);
void platform_thread_yield(void);
int platform_thread_pin(int cpu);
/* Sleeps until it is woken, unless the word no longer holds `value`. It may also return early. */
void platform_sleep_while(atomic_uint *word, unsigned value);
void platform_wake_all(atomic_uint *word);

/* The CPUs that this thread may run on. */
typedef struct {
    int count;
    int first;
    int last;
    short numbers[PLATFORM_MOST_CPUS]; /* of all, in order; only Linux gives them */
} CpuRange;

int platform_allowed_cpus(CpuRange *cpus);

typedef enum {
    CHILD_EXITS,    /* this program again, by fork where there is one, which ends at once */
    CHILD_LAUNCHES, /* the system's smallest dynamically linked program */
} ChildKind;

int platform_child_start(ChildKind kind, intptr_t *child);
/* Whether it ended with status 0. */
bool platform_child_wait(intptr_t child);

/* For free(). Where that cannot take an aligned block, one with room to align in. */
void *platform_allocate_aligned(size_t alignment, size_t size);

/* Zeroed pages straight from the kernel, which backs each one when it is first touched. */
int platform_map_pages(size_t bytes, char **pages);
void platform_unmap_pages(char *pages, size_t bytes);

int platform_prepare_interrupts(void);
/* Interrupts each other CPU that is running a thread of this process, and waits for it. */
int platform_interrupt_threads(void);

/* TCP on 127.0.0.1, with small packets sent at once. */
int platform_loopback_listen(int port, Stream *listener);
int platform_loopback_accept(Stream listener, Stream *connection);
int platform_loopback_connect(int port, Stream *connection);
/* All of the bytes. */
int platform_send(Stream connection, const char *bytes, size_t count);
/* At least one byte. Fails once the other side has closed. */
int platform_receive(Stream connection, char *bytes, size_t room, size_t *count);
void platform_disconnect(Stream connection);

/* These two fail if the path exists. Neither makes parents or syncs. */
int platform_create_directory(const char *path);
int platform_create_file(const char *path, const char *bytes, size_t count);
int platform_delete_file(const char *path);
/* Up to `room` bytes from the start. */
int platform_load_file(const char *path, char *bytes, size_t room, size_t *count);
/* Drops the file's data from the cache, as far as it is on the disk. Needs no privilege. */
int platform_evict_file(const char *path);

/* Only Linux has to provide the rest. */

typedef enum {
    CPU_CORE,
    CPU_SOCKET,
} CpuPart;

/* False too if the kernel does not say. */
bool platform_cpus_share(int one, int other, CpuPart part);
/* For platform_child_wait(). It shares our streams. */
int platform_program_start(const char *path, const char *argument, intptr_t *child);
/* Succeeds too if the kernel has none. */
int platform_forbid_huge_pages(char *pages, size_t bytes);
/* Gives the memory back, so that the next touch faults again. */
int platform_drop_pages(char *pages, size_t bytes);
/* Stops the kernel from delaying this thread's timers in order to merge them. */
int platform_make_timers_exact(void);
/* Until platform_monotonic_ns() is that. It may return early. */
void platform_sleep_until(int64_t due_ns);
/* Asks `count` times for an initialisation that happens once. Returns how often it has happened. */
int platform_initialise_once(uint64_t count);
/* Enters the kernel with the number of no call. Whether the kernel said so. */
bool platform_invalid_system_call(void);
/* Asks for this thread's store-bypass mitigation. Succeeds too if the kernel offers no choice. */
int platform_forbid_store_bypass(void);
/* Lets this thread use one I/O port. */
int platform_allow_port(unsigned port);
/* ENOTSUP if timers only follow the tick, and so never reach the hardware. */
int platform_timer_open(Stream *timer);
/* Less than a second; 0 cancels. */
int platform_timer_set(Stream timer, long delay_ns);
