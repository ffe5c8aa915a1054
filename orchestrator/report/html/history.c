/* Each figure over the earlier runs of its study on its host. */
#include "report/check.h"
#include "report/figures.h"
#include "report/html/sections.h"

#include <math.h>

#define MOST_RUNS_SHOWN 90
/* On a scale fitted to them alone, steady figures would look wild. */
#define NARROWEST_SPAN 0.04

typedef struct {
    double values[MOST_RUNS_SHOWN]; /* from first_shown(); NAN where a run lacks the figure */
    double normal;                  /* NAN if there is no normal level */
    Figure (*show)(double);
    double least; /* write_chart() sets these */
    double most;
} Chart;

static guint count_shown(const History *history)
{
    return MIN(history->marks.list->len, MOST_RUNS_SHOWN);
}

static guint first_shown(const History *history)
{
    return history->marks.list->len - count_shown(history);
}

static double across(const History *history, double shown)
{
    return 100 * shown / (count_shown(history) - 1);
}

static double down(const Chart *chart, double value)
{
    double span = fmax(log(chart->most) - log(chart->least), NARROWEST_SPAN);
    double middle = (log(chart->most) + log(chart->least)) / 2;
    return CLAMP(50 - 70 * (log(value) - middle) / span, 0, 100);
}

static void write_lines(const History *history, const Chart *chart, GString *out)
{
    html(out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
              "<path class=\"change\" d=\"");
    for (guint i = 1; i < count_shown(history); i++)
        if (history_mark(history, first_shown(history) + i)->changes)
            html(out, "M%f 0v100", across(history, i - 0.5));
    html(out, "\"/>");
    if (isfinite(chart->normal))
        html(out, "<path class=\"normal\" d=\"M0 %fh100\"/>", down(chart, chart->normal));
    html(out, "<path class=\"line\" d=\"");
    for (guint i = 0; i < count_shown(history); i++)
        if (isfinite(chart->values[i]))
            html(out, "%s%f %f", i > 0 && isfinite(chart->values[i - 1]) ? "L" : "M",
                 across(history, i), down(chart, chart->values[i]));
    /* A line of no length with round ends is a dot that stretching leaves round. */
    html(out, "\"/><path class=\"points\" d=\"");
    for (guint i = 0; i < count_shown(history); i++)
        if (isfinite(chart->values[i]))
            html(out, "M%f %fh0", across(history, i), down(chart, chart->values[i]));
    html(out, "\"/></svg>");
}

/* Three cells: the range, the chart, and the latest value, which is left open. */
static void write_chart(const History *history, Chart *chart, GString *out)
{
    double latest = chart->values[count_shown(history) - 1];
    chart->least = chart->most = latest;
    guint count = 0;
    for (guint i = 0; i < count_shown(history); i++) {
        chart->least = fmin(chart->least, chart->values[i]);
        chart->most = fmax(chart->most, chart->values[i]);
        count += isfinite(chart->values[i]) != 0;
    }
    const Figure least = chart->show(chart->least);
    const Figure most = chart->show(chart->most);
    html(out,
         "<td class=\"range\">%s<br>%s</td><td class=\"plot\">"
         "<svg role=\"img\" aria-label=\"from %s to %s in ",
         most.text, least.text, least.text, most.text);
    html_count(out, count, "run");
    html(out, "\">");
    write_lines(history, chart, out);
    html(out, "<circle class=\"mark\" cx=\"100%%\" cy=\"%f%%\" r=\"3\"/></svg></td><td>%s",
         down(chart, latest), chart->show(latest).text);
}

static double point_at(const History *history, const Watched *watched, guint shown)
{
    return g_array_index(watched->points, double, first_shown(history) + shown);
}

static void write_watched(const History *history, const Watched *watched, GString *out)
{
    Chart chart = { .normal = watched_plain(watched, watched->nights.mean),
                    .show = watched->is_cost ? figure_ratio : figure_mean };
    for (guint i = 0; i < count_shown(history); i++)
        chart.values[i] = watched_plain(watched, point_at(history, watched, i));
    const char *trend = trend_names[watched->nights.trend];
    html(out, "<tr class=\"%s\" data-column=\"%u\"><th scope=\"row\">%s%s</th>", trend,
         watched->configuration->position, watched->configuration->record.name,
         watched->is_cost ? ", ratio" : "");
    write_chart(history, &chart, out);
    html(out, "<br><span class=\"verdict\">%s</span></td></tr>\n", trend);
    g_autofree char *start = check_describe_start(history, watched);
    g_autofree char *description = start ? check_describe(watched) : NULL;
    if (start)
        html(out, "<tr data-column=\"%u\"><td class=\"remark\" colspan=\"4\">%s. %s</td></tr>\n",
             watched->configuration->position, description, start);
}

/* A result's figures are neighbours, and come in the results' order. */
static guint end_of_result(const History *history, guint result, guint first)
{
    const Series *series = result_at(history->comparison, result)->series;
    while (first < history->watched->len &&
           g_array_index(history->watched, Watched, first).series == series)
        first++;
    return first;
}

/* A run that lacks one of the results has no overall figure that could be compared. */
static Chart chart_overall(const History *history, const RunConfiguration *configuration)
{
    Chart chart = { .normal = NAN, .show = figure_ratio };
    const Comparison *comparison = history->comparison;
    for (guint result = 0, next = 0; result < comparison->results->len; result++) {
        for (guint end = end_of_result(history, result, next); next < end; next++) {
            const Watched *watched = &g_array_index(history->watched, Watched, next);
            if (!result_at(comparison, result)->in_summary || !watched->is_cost ||
                watched->configuration != configuration)
                continue;
            for (guint i = 0; i < count_shown(history); i++)
                chart.values[i] += point_at(history, watched, i) / comparison->summarized;
        }
    }
    for (guint i = 0; i < count_shown(history); i++)
        chart.values[i] = exp(chart.values[i]);
    return chart;
}

static void write_dates(const History *history, GString *out)
{
    const RunMark *ends[] = { history_mark(history, first_shown(history)),
                              history_mark(history, history->marks.list->len - 1) };
    html(out, "<tr><td colspan=\"2\"></td><td class=\"dates\">");
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autofree char *day = g_strndup(ends[i]->started, strlen("2026-01-15"));
        html(out, "<span>%s</span> ", day ? day : i ? "last" : "first");
    }
    html(out, "</td><td></td></tr>");
}

static void write_overall(const History *history, GString *out)
{
    const Comparison *comparison = history->comparison;
    if (comparison->summarized == 0 || comparison->summary->len < 2)
        return;
    html(out,
         "<figure class=\"card overall\"><figcaption><b>Overall</b> <small>ratio to %s, higher is "
         "better</small></figcaption><table>\n",
         comparison->baseline->record.name);
    for (guint i = 0; i < comparison->summary->len; i++) {
        const RunConfiguration *configuration =
            g_array_index(comparison->summary, OverallValue, i).configuration;
        if (configuration == comparison->baseline)
            continue;
        Chart chart = chart_overall(history, configuration);
        html(out, "<tr><th scope=\"row\">%s</th>", configuration->record.name);
        write_chart(history, &chart, out);
        html(out, "</td></tr>\n");
    }
    write_dates(history, out);
    html(out, "</table></figure>\n");
}

static void write_changes(const History *history, GString *out)
{
    for (guint i = first_shown(history) + 1; i < history->marks.list->len; i++) {
        const RunMark *mark = history_mark(history, i);
        g_auto(GStrv) list = run_mark_changes(mark, NULL);
        if (!list[0])
            continue;
        g_autofree char *name = check_name_run(mark);
        g_autofree char *changes = g_strjoinv("; ", list);
        name[0] = g_ascii_toupper(name[0]);
        html(out, "<p class=\"key\">%s changed %s.</p>\n", name, changes);
    }
}

void html_history(const Report *report, GString *out)
{
    const History *history = report->history;
    if (!history)
        return;
    g_autofree char *conclusion = check_conclude(history);
    html(out,
         "<p>%s</p>\n<p class=\"key\">The last %u runs of this study on this host, ending with "
         "this one. Each chart has its own scale. The grey line is the normal level, and a dashed "
         "one a change of software.</p>\n",
         conclusion, count_shown(history));
    write_overall(history, out);
    write_changes(history, out);
    html(out, "<div class=\"cards history\">\n");
    for (guint result = 0, next = 0; result < history->comparison->results->len; result++) {
        guint end = end_of_result(history, result, next);
        if (next == end)
            continue;
        html_open_card(history->comparison, result, out);
        for (; next < end; next++)
            write_watched(history, &g_array_index(history->watched, Watched, next), out);
        write_dates(history, out);
        html(out, "</table></figure>\n");
    }
    html(out, "</div>\n");
}
