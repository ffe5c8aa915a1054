/* What each of the workload's CPUs did between two readings of the host's /proc and /sys. */
#pragma once

#include "link/link.h"

#define POWER_ZONES "/sys/class/powercap/intel-rapl:"

/* The kernel counts load in ticks, which say little of a shorter time. */
#define SHORTEST_JUDGED_S 1.0

/* A guest or a sandbox, whose work is the workload's own. */
typedef struct {
    int qemu_pid; /* 0 in place host */
    int vcpus;
    const int *host_cpu;   /* by vCPU; NULL if they float, which makes all of QEMU unpinned */
    int sandbox_pid;       /* of its process 1; 0 unless a sandbox runs on the shared CPUs */
    Link *sandbox;         /* to that one */
    const GArray *workers; /* int: the kernel's threads for that QEMU; may be NULL */
} LoadOwner;

typedef struct {
    const CpuSet *cpus;      /* the workload's */
    const CpuSet *shared;    /* those of them on which its unpinned part may run; NULL for none */
    const LoadOwner *owners; /* at least one, and all of one kind */
    int owner_count;
} LoadScope;

/* The tables hold path -> content. Each is NULL if it was not read, or could not be. */
typedef struct {
    GHashTable *cpus;      /* the CPUs' counters, of energy too */
    GHashTable *qemu;      /* the processes and threads of the guests */
    GHashTable *sandbox;   /* the processes in each one's own /proc, by keys that tell them apart */
    GHashTable *processes; /* the host's, in place host */
    GHashTable *threads;   /* of those processes outside the sandbox that have several */
    double processes_age_s; /* by which those two are older than the reading */
    int64_t started_us;
    int64_t ended_us;
} LoadReading;

typedef struct {
    double user_s; /* this includes a guest's time */
    double system_s;
} CpuTime;

/* What is not known is NAN. */
typedef struct {
    int cpu;
    CpuTime busy;       /* of all tasks, as the timer tick found them */
    double awake_s;     /* not idle and not stolen; exact unless the kernel has nohz=off */
    CpuTime vcpus;      /* of those that are pinned to it */
    double delay_s;     /* that those vCPUs were ready to run and had to wait */
    double outsiders_s; /* of threads outside the sandbox that were last seen on it; 0 if unknown */
    double stolen_s;    /* by a hypervisor around the host */
    double throttled_s; /* for heat, in episodes that have ended */
    double throttles;   /* thermal events of its core and its package */
} CpuLoad;

typedef struct {
    double seconds;  /* between the readings */
    double window_s; /* with the time of the readings, during which the counters ran too */
    int count;
    CpuLoad *cpus;
    CpuTime unpinned;        /* the workload's own, somewhere on the shared CPUs */
    double floating_delay_s; /* that vCPUs which float were ready to run and had to wait */
    double outsiders_s; /* of all programs outside the sandbox, on any CPU; NAN if any is hidden */
} Load;

/* `last` is the reading before the scope's last sample, or else empty. */
LoadReading load_read_before(Link *host, const LoadScope *scope, const LoadReading *last);
LoadReading load_read_after(Link *host, const LoadScope *scope, const LoadReading *before);
void load_reading_clear(LoadReading *reading);

Load load_between(const LoadReading *before, const LoadReading *after, const LoadScope *scope);
void load_clear(Load *load);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoadReading, load_reading_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Load, load_clear)
