/* The report as Markdown with tables, for a ticket, a wiki or a merge request. */
#include "report/answer.h"
#include "report/escape.h"
#include "report/figures.h"

#include <math.h>

static void add_text(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *escaped = escape_markdown(text);
    g_string_append_printf(out, "%s%s%s", before, escaped, after);
}

static void write_sentences(const GPtrArray *sentences, const char *before, const char *after,
                            GString *out)
{
    for (guint i = 0; i < sentences->len; i++)
        add_text(out, before, sentences->pdata[i], after);
}

static void write_overall_row(const Comparison *comparison, const RunConfiguration *configuration,
                              GString *out)
{
    const Standing standing = answer_standing(comparison, configuration);
    add_text(out, "| ", configuration->record.name, " | ");
    if (configuration == comparison->baseline || !comparison_overall(comparison, configuration)) {
        add_text(out, " | ", standing.lead.text, " |\n");
        return;
    }
    g_autofree char *cost = g_strjoin(" ", standing.lead.text, standing.detail.text, NULL);
    add_text(out, "", cost, " | ");
    add_text(out, "", standing.verdict.text, " |\n");
}

static void write_overall(const Report *report, GString *out)
{
    const GPtrArray *configurations = report->comparison->configurations;
    g_string_append(out, "\n| Configuration | Overall | Verdict |\n|---|---|---|\n");
    for (guint i = 0; i < configurations->len; i++)
        write_overall_row(report->comparison, configurations->pdata[i], out);
    const char *gap = "\n- ";
    for (guint i = 0; i < configurations->len; i++) {
        g_autoptr(GPtrArray) lines = answer_remarks(report, i);
        if (lines->len == 0)
            continue;
        add_text(out, gap, ((const RunConfiguration *)configurations->pdata[i])->record.name, "\n");
        write_sentences(lines, "  - ", "\n", out);
        gap = "- ";
    }
}

static void write_cell(const ComparedValue *value, double margin, GString *out)
{
    g_string_append_printf(out, " %s", value ? figure_mean(cell_mean(value->cell)).text : "-");
    const Estimate *estimate = value ? &value->estimate : NULL;
    if (estimate && estimate->verdict != VERDICT_BASELINE && !isnan(estimate->ratio)) {
        const char *strong = estimate->verdict >= VERDICT_SLOWER ? "**" : "";
        g_string_append_printf(out, "; %s%s%s", strong, figure_ratio(estimate->ratio).text, strong);
        if (!isnan(estimate->low))
            g_string_append_printf(out, " (%s) %s", figure_interval(estimate).text,
                                   figure_verdict(estimate->verdict, margin).text);
    }
    g_string_append(out, " |");
}

static void write_results(const Comparison *comparison, GString *out)
{
    const GPtrArray *configurations = comparison->configurations;
    add_text(out, "\n### Results\n\nEach cell has the mean; then performance relative to ",
             comparison->baseline->record.name,
             ", where below 1 is worse, with its 95% interval if it has one.\n\n| Result |");
    for (guint i = 0; i < configurations->len; i++)
        add_text(out, " ", ((const RunConfiguration *)configurations->pdata[i])->record.name, " |");
    g_string_append(out, "\n|---|");
    for (guint i = 0; i < configurations->len; i++)
        g_string_append(out, "--:|");
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = &g_array_index(comparison->results, ComparedResult, i);
        g_autofree char *title = series_title(result->series);
        g_autofree char *description = answer_describe_series(result->series);
        add_text(out, "\n| ", title, " ");
        add_text(out, "(", description, ") |");
        for (guint j = 0; j < configurations->len; j++)
            write_cell(compared_result_value(result, configurations->pdata[j]), comparison->margin,
                       out);
    }
    g_string_append_c(out, '\n');
}

static void write_trouble(const char *what, const RunVisit *visit, const char *reason, GString *out)
{
    add_text(out, "- ", what, " in ");
    add_text(out, "", visit->record.configuration, "");
    if (visit->record.round > 0)
        g_string_append_printf(out, ", round %d", visit->record.round);
    add_text(out, reason ? ": " : "", reason, "\n");
}

static void write_troubles(const Report *report, GString *out)
{
    if (report->failures->len + report->void_visits->len > 0)
        g_string_append(out, "\n### Failures\n\n");
    for (guint i = 0; i < report->failures->len; i++) {
        const RunExecution *execution = report->failures->pdata[i];
        write_trouble(execution->invocation->workload, execution->visit,
                      execution->invocation->failure, out);
    }
    for (guint i = 0; i < report->void_visits->len; i++) {
        const RunVisit *visit = report->void_visits->pdata[i];
        write_trouble("A void visit", visit, visit->outcome.reason, out);
    }
}

void report_markdown(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *title = answer_title(report->run);
    g_autofree char *heading = answer_heading(comparison);
    g_autofree char *left_out = answer_left_out(comparison);
    if (run_data_title(report->run)) {
        add_text(out, "## ", run_data_title(report->run), "\n");
        add_text(out, "\n", title, "\n");
    } else {
        add_text(out, "## ", title, "\n");
    }
    write_sentences(report->caveats, "\n> ", "\n", out);
    add_text(out, "\n", heading, "\n");
    if (comparison->results->len > 0)
        write_overall(report, out);
    write_sentences(report->warnings, "\n**Warning:** ", "\n", out);
    if (left_out)
        add_text(out, "\n", left_out, "\n");
    if (comparison->results->len > 0)
        write_results(comparison, out);
    write_troubles(report, out);
}
