/* What a comparison of two runs says of the runs themselves. Nothing here is escaped or wrapped. */
#pragma once

#include "report/contents.h"

#define CHANGES_HEADING "What changed from a to b"
#define NO_CHANGES "Nothing that both runs recorded."

typedef struct {
    char *what;
    char *values[PAIR_SIDES];
    GPtrArray *configurations; /* char, borrowed: where it changed; empty if in all of them */
} Change;

/* Change: in all that both runs recorded. */
GPtrArray *changes_list(const Report *report);
/* "vCPUs, in smt-off", for the caller to free. */
char *changes_name(const Change *change);
/* A line for each, with long values cut short. */
GPtrArray *changes_describe(const Report *report);
/* A line for each run, as "a: Run 3 (5f0c2a9e) of l1tf on lab1", and for each of its notes. */
GPtrArray *changes_name_runs(const Pair *pair);
/* Adds the caveats and warnings that come of there being two runs. */
void changes_warn(Report *report);
