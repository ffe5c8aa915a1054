/* The host's side of a visit: its setting, its sameness, and our own place on its CPUs. */
#pragma once

#include "run/state.h"

/* Returns the facts that prove the configuration's setting. */
Facts *host_setup_apply(Run *run, const Configuration *configuration, GError **error);
/* Fails once the lease or the claim is lost. */
bool host_setup_check_held(const Run *run, GError **error);
/* That too, and if the host's software has changed. Reconnects to a restarted libvirt. */
bool host_setup_check_run(const Run *run, const Facts *now, GError **error);
/* Fails if someone else has changed a knob: any, or only one that the study does not set. */
bool host_setup_check_as_found(const Run *run, bool wholly, GError **error);
/* Where no guardian keeps other VMs away, the report must say that there were some. */
bool host_setup_note_other_vms(const Run *run, GError **error);
/* The second fails if anyone has written to a knob since the first, whatever it reads now. */
bool host_setup_watch(const Run *run, GError **error);
bool host_setup_check_unwritten(const Run *run, GError **error);
/* Moves the host's agents, and this process if it is on the host, off the guest's cores. */
bool host_setup_step_aside(const Run *run, const CpuSet *housekeeping, GError **error);
