/*
 * The wording that the formats for people share, so that text, Markdown and HTML say the same. None
 * of it is escaped or wrapped: that is each format's job.
 */
#include "report/answer.h"

#include "report/differences.h"
#include "report/exercise.h"

#include <math.h>

/* A smaller loss would be printed as none. */
#define GREATEST_RATIO_OF_A_LOSS 0.9995

char *answer_name_run(const RunData *run, int longest_label)
{
    const RunRecord *record = &run->record;
    GString *name = g_string_new(record->imported ? "Imported run" : "Run");
    if (run->number > 0)
        g_string_append_printf(name, " %" PRId64, run->number);
    if (run->given_label)
        g_string_append_printf(name, " '%s'", run->given_label);
    if (run_data_id(run))
        g_string_append_printf(name, " (%.*s)", record->label ? longest_label : UUID_SHOWN,
                               run_data_id(run));
    return g_string_free(name, false);
}

char *answer_title(const RunData *run)
{
    const RunRecord *record = &run->record;
    g_autofree char *name = answer_name_run(run, LABEL_SHOWN);
    GString *title = g_string_new(name);
    if (record->study)
        g_string_append_printf(title, " of %s", record->study);
    if (record->host_name)
        g_string_append_printf(title, " on %s", record->host_name);
    if (record->started)
        g_string_append_printf(title, ", %s", record->started);
    return g_string_free(title, false);
}

GPtrArray *answer_notes(const RunData *run)
{
    GPtrArray *sentences = texts_new();
    for_each(const RunNote, note, run->notes)
        texts_add(sentences, "%s %.10s: %s",
                  note->kind == NOTE_ACCEPTED ? "Accepted on" : "Note of", note->written,
                  note->text);
    return sentences;
}

char *answer_title_report(const Report *report)
{
    return report->comparison->pair ? g_strdup("Run b against run a") : answer_title(report->run);
}

Headline answer_headline_of(const Comparison *comparison, const OverallValue *overall)
{
    if (overall->is_unexercised)
        return (Headline){ .lead = { NOT_EXERCISED } };
    return figure_headline(&overall->estimate, comparison->margin);
}

/* What the heading adds where the overall figure leaves classes out. */
static const char *name_omission(const Comparison *comparison)
{
    bool lacks[CLASS_COUNT] = { false };
    for_each_struct(const ComparedResult, result, comparison->results)
        lacks[result->series->work_class] |= !result->counts_overall && !result->series->is_aside;
    if (lacks[CLASS_MECHANISM])
        return lacks[CLASS_CONTROL] ? " without mechanisms and controls" : " without mechanisms";
    return lacks[CLASS_CONTROL] ? " without controls" : "";
}

Headline answer_headline(const Comparison *comparison, const RunConfiguration *configuration)
{
    const OverallValue *overall = comparison_overall(comparison, configuration);
    if (!overall)
        return (Headline){ .lead = { "no samples" } };
    if (comparison_is_baseline(comparison, configuration))
        return (Headline){ .lead = { "baseline" } };
    return answer_headline_of(comparison, overall);
}

char *answer_heading(const Comparison *comparison)
{
    const char *interval = "";
    guint most = 0;
    for_each_struct(const OverallValue, overall, comparison->summary) {
        if (!isnan(overall->estimate.low))
            interval = " (95% interval)";
        if (!comparison_is_baseline(comparison, overall->configuration))
            most = MAX(most, overall->results);
    }
    if (comparison->results->len == 0)
        return g_strdup("There are no verified samples, so nothing to compare.");
    if (answer_is_alone(comparison))
        return g_strdup("There is one configuration, so nothing to compare.");
    if (comparison->counted == 0)
        return g_strdup("No overall cost: every result is kept out of the summaries.");
    if (most == 0)
        return g_strdup("No overall cost: no result has a ratio to the baseline.");
    if (most == 1)
        return g_strdup_printf("Overall performance%s, from 1 result%s:", name_omission(comparison),
                               interval);
    return g_strdup_printf("Overall performance%s, as the geometric mean of %s%u results%s:",
                           name_omission(comparison), most > comparison->summarized ? "up to " : "",
                           most, interval);
}

char *answer_coverage(const Comparison *comparison, const RunConfiguration *configuration)
{
    const OverallValue *overall = comparison_overall(comparison, configuration);
    if (!overall || comparison_is_baseline(comparison, configuration) || overall->results == 0 ||
        comparison->summarized == comparison->counted)
        return NULL;
    GString *text = g_string_new(NULL);
    if (overall->results == comparison->counted)
        g_string_printf(text, "over all %u results", overall->results);
    else
        g_string_printf(text, "over %u of the %u results", overall->results, comparison->counted);
    if (comparison_has_two_figures(comparison, overall) && !overall->is_unexercised) {
        const Headline headline = figure_headline(&overall->shared, comparison->margin);
        g_autofree char *shared = figure_join_headline(&headline);
        g_string_append_printf(text, "; over the %u that every configuration has: %s",
                               comparison->summarized, shared);
    }
    return g_string_free(text, false);
}

char *answer_left_out(const Comparison *comparison)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for_each_struct(const ComparedResult, result, comparison->results) {
        g_autofree char *title =
            compared_result_is_left_out(result) ? answer_name_series(result->series) : NULL;
        if (title)
            text_append_item(names, "; ", "%s", title);
    }
    for_each(const RunWorkload, workload, comparison->empty_workloads)
        text_append_item(names, "; ", "%s", workload->name);
    if (names->len == 0 || comparison->results->len == 0)
        return NULL;
    return g_strdup_printf("Left out of the overall figure of each configuration that has no "
                           "ratio for them: %s.",
                           names->str);
}

static int compare_hits(gconstpointer first, gconstpointer second)
{
    double one = ((const Hit *)first)->estimate->ratio;
    double other = ((const Hit *)second)->estimate->ratio;
    return (one > other) - (one < other);
}

static bool has_workload(const GArray *hits, const char *workload)
{
    for_each_struct(const Hit, hit, hits)
        if (g_str_equal(hit->series->workload, workload))
            return true;
    return false;
}

GArray *answer_hardest_hit(const Comparison *comparison, const RunConfiguration *configuration)
{
    g_autoptr(GArray) losses = g_array_new(false, false, sizeof(Hit));
    for_each_struct(const ComparedResult, result, comparison->results) {
        const ComparedValue *value = compared_result_value(result, configuration);
        if (result->counts_overall && value && value->estimate.ratio < GREATEST_RATIO_OF_A_LOSS &&
            (isnan(value->estimate.low) || value->estimate.verdict == VERDICT_SLOWER))
            g_array_append_vals(losses, &(Hit){ result->series, &value->estimate }, 1);
    }
    g_array_sort(losses, compare_hits);

    GArray *hits = g_array_new(false, false, sizeof(Hit));
    for_each_struct(const Hit, loss, losses)
        if (hits->len < HARDEST_HIT_SHOWN && !has_workload(hits, loss->series->workload))
            g_array_append_vals(hits, loss, 1);
    return hits;
}

FlushTime answer_flush_time(const Report *report, const RunConfiguration *configuration)
{
    double bare_ns = differences_flush_ns(report, configuration);
    double refill_ns = differences_flush_refill_ns(report, configuration);
    if (!(bare_ns > 0))
        return (FlushTime){ .source = NULL };
    FlushTime time = { figure_mean(bare_ns), "by vm-exit" };
    if (refill_ns > bare_ns) {
        g_snprintf(time.ns.text, sizeof time.ns.text, "%.28s to %.28s", figure_mean(bare_ns).text,
                   figure_mean(refill_ns).text);
        time.source = "from bare to refilling a working set of 32 KiB";
    }
    return time;
}

GPtrArray *answer_remarks(const Report *report, const ReportColumn *column)
{
    const Comparison *comparison = report->comparison;
    const RunConfiguration *configuration = column->configuration;
    GPtrArray *lines = differences_describe(report, column);
    char *coverage = answer_coverage(comparison, configuration);
    if (coverage)
        g_ptr_array_insert(lines, 0, coverage);
    g_ptr_array_extend_and_steal(lines, exercise_describe(column));
    const FlushTime flush = answer_flush_time(report, configuration);
    if (flush.source)
        texts_add(lines, "a flush takes %s ns, %s", flush.ns.text, flush.source);

    /* A single result's loss is the overall figure. */
    g_autoptr(GArray) hits = answer_hardest_hit(comparison, configuration);
    for (guint i = 0; comparison->counted > 1 && i < hits->len; i++) {
        const Hit *hit = &g_array_index(hits, Hit, i);
        g_autofree char *title = answer_name_series(hit->series);
        texts_add(lines, "%s %s on %s",
                  i ? "then" : "hit hardest:", figure_loss(hit->estimate->ratio).text, title);
    }
    return lines;
}

char *answer_describe_series(const Series *series)
{
    bool is_substitute =
        series->origin == ORIGIN_STAND_IN || series->origin == ORIGIN_REIMPLEMENTATION;
    GString *text = g_string_new(series->unit);
    text_append_item(text, ", ", "%s is better", better_names[series->better]);
    if (series->is_aside)
        g_string_append(text, "; in no summary");
    else if (series->work_class != CLASS_NONE)
        g_string_append_printf(text, "; %s", work_class_names[series->work_class]);
    if (is_substitute)
        g_string_append_printf(text, "; %s", workload_origin_names[series->origin]);
    return g_string_free(text, false);
}

bool answer_is_alone(const Comparison *comparison)
{
    return comparison->configurations->len == 1;
}

char *answer_describe_spread(const Cell *cell)
{
    if (cell->samples < 2)
        return NULL;
    const SpreadFigures spread = figure_spread(cell);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "std dev %s, range %s", spread.deviation.text, spread.range.text);
    if (isfinite(estimate_reach_of_mean(cell)))
        g_string_append_printf(text, ", 95%% interval %s", spread.reach.text);
    return g_string_free(text, false);
}

char *answer_name_series(const Series *series)
{
    const char *version = series->has_namesake && series->version ? series->version : "";
    return g_strconcat(series->workload, *version ? " " : "", version, *series->metric ? ": " : "",
                       series->metric, NULL);
}

char *answer_name_visit(const RunVisit *visit)
{
    GString *name = g_string_new(visit->record.configuration);
    if (visit->record.round > 0)
        g_string_append_printf(name, ", round %d", visit->record.round);
    if (visit->record.attempt > 1)
        g_string_append_printf(name, ", attempt %d", visit->record.attempt);
    return g_string_free(name, false);
}

char *answer_name_failures(const GPtrArray *group)
{
    const RunExecution *first = group->pdata[0];
    g_autoptr(GString) rounds = g_string_new(NULL);
    int count = 0;
    for_each(const RunExecution, failure, group)
        if (failure->visit->record.round > 0)
            g_string_append_printf(rounds, "%s %d", count++ ? "," : "",
                                   failure->visit->record.round);
    if (count > 0)
        g_string_prepend(rounds, count > 1 ? ", rounds" : ", round");
    return g_strdup_printf("Failed: %s in %s%s", first->invocation->workload,
                           first->visit->record.configuration, rounds->str);
}

GPtrArray *answer_fleet_configurations(const GPtrArray *reports)
{
    GPtrArray *names = g_ptr_array_new();
    for_each(const Report, report, reports) {
        for_each(const RunConfiguration, configuration, report->comparison->configurations) {
            const char *name = configuration->record.name;
            if (!comparison_is_baseline(report->comparison, configuration) &&
                !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, (char *)name);
        }
    }
    return names;
}

char *answer_fleet_host(const Report *report)
{
    const RunData *run = report->run;
    return g_strconcat(run->record.host_name, run->record.emulated ? ", emulated" : "",
                       run->status == RUN_COMPLETE ? "" : ", not complete", NULL);
}
