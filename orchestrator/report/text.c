/* The report for a terminal: the answer, what qualifies it, the table, and what went wrong. */
#include "report/answer.h"
#include "report/figures.h"
#include "report/layout.h"
#include "report/places.h"
#include "report/troubles.h"

static Tone tone_of(const Report *report, Tone tone)
{
    return report->colour ? tone : TONE_PLAIN;
}

static Tone tone_of_verdict(const Report *report, Verdict verdict)
{
    return tone_of(report, verdict == VERDICT_SLOWER   ? TONE_WORSE
                           : verdict == VERDICT_FASTER ? TONE_BETTER
                                                       : TONE_PLAIN);
}

static void write_title(const Report *report, GString *out)
{
    g_autofree char *title = answer_title(report->run);
    gsize start = out->len;
    if (run_data_title(report->run))
        layout_paragraph(out, 0, 2, "%s", run_data_title(report->run));
    layout_paragraph(out, 0, 2, "%s", title);
    layout_tint(out, start, tone_of(report, TONE_STRONG));
}

static void write_sentences(const Report *report, const GPtrArray *sentences, const char *label,
                            GString *out)
{
    gsize start = out->len;
    for (guint i = 0; i < sentences->len; i++)
        layout_paragraph(out, 0, 2, "%s%s", label, (const char *)sentences->pdata[i]);
    layout_tint(out, start, tone_of(report, TONE_WARNING));
}

static void add_overall_row(Table *table, const Report *report,
                            const RunConfiguration *configuration)
{
    const Comparison *comparison = report->comparison;
    const OverallValue *overall = comparison_overall(comparison, configuration);
    const Standing standing = answer_standing(comparison, configuration);
    table_add_row(
        table, configuration->record.name,
        (const char *[]){ standing.lead.text, standing.detail.text, standing.verdict.text, NULL });
    if (overall)
        table_tint_row(table, tone_of_verdict(report, overall->estimate.verdict));
}

static void write_overall(const Report *report, GString *out)
{
    const GPtrArray *configurations = report->comparison->configurations;
    g_autoptr(Table) table = table_new("lll");
    for (guint i = 0; i < configurations->len; i++) {
        add_overall_row(table, report, configurations->pdata[i]);
        g_autoptr(GPtrArray) lines = answer_remarks(report, i);
        for (guint j = 0; j < lines->len; j++)
            layout_paragraph(table_interlude(table), 6, 8, "%s", (const char *)lines->pdata[j]);
    }
    g_string_append_c(out, '\n');
    table_write(table, out);
}

static void write_answer(const Report *report, GString *out)
{
    g_autofree char *heading = answer_heading(report->comparison);
    g_autofree char *left_out = answer_left_out(report->comparison);
    layout_paragraph(out, 0, 0, "%s", heading);
    if (report->comparison->results->len > 0)
        write_overall(report, out);
    if (report->warnings->len > 0)
        g_string_append_c(out, '\n');
    write_sentences(report, report->warnings, "Warning: ", out);
    if (left_out) {
        g_string_append_c(out, '\n');
        layout_paragraph(out, 0, 2, "%s", left_out);
    }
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
            if (cell_counter(cell, COUNTER_FLUSHES).per_s > 0)
                return COUNTED_FLUSHES;
            if (cell_counter(cell, COUNTER_EXITS).per_s >= 0)
                seen = COUNTED_EXITS;
        }
    }
    return seen;
}

static bool has_rounds(const RunData *run)
{
    for (guint i = 0; i < run->visits->len; i++)
        if (((const RunVisit *)run->visits->pdata[i])->record.round > 0)
            return true;
    return false;
}

/* Without rounds there is no interval, and so no verdict. */
static void add_bare_row(Table *table, const ComparedValue *value)
{
    const Figure mean = figure_mean(cell_mean(value->cell));
    const Figure ratio = figure_ratio(value->estimate.ratio);
    table_add_row(table, value->configuration->record.name,
                  (const char *[]){ mean.text, ratio.text, NULL });
}

static void add_value_row(Table *table, const ComparedValue *value, double margin, Counted counted)
{
    const Estimate *estimate = &value->estimate;
    const Figure mean = figure_mean(cell_mean(value->cell));
    const Figure ratio = figure_ratio(estimate->ratio);
    const Figure interval = figure_interval(estimate);
    const Figure verdict = figure_verdict(estimate->verdict, margin);
    const Figure exits = figure_rate(cell_counter(value->cell, COUNTER_EXITS).per_s);
    const Figure flushes = figure_rate(cell_counter(value->cell, COUNTER_FLUSHES).per_s);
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

static void add_result(Table *table, const Report *report, const ComparedResult *result,
                       Counted counted, bool is_bare)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *title = series_title(result->series);
    g_autofree char *description = answer_describe_series(result->series);
    layout_paragraph(table_interlude(table), 0, 4, "%s (%s)", title, description);

    for (guint i = 0; i < comparison->configurations->len; i++) {
        const RunConfiguration *configuration = comparison->configurations->pdata[i];
        const ComparedValue *value = compared_result_value(result, configuration);
        if (value && is_bare) {
            add_bare_row(table, value);
        } else if (value) {
            add_value_row(table, value, comparison->margin, counted);
            table_tint_row(table, tone_of_verdict(report, value->estimate.verdict));
        } else {
            table_add_row(table, configuration->record.name,
                          (const char *[]){ "-", "-", "no samples", NULL });
        }
    }
}

static void write_results(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    Counted counted = survey_counters(comparison);
    bool is_bare = counted == COUNTED_NOTHING && !has_rounds(report->run);
    g_autoptr(Table) table = table_new("rrllrrr");
    table_add_row(table, "",
                  (const char *[]){ "mean", "ratio", is_bare ? NULL : "95% interval", "verdict",
                                    counted == COUNTED_FLUSHES ? "n" : "rounds",
                                    counted >= COUNTED_EXITS ? "exits/s" : NULL,
                                    counted == COUNTED_FLUSHES ? "flush/s" : NULL, NULL });
    for (guint i = 0; i < comparison->results->len; i++)
        add_result(table, report, &g_array_index(comparison->results, ComparedResult, i), counted,
                   is_bare);
    g_string_append_c(out, '\n');
    table_write(table, out);

    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 0, "A ratio is performance relative to %s: below 1 is worse.",
                     comparison->baseline->record.name);
    if (counted == COUNTED_FLUSHES)
        layout_paragraph(out, 0, 0, "n is the number of rounds.");
    if (counted != COUNTED_NOTHING ||
        (comparison_has_guests(comparison) && !report->run->record.imported))
        layout_paragraph(out, 0, 0,
                         counted == COUNTED_NOTHING
                             ? "KVM's counts of exits and flushes are unavailable."
                             : "The rates are KVM's counts; one that reads - is unavailable.");
}

void report_text(const Report *report, GString *out)
{
    write_title(report, out);
    write_sentences(report, report->caveats, "", out);
    g_string_append_c(out, '\n');
    write_answer(report, out);
    if (report->comparison->results->len > 0)
        write_results(report, out);
    places_write(report, out);
    troubles_write(report, out);
}
