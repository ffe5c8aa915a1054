/* One workload, once, in a visit: run, witnessed by KVM's counters if any, and committed. */
#pragma once

#include "run/visit.h"

/* A workload that fails is stored as such and is no error. A disturbed sample is taken again. */
bool sample_take(Visit *visit, ScheduledWorkload *entry, GError **error);
/* Drops the workload from that place if it has failed there in this way before. */
void sample_count_failure(Run *run, ScheduledWorkload *entry, Site site, const char *failure);
