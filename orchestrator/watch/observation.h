/* What a series of readings has shown of a host and its VMs. No I/O. */
#pragma once

#include "watch/reading.h"

/* The first and the last value of a count that only rises. */
typedef struct {
    double first;
    double last;
    int64_t first_us; /* 0 before the first */
    int64_t last_us;
} Rise;

typedef struct {
    char *name; /* no other in the observation has it */
    Route route;
    int vcpus;
    bool is_real_time;
    bool has_started; /* the first reading lacked it */
    bool has_ended;   /* the latest lacks it */
    Rise cpu_s;
    Rise counts[EVENT_KINDS];
} ObservedVm;

typedef struct {
    GPtrArray *vms;          /* ObservedVm */
    GHashTable *by_identity; /* the same */
    GHashTable *names;
    int readings;
    CpuTicks first_ticks;
    CpuTicks last_ticks;
    double peak_cpus; /* NAN before the second ticks */
} Observation;

Observation *observation_new(void);
void observation_free(Observation *observation);
/* `vms` has VmReading. Those that `names` does not choose are left out. */
void observation_add_vms(Observation *observation, const GPtrArray *vms, const char *const *names);
void observation_add_ticks(Observation *observation, CpuTicks ticks);
/* How many of the host's CPUs were busy on average, or NAN. */
double observation_mean_cpus(const Observation *observation);

Activity observed_activity(const ObservedVm *vm);
/* Between its first reading and its last. */
double observed_seconds(const ObservedVm *vm);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observation, observation_free)
