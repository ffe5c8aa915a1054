/* What else went on, on the workloads' CPUs, while a sample ran. Its result plays no part. */
#pragma once

#include "link/link.h"

#include <jansson.h>

typedef struct {
    const CpuSet *cpus;
    int qemu_pid;     /* 0 in place host */
    bool qemu_shares; /* its other threads have no core of their own */
} Surroundings;

typedef struct {
    GHashTable *host;    /* path -> content */
    GHashTable *sandbox; /* likewise, of its own /proc; NULL for a guest */
    int64_t taken_us;
} LoadReading;

/* What is not known is NAN, or -1. */
typedef struct {
    double seconds;
    int cpus;
    double own_s;    /* of CPU time, by the vCPUs or the sandbox */
    double delay_s;  /* that vCPUs were ready to run and had to wait */
    double other_s;  /* of CPU time, by anything else */
    double stolen_s; /* by a hypervisor around the host */
    double mhz;
    int64_t throttles;
} Disturbance;

/* `sandbox` is NULL for a guest. A reading that fails is empty. */
LoadReading load_read(Link *host, Link *sandbox, const Surroundings *surroundings);
void load_reading_clear(LoadReading *reading);

Disturbance disturbance_between(const LoadReading *before, const LoadReading *after,
                                const Surroundings *surroundings);
/* Why the sample cannot be trusted, or NULL. */
char *disturbance_judge(const Disturbance *disturbance);
json_t *disturbance_to_json(const Disturbance *disturbance);
