/* What a report says, whatever its format. It points into its run, which must outlive it. */
#pragma once

#include "base/array.h"
#include "report/report.h"
#include "stats/history.h"

typedef struct {
    const RunData *run;
    bool colour;
    ReportDrain drain;
    Comparison *comparison;
    /* VisitState: for each of the comparison's configurations, that of its first ok visit. */
    GPtrArray *states;
    GPtrArray *executions;  /* RunExecution: all that were chosen, in the order they were made */
    GPtrArray *failures;    /* RunExecution: those of them that failed */
    GPtrArray *void_visits; /* RunVisit: void or failed */
    GPtrArray *disturbed_visits;    /* RunVisit */
    GPtrArray *disturbed_samples;   /* RunExecution: of the visits that passed */
    GPtrArray *caveats;             /* char: what must be known before any figure is read */
    GPtrArray *warnings;            /* char: all else to be aware of */
    const GPtrArray *counter_names; /* char: of all runs in one file of CSV, which has one header */
    /* reports_recall() sets these two. */
    History *history;   /* NULL without earlier runs */
    bool has_successor; /* a later run of its study on its host is reported with it */
} Report;

/* Refuses a baseline, configuration or workload that the run lacks. */
bool report_check_options(const RunData *run, const ReportOptions *options, GError **error);
/* Refuses the same. */
Report *report_new(const RunData *run, const ReportOptions *options, GError **error);
void report_free(Report *report);
/* May empty `out`, which must be the very text that the format was given. */
void report_drain(const Report *report, GString *out);
/* Fills `caveats` and `warnings` from the rest. */
void report_add_warnings(Report *report);

/* Arrays of RunExecution: the failures of one workload in one configuration that ended alike. */
GPtrArray *report_group_failures(const Report *report);

/* "redis: get", or the workload alone; "redis 7.0: get" beside another version's. */
char *series_title(const Series *series);

/* The formats. Each appends to `out`. */
void report_text(const Report *report, GString *out);
void report_json(const Report *report, GString *out);
void report_csv(const Report *report, GString *out);
void report_markdown(const Report *report, GString *out);
void report_benchstat(const Report *report, GString *out);
void report_pts(const Report *report, GString *out);
/* One page for all of `reports`, which holds Report. */
void report_html(const GPtrArray *reports, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)
