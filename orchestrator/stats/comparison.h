/* Every figure of a report. It points into its run, which must outlive it. */
#pragma once

#include "stats/estimate.h"
#include "stats/pair.h"

typedef struct {
    const RunConfiguration *configuration;
    const Cell *cell;
    Estimate estimate;
    Difference difference; /* known only for a mechanism, and for a metric that may be zero */
} ComparedValue;

typedef struct {
    const Series *series;
    GArray *values;      /* ComparedValue, for each chosen configuration that has samples */
    bool counts_overall; /* it is not aside, nor a mechanism or a control beside other work */
    bool in_summary;     /* it counts, and every configuration has a ratio for it */
} ComparedResult;

typedef struct {
    const RunConfiguration *configuration;
    Estimate estimate; /* the headline: over all the results that it has a ratio for */
    guint results;     /* how many those are */
    Estimate shared;   /* over the results that every configuration has a ratio for */
    double least;      /* these two are of the ratios in the headline; NAN without any */
    double most;
    bool is_unexercised; /* see comparison_mark_unexercised() */
} OverallValue;

/* The summary as it would be if the report had only one class of work. */
typedef struct {
    WorkClass work_class;
    GArray *values;   /* OverallValue, for each configuration that has samples of the class */
    guint counted;    /* how many results it has that are not aside */
    guint summarized; /* how many of those every such configuration has a ratio for */
} ClassSummary;

typedef struct {
    const RunConfiguration *baseline; /* NULL only if the run has no configurations */
    const Pair *pair; /* NULL unless two runs are compared; then each NAME@a is a baseline */
    double margin;    /* a fraction: twice the precision */
    GPtrArray *configurations;  /* RunConfiguration: the chosen ones */
    GArray *results;            /* ComparedResult */
    GPtrArray *empty_workloads; /* RunWorkload: chosen, but without a sample that counts */
    GArray *summary;            /* OverallValue, for each configuration that has samples */
    guint counted;              /* how many results count overall */
    guint summarized;           /* how many of those every configuration has a ratio for */
    GArray *classes;            /* ClassSummary, for each class that has a result */
    GHashTable *collections;    /* each chosen RunWorkload -> its Series */
} Comparison;

/*
 * Compares these of the run's configurations, `baseline` among them, on these of its workloads.
 * A configuration without any sample has no say in which results are shared.
 */
Comparison *comparison_new(const RunData *run, const RunConfiguration *baseline,
                           GPtrArray *configurations, const GPtrArray *workloads);
/* The same of a pair's joined run. `configurations` has both sides of each, in their order. */
Comparison *comparison_of_pair(const Pair *pair, GPtrArray *configurations,
                               const GPtrArray *workloads);
void comparison_free(Comparison *comparison);
/*
 * For a configuration that differs from the baseline only in what no workload exercises. Finding no
 * difference then proves nothing, so those of its summaries that establish none become unclear.
 */
void comparison_mark_unexercised(Comparison *comparison, const RunConfiguration *configuration);

/* The run's own baseline, else its first configuration, else NULL. */
const RunConfiguration *comparison_default_baseline(const RunData *run);
/* The one that this configuration's ratios are relative to. */
const RunConfiguration *comparison_baseline_of(const Comparison *comparison,
                                               const RunConfiguration *configuration);
bool comparison_is_baseline(const Comparison *comparison, const RunConfiguration *configuration);
/* What the ratios are relative to, for a sentence. */
const char *comparison_name_baseline(const Comparison *comparison);
bool comparison_has_guests(const Comparison *comparison);
/* Whether any configuration has an overall ratio to the baseline. */
bool comparison_has_headline(const Comparison *comparison);
/* Whether the headline covers more than the shared results, and there are some of those. */
bool comparison_has_two_figures(const Comparison *comparison, const OverallValue *overall);
/* Whether it counts overall, and some configuration has no ratio for it. */
bool compared_result_is_left_out(const ComparedResult *result);
/* Each is NULL if the configuration has no samples. */
const OverallValue *comparison_overall(const Comparison *comparison,
                                       const RunConfiguration *configuration);
const OverallValue *class_summary_value(const ClassSummary *summary,
                                        const RunConfiguration *configuration);
const ComparedValue *compared_result_value(const ComparedResult *result,
                                           const RunConfiguration *configuration);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
