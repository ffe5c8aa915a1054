/* What else went on, on the workloads' CPUs, while a sample ran. Its result plays no part. */
#pragma once

#include "host/load.h"

#include <jansson.h>

/* Time that the workload's CPUs lost to one cause. */
typedef struct {
    double total_s;
    double worst_s; /* on any one of them */
    int worst_cpu;
} Loss;

/* What is not known is NAN, or -1. */
typedef struct {
    double seconds;
    double window_s; /* see Load */
    int cpus;
    double own_s;   /* of CPU time, by the vCPUs or the sandbox */
    double delay_s; /* that vCPUs were ready to run and had to wait */
    double other_s; /* of CPU time, by anything else; in place host only user time */
    int64_t throttles;
    Loss programs;  /* that other programs certainly took */
    Loss displaced; /* that vCPUs waited while other work, the kernel's too, had their CPU */
    Loss stolen;    /* by a hypervisor around the host */
    Loss throttled;
} Disturbance;

Disturbance disturbance_between(const LoadReading *before, const LoadReading *after,
                                const LoadScope *scope);
/* Why the sample cannot be trusted, or NULL. */
char *disturbance_judge(const Disturbance *disturbance);
json_t *disturbance_to_json(const Disturbance *disturbance);
