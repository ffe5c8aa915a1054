/* The built-in studies and workloads, whatever files of those names lie in the working directory.
 */
#pragma once

#include "study/study.h"

Study *study_load_built_in(const char *name, GError **error);
/* Those that match a glob, or all where `globs` is NULL. A glob that matches none is refused. */
GPtrArray *built_in_workloads(const char *const *globs, WorkloadSize size, GError **error);
