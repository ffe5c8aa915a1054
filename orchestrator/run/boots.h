/*
 * A study that names the host's boot parameters or kernel boots the host for each visit. A
 * controller waits for it. On the host itself the process ends, and a unit starts the next.
 */
#pragma once

#include "run/state.h"

/* Holds the run's uuid in that next process, to show that no user has started it. */
#define AFTER_BOOT_VARIABLE "VMTAX_AFTER_BOOT"

/* Refuses a run that would lose a file in a reboot. A run that reboots nothing passes. */
bool boots_check_files(const Run *run, GError **error);
/*
 * Boots the host for this configuration. A controller then takes the host again, and on the host
 * itself the run gets its `rebooting_for`. `in_round` names the round's workloads.
 */
bool boots_reboot(Run *run, const Configuration *configuration, const char *label,
                  const char *const *in_round, GError **error);
/* Takes a host that has just come up, with a new plan and new places. */
bool boots_arrive(Run *run, GError **error);
/* Sets `failure`, and the run may go on, if the host did not come up as the configuration asks. */
bool boots_verify(const Run *run, const Configuration *configuration, GError **failure,
                  GError **error);
/* After the lease has ended, a controller sees the host back to normal. */
bool boots_return(Run *run, GError **error);
