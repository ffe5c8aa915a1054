/*
 * Each figure over the earlier runs of its study on its host. All charts share one axis of time,
 * which has the last runs, spaced by their dates where they have any. A chart is SVG whose
 * coordinates are percentages. Every `mark` is an index into the history's marks.
 */
#include "report/check.h"
#include "report/html/sections.h"

#include <math.h>

#define MOST_NOTES_UNFOLDED 4
#define MOST_RUNS_SHOWN 90
/* On a scale fitted to them alone, steady figures would look wild. */
#define NARROWEST_SPAN 0.04
/* The percentage of a chart's height that its values take. The rest is for their labels. */
#define PLOTTED_HEIGHT 56
/* A date that is further than this from the middle of the axis would run into those at its ends. */
#define MIDDLE_REACH 12
#define DAY_LENGTH (sizeof("2026-01-15") - 1)
#define ID_SHOWN 20

typedef struct {
    const History *history;
    guint first; /* the mark of the first run that is shown */
    guint count;
    bool is_dated;                  /* otherwise the runs are evenly spaced */
    bool needs_hours;               /* two of the runs are of one day */
    double across[MOST_RUNS_SHOWN]; /* from 0 to 100 */
} Timeline;

/* Its arrays go by the timeline's runs. */
typedef struct {
    double values[MOST_RUNS_SHOWN];   /* NAN where a run lacks the figure */
    double normal[MOST_RUNS_SHOWN];   /* NAN where there is no normal level */
    bool has_change[MOST_RUNS_SHOWN]; /* of something that the figure depends on */
    Figure (*show)(double);
    double offset; /* is added to each value, so that 0 has a place on the logarithmic scale */
} Chart;

typedef struct {
    double least;
    double most;
    double offset;
} Extent;

static GDateTime *read_time(const RunMark *mark)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return mark->started ? g_date_time_new_from_iso8601(mark->started, utc) : NULL;
}

/* The history has at least two runs. */
static Timeline timeline_new(const History *history)
{
    guint count = MIN(history->marks.list->len, MOST_RUNS_SHOWN);
    Timeline timeline = { history, history->marks.list->len - count, .count = count };
    double seconds[MOST_RUNS_SHOWN] = { 0 };
    /* A run whose clock was ahead is dated later than the next ones, and counts as undated. */
    double next = INFINITY;
    for (guint i = timeline.count; i-- > 0;) {
        g_autoptr(GDateTime) time = read_time(history_mark(history, timeline.first + i));
        seconds[i] = NAN;
        if (time && (double)g_date_time_to_unix(time) <= next)
            seconds[i] = next = (double)g_date_time_to_unix(time);
    }

    double span = count > 1 ? seconds[count - 1] - seconds[0] : 0;
    timeline.is_dated = span > 0;
    for (guint i = 1; i < count; i++) {
        const char *earlier = history_mark(history, timeline.first + i - 1)->started;
        const char *own = history_mark(history, timeline.first + i)->started;
        timeline.needs_hours |= earlier && own && strncmp(earlier, own, DAY_LENGTH) == 0;
    }
    /* Each undated run goes between its neighbours. The first and the last have dates. */
    for (guint i = 1; timeline.is_dated && i + 1 < count; i++) {
        guint dated = i;
        while (dated + 1 < count && isnan(seconds[dated]))
            dated++;
        seconds[i] = seconds[i - 1] + (seconds[dated] - seconds[i - 1]) / (dated - i + 1);
    }
    for (guint i = 1; i < count; i++)
        timeline.across[i] =
            timeline.is_dated ? 100 * (seconds[i] - seconds[0]) / span : 100.0 * i / (count - 1);
    return timeline;
}

/* The run's date, or for one without a date its name. */
static void timeline_name(const Timeline *timeline, guint mark, GString *out)
{
    const RunMark *run = history_mark(timeline->history, mark);
    g_autoptr(GDateTime) time = read_time(run);
    g_autofree char *name = NULL;
    if (time)
        name = g_date_time_format(time, timeline->needs_hours ? "%Y-%m-%d %H:%M" : "%Y-%m-%d");
    else if (run->number > 0)
        name = g_strdup_printf("run %" PRId64, run->number);
    else
        name = g_strdup_printf("run %.*s", check_id_length(run, ID_SHOWN), run->id);
    html(out, "%s", name);
}

static Extent widen(Extent extent, const double *values, guint count)
{
    for (guint i = 0; i < count; i++)
        if (isfinite(values[i]))
            extent = (Extent){ fmin(extent.least, values[i]), fmax(extent.most, values[i]),
                               extent.offset };
    return extent;
}

static double down(const Extent *scale, double value)
{
    double least = log(scale->least + scale->offset);
    double most = log(scale->most + scale->offset);
    double span = fmax(most - least, NARROWEST_SPAN);
    double middle = (most + least) / 2;
    return CLAMP(50 - PLOTTED_HEIGHT * (log(value + scale->offset) - middle) / span, 0, 100);
}

/* Halfway between a run and the one before it, or the edge of the chart. */
static double before(const Timeline *timeline, guint shown)
{
    if (shown == timeline->count)
        return 100;
    return shown == 0 ? 0 : (timeline->across[shown - 1] + timeline->across[shown]) / 2;
}

static void write_lines(const Timeline *timeline, const Chart *chart, const Extent *scale,
                        GString *out)
{
    html(out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
              "<path class=\"change\" d=\"");
    for (guint i = 1; i < timeline->count; i++)
        if (chart->has_change[i])
            html(out, "M%f 0v100", before(timeline, i));
    html(out, "\"/><path class=\"normal\" d=\"");
    for (guint first = 0, end = 1; first < timeline->count; first = end++) {
        while (end < timeline->count && chart->normal[end] == chart->normal[first])
            end++;
        if (isfinite(chart->normal[first]))
            html(out, "M%f %fH%f", before(timeline, first), down(scale, chart->normal[first]),
                 before(timeline, end));
    }
    html(out, "\"/><path class=\"line\" d=\"");
    for (guint i = 0; i < timeline->count; i++)
        if (isfinite(chart->values[i]))
            html(out, "%s%f %f", i > 0 && isfinite(chart->values[i - 1]) ? "L" : "M",
                 timeline->across[i], down(scale, chart->values[i]));
    /* A line of no length with round ends is a dot that stretching leaves round. */
    html(out, "\"/><path class=\"points\" d=\"");
    for (guint i = 0; i < timeline->count; i++)
        if (isfinite(chart->values[i]))
            html(out, "M%f %fh0", timeline->across[i], down(scale, chart->values[i]));
    html(out, "\"/></svg>");
}

static void timeline_write_chart(const Timeline *timeline, const Chart *chart, GString *out)
{
    const Extent own = widen((Extent){ NAN, NAN, chart->offset }, chart->values, timeline->count);
    const Extent scale = widen(own, chart->normal, timeline->count);
    const Figure least = chart->show(own.least);
    const Figure most = chart->show(own.most);
    guint count = 0;
    for (guint i = 0; i < timeline->count; i++)
        count += isfinite(chart->values[i]) != 0;
    html(out, "<svg class=\"chart\" role=\"img\" aria-label=\"from %s to %s in ", least.text,
         most.text);
    html_count(out, count, "run");
    html(out, "\">");
    write_lines(timeline, chart, &scale, out);
    html(out, "<text y=\"%f%%\" dy=\"-5\">%s</text>", down(&scale, own.most), most.text);
    if (!g_str_equal(least.text, most.text))
        html(out, "<text y=\"%f%%\" dy=\"13\">%s</text>", down(&scale, own.least), least.text);
    html(out, "<circle class=\"mark\" cx=\"100%%\" cy=\"%f%%\" r=\"3\"/></svg>",
         down(&scale, chart->values[timeline->count - 1]));
}

static void write_date(const Timeline *timeline, guint shown, GString *out)
{
    double at = timeline->across[shown];
    html(out, "<line x1=\"%f%%\" x2=\"%f%%\" y2=\"20%%\"/><text x=\"%f%%\" y=\"80%%\">", at, at,
         at);
    timeline_name(timeline, timeline->first + shown, out);
    html(out, "</text>");
}

static void timeline_write_axis(const Timeline *timeline, GString *out)
{
    guint middle = 0;
    for (guint i = 1; i < timeline->count; i++)
        if (fabs(timeline->across[i] - 50) < fabs(timeline->across[middle] - 50))
            middle = i;
    bool has_room = timeline->is_dated && !timeline->needs_hours;
    html(out, "<svg class=\"dates\" aria-hidden=\"true\">");
    write_date(timeline, 0, out);
    if (has_room && fabs(timeline->across[middle] - 50) <= MIDDLE_REACH)
        write_date(timeline, middle, out);
    write_date(timeline, timeline->count - 1, out);
    html(out, "</svg>\n");
}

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
        for_each_struct(const RunChange, change, history_mark(timeline->history, mark)->changes) {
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
        g_auto(GStrv) changes =
            mark->changes->len > 0 ? history_mark_changes(mark, workload) : NULL;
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
    for_each_struct(const LevelStep, step, watched->steps)
        if (step->ending != STEP_OPEN && mark < step->began)
            return step->from;
    return watched->nights.mean;
}

/* The step that the run is still in is left to the gate's own words. */
static void write_steps(const Timeline *timeline, const Watched *watched, GString *out)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    guint count = 0;
    for_each_struct(const LevelStep, step, watched->steps) {
        bool is_present = step->ending == STEP_OPEN && step->last + 1 == (int)watched->points->len;
        if (is_present || step->last < (int)timeline->first)
            continue;
        bool is_one_run = step->ending == STEP_OPEN && step->last == step->began;
        html(notes, "<p class=\"step\">%s ", check_step(watched, step->from, step->to).text);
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
    const Timeline *timeline = card->timeline;
    timeline_write_axis(timeline, out);
    if (workload)
        write_changes(timeline, workload, out);
    html(out,
         "<details class=\"runs\"><summary>The %u runs</summary><table><thead><tr><th>Run</th>",
         timeline->count);
    html(g_string_append(out, card->headings->str), "</tr></thead><tbody>\n");
    /* The script reads a point's value from these rows. */
    for (guint shown = timeline->count; shown-- > 0;) {
        html(out, "<tr data-at=\"%f\"><th>", timeline->across[shown]);
        timeline_name(timeline, timeline->first + shown, out);
        html(out, "</th>");
        for_each_struct(const Chart, chart, card->charts)
            html(out, "<td>%s</td>", chart->show(chart->values[shown]).text);
        html(out, "</tr>\n");
    }
    html(out, "</tbody></table></details></figure>\n");
    g_array_unref(card->charts);
    g_string_free(card->headings, true);
}

static void write_watched(Card *card, const Watched *watched, GString *out)
{
    const Timeline *timeline = card->timeline;
    const History *history = timeline->history;
    Chart chart = { .show = watched->is_cost ? figure_ratio : figure_mean,
                    .offset = watched->series->may_be_zero ? 1 : 0 };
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

/*
 * In every run it covers the results of the latest headline, whatever their classes were then. A
 * run that lacks one of them has nothing to compare.
 */
static Chart chart_overall(const Timeline *timeline, const OverallValue *overall)
{
    const History *history = timeline->history;
    Chart chart = { .show = figure_ratio };
    guint result = 0;
    for_each_struct(const Watched, watched, history->watched) {
        while (result_at(history->comparison, result)->series != watched->series)
            result++;
        if (!watched->is_cost || watched->configuration != overall->configuration ||
            !result_at(history->comparison, result)->counts_overall)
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
