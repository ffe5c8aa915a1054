/* Each figure over the earlier runs of its study on its host. */
#include "report/check.h"
#include "report/html/sections.h"
#include "report/html/timeline.h"

#include <math.h>

#define MOST_NOTES_UNFOLDED 4

/* The charts of one card, which share an axis and a table of their values. */
typedef struct {
    const Timeline *timeline;
    GArray *charts;    /* Chart */
    GString *headings; /* markup: that table's, one for each chart */
} Card;

/* close_card() frees what it holds. */
static Card card_new(const Timeline *timeline)
{
    return (Card){ timeline, g_array_new(false, false, sizeof(Chart)), g_string_new(NULL) };
}

static guint count_steps(const Watched *watched)
{
    return watched->steps ? watched->steps->len : 0;
}

static const LevelStep *step_at(const Watched *watched, guint index)
{
    return &g_array_index(watched->steps, LevelStep, index);
}

/* `notes` is the markup of `count` paragraphs. Many of them would bury the charts. */
static void write_notes(const GString *notes, guint count, const char *noun, GString *out)
{
    if (count <= MOST_NOTES_UNFOLDED) {
        g_string_append(out, notes->str);
        return;
    }
    html_count(g_string_append(out, "<details><summary>"), count, noun);
    g_string_append_printf(out, "</summary>%s</details>\n", notes->str);
}

/* With NULL for `workload`, the changes that concern all. Otherwise only that workload's own. */
static void write_changes(const Timeline *timeline, const char *workload, GString *out)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    guint count = 0;
    for (guint mark = timeline->first + 1; mark < timeline->first + timeline->count; mark++) {
        const GArray *changes = history_mark(timeline->history, mark)->changes;
        for (guint i = 0; changes && i < changes->len; i++) {
            const RunChange *change = &g_array_index(changes, RunChange, i);
            if (g_strcmp0(change->workload, workload) != 0)
                continue;
            timeline_name(timeline, mark, g_string_append(notes, "<p class=\"key\">"));
            html(notes, " changed %s.</p>\n", change->text);
            count++;
        }
    }
    write_notes(notes, count, "change", out);
}

static void mark_changes(const Timeline *timeline, const char *workload, Chart *chart)
{
    for (guint i = 0; i < timeline->count; i++) {
        const RunMark *mark = history_mark(timeline->history, timeline->first + i);
        g_auto(GStrv) changes = mark->changes ? history_mark_changes(mark, workload) : NULL;
        chart->has_change[i] |= changes && changes[0];
    }
}

static double point_at(const Timeline *timeline, const Watched *watched, guint shown)
{
    return g_array_index(watched->points, double, timeline->first + shown);
}

/* The level that the next lasting step left, and after the last of those the present one. */
static double level_at(const Watched *watched, int mark)
{
    if (mark < watched->first)
        return watched_former_level(watched);
    for (guint i = 0; i < count_steps(watched); i++)
        if (step_at(watched, i)->ending != STEP_OPEN && mark < step_at(watched, i)->began)
            return step_at(watched, i)->from;
    return watched->nights.mean;
}

/* The step that the run is still in is left to the gate's own words. */
static void write_steps(const Timeline *timeline, const Watched *watched, GString *out)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    guint count = 0;
    for (guint i = 0; i < count_steps(watched); i++) {
        const LevelStep *step = step_at(watched, i);
        bool is_present = step->ending == STEP_OPEN && step->last + 1 == (int)watched->points->len;
        if (is_present || step->last < (int)timeline->first)
            continue;
        double change = exp(nights_gain(&watched->nights, step->from, step->to));
        bool is_one_run = step->ending == STEP_OPEN && step->last == step->began;
        html(notes, "<p class=\"step\">%s %s ", figure_percent(fabs(change - 1)).text,
             change < 1 ? "worse" : "better");
        if (step->ending != STEP_OPEN)
            html(notes, "since ");
        else
            html(notes, "%s ", is_one_run ? "at" : "from");
        timeline_name(timeline, (guint)step->began, notes);
        if (step->ending == STEP_ACCEPTED)
            html(notes, ", accepted");
        else if (step->ending == STEP_HELD)
            html(notes, ", and normal now");
        else if (!is_one_run)
            timeline_name(timeline, (guint)step->last, g_string_append(notes, " to "));
        html(notes, ".</p>\n");
        count++;
    }
    write_notes(notes, count, "earlier step", out);
}

/* Leaves the figure's <div> open. `trend` is NULL for a figure that the gate does not judge. */
static void add_chart(Card *card, const RunConfiguration *configuration, const char *kind,
                      const char *trend, const Chart *chart, GString *out)
{
    const char *name = configuration->record.name;
    html(out,
         "<div class=\"course%s%s\" data-column=\"%u\"><p class=\"lead\"><span>%s <small>%s</small>"
         "</span> <span class=\"latest\">%s",
         trend ? " " : "", trend, configuration->position, name, kind,
         chart->show(chart->values[card->timeline->count - 1]).text);
    if (trend)
        html(out, " <span class=\"verdict\">%s</span>", trend);
    html(out, "</span></p>");
    timeline_write_chart(card->timeline, chart, out);
    g_array_append_vals(card->charts, chart, 1);
    html(card->headings, "<th>%s%s</th>", name, chart->show == figure_ratio ? ", ratio" : "");
}

static void close_card(const Card *card, const char *workload, GString *out)
{
    timeline_write_axis(card->timeline, out);
    if (workload)
        write_changes(card->timeline, workload, out);
    html(out,
         "<details class=\"runs\"><summary>The %u runs</summary><table><thead><tr><th>Run</th>",
         card->timeline->count);
    html(g_string_append(out, card->headings->str), "</tr></thead><tbody>\n");
    timeline_write_rows(card->timeline, card->charts, out);
    html(out, "</tbody></table></details></figure>\n");
    g_array_unref(card->charts);
    g_string_free(card->headings, true);
}

static void write_watched(Card *card, const Watched *watched, GString *out)
{
    const Timeline *timeline = card->timeline;
    const History *history = timeline->history;
    Chart chart = { .show = watched->is_cost ? figure_ratio : figure_mean };
    for (guint i = 0; i < timeline->count; i++) {
        chart.values[i] = watched_plain(watched, point_at(timeline, watched, i));
        chart.normal[i] = watched_plain(watched, level_at(watched, (int)(timeline->first + i)));
    }
    mark_changes(timeline, watched->series->workload, &chart);
    const char *mean = watched_is_geometric(watched) ? "geometric mean" : "arithmetic mean";
    g_autofree char *ratio =
        g_strconcat("ratio to ", history->comparison->baseline->record.name, NULL);
    add_chart(card, watched->configuration, watched->is_cost ? ratio : mean,
              trend_names[watched->nights.trend], &chart, out);
    if (check_is_listed(watched, watched->nights.trend)) {
        g_autofree char *description = check_describe(watched);
        g_autofree char *start = check_describe_start(history, watched);
        description[0] = g_ascii_toupper(description[0]);
        html(out, "<p class=\"key\">%s.%s%s%s</p>\n", description, start ? " " : "", start,
             watched->nights.has_drifted ? " The grey line is its anchor." : "");
    }
    write_steps(timeline, watched, out);
    html(out, "</div>\n");
}

/* A result's figures are neighbours, and come in the results' order. */
static void write_results(const Timeline *timeline, GString *out)
{
    const History *history = timeline->history;
    const Watched *watched = (const Watched *)history->watched->data;
    guint next = 0;
    for (guint result = 0; result < history->comparison->results->len; result++) {
        const Series *series = result_at(history->comparison, result)->series;
        guint end = next;
        while (end < history->watched->len && watched[end].series == series)
            end++;
        if (next == end)
            continue;
        Card card = card_new(timeline);
        html_open_card(history->comparison, result, out);
        for (; next < end; next++)
            write_watched(&card, &watched[next], out);
        close_card(&card, series->workload, out);
    }
}

/* It covers the results of the headline. A run that lacks one of them has nothing to compare. */
static Chart chart_overall(const Timeline *timeline, const OverallValue *overall)
{
    const History *history = timeline->history;
    Chart chart = { .show = figure_ratio };
    for_each_struct(const Watched, watched, history->watched) {
        if (!watched->is_cost || watched->configuration != overall->configuration)
            continue;
        for (guint j = 0; j < timeline->count; j++)
            chart.values[j] += point_at(timeline, watched, j) / overall->results;
        mark_changes(timeline, watched->series->workload, &chart);
    }
    for (guint i = 0; i < timeline->count; i++) {
        chart.values[i] = exp(chart.values[i]);
        chart.normal[i] = NAN;
    }
    return chart;
}

static void write_overall(const Timeline *timeline, GString *out)
{
    const Comparison *comparison = timeline->history->comparison;
    if (!comparison_has_headline(comparison))
        return;
    Card card = card_new(timeline);
    html(out,
         "<figure class=\"card overall\"><figcaption><b>Overall</b> <small>ratio to %s, higher is "
         "better</small></figcaption>\n",
         comparison->baseline->record.name);
    for_each_struct(const OverallValue, overall, comparison->summary) {
        if (overall->configuration == comparison->baseline || overall->results == 0)
            continue;
        const Chart chart = chart_overall(timeline, overall);
        g_autoptr(GString) kind = g_string_new("over ");
        html_count(kind, overall->results, "result");
        add_chart(&card, overall->configuration, kind->str, NULL, &chart, out);
        html(out, "</div>\n");
    }
    close_card(&card, NULL, out);
}

void html_history(const Report *report, GString *out)
{
    const History *history = report->history;
    if (!history)
        return;
    const Timeline timeline = timeline_new(history);
    g_autofree char *conclusion = check_conclude(history);
    html(out, "<p>%s</p>\n", conclusion);

    g_autoptr(GString) notes = g_string_new(NULL);
    for_each(const Vanished, value, history->vanished) {
        g_autofree char *title = check_title_vanished(value);
        g_autofree char *last = check_describe_vanished(history, value);
        html(notes, "<p class=\"vanished\"><b>Vanished:</b> %s. %s</p>\n", title, last);
    }
    write_notes(notes, history->vanished->len, "vanished figure", out);

    html(out,
         "<p class=\"key\">The last %u runs of this study on this host, ending with this one, %s. "
         "Each chart has its own scale. A grey line is a normal level, and a dashed one a change "
         "of software. A geometric mean over the rounds can lie below the arithmetic one under "
         "Samples.</p>\n",
         timeline.count, timeline.is_dated ? "by their dates in UTC" : "evenly spaced");
    write_changes(&timeline, NULL, out);
    write_overall(&timeline, out);
    html(out, "<div class=\"cards history\">\n");
    write_results(&timeline, out);
    html(out, "</div>\n");
}
