/* The built-in studies and workloads. */
#pragma once

#include "study/workload.h"

/* Sorted. */
GStrv catalog_study_names(void);
/* Every variant of every built-in workload, sorted by name: Workload. */
GPtrArray *catalog_workloads(WorkloadSize size, GError **error);
/* The file behind a study, a workload or one of its variants. Suggests the nearest name. */
const char *catalog_source(const char *name, GError **error);
/* The file behind a built-in study, or NULL. */
const char *catalog_study_source(const char *name);
