/* The words with which every format for people leads. Each result is the caller's. */
#pragma once

#include "report/contents.h"
#include "report/figures.h"

#define HARDEST_HIT_SHOWN 3
/* How much of a run's uuid, or of the name that an import gave it, is shown. */
#define UUID_SHOWN 8
#define LABEL_SHOWN 60
#define FLEET_HEADING "Overall performance of %u hosts, each against its own baseline"

typedef struct {
    const Series *series;
    const Estimate *estimate;
} Hit;

typedef struct {
    Figure ns;          /* "900.0", or "900.0 to 2400" */
    const char *source; /* the words that follow it; NULL if the time is not known */
} FlushTime;

/* "Run 3 (5f0c2a9e)". With -1 for `longest_label`, an import's name is not cut. */
char *answer_name_run(const RunData *run, int longest_label);
/* "Run 3 (5f0c2a9e) of l1tf on lab1, 2026-01-15T02:00:00Z" */
char *answer_title(const RunData *run);
/* A paragraph for each: "Note of 2026-01-15: ...". */
GPtrArray *answer_notes(const RunData *run);
/* The same, or what a pair is called. */
char *answer_title_report(const Report *report);
/* What the overall figures are, or why there are none. */
char *answer_heading(const Comparison *comparison);
/* Of a summary, overall or of a class, that is not the baseline's. */
Headline answer_headline_of(const Comparison *comparison, const OverallValue *overall);
/* The configuration's headline, or that it is the baseline or has no samples. */
Headline answer_headline(const Comparison *comparison, const RunConfiguration *configuration);
/* Which results that covers, and the figure over the shared ones. NULL if all have all results. */
char *answer_coverage(const Comparison *comparison, const RunConfiguration *configuration);
/* A sentence that names what the overall figures lack, or NULL. */
char *answer_left_out(const Comparison *comparison);
/*
 * Hit, worst first: the configuration's greatest losses among the results that count overall, one a
 * workload. A loss that has an interval is among them only if it is established.
 */
GArray *answer_hardest_hit(const Comparison *comparison, const RunConfiguration *configuration);
FlushTime answer_flush_time(const Report *report, const RunConfiguration *configuration);
/*
 * Lines for a configuration: how it differs from the others, in the kernel's words, what is not
 * exercised, what a flush takes, and its hardest hits.
 */
GPtrArray *answer_remarks(const Report *report, const ReportColumn *column);
/* "ns, lower is better; storage; stand-in" */
char *answer_describe_series(const Series *series);
/* Whether the report has one configuration, and so gives spreads in place of ratios. */
bool answer_is_alone(const Comparison *comparison);
/* "std dev 1.2%, range 98.00-103.1, 95% interval +-1.1%". NULL for a single sample. */
char *answer_describe_spread(const Cell *cell);
/* "redis: get", or the workload alone; "redis 7.0: get" beside another version's. */
char *answer_name_series(const Series *series);
/* "full, round 2, attempt 2" */
char *answer_name_visit(const RunVisit *visit);
/* "Failed: redis in full, rounds 1, 2", for one of a report's `failure_groups`. */
char *answer_name_failures(const GPtrArray *group);

/* The names of all but the baselines, borrowed. Hosts differ in them, as in their mitigations. */
GPtrArray *answer_fleet_configurations(const GPtrArray *reports);
/* "lab1, emulated" */
char *answer_fleet_host(const Report *report);
