/*
 * Where other people's threads may run. When a CPU goes or comes, the kernel forgets that: before
 * Linux 6.2 it gives every thread in a cpuset all of that cpuset's CPUs, any kernel widens a thread
 * that has no CPU left, and cgroup v1 moves the threads of an emptied cpuset to its parent. So all
 * threads are noted before each such change, and put back after it.
 */
#pragma once

#include "platform/platform.h"

typedef struct {
    int id;
    int64_t started; /* tells it from a later thread with the same id */
    char *cpus;      /* a list, or one of the words for a thread that is not pinned */
    char *cpuset;
} ThreadRecord;

typedef struct {
    ThreadRecord *records; /* by id */
    size_t count;
    size_t capacity;
} ThreadTable;

/* How far the host shows what its owners want, rather than what a change of ours has left. */
typedef enum {
    CPUS_SETTLED, /* all was put back after the last change, so any difference is theirs */
    CPUS_AWAY,    /* SMT is off, and a difference is theirs unless the kernel can have made it */
    CPUS_OUTSTANDING, /* a change was cut short, so every difference may be its doing */
} CpuPhase;

/* Brings the table up to date with the threads that there are now. False without the memory. */
bool threads_note(ThreadTable *table, CpuPhase phase);
/* Puts each back as far as its CPUs are online. Adds lines of a report. False if one differs. */
bool threads_restore(const ThreadTable *table, Buffer *changes, Buffer *findings);

void threads_format(const ThreadTable *table, Buffer *text);
void threads_parse(ThreadTable *table, const Buffer *text);
void threads_clear(ThreadTable *table);

/* Appends two wire texts, a name and a list of CPUs, for each process that may not use them all. */
void threads_list_bound(Buffer *reply);
