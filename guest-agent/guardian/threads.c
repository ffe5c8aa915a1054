#include "guardian/threads.h"

#include "guardian/cpu-mask.h"
#include "guardian/cpusets.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNPINNED "any"
/* One that asks for all CPUs while some are away gets only the rest, and would keep to those. */
#define UNPINNED_WHILE_AWAY "all"
#define MOST_ANCESTORS 16
#define EACH_THREAD "/proc/[0-9]*/task/[0-9]*"

/* The fields of /proc/PID/stat, counted from 1, and the kernel's flags in one of them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_STARTED = 22,
};
#define KERNEL_THREAD 0x00200000
#define FIXED_BY_KERNEL 0x04000000

/* A thread as it is now. */
typedef struct {
    int id;
    int process;
    int creator; /* its process, or for the first thread that process's parent */
    int64_t started;
    bool is_kernels;
    CpuMask cpus;
    char cpuset[PATH_MAX]; /* the kernel shows no longer one */
} Thread;

/* What is the same for many threads in a row. */
typedef struct {
    CpusetFiles files;
    CpuMask online;
    char cpuset[PATH_MAX]; /* the last that was asked for, and its CPUs */
    CpuMask cpuset_cpus;
} CpusetCache;

/* The CPUs that a thread in this cpuset has unless it is pinned. */
static CpuMask find_available(CpusetCache *cache, const char *cpuset)
{
    if (cache->cpuset[0] && strcmp(cache->cpuset, cpuset) == 0)
        return cache->cpuset_cpus;
    ScopedBuffer path = { 0 };
    buffer_printf(&path, "%s%s/%s", cache->files.top, cpuset, cache->files.effective_name);
    CpuMask cpus = mask_read(buffer_text(&path));
    snprintf(cache->cpuset, sizeof cache->cpuset, "%s", cpuset);
    cache->cpuset_cpus = mask_is_empty(&cpus) ? cache->online : cpus;
    return cache->cpuset_cpus;
}

static int64_t stat_field(const char *after_name, int number)
{
    for (int at = 2; after_name && at < number; at++)
        after_name = strchr(after_name + 1, ' ');
    return after_name ? strtoll(after_name, NULL, 10) : 0;
}

/* Fails for one that has gone, and for one that the kernel keeps on its own CPU. */
static bool thread_read(int process, int id, Thread *thread)
{
    char path[64];
    ScopedBuffer status = { 0 };
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", process, id);
    platform_read_file(path, &status);
    const char *after_name = strrchr(buffer_text(&status), ')');
    int64_t flags = stat_field(after_name, STAT_FLAGS);
    if (!after_name || strncmp(after_name, ") Z", 3) == 0 || flags & FIXED_BY_KERNEL)
        return false;
    thread->id = id;
    thread->process = process;
    thread->creator = process == id ? (int)stat_field(after_name, STAT_PARENT) : process;
    thread->started = stat_field(after_name, STAT_STARTED);
    thread->is_kernels = flags & KERNEL_THREAD;
    snprintf(path, sizeof path, "/proc/%d/task/%d/cpuset", process, id);
    ScopedBuffer cpuset = { 0 };
    int problem = kernel_file_read(path, &cpuset);
    snprintf(thread->cpuset, sizeof thread->cpuset, "%s", problem ? "/" : buffer_text(&cpuset));
    return platform_get_thread_cpus(id, &thread->cpus) == 0;
}

/* Takes the next of the paths that match EACH_THREAD. */
static bool thread_read_next(WireReader *paths, Thread *thread)
{
    const char *path = wire_get_text(paths);
    int process = (int)strtol(path + strlen("/proc/"), NULL, 10);
    return thread_read(process, (int)strtol(strrchr(path, '/') + 1, NULL, 10), thread);
}

static int compare_records(const void *first, const void *second)
{
    int one = ((const ThreadRecord *)first)->id;
    int other = ((const ThreadRecord *)second)->id;
    return (one > other) - (one < other);
}

static const ThreadRecord *find_record(const ThreadTable *table, const Thread *thread)
{
    const ThreadRecord key = { .id = thread->id };
    const ThreadRecord *record =
        table->count ? bsearch(&key, table->records, table->count, sizeof key, compare_records)
                     : NULL;
    return record && record->started == thread->started ? record : NULL;
}

static bool add_record(ThreadTable *table, int id, int64_t started, const char *cpus,
                       const char *cpuset)
{
    if (table->count == table->capacity) {
        size_t capacity = 2 * table->capacity + 256;
        ThreadRecord *records = realloc(table->records, capacity * sizeof *records);
        if (!records)
            return false;
        table->records = records;
        table->capacity = capacity;
    }
    ThreadRecord record = { id, started, strdup(cpus), strdup(cpuset) };
    if (!record.cpus || !record.cpuset) {
        free(record.cpus);
        free(record.cpuset);
        return false;
    }
    table->records[table->count++] = record;
    return true;
}

static void sort_records(ThreadTable *table)
{
    if (table->count > 0)
        qsort(table->records, table->count, sizeof *table->records, compare_records);
}

static bool is_pinned(const ThreadRecord *record)
{
    return record->cpus[0] >= '0' && record->cpus[0] <= '9';
}

/* Cgroup v1 moves the threads of a cpuset without CPUs to the nearest ancestor that has some. */
static bool was_evicted(const CpusetCache *cache, const char *recorded, const Thread *thread)
{
    const char *now = thread->cpuset;
    size_t length = strcmp(now, "/") == 0 ? 0 : strlen(now);
    return cache->files.is_v1 && strncmp(recorded, now, length) == 0 && recorded[length] == '/' &&
           recorded[length + 1];
}

/* A thread that was born while CPUs were away has what the kernel had left its creator. */
static const ThreadRecord *find_ancestor(const ThreadTable *table, const Thread *thread,
                                         bool has_all)
{
    int creator = thread->creator;
    for (int depth = 0; depth < MOST_ANCESTORS && creator > 0; depth++) {
        Thread ancestor = { 0 };
        if (!thread_read(creator, creator, &ancestor) || !mask_equal(&ancestor.cpus, &thread->cpus))
            return NULL;
        if (has_all && strcmp(ancestor.cpuset, thread->cpuset) != 0)
            return NULL;
        const ThreadRecord *record = find_record(table, &ancestor);
        if (record)
            return record;
        creator = ancestor.creator;
    }
    return NULL;
}

static bool note_thread(const ThreadTable *old, ThreadTable *table, const Thread *thread,
                        CpusetCache *cache, CpuPhase phase)
{
    const ThreadRecord *earlier = phase == CPUS_SETTLED ? NULL : find_record(old, thread);
    if (earlier && phase == CPUS_OUTSTANDING)
        return add_record(table, thread->id, thread->started, earlier->cpus, earlier->cpuset);

    CpuMask available = find_available(cache, thread->cpuset);
    bool has_all = mask_contains(&thread->cpus, &available);
    if (!earlier && phase == CPUS_AWAY)
        earlier = find_ancestor(old, thread, has_all);
    const char *cpuset = thread->cpuset;
    if (earlier && was_evicted(cache, earlier->cpuset, thread))
        cpuset = earlier->cpuset;

    ScopedBuffer cpus = { 0 };
    CpuMask before = mask_parse(earlier ? earlier->cpus : "");
    if (earlier && is_pinned(earlier) && mask_follows_from(&thread->cpus, &before, &available))
        buffer_printf(&cpus, "%s", earlier->cpus);
    else if (has_all || mask_is_empty(&thread->cpus))
        buffer_printf(&cpus, phase == CPUS_AWAY ? UNPINNED_WHILE_AWAY : UNPINNED);
    else
        mask_format(&thread->cpus, &cpus);
    return add_record(table, thread->id, thread->started, buffer_text(&cpus), cpuset);
}

bool threads_note(ThreadTable *table, CpuPhase phase)
{
    CpusetCache cache = { .files = cpusets_find(), .online = mask_online() };
    ScopedBuffer paths = { 0 };
    if (!mask_is_empty(&cache.online))
        platform_glob(EACH_THREAD, &paths);
    ThreadTable fresh = { 0 };
    bool noted = !paths.failed;
    for (WireReader list = wire_reader(&paths); noted && wire_has_more(&list);) {
        Thread thread = { 0 };
        if (thread_read_next(&list, &thread))
            noted = note_thread(table, &fresh, &thread, &cache, phase);
    }
    threads_clear(noted ? table : &fresh);
    if (!noted)
        return false;
    sort_records(&fresh);
    *table = fresh;
    return true;
}

/* Sets `wanted`, and tells whether the kernel has left the thread other CPUs than those. */
static bool needs_cpus(const ThreadRecord *record, const Thread *thread, const CpuMask *available,
                       CpuMask *wanted)
{
    bool has_all = mask_contains(&thread->cpus, available);
    if (!is_pinned(record)) {
        memset(wanted, 0xff, sizeof *wanted);
        return !has_all && strcmp(record->cpus, UNPINNED_WHILE_AWAY) == 0;
    }
    *wanted = mask_parse(record->cpus);
    CpuMask possible = mask_intersection(wanted, available);
    /* Any other mask is one that the thread has been given while the CPUs changed. */
    bool is_kernels_doing = has_all || mask_contains(wanted, &thread->cpus);
    return is_kernels_doing && !mask_is_empty(&possible) && !mask_equal(&possible, &thread->cpus);
}

static int restore_thread(const ThreadRecord *record, CpusetCache *cache, bool *was_changed)
{
    Thread thread = { 0 };
    bool may_have_changed = cache->files.is_v1 || strcmp(record->cpus, UNPINNED) != 0;
    if (!may_have_changed || !thread_read(record->id, record->id, &thread) ||
        thread.started != record->started)
        return 0;
    if (was_evicted(cache, record->cpuset, &thread)) {
        ScopedBuffer path = { 0 };
        char id[16];
        buffer_printf(&path, "%s%s/tasks", cache->files.top, record->cpuset);
        snprintf(id, sizeof id, "%d", record->id);
        int problem = platform_write_setting(buffer_text(&path), id);
        /* A cpuset that has gone, or that still has no CPU, cannot take it and is no fault. */
        if (problem)
            return problem == ENOENT || problem == ENOSPC ? 0 : problem;
        thread_read(record->id, record->id, &thread);
        if (was_evicted(cache, record->cpuset, &thread))
            return 0;
        *was_changed = true;
    }
    CpuMask available = find_available(cache, thread.cpuset);
    CpuMask wanted;
    if (!needs_cpus(record, &thread, &available, &wanted))
        return 0;
    *was_changed = true;
    return platform_set_thread_cpus(record->id, &wanted);
}

bool threads_restore(const ThreadTable *table, Buffer *changes, Buffer *findings)
{
    if (table->count == 0)
        return true;
    CpusetCache cache = { .files = cpusets_find(), .online = mask_online() };
    int changed = 0;
    bool restored = true;
    for (size_t i = 0; i < table->count; i++) {
        const ThreadRecord *record = &table->records[i];
        bool was_changed = false;
        int problem = restore_thread(record, &cache, &was_changed);
        changed += was_changed && !problem;
        if (!problem || problem == ESRCH)
            continue;
        restored = false;
        wire_put_line(findings, WIRE_LINE_DIFFERENCE,
                      "thread %d should be on CPUs %s in the cpuset %s: %s", record->id,
                      record->cpus, record->cpuset, strerror(problem));
    }
    if (changed > 0)
        wire_put_line(changes, WIRE_LINE_CHANGE, "%d thread(s) have their CPUs and cpusets again",
                      changed);
    return restored;
}

void threads_format(const ThreadTable *table, Buffer *text)
{
    for (size_t i = 0; i < table->count; i++) {
        const ThreadRecord *record = &table->records[i];
        buffer_printf(text, "%d %" PRId64 " %s %s\n", record->id, record->started, record->cpus,
                      record->cpuset);
    }
}

void threads_parse(ThreadTable *table, const Buffer *text)
{
    ScopedBuffer copy = { 0 };
    buffer_set(&copy, buffer_text(text));
    /* What follows the last line break is no whole line. */
    for (char *rest = copy.data, *line; (line = strsep(&rest, "\n")) && rest;) {
        long id = strtol(strsep(&line, " "), NULL, 10);
        const char *started = strsep(&line, " ");
        const char *cpus = strsep(&line, " ");
        if (id > 0 && id <= INT32_MAX && line && line[0] == '/')
            add_record(table, (int)id, strtoll(started, NULL, 10), cpus, line);
    }
    sort_records(table);
}

void threads_clear(ThreadTable *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->records[i].cpus);
        free(table->records[i].cpuset);
    }
    free(table->records);
    *table = (ThreadTable){ 0 };
}

/* Appends a wire text with its program and its systemd service, which ends a cgroup's path. */
static void put_process_name(int process, Buffer *reply)
{
    char path[64];
    ScopedBuffer groups = { 0 };
    snprintf(path, sizeof path, "/proc/%d/cgroup", process);
    platform_read_file(path, &groups);
    const char *end = strstr(buffer_text(&groups), ".service\n");
    const char *start = end ? memrchr(groups.data, '/', end - groups.data) : NULL;
    snprintf(path, sizeof path, "/proc/%d/comm", process);
    ScopedBuffer name = { 0 };
    kernel_file_read(path, &name);
    buffer_printf(&name, " (process %d", process);
    if (start)
        buffer_printf(&name, " of %.*s.service", (int)(end - start - 1), start + 1);
    buffer_printf(&name, ")");
    wire_put_text(reply, buffer_text(&name));
}

void threads_list_bound(Buffer *reply)
{
    CpuMask online = mask_online();
    ScopedBuffer paths = { 0 };
    platform_glob(EACH_THREAD, &paths);
    int last_process = 0;
    CpuMask last_cpus = { 0 };
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        Thread thread = { 0 };
        if (!thread_read_next(&list, &thread) || thread.is_kernels ||
            mask_contains(&thread.cpus, &online) ||
            (thread.process == last_process && mask_equal(&thread.cpus, &last_cpus)))
            continue;
        last_process = thread.process;
        last_cpus = thread.cpus;
        put_process_name(thread.process, reply);
        ScopedBuffer cpus = { 0 };
        mask_format(&thread.cpus, &cpus);
        wire_put_text(reply, buffer_text(&cpus));
    }
}
