/* One workload, once, in a visit: run, witnessed by KVM's counters if any, and committed. */
#pragma once

#include "run/visit.h"

/* A workload that fails is stored as such and is no error. A disturbed sample is taken again. */
bool sample_take(Visit *visit, ScheduledWorkload *entry, GError **error);
/* Returns whether the workload is dropped from the place, as it is after two failures alike. */
bool sample_count_failure(RunPlace *place, const ScheduledWorkload *entry, const char *failure);
