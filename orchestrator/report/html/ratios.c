/*
 * The sections with forest plots. The answer has what each configuration costs, what its kernels
 * said and what it hit hardest. The ratios have every result's ratio to the baseline.
 *
 * A plot is one SVG to a table row. So names wrap and rows sort as in any table, and positions,
 * which are percentages, fit any width.
 */
#include "report/differences.h"
#include "report/html/sections.h"

#include <math.h>

#define MOST_LEFT_OUT_UNFOLDED 5
#define MOST_TICKS 8
#define NARROWEST_REACH 0.01
/* Far beyond any measurement, and far from where exp() overflows. */
#define WIDEST_REACH 100.0
#define PADDING 0.07

typedef enum {
    FOREST_RATIOS, /* dots, over an axis of ratios */
    FOREST_COSTS,  /* bars from the baseline too, over an axis of percentages */
} ForestKind;

/* The axis is logarithmic, so that half and double are equally far from 1. */
typedef struct {
    ForestKind kind;
    double margin; /* is shaded on both sides of 1; 0 for none */
    double least;  /* these four are logarithms: of the ratios, */
    double most;
    double lowest; /* and of their intervals */
    double highest;
    double left; /* forest_fit_axis() sets the rest */
    double right;
    double ticks[MOST_TICKS];
    int tick_count;
} Forest;

static bool can_draw(const Estimate *estimate)
{
    return isfinite(log(estimate->ratio));
}

/* Every estimate is included first, then the axis is fitted, and then it can be drawn. */
static void forest_include(Forest *forest, const Estimate *estimate)
{
    if (!can_draw(estimate))
        return;
    forest->least = fmin(forest->least, log(estimate->ratio));
    forest->most = fmax(forest->most, log(estimate->ratio));
    forest->lowest = fmin(forest->lowest, log(estimate->low));
    forest->highest = fmax(forest->highest, log(estimate->high));
}

/* The least of 1, 2, 5, 10, 20, ... (or of their tenths and so on) that is at least `size`. */
static double round_step(double size)
{
    double power = pow(10, floor(log10(size)));
    static const int multiples[] = { 1, 2, 5 };
    for_each_row(multiple, multiples)
        if (size <= *multiple * power)
            return *multiple * power;
    return 10 * power;
}

/* The tick that is `index` steps from 1: even steps over a narrow range, and else multiples. */
static double tick_at(const Forest *forest, int index)
{
    bool has_short_labels = forest->kind == FOREST_RATIOS;
    int usual = has_short_labels ? 7 : 6;
    double span = forest->right - forest->left;
    if (span < 2 * M_LN2)
        return 1 + index * round_step((exp(forest->right) - exp(forest->left)) / usual);
    if (has_short_labels && span < usual * M_LN2 / 2)
        return pow(2, floor(index / 2.0)) * (index % 2 ? 1.5 : 1);
    if (span < usual * M_LN2)
        return pow(2, index);
    if (span < usual * M_LN10 / 2)
        return pow(10, floor(index / 2.0)) * (index % 2 ? 3 : 1);
    return pow(10, index * ceil(span / M_LN10 / usual));
}

/* One wide interval must not squeeze all ratios into a line, so it may run off the plot. */
static void forest_fit_axis(Forest *forest)
{
    double near = fmax(log1p(forest->margin), NARROWEST_REACH);
    double slack = fmax((forest->most - forest->least) / 2, 4 * near);
    double left = CLAMP(fmax(forest->lowest, forest->least - slack), -WIDEST_REACH, -near);
    double right = CLAMP(fmin(forest->highest, forest->most + slack), near, WIDEST_REACH);
    left = fmin(left, fmax(forest->least, -WIDEST_REACH));
    right = fmax(right, fmin(forest->most, WIDEST_REACH));
    forest->left = left - PADDING * (right - left);
    forest->right = right + PADDING * (right - left);
    for (int i = -MOST_TICKS; i <= MOST_TICKS; i++) {
        /* Ticks at the very edge would have their labels cut. */
        double ratio = tick_at(forest, i);
        double edge = PADDING / 2 * (forest->right - forest->left);
        bool fits = log(ratio) >= forest->left + edge && log(ratio) <= forest->right - edge;
        if (fits && forest->tick_count < MOST_TICKS)
            forest->ticks[forest->tick_count++] = ratio;
    }
}

static double position(const Forest *forest, double ratio)
{
    return CLAMP(100 * (log(ratio) - forest->left) / (forest->right - forest->left), 0, 100);
}

static Figure show_tick(double ratio)
{
    /* Three digits would not tell 1.005 from 1. */
    if (ratio > 1 && ratio < 2)
        return figure_exact(round(1000 * ratio) / 1000);
    return ratio >= 1000 && ratio < 1e6 ? figure_mean(ratio) : figure_plain(ratio);
}

static void forest_write_axis(const Forest *forest, GString *out)
{
    html(out, "<svg class=\"axis\" aria-hidden=\"true\">");
    for (int i = 0; i < forest->tick_count; i++) {
        double ratio = forest->ticks[i];
        const Figure plain = show_tick(ratio);
        html(out, "<text x=\"%f%%\" y=\"70%%\">", position(forest, ratio));
        if (forest->kind == FOREST_RATIOS)
            html(out, "%s", plain.text);
        else if (ratio == 1)
            html(out, "0");
        else if (ratio > 0.05 && ratio < 5)
            html(out, "%s%s%%", ratio < 1 ? "−" : "+", figure_plain(100 * fabs(ratio - 1)).text);
        else
            html(out, "×%s", plain.text);
        html(out, "</text>");
    }
    html(out, "</svg>");
}

static void write_span(const char *kind, double from, double to, GString *out)
{
    html(out, "<line class=\"%s\" x1=\"%f%%\" x2=\"%f%%\" y1=\"50%%\" y2=\"50%%\"/>", kind, from,
         to);
}

static void forest_write_row(const Forest *forest, const Estimate *estimate, GString *out)
{
    bool has_interval = !isnan(estimate->low);
    html(out, "<svg role=\"img\" aria-label=\"ratio %s%s%s\">", figure_ratio(estimate->ratio).text,
         has_interval ? ", interval " : "", has_interval ? figure_interval(estimate).text : "");

    html(out, "<svg viewBox=\"0 0 100 1\" preserveAspectRatio=\"none\">");
    if (forest->margin > 0)
        html(out, "<path class=\"band\" d=\"M%f 0v1H%fV0\"/>",
             position(forest, fmax(1 - forest->margin, 0)), position(forest, 1 + forest->margin));
    html(out, "<path class=\"grid\" d=\"");
    for (int i = 0; i < forest->tick_count; i++)
        html(out, "M%f 0v1", position(forest, forest->ticks[i]));
    html(out, "\"/><path class=\"one\" d=\"M%f 0v1\"/></svg>", position(forest, 1));

    if (can_draw(estimate)) {
        double at = position(forest, estimate->ratio);
        if (forest->kind == FOREST_COSTS)
            write_span("cost-bar", position(forest, 1), at, out);
        if (has_interval) {
            double low = position(forest, estimate->low);
            double high = position(forest, estimate->high);
            write_span("interval", low, high, out);
            if (low == 0)
                html(out, "<svg y=\"50%%\"><path class=\"arrow\" d=\"M0 0l8-5v10\"/></svg>");
            if (high == 100)
                html(out, "<svg x=\"100%%\" y=\"50%%\">"
                          "<path class=\"arrow\" d=\"M0 0l-8-5v10\"/></svg>");
        }
        html(out, "<circle class=\"mark\" cx=\"%f%%\" cy=\"50%%\" r=\"4\"/>", at);
    }
    html(out, "</svg>");
}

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
    if (overall && why_unclear(&overall->estimate))
        html(remarks, "<p>%s</p>", why_unclear(&overall->estimate));
    g_autoptr(GArray) hits = answer_hardest_hit(report->comparison, configuration);
    for (guint i = 0; report->comparison->results->len > 1 && i < hits->len; i++) {
        const Hit *hit = &g_array_index(hits, Hit, i);
        g_autofree char *title = answer_name_series(hit->series);
        html(remarks, i == 0 ? "<p class=\"hits\">Hit hardest:" : ";");
        html(remarks, " <b>%s</b> on %s", figure_loss(hit->estimate->ratio).text, title);
        if (i + 1 == hits->len)
            html(remarks, "</p>");
    }
    double flush_ns = differences_flush_ns(report, configuration);
    if (flush_ns > 0)
        html(remarks, "<p>A flush takes <b>%s ns</b>, by vm-exit.</p>", figure_mean(flush_ns).text);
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
    if (estimate.verdict == VERDICT_BASELINE || isnan(estimate.ratio)) {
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

void html_answer(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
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
    guint count =
        comparison->results->len - comparison->summarized + comparison->empty_workloads->len;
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
        if (overall->configuration == comparison->baseline)
            continue;
        const Headline headline = answer_headline(comparison, overall->configuration);
        html(out, "<span class=\"brief %s\"><b>%s</b> %s <small>%s</small> ",
             verdict_names[overall->estimate.verdict], overall->configuration->record.name,
             headline.lead.text, headline.detail.text);
        if (*headline.verdict.text)
            write_verdict(&overall->estimate, comparison->margin, out);
        if (overall->results > 0 && overall->results < comparison->results->len)
            html(out, " <small>over %u of the %u results</small>", overall->results,
                 comparison->results->len);
        html(out, "</span>");
    }
    if (comparison_has_headline(comparison))
        html(out, "<small>against %s", comparison->baseline->record.name);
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
         comparison->baseline->record.name);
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
