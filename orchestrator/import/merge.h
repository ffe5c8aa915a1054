/* Makes one comparison of the runs of several files. For import/ alone. */
#pragma once

#include "store/run-data.h"

typedef struct {
    RunData *run;
    const char *file; /* for telling its configurations and warnings from the others' */
} MergePart;

/* A new run, with the first part's names. A store can take it only if it has no rounds. */
RunData *merge_runs(const MergePart *parts, guint count);
