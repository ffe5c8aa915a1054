/*
 * A workload may need a CPU flag. A guest's CPU can lack one that the host's has, so only a visit
 * shows which workloads a configuration can run.
 */
#pragma once

#include "run/state.h"

/* Learns from a visit's state. Flags that it does not show count as present. */
void cpu_flags_note(const Run *run, const Configuration *configuration, const VisitState *state);
bool cpu_flags_allow(const Run *run, const Configuration *configuration, const Workload *workload);
