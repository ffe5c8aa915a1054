/* What each configuration costs, what its kernels said, and what it hit hardest. */
#include "report/answer.h"
#include "report/differences.h"
#include "report/figures.h"
#include "report/html/forest.h"
#include "report/html/sections.h"

#include <math.h>

#define MOST_LEFT_OUT_UNFOLDED 5

static Forest make_forest(const Comparison *comparison)
{
    Forest forest = { .kind = FOREST_COSTS };
    for (guint i = 0; i < comparison->summary->len; i++) {
        const Estimate *estimate = &g_array_index(comparison->summary, OverallValue, i).estimate;
        forest_include(&forest, estimate);
        if (!isnan(estimate->low))
            forest.margin = comparison->margin;
    }
    forest_settle(&forest);
    return forest;
}

static void write_hits(const Comparison *comparison, const RunConfiguration *configuration,
                       GString *out)
{
    g_autoptr(GArray) hits = answer_hardest_hit(comparison, configuration);
    if (comparison->results->len == 1 || hits->len == 0)
        return;
    html(out, "<p class=\"hits\">Hit hardest:");
    for (guint i = 0; i < hits->len; i++) {
        const Hit *hit = &g_array_index(hits, Hit, i);
        g_autofree char *title = series_title(hit->series);
        html(out, "%s <b>%s</b> on %s", i ? ";" : "", figure_loss(hit->estimate->ratio).text,
             title);
    }
    html(out, "</p>");
}

static void write_remarks(const Report *report, guint index, GString *out)
{
    const RunConfiguration *configuration = report->comparison->configurations->pdata[index];
    g_autoptr(GString) remarks = g_string_new(NULL);
    g_autofree char *coverage = answer_coverage(report->comparison, configuration);
    if (coverage)
        html(remarks, "<p>That is %s.</p>", coverage);
    const OverallValue *overall = comparison_overall(report->comparison, configuration);
    if (overall && html_why_unclear(&overall->estimate))
        html(remarks, "<p>%s</p>", html_why_unclear(&overall->estimate));
    write_hits(report->comparison, configuration, remarks);
    double flush_ns = differences_flush_ns(report, configuration);
    if (flush_ns > 0)
        html(remarks, "<p>A flush takes <b>%s ns</b>, by vm-exit.</p>", figure_mean(flush_ns).text);
    g_autoptr(GPtrArray) lines = differences_describe(report, index);
    for (guint i = 0; i < lines->len; i++)
        html(remarks, "<p><samp>%s</samp></p>", (const char *)lines->pdata[i]);
    if (remarks->len == 0)
        return;
    html(out, "<tr><td class=\"remark\" colspan=\"4\">");
    html(g_string_append(out, remarks->str), "</td></tr>");
}

static void write_configuration(const Report *report, guint index, const Forest *forest,
                                GString *out)
{
    const Comparison *comparison = report->comparison;
    const RunConfiguration *configuration = comparison->configurations->pdata[index];
    const OverallValue *overall = comparison_overall(comparison, configuration);
    const Estimate estimate = overall ? overall->estimate : estimate_unknown();
    html(out, "<tbody><tr class=\"%s\"><th scope=\"row\">%s</th>", verdict_names[estimate.verdict],
         configuration->record.name);
    const Standing standing = answer_standing(comparison, configuration);
    if (estimate.verdict == VERDICT_BASELINE || isnan(estimate.ratio)) {
        html(out, "<td class=\"cost\" colspan=\"3\"><small>%s</small></td>", standing.lead.text);
    } else {
        html(out, "<td class=\"cost\"><b>%s</b> <small>%s</small></td><td class=\"plot\">",
             standing.lead.text, standing.detail.text);
        forest_write_row(forest, &estimate, out);
        html(out, "</td><td class=\"words\">");
        if (*standing.verdict.text)
            html_verdict(&estimate, comparison->margin, out);
        html(out, "</td>");
    }
    html(out, "</tr>");
    write_remarks(report, index, out);
    html(out, "</tbody>\n");
}

void html_answer(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *heading = answer_heading(comparison);
    html(out, "<p class=\"key\">%s</p>\n", heading);
    if (comparison->results->len == 0)
        return;
    const Forest forest = make_forest(comparison);
    html(out, "<table class=\"answer\"><thead><tr><th>Configuration</th><th>Overall</th>"
              "<th class=\"plot\" aria-label=\"Plot\">");
    if (comparison_has_headline(comparison))
        forest_write_axis(&forest, out);
    html(out, "</th><th>Verdict</th></tr></thead>\n");
    for (guint i = 0; i < comparison->configurations->len; i++)
        write_configuration(report, i, &forest, out);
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
    for (guint i = 0; i < report->warnings->len; i++)
        html(out, "<li>%s</li>\n", (const char *)report->warnings->pdata[i]);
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
        const Standing standing = answer_standing(comparison, overall->configuration);
        html(out, "<span class=\"brief %s\"><b>%s</b> %s <small>%s</small> ",
             verdict_names[overall->estimate.verdict], overall->configuration->record.name,
             standing.lead.text, standing.detail.text);
        if (*standing.verdict.text)
            html_verdict(&overall->estimate, comparison->margin, out);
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
