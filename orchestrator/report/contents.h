/* What a report says, whatever its format. It points into its run, which must outlive it. */
#pragma once

#include "base/base.h"
#include "report/report.h"

#define DRAINED_BYTES 65536

/* A mitigation in which a column differs from the baseline, and that no known workload pays for. */
typedef struct {
    const Mitigation *mitigation;
    const char *exercised_by; /* the one of its row's two lists that applies */
} Unexercised;

typedef struct {
    const RunConfiguration *configuration;
    VisitState *state;            /* of its first ok visit; empty if there is none */
    GArray *unexercised;          /* Unexercised */
    GPtrArray *unknown_workloads; /* char: those not built in, which may exercise them after all */
} ReportColumn;

typedef struct {
    const RunData *run;
    bool colour;
    ReportDrain drain;
    Comparison *comparison;
    GArray *columns;           /* ReportColumn: one for each of the comparison's configurations */
    GPtrArray *executions;     /* RunExecution: all that were chosen, in the order they were made */
    GPtrArray *failures;       /* RunExecution: those of them that failed */
    GPtrArray *failure_groups; /* arrays of those that failed alike */
    GPtrArray *uncounted_visits;    /* RunVisit: void or failed */
    GPtrArray *void_visits;         /* RunVisit: those of them that no interruption explains */
    GPtrArray *disturbed_visits;    /* RunVisit */
    GPtrArray *disturbed_samples;   /* RunExecution: of the visits that passed */
    GPtrArray *caveats;             /* char: what must be known before any figure is read */
    GPtrArray *warnings;            /* char: all else to be aware of */
    const GPtrArray *counter_names; /* char: of all runs in one file of CSV, which has one header */
    /* Only a format that sets the runs against each other gets these two. */
    History *history;   /* NULL without earlier runs */
    bool has_successor; /* a later run of its study on its host is reported with it */
} Report;

/* Both refuse a baseline, configuration or workload that the run lacks. */
bool report_check_options(const RunData *run, const ReportOptions *options, GError **error);
Report *report_new(const RunData *run, const ReportOptions *options, GError **error);
void report_free(Report *report);
/* The run that a configuration was measured in, which in a pair is not the report's. */
static inline const RunData *report_run_of(const Report *report,
                                           const RunConfiguration *configuration)
{
    const Pair *pair = report->comparison->pair;
    return pair ? pair->runs[pair_side_of(configuration)] : report->run;
}

static inline bool report_is_emulated_in(const Report *report,
                                         const RunConfiguration *configuration)
{
    return run_data_is_emulated_in(report_run_of(report, configuration), configuration);
}

/* The column of a configuration that the report has. */
const ReportColumn *report_column_of(const Report *report, const RunConfiguration *configuration);

/* Fills `caveats` and `warnings` from the rest. */
void warnings_add(Report *report);

/* Something that the guest and the host had in common in a run, or in which they still differed. */
typedef struct {
    const char *key;                   /* its kind, for scripts */
    const char *name;                  /* of the vulnerability or the workload; else NULL */
    char *label;                       /* for people */
    GPtrArray *values[PLACE_HOST + 1]; /* char: by place, each that was seen, once */
    char *joined[PLACE_HOST + 1];      /* the same, with "or" between them */
    bool is_mitigation;
    bool is_same;
} PlaceAspect;

/* PlaceAspect: those that are known of both places, so none unless both have samples. */
GPtrArray *places_compare(const Report *report);

/* May empty `out`, which must be the very text that the format was given. */
static inline void report_drain(const Report *report, GString *out)
{
    if (!report->drain.take || out->len < DRAINED_BYTES)
        return;
    report->drain.take(out, report->drain.context);
    g_string_truncate(out, 0);
}

/* The formats. Each appends to `out`, and `reports` holds Report. */
void report_text(const Report *report, GString *out);
void report_text_fleet(const GPtrArray *reports, GString *out);
void report_text_check(const History *history, GString *out);
void report_markdown(const Report *report, GString *out);
void report_markdown_fleet(const GPtrArray *reports, GString *out);
void report_markdown_check(const History *history, GString *out);
void report_json(const Report *report, GString *out);
void report_json_check(const History *history, GString *out);
void report_xml_pts(const Report *report, GString *out);
void report_xml_junit(const History *history, GString *out);
void report_csv(const Report *report, GString *out);
void report_benchstat(const Report *report, GString *out);
void report_html(const GPtrArray *reports, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)
