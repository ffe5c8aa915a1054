/* The mitigations in which a configuration differs from the baseline, and that nothing pays for. */
#pragma once

#include "report/contents.h"

#define NOT_EXERCISED "not exercised"

/* Fills each column's `unexercised` and `unknown_workloads`, and marks the comparison. */
void exercise_judge(Report *report);
/* Lines for the column, each beginning with NOT_EXERCISED. There may be none. */
GPtrArray *exercise_describe(const ReportColumn *column);
/* The built-in workload that would show its cost, for the caller to free. NULL if none would. */
char *exercise_suggest(const Unexercised *unexercised);
