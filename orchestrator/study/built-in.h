/* The built-in studies and workloads, whatever files of those names lie in the working directory.
 */
#pragma once

#include "study/study.h"

Study *study_load_built_in(const char *name, GError **error);
/* The packages of the workloads that match, sorted. A glob that matches none is refused. */
GStrv built_in_packages(const char *const *globs, GError **error);
