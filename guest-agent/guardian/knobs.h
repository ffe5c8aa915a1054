/* The kernel's files that the guardian may write, and the values that it may write to them. */
#pragma once

#include "platform/platform.h"
#include "wire/knob-paths.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"
#define CPU_ONLINE_PATTERN "/sys/devices/system/cpu/cpu[0-9]*/online"
#define IRQ_AFFINITY_PATTERN "/proc/irq/[0-9]*/smp_affinity_list"

/* In the order of restoring: protections first, then each thing before what depends on it. */
typedef enum {
    KNOB_FLUSH,
    KNOB_HUGE_PAGES,
    KNOB_SMT,
    KNOB_CPU,
    KNOB_CPUSET,
    KNOB_IRQ,
    KNOB_NONE,
} Knob;

Knob knob_at(const char *path);
/* The guardian only puts the others back. */
bool knob_is_settable(Knob knob);
bool knob_switches_cpus(Knob knob);
/* False for any value that could not be undone. */
bool knob_accepts(Knob knob, const char *value);
/* Whether `value` protects more than `other`. False unless both are known. */
bool knob_is_stronger(Knob knob, const char *value, const char *other);
/* Of the CPU whose KNOB_CPU file is at `path`. */
long knob_cpu_number(const char *path);

/* Replaces `value` with the file's first line. */
int knob_read(const char *path, Buffer *value);
int knob_read_top_cpuset(Buffer *value);
/* Appends, as wire texts, the list of CPUs of each cgroup v1 cpuset but the top, parents first. */
void knob_list_cpusets(Buffer *paths);
/* Appends, as wire texts, the path of each setting, in the order of the knobs. */
void knob_list_settings(Buffer *paths);

/* Where the cpusets are, and what their files are called. */
typedef struct {
    char top[256];
    bool is_v1;
    const char *list_name;
    const char *effective_name;
} CpusetFiles;

CpusetFiles knob_find_cpusets(void);
