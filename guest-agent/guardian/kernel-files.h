/*
 * The kernel's files that the guardian may write, and the values that it may write to them. They
 * are the knobs of wire/knob-table.c and each CPU's online state, which a run sets, and the lists
 * of CPUs that the kernel forgets when a CPU goes, which the guardian only puts back.
 */
#pragma once

#include "platform/platform.h"
#include "wire/knobs.h"

#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"
#define IRQ_AFFINITY_PATTERN "/proc/irq/[0-9]*/smp_affinity_list"

/* In the order of restoring: protections first, then each thing before what depends on it. */
typedef enum {
    ROLE_KNOB, /* any knob with one file, but SMT */
    ROLE_SMT,
    ROLE_CPU_ONLINE,
    ROLE_CPU_KNOB, /* one CPU's or policy's file of a knob */
    ROLE_CPUSET,
    ROLE_IRQ,
    ROLE_NONE,
} FileRole;

FileRole kernel_file_role(const char *path);
/* The guardian only puts the others back. */
static inline bool role_is_settable(FileRole role)
{
    return role <= ROLE_CPU_KNOB;
}

static inline bool role_switches_cpus(FileRole role)
{
    return role == ROLE_SMT || role == ROLE_CPU_ONLINE;
}

/* False for any value that could not be undone. */
bool kernel_file_accepts(const char *path, const char *value);
/* Whether `value` protects more than `other`. False unless both are known. */
bool kernel_file_is_stronger(const char *path, const char *value, const char *other);
/* The number of the CPU whose file this is. */
long kernel_file_cpu(const char *path);

/* Replaces `value` with any file's first line; of a bracketed choice, with the chosen word. */
int kernel_file_read(const char *path, Buffer *value);
/* False also if it cannot be read. */
bool kernel_file_holds(const char *path, const char *value);
/* Appends, as wire texts, the path of each file that a run may set. SMT precedes the CPUs. */
void kernel_file_list_settable(Buffer *paths);
/* The same without the knobs that daemons retune: any write by others to these ends a lease. */
void kernel_file_list_watched(Buffer *paths);
