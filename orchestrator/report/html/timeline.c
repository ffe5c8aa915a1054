/* Places the runs on an axis of time, and draws charts as SVG, with percentages as coordinates. */
#include "report/html/timeline.h"

#include "base/base.h"
#include "report/check.h"
#include "report/html/markup.h"

#include <math.h>

/* On a scale fitted to them alone, steady figures would look wild. */
#define NARROWEST_SPAN 0.04
/* The percentage of a chart's height that its values take. The rest is for their labels. */
#define PLOTTED_HEIGHT 56
/* A date that is further than this from the middle of the axis would run into those at its ends. */
#define MIDDLE_REACH 12
#define DAY_LENGTH (sizeof("2026-01-15") - 1)
#define ID_SHOWN 20

typedef struct {
    double least;
    double most;
} Extent;

static GDateTime *read_time(const RunMark *mark)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return mark->started ? g_date_time_new_from_iso8601(mark->started, utc) : NULL;
}

/* Puts each undated run between its neighbours. The first and the last have dates. */
static void fill_times(double *seconds, guint count)
{
    for (guint i = 1; i + 1 < count; i++) {
        guint dated = i;
        while (dated + 1 < count && isnan(seconds[dated]))
            dated++;
        seconds[i] = seconds[i - 1] + (seconds[dated] - seconds[i - 1]) / (dated - i + 1);
    }
}

Timeline timeline_new(const History *history)
{
    guint count = MIN(history->marks.list->len, MOST_RUNS_SHOWN);
    Timeline timeline = { history, history->marks.list->len - count, .count = count };
    double seconds[MOST_RUNS_SHOWN] = { 0 };
    /* A run whose clock was ahead has a later date than the runs after it, and counts as undated.
     */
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
    if (timeline.is_dated)
        fill_times(seconds, count);
    for (guint i = 1; i < count; i++)
        timeline.across[i] =
            timeline.is_dated ? 100 * (seconds[i] - seconds[0]) / span : 100.0 * i / (count - 1);
    return timeline;
}

void timeline_name(const Timeline *timeline, guint mark, GString *out)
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
            extent = (Extent){ fmin(extent.least, values[i]), fmax(extent.most, values[i]) };
    return extent;
}

static double down(const Extent *scale, double value)
{
    double span = fmax(log(scale->most) - log(scale->least), NARROWEST_SPAN);
    double middle = (log(scale->most) + log(scale->least)) / 2;
    return CLAMP(50 - PLOTTED_HEIGHT * (log(value) - middle) / span, 0, 100);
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
    html(out, "\"/>");
    html(out, "<path class=\"normal\" d=\"");
    for (guint first = 0, end = 1; first < timeline->count; first = end++) {
        while (end < timeline->count && chart->normal[end] == chart->normal[first])
            end++;
        if (isfinite(chart->normal[first]))
            html(out, "M%f %fH%f", before(timeline, first), down(scale, chart->normal[first]),
                 before(timeline, end));
    }
    html(out, "\"/>");
    html(out, "<path class=\"line\" d=\"");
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

void timeline_write_chart(const Timeline *timeline, const Chart *chart, GString *out)
{
    const Extent own = widen((Extent){ NAN, NAN }, chart->values, timeline->count);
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

void timeline_write_axis(const Timeline *timeline, GString *out)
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

void timeline_write_rows(const Timeline *timeline, const GArray *charts, GString *out)
{
    for (guint shown = timeline->count; shown-- > 0;) {
        html(out, "<tr data-at=\"%f\"><th>", timeline->across[shown]);
        timeline_name(timeline, timeline->first + shown, out);
        html(out, "</th>");
        for_each_struct(const Chart, chart, charts)
            html(out, "<td>%s</td>", chart->show(chart->values[shown]).text);
        html(out, "</tr>\n");
    }
}
