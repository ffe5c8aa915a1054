/* Drives the round loop of stats/rounds.h with real visits, within the run's time budget. */
#pragma once

#include "run/state.h"

/* Also ends, without an error, once the run has set `rebooting_for`. */
bool rounds_run(Run *run, GError **error);
