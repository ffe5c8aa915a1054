/* The words with which every format for people leads. Each result is the caller's. */
#pragma once

#include "report/contents.h"
#include "report/figures.h"

#define HARDEST_HIT_SHOWN 3

typedef struct {
    const Series *series;
    const Estimate *estimate;
} Hit;

/* "Run 3 (5f0c2a9e) of l1tf on lab1, 2026-01-15T02:00:00Z" */
char *answer_title(const RunData *run);
/* What the overall figures are, or why there are none. */
char *answer_heading(const Comparison *comparison);
/* The configuration's headline, or that it is the baseline or has no samples. */
Standing answer_standing(const Comparison *comparison, const RunConfiguration *configuration);
/* Which results that covers, and the figure over the shared ones. NULL if all have all results. */
char *answer_coverage(const Comparison *comparison, const RunConfiguration *configuration);
/* A sentence that names what the overall figures lack, or NULL. */
char *answer_left_out(const Comparison *comparison);
/*
 * Hit, worst first: the configuration's greatest losses, one a workload. A loss that has an
 * interval is among them only if it is established.
 */
GArray *answer_hardest_hit(const Comparison *comparison, const RunConfiguration *configuration);
/*
 * Lines for the comparison's configuration at `index`: how it differs from the others, in the
 * kernel's words, what a flush takes, and its hardest hits.
 */
GPtrArray *answer_remarks(const Report *report, guint index);
/* "ns, lower is better; stand-in" */
char *answer_describe_series(const Series *series);
