/* Which of a run's workloads are built-in ones, as far as its record tells. */
#pragma once

#include "store/run-data.h"

/* By name, the catalogue's Workload for each of them. The table is the caller's. */
GHashTable *built_in_workloads(const RunData *run);
/* Gives their classes to a run that vmtax measured, or exported, before it recorded classes. */
void built_in_lend_classes(RunData *run);
