/* Every figure of a report. It points into its run, which must outlive it. */
#pragma once

#include "stats/estimate.h"

typedef struct {
    const RunConfiguration *configuration;
    const Cell *cell;
    Estimate estimate;
} ComparedValue;

typedef struct {
    const Series *series;
    GArray *values; /* ComparedValue, for each chosen configuration that has samples */
    bool in_summary;
} ComparedResult;

typedef struct {
    const RunConfiguration *configuration;
    Estimate estimate; /* the headline: over all the results that it has a ratio for */
    guint results;     /* how many those are */
    Estimate shared;   /* over the results that every configuration has a ratio for */
} OverallValue;

typedef struct {
    const RunConfiguration *baseline; /* NULL only if the run has no configurations */
    double margin;                    /* a fraction: twice the precision */
    GPtrArray *configurations;        /* RunConfiguration: the chosen ones */
    GArray *results;                  /* ComparedResult */
    GPtrArray *empty_workloads;       /* RunWorkload: chosen, but without a sample that counts */
    GArray *summary;                  /* OverallValue, for each configuration that has samples */
    guint summarized;                 /* how many results every configuration has a ratio for */
    GHashTable *collections;          /* each chosen RunWorkload -> its Series */
} Comparison;

/*
 * Compares these of the run's configurations, `baseline` among them, on these of its workloads.
 * A configuration without any sample has no say in which results are shared.
 */
Comparison *comparison_new(const RunData *run, const RunConfiguration *baseline,
                           GPtrArray *configurations, const GPtrArray *workloads);
void comparison_free(Comparison *comparison);

/* The run's own baseline, else its first configuration, else NULL. */
const RunConfiguration *comparison_default_baseline(const RunData *run);
bool comparison_has_guests(const Comparison *comparison);
/* Whether any configuration has an overall ratio to the baseline. */
bool comparison_has_headline(const Comparison *comparison);
/* Whether the headline covers more than the shared results, and there are some of those. */
bool comparison_has_two_figures(const Comparison *comparison, const OverallValue *overall);
/* Each is NULL if the configuration has no samples. */
const OverallValue *comparison_overall(const Comparison *comparison,
                                       const RunConfiguration *configuration);
const ComparedValue *compared_result_value(const ComparedResult *result,
                                           const RunConfiguration *configuration);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
