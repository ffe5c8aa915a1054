/* One workload, once, in a visit: run, witnessed by KVM's counters if any, and committed. */
#pragma once

#include "run/visit.h"

/* A workload that fails is stored as such and is no error. */
bool sample_take(const Visit *visit, ScheduledWorkload *entry, GError **error);
