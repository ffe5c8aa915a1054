/* The report for a terminal: the answer, what qualifies it, the table, and what went wrong. */
#include "report/contents.h"
#include "report/differences.h"
#include "report/figures.h"
#include "report/flush-time.h"
#include "report/layout.h"
#include "report/places.h"
#include "report/troubles.h"

static void write_title(const RunData *run, GString *out)
{
    const RunRecord *record = &run->record;
    g_autoptr(GString) title = g_string_new(record->imported ? "Imported run" : "Run");
    if (run->number > 0)
        g_string_append_printf(title, " %" G_GINT64_FORMAT, run->number);
    if (record->uuid)
        g_string_append_printf(title, " (%.*s)", record->label ? 60 : 8, run_data_id(run));
    if (record->study)
        g_string_append_printf(title, " of %s", record->study);
    if (record->host_name)
        g_string_append_printf(title, " on %s", record->host_name);
    if (record->started)
        g_string_append_printf(title, ", %s", record->started);
    layout_paragraph(out, 0, 2, "%s", title->str);
}

static void write_sentences(const GPtrArray *sentences, const char *label, GString *out)
{
    for (guint i = 0; i < sentences->len; i++)
        layout_paragraph(out, 0, 2, "%s%s", label, (const char *)sentences->pdata[i]);
}

static void add_overall_row(Table *table, const Comparison *comparison,
                            const RunConfiguration *configuration)
{
    const char *name = configuration->record.name;
    const OverallValue *overall = comparison_overall(comparison, configuration);
    if (!overall || configuration == comparison->baseline) {
        table_add_row(table, name, (const char *[]){ overall ? "baseline" : "no samples", NULL });
        return;
    }
    const Figure cost = figure_cost(&overall->estimate);
    const Figure interval = figure_cost_interval(&overall->estimate);
    const Figure verdict = figure_verdict(overall->estimate.verdict, comparison->margin);
    table_add_row(table, name, (const char *[]){ cost.text, interval.text, verdict.text, NULL });
}

static void write_answer(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    guint count = comparison->summarized;
    if (comparison->configurations->len == 1)
        layout_paragraph(out, 0, 0, "There is one configuration, so nothing to compare.");
    else if (count == 0)
        layout_paragraph(out, 0, 0,
                         "No overall cost: no result has a ratio in every configuration.");
    else if (count == 1)
        layout_paragraph(out, 0, 0, "Overall performance, from 1 result (95%% interval):");
    else
        layout_paragraph(
            out, 0, 0,
            "Overall performance, as the geometric mean of %u results (95%% interval):", count);

    g_autoptr(Table) table = table_new("lll");
    for (guint i = 0; i < comparison->configurations->len; i++) {
        add_overall_row(table, comparison, comparison->configurations->pdata[i]);
        g_autoptr(GPtrArray) lines = differences_describe(report, i);
        for (guint j = 0; j < lines->len; j++)
            layout_paragraph(table_interlude(table), 6, 8, "%s", (const char *)lines->pdata[j]);
        double flush_ns = flush_time_ns(comparison, comparison->configurations->pdata[i]);
        if (flush_ns > 0)
            layout_paragraph(table_interlude(table), 6, 8, "a flush takes %s ns, by vm-exit",
                             figure_mean(flush_ns).text);
    }
    g_string_append_c(out, '\n');
    table_write(table, out);
}

static void write_left_out(const Comparison *comparison, GString *out)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = &g_array_index(comparison->results, ComparedResult, i);
        g_autofree char *title = series_title(result->series);
        if (!result->in_summary)
            g_string_append_printf(names, "%s%s", names->len ? "; " : "", title);
    }
    for (guint i = 0; i < comparison->empty_workloads->len; i++)
        g_string_append_printf(names, "%s%s", names->len ? "; " : "",
                               ((RunWorkload *)comparison->empty_workloads->pdata[i])->name);
    if (names->len == 0)
        return;
    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 2,
                     "Left out of the overall figures, for want of a ratio in every "
                     "configuration: %s.",
                     names->str);
}

/* Which of KVM's counters the table has columns for. */
typedef enum {
    COUNTED_NOTHING,
    COUNTED_EXITS,
    COUNTED_FLUSHES, /* too, and not all 0 */
} Counted;

static Counted survey_counters(const Comparison *comparison)
{
    Counted seen = COUNTED_NOTHING;
    for (guint i = 0; i < comparison->results->len; i++) {
        const GArray *values = g_array_index(comparison->results, ComparedResult, i).values;
        for (guint j = 0; j < values->len; j++) {
            const Cell *cell = g_array_index(values, ComparedValue, j).cell;
            if (cell_flushes_per_s(cell) > 0)
                return COUNTED_FLUSHES;
            if (cell_exits_per_s(cell) >= 0)
                seen = COUNTED_EXITS;
        }
    }
    return seen;
}

static void add_value_row(Table *table, const ComparedValue *value, double margin, Counted counted)
{
    const Estimate *estimate = &value->estimate;
    const Figure mean = figure_mean(cell_mean(value->cell));
    const Figure ratio = figure_ratio(estimate->ratio);
    const Figure interval = figure_interval(estimate);
    const Figure verdict = figure_verdict(estimate->verdict, margin);
    const Figure exits = figure_rate(cell_exits_per_s(value->cell));
    const Figure flushes = figure_rate(cell_flushes_per_s(value->cell));
    g_autofree char *rounds = g_strdup_printf("%d", estimate->rounds);
    const char *const cells[] = {
        mean.text,
        ratio.text,
        estimate->verdict == VERDICT_BASELINE ? "" : interval.text,
        verdict.text,
        rounds,
        counted >= COUNTED_EXITS ? exits.text : NULL,
        counted == COUNTED_FLUSHES ? flushes.text : NULL,
        NULL,
    };
    table_add_row(table, value->configuration->record.name, cells);
}

static void add_result(Table *table, const Comparison *comparison, const ComparedResult *result,
                       Counted counted)
{
    const Series *series = result->series;
    g_autofree char *title = series_title(series);
    bool is_substitute =
        series->origin == ORIGIN_STAND_IN || series->origin == ORIGIN_REIMPLEMENTATION;
    layout_paragraph(table_interlude(table), 0, 4, "%s (%s%s%s is better%s%s)", title, series->unit,
                     *series->unit ? ", " : "", better_names[series->better],
                     is_substitute ? "; " : "",
                     is_substitute ? workload_origin_names[series->origin] : "");

    guint next = 0;
    for (guint i = 0; i < comparison->configurations->len; i++) {
        const RunConfiguration *configuration = comparison->configurations->pdata[i];
        if (series->cells[configuration->position].samples > 0)
            add_value_row(table, &g_array_index(result->values, ComparedValue, next++),
                          comparison->margin, counted);
        else
            table_add_row(table, configuration->record.name,
                          (const char *[]){ "-", "-", "no samples", NULL });
    }
}

static bool has_guests(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->configurations->len; i++)
        if (((RunConfiguration *)comparison->configurations->pdata[i])->record.place == PLACE_GUEST)
            return true;
    return false;
}

static void write_results(const Comparison *comparison, GString *out)
{
    Counted counted = survey_counters(comparison);
    g_autoptr(Table) table = table_new("rrllrrr");
    table_add_row(table, "",
                  (const char *[]){ "mean", "ratio", "95% interval", "verdict",
                                    counted == COUNTED_FLUSHES ? "n" : "rounds",
                                    counted >= COUNTED_EXITS ? "exits/s" : NULL,
                                    counted == COUNTED_FLUSHES ? "flush/s" : NULL, NULL });
    for (guint i = 0; i < comparison->results->len; i++)
        add_result(table, comparison, &g_array_index(comparison->results, ComparedResult, i),
                   counted);
    g_string_append_c(out, '\n');
    table_write(table, out);

    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 0, "A ratio is performance relative to %s: below 1 is worse.",
                     comparison->baseline->record.name);
    if (counted == COUNTED_FLUSHES)
        layout_paragraph(out, 0, 0, "n is the number of rounds.");
    if (has_guests(comparison))
        layout_paragraph(out, 0, 0,
                         counted == COUNTED_NOTHING
                             ? "KVM's counts of exits and flushes are unavailable."
                             : "The rates are KVM's counts; one that reads - is unavailable.");
}

void report_text(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    write_title(report->run, out);
    write_sentences(report->caveats, "", out);
    g_string_append_c(out, '\n');
    if (comparison->results->len > 0) {
        write_answer(report, out);
        write_left_out(comparison, out);
    } else {
        layout_paragraph(out, 0, 0, "There are no verified samples, so nothing to compare.");
    }
    if (report->warnings->len > 0)
        g_string_append_c(out, '\n');
    write_sentences(report->warnings, "Warning: ", out);
    if (comparison->results->len > 0)
        write_results(comparison, out);
    places_write(report, out);
    troubles_write(report, out);
}
