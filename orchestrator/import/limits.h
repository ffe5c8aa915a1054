/* The limits and the wording that the readers of all formats share. For import/ alone. */
#pragma once

#include "store/run-data.h"

#define EXPECTED_KINDS                                                                             \
    "expected a vmtax store, samples as CSV, or PTS's composite.xml or an export of it"
#define NO_DIRECTION "Some rows do not say which is better, so higher is taken to be."

/* Refuses a run with more configurations than can be compared. `name` is the file's. */
bool limits_check_width(const char *name, const RunData *run, GError **error);
/* A comparison has a cell for each result and configuration, whether or not that has a value. */
bool limits_check_cells(const char *name, size_t results, size_t configurations, GError **error);
