/* Every result's ratio to the baseline, as a forest plot with its figures. */
#include "report/figures.h"
#include "report/html/forest.h"
#include "report/html/sections.h"

#include <math.h>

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
    for (guint i = 0; i < comparison->results->len; i++)
        for (guint j = 0; j < result_at(comparison, i)->values->len; j++)
            if (!isnan(value_at(result_at(comparison, i), j)->estimate.low))
                return true;
    return false;
}

static Ratios survey(const Report *report)
{
    const Comparison *comparison = report->comparison;
    Ratios ratios = { .report = report,
                      .forest.kind = FOREST_RATIOS,
                      .has_intervals = html_has_intervals(comparison) };
    for (guint i = 0; i < comparison->results->len; i++) {
        for (guint j = 0; j < result_at(comparison, i)->values->len; j++) {
            const ComparedValue *value = value_at(result_at(comparison, i), j);
            forest_include(&ratios.forest, &value->estimate);
        }
    }
    ratios.forest.margin = ratios.has_intervals ? comparison->margin : 0;
    forest_settle(&ratios.forest);
    return ratios;
}

void html_verdict(const Estimate *estimate, double margin, GString *out)
{
    bool lacks_interval = estimate->verdict == VERDICT_UNCLEAR && isnan(estimate->low);
    html(out, "<span class=\"verdict\">%s</span>",
         lacks_interval ? "no interval" : figure_verdict(estimate->verdict, margin).text);
}

const char *html_why_unclear(const Estimate *estimate)
{
    if (estimate->verdict != VERDICT_UNCLEAR || !(estimate->high < 1 || estimate->low > 1))
        return NULL;
    return "The interval lies on one side, but not by enough after the correction for many "
           "comparisons.";
}

void html_name_result(const Report *report, const Series *series, GString *out)
{
    g_autofree char *title = series_title(series);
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
        html_verdict(estimate, ratios->report->comparison->margin, out);
        html(out, "</td>");
    }
    html(out, "</tr>\n");
    if (html_why_unclear(estimate))
        html(out, "<tr data-column=\"%u\"><td class=\"remark\" colspan=\"7\">%s</td></tr>\n",
             value->configuration->position, html_why_unclear(estimate));
}

static bool has_ratio(const ComparedResult *result)
{
    for (guint i = 0; i < result->values->len; i++)
        if (is_ratio(value_at(result, i)))
            return true;
    return false;
}

static void write_result(const Ratios *ratios, guint index, GString *out)
{
    const ComparedResult *result = result_at(ratios->report->comparison, index);
    html(out, "<tbody data-result=\"%u\">", index);
    if (!is_pair(ratios)) {
        html(out, "<tr><th scope=\"rowgroup\" colspan=\"%u\">", ratios->has_intervals ? 7 : 4);
        html_name_result(ratios->report, result->series, out);
        html(out, "</th></tr>\n");
    }
    for (guint i = 0; i < result->values->len; i++)
        if (is_ratio(value_at(result, i)))
            write_row(ratios, result->series, value_at(result, i), out);
    html(out, "</tbody>\n");
    report_drain(ratios->report, out);
}

static void write_key(const Ratios *ratios, GString *out)
{
    const Comparison *comparison = ratios->report->comparison;
    const GPtrArray *configurations = comparison->configurations;
    const RunConfiguration *other =
        configurations->pdata[configurations->pdata[0] == comparison->baseline];
    html(out, "<p class=\"key\">Performance");
    if (is_pair(ratios))
        html(out, " of <b>%s</b>", other->record.name);
    html(out, " relative to <b>%s</b>: below 1, to the left, is worse.",
         comparison->baseline->record.name);
    if (ratios->has_intervals)
        html(out,
             " Lines are 95%% intervals. A dot is filled where there is a verdict, and the band "
             "is ±%s%%.",
             figure_plain(100 * comparison->margin).text);
    html(out, "</p>\n");
}

bool html_has_ratios(const Report *report)
{
    for (guint i = 0; i < report->comparison->results->len; i++)
        if (has_ratio(result_at(report->comparison, i)))
            return true;
    return false;
}

void html_ratios(const Report *report, GString *out)
{
    const Ratios ratios = survey(report);
    write_key(&ratios, out);
    html(out, "<table class=\"forest\"><thead><tr><th>Result</th>"
              "<th class=\"plot\" aria-label=\"Plot\">");
    forest_write_axis(&ratios.forest, out);
    html(out, "</th><th>Cost</th><th>Ratio</th>");
    if (ratios.has_intervals)
        html(out, "<th>95%% interval</th><th>Rounds</th><th class=\"words\">Verdict</th>");
    html(out, "</tr></thead>\n");
    for (guint i = 0; i < report->comparison->results->len; i++)
        if (has_ratio(result_at(report->comparison, i)))
            write_result(&ratios, i, out);
    html(out, "</table>\n");
}
