/* One workload, once, in a booted guest: run, witnessed by KVM's counters, and committed. */
#pragma once

#include "guest/guest.h"
#include "run/state.h"

typedef struct {
    Run *run;
    Guest *guest;
    int64_t visit_id;
    int patience;
} SampleSite;

/* A workload that fails is stored as such and is no error. */
bool sample_take(const SampleSite *site, ScheduledWorkload *entry, GError **error);
