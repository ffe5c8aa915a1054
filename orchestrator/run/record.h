/* The run's entry in the store: all that is needed to understand it, and to repeat it. */
#pragma once

#include "run/state.h"

bool record_start(Run *run, GError **error);
/* Parts of the entry, for comparing with an earlier one's. */
json_t *record_describe_software(const RunRequest *request);
json_t *record_describe_cores(const Placement *placement);
