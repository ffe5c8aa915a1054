/* The run's entry in the store: all that is needed to understand it, and to repeat it. */
#pragma once

#include "host/boot-line.h"
#include "run/state.h"

bool record_start(Run *run, GError **error);
/* Parts of the entry, as they are now. They point into `arena`. */
SoftwareRecord record_describe_software(const RunRequest *request, Arena *arena);
TextMap record_describe_devices(const GuestSpec *guest, Arena *arena);
const char *const *record_describe_cores(const Placement *placement, Arena *arena);

/* Gives each guest the memory that it had, on each node. By the rule it would follow today's. */
void record_read_memory(const RunSpec *spec, Study *study);

/* These read back what record_start() stored of a run that reboots. The topology has no nodes. */
NormalBoot record_normal_boot(const RunSpec *spec);
/* For each configuration an array of Core, or NULL if any is missing. The caller clears `topology`.
 */
GPtrArray *record_read_cores(const RunSpec *spec, Topology *topology);
