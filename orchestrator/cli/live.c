/*
 * The live view has no timer and no thread. It is drawn when the run tells of a step, which is
 * always between samples. Its figures are the report's own, read from the store between visits,
 * when no guest is running. It gives no verdicts: stopping on one would make it false more often.
 */
#include "cli/live.h"

#include "base/base.h"
#include "cli/terminal.h"
#include "report/answer.h"
#include "run/position.h"

#include <math.h>

#define MOST_ROWS 12
#define GAP 2
#define FIRST_RATIO 2 /* the columns before it are always shown */
#define LEAST_NAME_WIDTH 12
#define WIDEST_NAME 32
#define WIDEST_CELL 22
/* A wider interval reaches much further up than down. */
#define WIDEST_EVEN_REACH 0.1
/* Reading the figures takes at most one part in this many of the run's time. */
#define READING_SHARE 50

static struct {
    const Run *run;
    GPtrArray *rows; /* GStrv, the heading first: a name, the baseline's mean, and the ratios */
    guint focus_row; /* these two are of the workload and the configuration measured last */
    guint focus_column;
    int visits_seen;
    int64_t next_reading_us;
} view;

static void add_ratio(GPtrArray *cells, const Estimate *estimate)
{
    if (isnan(estimate->high))
        texts_add(cells, "%s", figure_ratio(estimate->ratio).text);
    else if (estimate->high / estimate->ratio - 1 > WIDEST_EVEN_REACH)
        texts_add(cells, "%s (%s)", figure_ratio(estimate->ratio).text,
                  figure_interval(estimate).text);
    else
        texts_add(cells, "%s +-%s", figure_ratio(estimate->ratio).text,
                  figure_percent(estimate->high / estimate->ratio - 1).text);
}

/* A value that has no ratio is shown as it is. `value` may be NULL. */
static void add_value(GPtrArray *cells, const Series *series, const ComparedValue *value)
{
    if (!value)
        texts_add(cells, "-");
    else if (value->estimate.verdict == VERDICT_BASELINE || isnan(value->estimate.ratio))
        texts_add(cells, "%s %s", figure_mean(cell_mean(value->cell)).text, series->unit);
    else
        add_ratio(cells, &value->estimate);
}

static const RunExecution *find_last_sample(const RunData *data)
{
    for (guint i = data->visits->len; i-- > 0;) {
        const GPtrArray *executions = ((const RunVisit *)data->visits->pdata[i])->executions;
        if (executions->len > 0)
            return executions->pdata[executions->len - 1];
    }
    return NULL;
}

static void tabulate(const RunData *data)
{
    const RunConfiguration *baseline = comparison_default_baseline(data);
    g_autoptr(Comparison) comparison =
        comparison_new(data, baseline, data->configurations, data->workloads);
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    for_each(RunConfiguration, configuration, data->configurations)
        g_ptr_array_insert(columns, configuration == baseline ? 0 : -1, configuration);

    GPtrArray *heading = texts_new();
    texts_add(heading, "so far");
    for_each(const RunConfiguration, configuration, columns)
        texts_add(heading, "%s", configuration->record.name);
    g_ptr_array_set_size(view.rows, 0);
    g_ptr_array_add(view.rows, texts_end(heading));
    const RunExecution *last = find_last_sample(data);
    if (last && g_ptr_array_find(columns, last->visit->configuration, &view.focus_column))
        view.focus_column++;
    view.focus_row = 0;
    for_each_struct(const ComparedResult, result, comparison->results) {
        if (view.focus_row == 0 && last &&
            g_str_equal(result->series->workload, last->invocation->workload))
            view.focus_row = view.rows->len;
        GPtrArray *cells = texts_new();
        g_ptr_array_add(cells, answer_name_series(result->series));
        for_each(const RunConfiguration, configuration, columns)
            add_value(cells, result->series, compared_result_value(result, configuration));
        g_ptr_array_add(view.rows, texts_end(cells));
    }
}

/* A failure here is for the run's own next write to meet and to tell. */
static void read_figures(void)
{
    const Run *run = view.run;
    int visits = run->progress.rounds * (int)run->study->configurations->len + run->progress.visits;
    int64_t started_us = g_get_monotonic_time();
    bool is_due = visits != view.visits_seen && started_us >= view.next_reading_us;
    view.visits_seen = visits;
    g_autoptr(RunData) data = is_due ? store_load_figures(run->store, run->number, NULL) : NULL;
    if (!data)
        return;
    tabulate(data);
    view.next_reading_us = started_us + READING_SHARE * (g_get_monotonic_time() - started_us);
}

typedef struct {
    int *widths;
    guint skipped; /* columns from FIRST_RATIO on that are scrolled out */
    guint end;     /* the first column that does not fit */
} Columns;

static guint next_column(const Columns *columns, guint column)
{
    return column + 1 == FIRST_RATIO ? FIRST_RATIO + columns->skipped : column + 1;
}

/* Returns the room that is left for the names, which give way to numbers. */
static int fill_room(Columns *columns, guint count, int room)
{
    int least = MIN(columns->widths[0], LEAST_NAME_WIDTH);
    guint at = 1;
    for (; at < count && room - GAP - columns->widths[at] >= least; at = next_column(columns, at))
        room -= GAP + columns->widths[at];
    columns->end = at;
    return room;
}

static void fit_columns(Columns *columns, guint count, int room)
{
    int *widths = columns->widths;
    for_each(char *, row, view.rows)
        for (guint i = 0; i < count; i++)
            widths[i] = MAX(widths[i], MIN(terminal_width(row[i]), i ? WIDEST_CELL : WIDEST_NAME));
    int left = fill_room(columns, count, room);
    while (columns->end <= view.focus_column &&
           FIRST_RATIO + columns->skipped < view.focus_column) {
        columns->skipped++;
        left = fill_room(columns, count, room);
    }
    widths[0] = MIN(widths[0], left);
}

static void add_row(GPtrArray *lines, char **row, const Columns *columns)
{
    const int *widths = columns->widths;
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < columns->end; i = next_column(columns, i)) {
        g_autofree char *cell = terminal_cut(row[i], widths[i]);
        g_string_append_printf(line, "%s%*s", cell, widths[i] - terminal_width(cell) + GAP, "");
    }
    g_ptr_array_add(lines, g_strchomp(g_string_free(line, false)));
}

static void add_figures(GPtrArray *lines, int room, int rows)
{
    /* The heading and the line on what is left out take two rows. */
    if (view.rows->len < 2 || rows < 3)
        return;
    guint results = view.rows->len - 1;
    guint shown = MIN(results, (guint)MIN(rows - 2, MOST_ROWS));
    guint count = g_strv_length(view.rows->pdata[0]);
    g_autofree int *widths = g_new0(int, count);
    Columns columns = { .widths = widths };
    fit_columns(&columns, count, room);
    if (columns.end < FIRST_RATIO)
        return;
    guint first = CLAMP(view.focus_row, 1, 1 + results - shown);
    add_row(lines, view.rows->pdata[0], &columns);
    for (guint i = first; i < first + shown; i++)
        add_row(lines, view.rows->pdata[i], &columns);
    if (shown < results || columns.skipped > 0 || columns.end < count)
        texts_add(lines, "more: vmtax report %" PRId64, view.run->number);
}

static void draw(GPtrArray *lines, int columns, int rows)
{
    if (!view.run->is_in_rounds)
        return;
    read_figures();
    const RunPosition position = position_of(view.run);
    g_ptr_array_add(lines, position_describe_time(&position));
    g_ptr_array_add(lines, position_describe_precision(&position.standing));
    /* Its round is left out, to make room for its values. */
    const char *last = terminal_last_result();
    const char *after_round = last ? strstr(last, ", ") : NULL;
    if (after_round)
        texts_add(lines, "last in %s", after_round + strlen(", "));
    add_figures(lines, columns, rows - (int)lines->len);
}

void live_start(const Run *run)
{
    view.run = run;
    view.rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    terminal_set_panel(draw);
}

void live_stop(void)
{
    terminal_set_panel(NULL);
    g_ptr_array_unref(view.rows);
    memset(&view, 0, sizeof(view));
}
