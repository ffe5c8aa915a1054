/* The host's side of a visit: its setting, its sameness, and our own place on its CPUs. */
#pragma once

#include "run/state.h"

/* Returns the facts that prove the configuration's setting. */
Facts *host_setup_apply(Run *run, const Configuration *configuration, GError **error);
/* Fails if the run may not go on: the lease is lost, or the host's software has changed. */
bool host_setup_check_run(const Run *run, const Facts *now, GError **error);
/* Fails if someone else has changed a knob: any, or only one that the study does not set. */
bool host_setup_check_as_found(const Run *run, bool wholly, GError **error);
/* Where no guardian keeps other VMs away, the report must say that there were some. */
bool host_setup_note_other_vms(const Run *run, GError **error);
/* Moves the host's agents and every thread of this process off the guest's cores. */
bool host_setup_step_aside(const Run *run, const CpuSet *housekeeping, GError **error);
