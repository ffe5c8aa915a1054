/*
 * Computes every figure of a report once, so that all formats agree: first each result's ratios,
 * then each configuration's summaries, overall and by class, and last the verdicts on all of them
 * together.
 */
#include "stats/comparison.h"

#include "base/base.h"
#include "stats/unpaired.h"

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

const RunConfiguration *comparison_baseline_of(const Comparison *comparison,
                                               const RunConfiguration *configuration)
{
    if (comparison->pair)
        return pair_on_side(comparison->pair, configuration, PAIR_A);
    return comparison->baseline;
}

bool comparison_is_baseline(const Comparison *comparison, const RunConfiguration *configuration)
{
    return configuration == comparison_baseline_of(comparison, configuration);
}

const char *comparison_name_baseline(const Comparison *comparison)
{
    if (comparison->pair && comparison->configurations->len > PAIR_SIDES)
        return "the same configuration in run a";
    return comparison->baseline->record.name;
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
        if (!comparison_is_baseline(comparison, overall->configuration) && overall->results > 0)
            return true;
    return false;
}

bool comparison_has_two_figures(const Comparison *comparison, const OverallValue *overall)
{
    return !comparison_is_baseline(comparison, overall->configuration) &&
           comparison->summarized > 0 && overall->results > comparison->summarized;
}

bool compared_result_is_left_out(const ComparedResult *result)
{
    return result->counts_overall && !result->in_summary;
}

static OverallValue *find_value(const GArray *values, const RunConfiguration *configuration)
{
    for_each_struct(OverallValue, overall, values)
        if (overall->configuration == configuration)
            return overall;
    return NULL;
}

const OverallValue *comparison_overall(const Comparison *comparison,
                                       const RunConfiguration *configuration)
{
    return find_value(comparison->summary, configuration);
}

const OverallValue *class_summary_value(const ClassSummary *summary,
                                        const RunConfiguration *configuration)
{
    return find_value(summary->values, configuration);
}

const ComparedValue *compared_result_value(const ComparedResult *result,
                                           const RunConfiguration *configuration)
{
    for_each_struct(const ComparedValue, value, result->values)
        if (value->configuration == configuration)
            return value;
    return NULL;
}

static void compare_value(const Comparison *comparison, const Series *series, ComparedValue *value)
{
    guint position = value->configuration->position;
    guint baseline = comparison_baseline_of(comparison, value->configuration)->position;
    const Cell *base = &series->cells[baseline];
    bool has_difference = series->may_be_zero || series_is_mechanism(series);
    if (position == baseline) {
        value->estimate.rounds = (int)base->rounds->len;
    } else if (comparison->pair) {
        value->estimate = unpaired_ratio(series, position, baseline);
        if (has_difference)
            value->difference = unpaired_difference(series, position, baseline);
    } else {
        value->estimate = estimate_ratio(value->cell, base, series->better);
        if (has_difference)
            value->difference = estimate_difference(value->cell, base);
    }
}

static void add_result(Comparison *comparison, const Series *series)
{
    ComparedResult result = { .series = series,
                              .values = g_array_new(false, false, sizeof(ComparedValue)) };
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const Cell *cell = &series->cells[configuration->position];
        if (cell->samples == 0)
            continue;
        ComparedValue value = { configuration, cell, estimate_baseline(), { NAN, NAN, NAN, NAN } };
        compare_value(comparison, series, &value);
        g_array_append_val(result.values, value);
    }
    if (result.values->len > 0)
        g_array_append_val(comparison->results, result);
    else
        g_array_unref(result.values);
}

/* `results` holds ComparedResult, here and below. */
static bool has_samples(const GPtrArray *results, const RunConfiguration *configuration)
{
    for_each(const ComparedResult, result, results)
        if (result->series->cells[configuration->position].samples > 0)
            return true;
    return false;
}

/* Adds an empty OverallValue for each configuration that has samples of these results. */
static void add_values(const Comparison *comparison, const GPtrArray *results, GArray *values)
{
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const OverallValue overall = { configuration, estimate_baseline(),
                                       .shared = estimate_baseline(), .least = NAN, .most = NAN };
        if (has_samples(results, configuration))
            g_array_append_val(values, overall);
    }
}

static bool is_shared(const ComparedResult *result, const GArray *values)
{
    guint ratios = 0;
    for_each_struct(const ComparedValue, value, result->values)
        ratios += !isnan(value->estimate.ratio);
    return ratios == values->len;
}

/* `series` holds Series. */
static Estimate estimate_over(const Comparison *comparison, const GPtrArray *series,
                              const RunConfiguration *configuration)
{
    guint baseline = comparison_baseline_of(comparison, configuration)->position;
    if (comparison->pair)
        return unpaired_summary(series, configuration->position, baseline);
    return estimate_summary(series, configuration->position, baseline);
}

/* Fills in the values, and returns how many of the results they all have a ratio for. */
static guint summarize(const Comparison *comparison, const GPtrArray *results, GArray *values)
{
    g_autoptr(GPtrArray) shared = g_ptr_array_new();
    for_each(const ComparedResult, result, results)
        if (is_shared(result, values))
            g_ptr_array_add(shared, (Series *)result->series);

    for_each_struct(OverallValue, overall, values) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for_each(const ComparedResult, result, results) {
            const ComparedValue *value = compared_result_value(result, overall->configuration);
            if (!value || isnan(value->estimate.ratio))
                continue;
            g_ptr_array_add(own, (Series *)result->series);
            overall->least = fmin(overall->least, value->estimate.ratio);
            overall->most = fmax(overall->most, value->estimate.ratio);
        }
        overall->results = own->len;
        if (comparison_is_baseline(comparison, overall->configuration))
            continue;
        overall->shared = overall->estimate =
            estimate_over(comparison, own, overall->configuration);
        if (own->len != shared->len)
            overall->shared = estimate_over(comparison, shared, overall->configuration);
    }
    return shared->len;
}

/* A mechanism's ratio says how short its loop is, and a control's says nothing of a setting. */
static bool is_work(const Series *series)
{
    return !series->is_aside && series->work_class != CLASS_MECHANISM &&
           series->work_class != CLASS_CONTROL;
}

static void summarize_overall(Comparison *comparison)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    bool has_work = false;
    for_each_struct(ComparedResult, result, comparison->results) {
        g_ptr_array_add(all, result);
        has_work |= is_work(result->series);
    }
    add_values(comparison, all, comparison->summary);

    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    for_each(ComparedResult, result, all) {
        result->counts_overall = has_work ? is_work(result->series) : !result->series->is_aside;
        result->in_summary = result->counts_overall && is_shared(result, comparison->summary);
        if (result->counts_overall)
            g_ptr_array_add(counted, result);
    }
    comparison->counted = counted->len;
    comparison->summarized = summarize(comparison, counted, comparison->summary);
}

static bool is_of_class(const ComparedResult *result, WorkClass work_class)
{
    return result->series->work_class == work_class && !result->series->is_aside;
}

static void summarize_class(Comparison *comparison, WorkClass work_class)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    for_each_struct(ComparedResult, result, comparison->results)
        if (is_of_class(result, work_class))
            g_ptr_array_add(results, result);
    if (results->len == 0)
        return;
    ClassSummary summary = { work_class, g_array_new(false, false, sizeof(OverallValue)),
                             .counted = results->len };
    add_values(comparison, results, summary.values);
    summary.summarized = summarize(comparison, results, summary.values);
    g_array_append_val(comparison->classes, summary);
}

/* The estimate that claims the same as a class's headline: a result's, the overall, or NULL. */
static const Estimate *find_twin(const Comparison *comparison, WorkClass work_class,
                                 const OverallValue *own)
{
    const OverallValue *overall = comparison_overall(comparison, own->configuration);
    for_each_struct(const ComparedResult, result, comparison->results) {
        const ComparedValue *value = compared_result_value(result, own->configuration);
        if (!is_of_class(result, work_class) || !value || isnan(value->estimate.ratio))
            continue;
        if (own->results == 1)
            return &value->estimate;
        return result->counts_overall && own->results == overall->results ? &overall->estimate
                                                                          : NULL;
    }
    return NULL;
}

/* A claim that is tested twice would pass more easily, so a class that repeats one is left out. */
static GPtrArray *list_claims(Comparison *comparison)
{
    GPtrArray *claims = g_ptr_array_new();
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(ComparedValue, value, result->values) {
            if (result->series->may_be_zero && isnan(value->estimate.ratio))
                value->estimate.p = value->difference.p;
            g_ptr_array_add(claims, &value->estimate);
        }
    }
    for_each_struct(OverallValue, overall, comparison->summary) {
        g_ptr_array_add(claims, &overall->estimate);
        if (comparison_has_two_figures(comparison, overall))
            g_ptr_array_add(claims, &overall->shared);
    }
    for_each_struct(const ClassSummary, summary, comparison->classes) {
        for_each_struct(OverallValue, own, summary->values) {
            if (!find_twin(comparison, summary->work_class, own))
                g_ptr_array_add(claims, &own->estimate);
            if (own->results > summary->summarized)
                g_ptr_array_add(claims, &own->shared);
        }
    }
    return claims;
}

/* Without a ratio there is no margin, so only values that are all 0 are the same. */
static Verdict judge_difference(const Difference *difference, Better better, double threshold)
{
    if (difference->p <= threshold)
        return (difference->mean > 0) == (better == BETTER_HIGHER) ? VERDICT_FASTER
                                                                   : VERDICT_SLOWER;
    return difference->low == 0 && difference->high == 0 ? VERDICT_SAME : VERDICT_UNCLEAR;
}

/* The summaries' claims are among those whose error rate is held. */
static void judge(Comparison *comparison)
{
    g_autoptr(GPtrArray) claims = list_claims(comparison);
    double threshold = estimates_judge(claims, comparison->margin);
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(ComparedValue, value, result->values)
            if (result->series->may_be_zero && isnan(value->estimate.ratio))
                value->estimate.verdict =
                    judge_difference(&value->difference, result->series->better, threshold);
    /* Where both are one figure, it is one claim. */
    for_each_struct(OverallValue, overall, comparison->summary)
        if (overall->results == comparison->summarized)
            overall->shared = overall->estimate;
    for_each_struct(const ClassSummary, summary, comparison->classes) {
        for_each_struct(OverallValue, own, summary->values) {
            const Estimate *twin = find_twin(comparison, summary->work_class, own);
            if (twin)
                own->estimate.verdict = twin->verdict;
            if (own->results == summary->summarized)
                own->shared = own->estimate;
        }
    }
}

static void mark_unexercised(OverallValue *overall)
{
    if (!overall || isnan(overall->estimate.ratio) || estimate_is_established(&overall->estimate))
        return;
    overall->is_unexercised = true;
    overall->estimate.verdict = VERDICT_UNCLEAR;
    if (overall->shared.verdict == VERDICT_SAME)
        overall->shared.verdict = VERDICT_UNCLEAR;
}

void comparison_mark_unexercised(Comparison *comparison, const RunConfiguration *configuration)
{
    mark_unexercised(find_value(comparison->summary, configuration));
    for_each_struct(const ClassSummary, summary, comparison->classes)
        mark_unexercised(find_value(summary->values, configuration));
}

static Comparison *compute(const RunData *run, const Pair *pair, const RunConfiguration *baseline,
                           GPtrArray *configurations, const GPtrArray *workloads)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .baseline = baseline,
        .pair = pair,
        .margin = 2 * (run->record.precision > 0 ? run->record.precision : DEFAULT_PRECISION),
        .configurations = g_ptr_array_ref(configurations),
        .results = g_array_new(false, false, sizeof(ComparedResult)),
        .empty_workloads = g_ptr_array_new(),
        .summary = g_array_new(false, false, sizeof(OverallValue)),
        .classes = g_array_new(false, false, sizeof(ClassSummary)),
        .collections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    for_each(RunWorkload, workload, workloads) {
        GPtrArray *collection = pair ? pair_collect(pair, workload) : series_collect(run, workload);
        g_hash_table_insert(comparison->collections, workload, collection);
        guint before = comparison->results->len;
        for_each(const Series, series, collection)
            add_result(comparison, series);
        if (comparison->results->len == before)
            g_ptr_array_add(comparison->empty_workloads, workload);
    }
    summarize_overall(comparison);
    for (WorkClass work_class = CLASS_NONE + 1; work_class < CLASS_COUNT; work_class++)
        summarize_class(comparison, work_class);
    judge(comparison);
    return comparison;
}

Comparison *comparison_new(const RunData *run, const RunConfiguration *baseline,
                           GPtrArray *configurations, const GPtrArray *workloads)
{
    return compute(run, NULL, baseline, configurations, workloads);
}

Comparison *comparison_of_pair(const Pair *pair, GPtrArray *configurations,
                               const GPtrArray *workloads)
{
    return compute(pair->joined, pair, configurations->pdata[0], configurations, workloads);
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    for_each_struct(ComparedResult, result, comparison->results)
        g_array_unref(result->values);
    g_array_unref(comparison->results);
    g_array_unref(comparison->summary);
    for_each_struct(ClassSummary, summary, comparison->classes)
        g_array_unref(summary->values);
    g_array_unref(comparison->classes);
    g_ptr_array_unref(comparison->empty_workloads);
    g_ptr_array_unref(comparison->configurations);
    g_hash_table_unref(comparison->collections);
    g_free(comparison);
}
