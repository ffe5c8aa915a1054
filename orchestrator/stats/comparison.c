/*
 * Computes every figure of a report once, so that all formats agree: first each result's ratios,
 * then each configuration's summary, and last the verdicts on all of them together.
 */
#include "stats/comparison.h"

#include "base/base.h"

#include <math.h>

/* For an import, which names none. */
#define DEFAULT_PRECISION 0.02

const RunConfiguration *comparison_default_baseline(const RunData *run)
{
    const RunConfiguration *named = run_data_configuration(run, run->record.baseline);
    if (named || run->configurations->len == 0)
        return named;
    return run->configurations->pdata[0];
}

bool comparison_has_guests(const Comparison *comparison)
{
    for_each(RunConfiguration, configuration, comparison->configurations)
        if (configuration->record.place == PLACE_GUEST)
            return true;
    return false;
}

bool comparison_has_headline(const Comparison *comparison)
{
    for_each_struct(const OverallValue, overall, comparison->summary)
        if (overall->configuration != comparison->baseline && overall->results > 0)
            return true;
    return false;
}

bool comparison_has_two_figures(const Comparison *comparison, const OverallValue *overall)
{
    return overall->configuration != comparison->baseline && comparison->summarized > 0 &&
           overall->results > comparison->summarized;
}

const OverallValue *comparison_overall(const Comparison *comparison,
                                       const RunConfiguration *configuration)
{
    for_each_struct(const OverallValue, overall, comparison->summary)
        if (overall->configuration == configuration)
            return overall;
    return NULL;
}

const ComparedValue *compared_result_value(const ComparedResult *result,
                                           const RunConfiguration *configuration)
{
    for_each_struct(const ComparedValue, value, result->values)
        if (value->configuration == configuration)
            return value;
    return NULL;
}

static void add_result(Comparison *comparison, const Series *series)
{
    ComparedResult result = { .series = series,
                              .values = g_array_new(false, false, sizeof(ComparedValue)) };
    const Cell *base = &series->cells[comparison->baseline->position];
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const Cell *cell = &series->cells[configuration->position];
        if (cell->samples == 0)
            continue;
        ComparedValue value = { configuration, cell, estimate_baseline() };
        if (cell == base)
            value.estimate.rounds = (int)cell->rounds->len;
        else
            value.estimate = estimate_ratio(cell, base, series->better);
        g_array_append_val(result.values, value);
    }
    if (result.values->len > 0)
        g_array_append_val(comparison->results, result);
    else
        g_array_unref(result.values);
}

static bool has_samples(const Comparison *comparison, const RunConfiguration *configuration)
{
    for_each_struct(const ComparedResult, result, comparison->results)
        if (result->series->cells[configuration->position].samples > 0)
            return true;
    return false;
}

static void summarize(Comparison *comparison)
{
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const OverallValue overall = { configuration, estimate_baseline(), 0, estimate_baseline() };
        if (has_samples(comparison, configuration))
            g_array_append_val(comparison->summary, overall);
    }

    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    for_each_struct(ComparedResult, result, comparison->results) {
        guint ratios = 0;
        for_each_struct(const ComparedValue, value, result->values)
            ratios += !isnan(value->estimate.ratio);
        result->in_summary = ratios == comparison->summary->len;
        if (result->in_summary)
            g_ptr_array_add(shared, (Series *)result->series);
    }
    comparison->summarized = shared->len;

    for_each_struct(OverallValue, overall, comparison->summary) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for_each_struct(const ComparedResult, result, comparison->results) {
            const ComparedValue *value = compared_result_value(result, overall->configuration);
            if (value && !isnan(value->estimate.ratio))
                g_ptr_array_add(own, (Series *)result->series);
        }
        overall->results = own->len;
        if (overall->configuration == comparison->baseline)
            continue;
        guint position = overall->configuration->position;
        overall->shared = overall->estimate =
            estimate_summary(own, position, comparison->baseline->position);
        if (own->len != shared->len)
            overall->shared = estimate_summary(shared, position, comparison->baseline->position);
    }
}

/* The summary's claims are among those whose error rate is held. */
static void judge(Comparison *comparison)
{
    g_autoptr(GPtrArray) estimates = g_ptr_array_new();
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(ComparedValue, value, result->values)
            g_ptr_array_add(estimates, &value->estimate);
    for_each_struct(OverallValue, overall, comparison->summary) {
        g_ptr_array_add(estimates, &overall->estimate);
        if (comparison_has_two_figures(comparison, overall))
            g_ptr_array_add(estimates, &overall->shared);
    }
    estimates_judge(estimates, comparison->margin);
    /* Where both are one figure, it is one claim. */
    for_each_struct(OverallValue, overall, comparison->summary)
        if (overall->results == comparison->summarized)
            overall->shared = overall->estimate;
}

Comparison *comparison_new(const RunData *run, const RunConfiguration *baseline,
                           GPtrArray *configurations, const GPtrArray *workloads)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .baseline = baseline,
        .margin = 2 * (run->record.precision > 0 ? run->record.precision : DEFAULT_PRECISION),
        .configurations = g_ptr_array_ref(configurations),
        .results = g_array_new(false, false, sizeof(ComparedResult)),
        .empty_workloads = g_ptr_array_new(),
        .summary = g_array_new(false, false, sizeof(OverallValue)),
        .collections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    for_each(RunWorkload, workload, workloads) {
        GPtrArray *collection = series_collect(run, workload);
        g_hash_table_insert(comparison->collections, workload, collection);
        guint before = comparison->results->len;
        for_each(const Series, series, collection)
            add_result(comparison, series);
        if (comparison->results->len == before)
            g_ptr_array_add(comparison->empty_workloads, workload);
    }
    summarize(comparison);
    judge(comparison);
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    for_each_struct(ComparedResult, result, comparison->results)
        g_array_unref(result->values);
    g_array_unref(comparison->results);
    g_array_unref(comparison->summary);
    g_ptr_array_unref(comparison->empty_workloads);
    g_ptr_array_unref(comparison->configurations);
    g_hash_table_unref(comparison->collections);
    g_free(comparison);
}
