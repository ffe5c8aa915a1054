/* The built-in studies and workloads. */
#pragma once

#include "study/study.h"

/* Sorted. */
GStrv catalog_study_names(void);
/* Every variant of every built-in workload, sorted by name: Workload. */
GPtrArray *catalog_workloads(WorkloadSize size, GError **error);
/* Those that match a glob, or all where `globs` is NULL. A glob that matches none is refused. */
GPtrArray *catalog_matching_workloads(const char *const *globs, WorkloadSize size, GError **error);
/* The file behind a study, a workload or one of its variants. Suggests the nearest name. */
const char *catalog_source(const char *name, GError **error);
/* The file behind a built-in study, or NULL. */
const char *catalog_study_source(const char *name);
/* Whether a file of this name and text is a built-in study, unchanged. */
bool catalog_is_study(const char *name, const char *text);
