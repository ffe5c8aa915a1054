/*
 * The sections with forest plots. The answer has what each configuration costs, by class and
 * overall, what its kernels said and what it hit hardest. The ratios have every result's ratio to
 * the baseline.
 */
#include "report/classes.h"
#include "report/differences.h"
#include "report/exercise.h"
#include "report/html/forest.h"
#include "report/html/sections.h"

#include <math.h>

#define MOST_LEFT_OUT_UNFOLDED 5

static void write_verdict(const Estimate *estimate, double margin, GString *out)
{
    bool lacks_interval = estimate->verdict == VERDICT_UNCLEAR && isnan(estimate->low);
    html(out, "<span class=\"verdict\">%s</span>",
         lacks_interval ? "no interval" : figure_verdict(estimate->verdict, margin).text);
}

/* Why an estimate is unclear although its interval leaves out 1. NULL for any other. */
static const char *why_unclear(const Estimate *estimate)
{
    if (estimate->verdict != VERDICT_UNCLEAR || !(estimate->high < 1 || estimate->low > 1))
        return NULL;
    return "The interval lies on one side, but not by enough after the correction for many "
           "comparisons.";
}

static void write_remarks(const Report *report, const ReportColumn *column, GString *out)
{
    const RunConfiguration *configuration = column->configuration;
    g_autoptr(GString) remarks = g_string_new(NULL);
    g_autofree char *coverage = answer_coverage(report->comparison, configuration);
    if (coverage)
        html(remarks, "<p>That is %s.</p>", coverage);
    const OverallValue *overall = comparison_overall(report->comparison, configuration);
    if (overall && !overall->is_unexercised && why_unclear(&overall->estimate))
        html(remarks, "<p>%s</p>", why_unclear(&overall->estimate));
    g_autoptr(GArray) hits = answer_hardest_hit(report->comparison, configuration);
    for (guint i = 0; report->comparison->counted > 1 && i < hits->len; i++) {
        const Hit *hit = &g_array_index(hits, Hit, i);
        g_autofree char *title = answer_name_series(hit->series);
        html(remarks, i == 0 ? "<p class=\"hits\">Hit hardest:" : ";");
        html(remarks, " <b>%s</b> on %s", figure_loss(hit->estimate->ratio).text, title);
        if (i + 1 == hits->len)
            html(remarks, "</p>");
    }
    g_autoptr(GPtrArray) unexercised = exercise_describe(column);
    for_each(const char, line, unexercised)
        html(remarks, "<p>%s</p>", line);
    const FlushTime flush = answer_flush_time(report, configuration);
    if (flush.source)
        html(remarks, "<p>A flush takes <b>%s ns</b>, %s.</p>", flush.ns.text, flush.source);
    g_autoptr(GPtrArray) lines = differences_describe(report, column);
    for_each(const char, line, lines)
        html(remarks, "<p><samp>%s</samp></p>", line);
    if (remarks->len > 0)
        g_string_append_printf(out, "<tr><td class=\"remark\" colspan=\"4\">%s</td></tr>",
                               remarks->str);
}

static void write_configuration(const Report *report, const ReportColumn *column,
                                const Forest *forest, GString *out)
{
    const Comparison *comparison = report->comparison;
    const RunConfiguration *configuration = column->configuration;
    const OverallValue *overall = comparison_overall(comparison, configuration);
    const Estimate estimate = overall ? overall->estimate : estimate_unknown();
    html(out, "<tbody><tr class=\"%s\"><th scope=\"row\">%s</th>", verdict_names[estimate.verdict],
         configuration->record.name);
    const Headline headline = answer_headline(comparison, configuration);
    if (!overall || overall->is_unexercised || estimate.verdict == VERDICT_BASELINE ||
        isnan(estimate.ratio)) {
        html(out, "<td class=\"cost\" colspan=\"3\"><small>%s</small></td>", headline.lead.text);
    } else {
        html(out, "<td class=\"cost\"><b>%s</b> <small>%s</small></td><td class=\"plot\">",
             headline.lead.text, headline.detail.text);
        forest_write_row(forest, &estimate, out);
        html(out, "</td><td class=\"words\">");
        if (*headline.verdict.text)
            write_verdict(&estimate, comparison->margin, out);
        html(out, "</td>");
    }
    html(out, "</tr>");
    write_remarks(report, column, out);
    html(out, "</tbody>\n");
}

/* The style sheet labels the cells on a phone, so ratio and interval are where the ratios have
 * them. */
static void write_class(const Comparison *comparison, const ClassLine *line, const Forest *forest,
                        GString *out)
{
    const Estimate *estimate = &line->value->estimate;
    html(out, "<tr class=\"%s\"><th scope=\"row\">%s</th><td class=\"plot\">",
         verdict_names[estimate->verdict], line->name);
    if (line->work_class != CLASS_MECHANISM)
        forest_write_row(forest, estimate, out);
    html(out, "</td><td>%s result%s</td><td>%s</td><td>%s</td><td>%s</td>", line->results.text,
         g_str_equal(line->results.text, "1") ? "" : "s", line->ratio.text, line->interval.text,
         line->range.text);
    html(out, "<td class=\"words\"><span class=\"verdict\">%s</span></td></tr>\n",
         line->verdict.text);
    if (line->work_class != CLASS_MECHANISM)
        return;
    g_autoptr(GPtrArray) mechanisms =
        classes_describe_mechanisms(comparison, line->value->configuration);
    for_each(const char, mechanism, mechanisms)
        html(out, "<tr><td class=\"remark\" colspan=\"7\">%s</td></tr>\n", mechanism);
}

/* Mechanisms are not drawn: an axis that held their ratio would put the other classes all at 1. */
static Forest fit_classes(const Comparison *comparison)
{
    Forest forest = { .kind = FOREST_RATIOS };
    for_each_struct(const ClassSummary, summary, comparison->classes) {
        for_each_struct(const OverallValue, value, summary->values) {
            if (summary->work_class != CLASS_MECHANISM)
                forest_include(&forest, &value->estimate);
            if (!isnan(value->estimate.low))
                forest.margin = comparison->margin;
        }
    }
    forest_fit_axis(&forest);
    return forest;
}

static void write_classes(const Comparison *comparison, GString *out)
{
    g_autofree char *heading = classes_heading(comparison);
    if (!heading)
        return;
    const Forest forest = fit_classes(comparison);
    html(out,
         "<p class=\"key\">%s</p>\n<table class=\"forest classes\"><thead><tr><th>Class</th>"
         "<th class=\"plot\" aria-label=\"Plot\">",
         heading);
    forest_write_axis(&forest, out);
    html(out, "</th><th>Over</th><th>Ratio</th><th>95%% interval</th><th>Range of results</th>"
              "<th class=\"words\">Verdict</th></tr></thead>\n");
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        g_autoptr(GArray) lines = classes_list(comparison, configuration);
        if (lines->len == 0)
            continue;
        html(out, "<tbody><tr><th scope=\"rowgroup\" colspan=\"7\">%s</th></tr>\n",
             configuration->record.name);
        for_each_struct(const ClassLine, line, lines)
            write_class(comparison, line, &forest, out);
        html(out, "</tbody>\n");
    }
    html(out, "</table>\n");
}

void html_answer(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    write_classes(comparison, out);
    g_autofree char *heading = answer_heading(comparison);
    html(out, "<p class=\"key\">%s</p>\n", heading);
    if (comparison->results->len == 0)
        return;
    Forest forest = { .kind = FOREST_COSTS };
    for_each_struct(const OverallValue, overall, comparison->summary) {
        forest_include(&forest, &overall->estimate);
        if (!isnan(overall->estimate.low))
            forest.margin = comparison->margin;
    }
    forest_fit_axis(&forest);

    html(out, "<table class=\"answer\"><thead><tr><th>Configuration</th><th>Overall</th>"
              "<th class=\"plot\" aria-label=\"Plot\">");
    if (comparison_has_headline(comparison))
        forest_write_axis(&forest, out);
    html(out, "</th><th>Verdict</th></tr></thead>\n");
    for_each_struct(const ReportColumn, column, report->columns)
        write_configuration(report, column, &forest, out);
    html(out, "</table>\n");
}

void html_warnings(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    guint count = comparison->counted - comparison->summarized + comparison->empty_workloads->len;
    g_autofree char *left_out = answer_left_out(comparison);
    if (report->warnings->len == 0 && !left_out)
        return;
    html(out, "<ul class=\"warnings\">\n");
    for_each(const char, warning, report->warnings)
        html(out, "<li>%s</li>\n", warning);
    if (left_out && count > MOST_LEFT_OUT_UNFOLDED)
        html(out,
             "<li><details><summary>%u results are left out of some overall "
             "figures.</summary>%s</details></li>\n",
             count, left_out);
    else if (left_out)
        html(out, "<li>%s</li>\n", left_out);
    html(out, "</ul>\n");
}

void html_answer_briefly(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    for (guint i = 0; comparison_has_headline(comparison) && i < comparison->summary->len; i++) {
        const OverallValue *overall = &g_array_index(comparison->summary, OverallValue, i);
        if (comparison_is_baseline(comparison, overall->configuration))
            continue;
        const Headline headline = answer_headline(comparison, overall->configuration);
        html(out, "<span class=\"brief %s\"><b>%s</b> %s <small>%s</small> ",
             verdict_names[overall->estimate.verdict], overall->configuration->record.name,
             headline.lead.text, headline.detail.text);
        if (*headline.verdict.text)
            write_verdict(&overall->estimate, comparison->margin, out);
        if (overall->results > 0 && overall->results < comparison->counted)
            html(out, " <small>over %u of the %u results</small>", overall->results,
                 comparison->counted);
        html(out, "</span>");
    }
    if (comparison_has_headline(comparison))
        html(out, "<small>against %s", comparison_name_baseline(comparison));
    else
        html(out, "<small>no overall figure");
    if (report->run->record.emulated)
        html(out, "; <b>emulated</b>");
    if (report->run->status != RUN_COMPLETE)
        html(out, "; <b>not complete</b>");
    if (report->history && history_count(report->history, TREND_REGRESSED) > 0)
        html(out, "; <b>a regression</b>");
    if (report->history && report->history->vanished->len > 0)
        html(out, "; <b>lacks what earlier runs had</b>");
    if (report->warnings->len > 0)
        html_count(g_string_append(out, "; "), report->warnings->len, "warning");
    html(out, "</small>");
}

typedef struct {
    const Report *report;
    Forest forest;
    bool has_intervals;
} Ratios;

static bool is_ratio(const ComparedValue *value)
{
    return value->estimate.verdict != VERDICT_BASELINE && !isnan(value->estimate.ratio);
}

bool html_has_intervals(const Comparison *comparison)
{
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(const ComparedValue, value, result->values)
            if (!isnan(value->estimate.low))
                return true;
    return false;
}

void html_name_result(const Report *report, const Series *series, GString *out)
{
    g_autofree char *title = answer_name_series(series);
    const char *version =
        report->run->record.imported && !series->has_namesake ? series->version : NULL;
    html(out, "%s", title);
    if (*series->unit || version)
        html(out, " <small>%s%s%s%s</small>", series->unit, *series->unit && version ? "; " : "",
             version ? "version " : "", version);
}

/* With one configuration besides the baseline, a result needs only one row. */
static bool is_pair(const Ratios *ratios)
{
    return ratios->report->comparison->configurations->len == 2;
}

static void write_row(const Ratios *ratios, const Series *series, const ComparedValue *value,
                      GString *out)
{
    const Estimate *estimate = &value->estimate;
    html(out, "<tr class=\"%s\" data-column=\"%u\"><th scope=\"row\">",
         verdict_names[estimate->verdict], value->configuration->position);
    if (is_pair(ratios))
        html_name_result(ratios->report, series, out);
    else
        html(out, "%s", value->configuration->record.name);
    html(out, "</th><td class=\"plot\">");
    forest_write_row(&ratios->forest, estimate, out);
    html(out, "</td><td>%s</td><td>%s</td>", figure_cost(estimate).text,
         figure_ratio(estimate->ratio).text);
    if (ratios->has_intervals) {
        html(out, "<td>%s</td><td>%u</td><td class=\"words\">", figure_interval(estimate).text,
             (guint)estimate->rounds);
        write_verdict(estimate, ratios->report->comparison->margin, out);
        html(out, "</td>");
    }
    html(out, "</tr>\n");
    if (why_unclear(estimate))
        html(out, "<tr data-column=\"%u\"><td class=\"remark\" colspan=\"7\">%s</td></tr>\n",
             value->configuration->position, why_unclear(estimate));
}

static bool has_ratio(const ComparedResult *result)
{
    for_each_struct(const ComparedValue, value, result->values)
        if (is_ratio(value))
            return true;
    return false;
}

bool html_has_ratios(const Report *report)
{
    for_each_struct(const ComparedResult, result, report->comparison->results)
        if (has_ratio(result))
            return true;
    return false;
}

void html_ratios(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    Ratios ratios = { report, { .kind = FOREST_RATIOS }, html_has_intervals(comparison) };
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(const ComparedValue, value, result->values)
            forest_include(&ratios.forest, &value->estimate);
    ratios.forest.margin = ratios.has_intervals ? comparison->margin : 0;
    forest_fit_axis(&ratios.forest);

    const GPtrArray *configurations = comparison->configurations;
    const RunConfiguration *other =
        configurations->pdata[configurations->pdata[0] == comparison->baseline];
    html(out, "<p class=\"key\">Performance");
    if (is_pair(&ratios))
        html(out, " of <b>%s</b>", other->record.name);
    html(out, " relative to <b>%s</b>: below 1, to the left, is worse.",
         comparison_name_baseline(comparison));
    if (ratios.has_intervals)
        html(out,
             " Lines are 95%% intervals. A dot is filled where there is a verdict, and the band "
             "is ±%s%%.",
             figure_plain(100 * comparison->margin).text);
    html(out, "</p>\n");

    html(out, "<table class=\"forest\"><thead><tr><th>Result</th>"
              "<th class=\"plot\" aria-label=\"Plot\">");
    forest_write_axis(&ratios.forest, out);
    html(out, "</th><th>Cost</th><th>Ratio</th>");
    if (ratios.has_intervals)
        html(out, "<th>95%% interval</th><th>Rounds</th><th class=\"words\">Verdict</th>");
    html(out, "</tr></thead>\n");
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = result_at(comparison, i);
        if (!has_ratio(result))
            continue;
        html(out, "<tbody data-result=\"%u\">", i);
        if (!is_pair(&ratios)) {
            html(out, "<tr><th scope=\"rowgroup\" colspan=\"%u\">", ratios.has_intervals ? 7 : 4);
            html_name_result(report, result->series, out);
            html(out, "</th></tr>\n");
        }
        for_each_struct(const ComparedValue, value, result->values)
            if (is_ratio(value))
                write_row(&ratios, result->series, value, out);
        html(out, "</tbody>\n");
        report_drain(report, out);
    }
    html(out, "</table>\n");
}
