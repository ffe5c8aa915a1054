/*
 * A study that names the host's boot parameters or kernel boots the host for each visit. A
 * controller waits for it. On the host itself the process ends, and a unit starts the next.
 */
#pragma once

#include "run/state.h"

/*
 * Boots the host for this configuration and takes it again. ERROR_REBOOTING where this process must
 * end first. `failure` is set, and the run may go on, if the host did not come up as asked.
 */
bool boots_enter(Run *run, const Configuration *configuration, const char *label, GError **failure,
                 GError **error);
/* Takes a host that has just come up, as the first step of the process that carries a run on. */
bool boots_arrive(Run *run, Link *host, GError **error);
/* After the lease has ended, with this outcome: a controller sees the host back to normal. */
void boots_return(Run *run, GError **not_restored);
