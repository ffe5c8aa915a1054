/* The run's entry in the store: all that is needed to understand it, and to repeat it. */
#pragma once

#include "host/boot-line.h"
#include "run/state.h"

bool record_start(Run *run, GError **error);
/* Parts of the entry, for comparing with an earlier one's. */
json_t *record_describe_software(const RunRequest *request);
json_t *record_describe_devices(const GuestSpec *guest);
json_t *record_describe_cores(const Placement *placement);

/* Gives each guest the memory that it had, on each node. By the rule it would follow today's. */
void record_read_memory(const json_t *resolved_study, Study *study);

/* These read back what record_start() stored of a run that reboots. The topology has no nodes. */
NormalBoot record_normal_boot(const json_t *resolved_study);
/* For each configuration an array of Core, or NULL if any is missing. The caller clears `topology`.
 */
GPtrArray *record_read_cores(const json_t *resolved_study, Topology *topology);
