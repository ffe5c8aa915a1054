/*
 * One mean over all workloads follows the list of workloads, so a report first gives one for each
 * class. A mechanism's ratio mostly tells how little else its loop does, so each is also given as
 * the time that it adds. None of the text is escaped or wrapped: that is each format's job.
 */
#include "report/classes.h"

#include "base/time-unit.h"
#include "report/answer.h"
#include "report/exercise.h"
#include "report/exposed.h"

#include <math.h>

/* With more than these, the mechanisms that have not moved are only counted. */
#define MOST_MECHANISMS_LISTED 3

static ClassLine describe_class(const ClassSummary *summary, const OverallValue *value,
                                double margin)
{
    ClassLine line = {
        .work_class = summary->work_class,
        .name = work_class_names[summary->work_class],
        .value = value,
        .ratio = figure_ratio(value->estimate.ratio),
        .interval = figure_interval(&value->estimate),
        .verdict = figure_sized_verdict(&value->estimate, margin),
    };
    if (value->is_unexercised)
        line.verdict = (Figure){ NOT_EXERCISED };
    if (value->results > 1)
        line.range = figure_range(value->least, value->most);
    if (value->results == summary->counted)
        g_snprintf(line.results.text, sizeof line.results.text, "%u", value->results);
    else
        g_snprintf(line.results.text, sizeof line.results.text, "%u of %u", value->results,
                   summary->counted);
    return line;
}

GArray *classes_list(const Comparison *comparison, const RunConfiguration *configuration)
{
    GArray *lines = g_array_new(false, false, sizeof(ClassLine));
    for_each_struct(const ClassSummary, summary, comparison->classes) {
        const OverallValue *value = class_summary_value(summary, configuration);
        if (!value || value->results == 0 || comparison_is_baseline(comparison, configuration))
            continue;
        const ClassLine line = describe_class(summary, value, comparison->margin);
        g_array_append_val(lines, line);
    }
    return lines;
}

char *classes_heading(const Comparison *comparison)
{
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        g_autoptr(GArray) lines = classes_list(comparison, configuration);
        if (lines->len > 0)
            return g_strdup_printf("Performance by class of work, relative to %s:",
                                   comparison_name_baseline(comparison));
    }
    return NULL;
}

static double count_nanoseconds(const Series *series)
{
    /* "ns/call" is a time too. */
    g_autofree char *name = g_strndup(series->unit, strcspn(series->unit, "/"));
    const TimeUnit *unit = time_unit_find(name);
    return unit ? 1e9 / unit->per_second : NAN;
}

Difference classes_added_ns(const Series *series, const ComparedValue *value)
{
    const Difference *own = &value->difference;
    double ns = series_is_mechanism(series) ? count_nanoseconds(series) : NAN;
    return (Difference){ own->mean * ns, own->low * ns, own->high * ns, isnan(ns) ? NAN : own->p };
}

char *classes_describe_difference(const Series *series, const ComparedValue *value)
{
    Difference difference = classes_added_ns(series, value);
    const char *unit = "ns";
    if (!isfinite(difference.mean)) {
        difference = value->difference;
        unit = series->unit;
    }
    bool is_all_zero = difference.low == 0 && difference.high == 0;
    if (!isfinite(difference.mean) || is_all_zero)
        return NULL;
    GString *text = g_string_new(figure_signed(difference.mean).text);
    if (*unit)
        g_string_append_printf(text, " %s", unit);
    if (difference.low < difference.high)
        g_string_append_printf(text, " (%s to %s)", figure_signed(difference.low).text,
                               figure_signed(difference.high).text);
    return g_string_free(text, false);
}

GPtrArray *classes_describe_mechanisms(const Comparison *comparison,
                                       const RunConfiguration *configuration)
{
    g_autoptr(GPtrArray) all = texts_new();
    g_autoptr(GPtrArray) moved = texts_new();
    for_each_struct(const ComparedResult, result, comparison->results) {
        const ComparedValue *value = compared_result_value(result, configuration);
        if (!value || !series_is_mechanism(result->series))
            continue;
        g_autofree char *difference = classes_describe_difference(result->series, value);
        if (!difference)
            continue;
        const Estimate *estimate = &value->estimate;
        g_autofree char *name = answer_name_series(result->series);
        g_autofree char *line =
            g_strdup_printf("%s on %s, %s", difference, name,
                            figure_sized_verdict(estimate, comparison->margin).text);
        texts_add(all, "%s", line);
        if (estimate_is_established(estimate) || isnan(estimate->low))
            texts_add(moved, "%s", line);
    }
    if (all->len <= MOST_MECHANISMS_LISTED || all->len - moved->len <= 1)
        return g_steal_pointer(&all);
    if (moved->len > 0)
        texts_add(moved, "no difference is established in the other %u", all->len - moved->len);
    return g_steal_pointer(&moved);
}

GPtrArray *classes_describe(const Report *report, const ReportColumn *column)
{
    GPtrArray *texts = texts_new();
    g_autoptr(GArray) lines = classes_list(report->comparison, column->configuration);
    for_each_struct(const ClassLine, line, lines) {
        GString *text = g_string_new(NULL);
        g_string_printf(text, "%s: ratio %s", line->name, line->ratio.text);
        if (!isnan(line->value->estimate.low))
            g_string_append_printf(text, " (%s)", line->interval.text);
        g_string_append_printf(text, ", %s, over %s result%s", line->verdict.text,
                               line->results.text, g_str_equal(line->results.text, "1") ? "" : "s");
        if (*line->range.text)
            g_string_append_printf(text, " (%s)", line->range.text);
        g_ptr_array_add(texts, g_string_free(text, false));
    }
    g_ptr_array_extend_and_steal(
        texts, classes_describe_mechanisms(report->comparison, column->configuration));
    g_ptr_array_extend_and_steal(texts, exercise_describe(column));
    g_ptr_array_extend_and_steal(texts, exposed_describe(report, column));
    return texts;
}
