/*
 * Reports and checks as Markdown with tables, for a ticket, a wiki, a merge request or a job's
 * summary. All of a run's own text goes through markdown_add().
 */
#include "report/answer.h"
#include "report/backtest.h"
#include "report/changes.h"
#include "report/check.h"
#include "report/classes.h"
#include "report/differences.h"
#include "report/exposed.h"
#include "report/markdown-text.h"
#include "report/why.h"

#include <math.h>

static void write_sentences(const GPtrArray *sentences, const char *before, const char *after,
                            GString *out)
{
    for_each(const char, sentence, sentences)
        markdown_add(out, before, sentence, after);
}

static void write_classes(const Comparison *comparison, GString *out)
{
    g_autofree char *heading = classes_heading(comparison);
    if (!heading)
        return;
    markdown_add(
        out, "\n", heading,
        "\n\n| Configuration | Class | Ratio | 95% interval | Verdict | Results | Their range |\n"
        "|---|---|--:|---|---|--:|---|\n");
    g_autoptr(GString) list = g_string_new(NULL);
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        g_autoptr(GArray) lines = classes_list(comparison, configuration);
        for_each_struct(const ClassLine, line, lines) {
            markdown_add(out, "| ", configuration->record.name, " | ");
            g_string_append_printf(out, "%s | %s | %s | %s | %s | %s |\n", line->name,
                                   line->ratio.text, line->interval.text, line->verdict.text,
                                   line->results.text, line->range.text);
        }
        g_autoptr(GPtrArray) mechanisms = classes_describe_mechanisms(comparison, configuration);
        if (mechanisms->len > 0)
            markdown_add(list, "- Mechanisms in ", configuration->record.name, "\n");
        write_sentences(mechanisms, "  - ", "\n", list);
    }
    if (list->len > 0)
        g_string_append_printf(out, "\n%s", list->str);
}

static void write_overall(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_string_append(out, "\n| Configuration | Overall | Verdict |\n|---|---|---|\n");
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const Headline headline = answer_headline(comparison, configuration);
        markdown_add(out, "| ", configuration->record.name, " | ");
        if (comparison_is_baseline(comparison, configuration) ||
            !comparison_overall(comparison, configuration)) {
            markdown_add(out, " | ", headline.lead.text, " |\n");
            continue;
        }
        g_autofree char *cost = g_strjoin(" ", headline.lead.text, headline.detail.text, NULL);
        markdown_add(out, "", cost, " | ");
        markdown_add(out, "", headline.verdict.text, " |\n");
    }
    const char *gap = "\n- ";
    for_each_struct(const ReportColumn, column, report->columns) {
        g_autoptr(GPtrArray) lines = answer_remarks(report, column);
        if (lines->len == 0)
            continue;
        markdown_add(out, gap, column->configuration->record.name, "\n");
        write_sentences(lines, "  - ", "\n", out);
        gap = "- ";
    }
}

static void write_cell(const Series *series, const ComparedValue *value, double margin,
                       GString *out)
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
    g_autofree char *difference = value ? classes_describe_difference(series, value) : NULL;
    if (difference)
        markdown_add(out, "; ", difference, "");
    if (difference && isnan(estimate->ratio))
        g_string_append_printf(out, " %s", figure_finding(estimate, margin).text);
    g_string_append(out, " |");
}

static void write_result_name(const Series *series, GString *out)
{
    g_autofree char *title = answer_name_series(series);
    g_autofree char *description = answer_describe_series(series);
    markdown_add(out, "| ", title, " ");
    markdown_add(out, "(", description, ") |");
}

static void write_results(const Comparison *comparison, GString *out)
{
    const GPtrArray *configurations = comparison->configurations;
    markdown_add(out, "\n### Results\n\nEach cell has the mean; then performance relative to ",
                 comparison_name_baseline(comparison),
                 ", where below 1 is worse, with its 95% interval if it has one.\n\n| Result |");
    for_each(const RunConfiguration, configuration, configurations)
        markdown_add(out, " ", configuration->record.name, " |");
    g_string_append(out, "\n|---|");
    for (guint i = 0; i < configurations->len; i++)
        g_string_append(out, "--:|");
    for_each_struct(const ComparedResult, result, comparison->results) {
        write_result_name(result->series, g_string_append_c(out, '\n'));
        for_each(const RunConfiguration, configuration, configurations)
            write_cell(result->series, compared_result_value(result, configuration),
                       comparison->margin, out);
    }
    g_string_append_c(out, '\n');
}

static void write_spreads(const Comparison *comparison, GString *out)
{
    g_string_append(out, "\n### Results\n\n"
                         "| Result | Mean | 95% interval | Std dev | Range | Rounds |\n"
                         "|---|--:|--:|--:|---|--:|\n");
    for_each_struct(const ComparedResult, result, comparison->results) {
        const ComparedValue *value = &g_array_index(result->values, ComparedValue, 0);
        const SpreadFigures spread = figure_spread(value->cell);
        write_result_name(result->series, out);
        g_string_append_printf(out, " %s | %s | %s | %s | %d |\n",
                               figure_mean(cell_mean(value->cell)).text, spread.reach.text,
                               spread.deviation.text, spread.range.text, value->estimate.rounds);
    }
}

static void write_exposed(const Report *report, GString *out)
{
    g_autoptr(GArray) groups = exposed_group(report);
    if (groups->len > 0)
        g_string_append(out, "\n### " EXPOSED_HEADING "\n\n");
    for_each_struct(const ExposedGroup, group, groups) {
        markdown_add(out, "- ", group->subject, ":\n");
        write_sentences(group->sentences, "  - ", "\n", out);
    }
}

static void write_why(const Report *report, GString *out)
{
    g_autoptr(GArray) explanations = why_explain(report);
    g_autoptr(GPtrArray) lines = backtest_describe(report);
    if (explanations->len + lines->len > 0)
        g_string_append(out, explanations->len > 0 ? "\n### Why\n\n" : "\n### Why\n");
    for_each_struct(const Explanation, explanation, explanations) {
        g_autofree char *title = answer_name_series(explanation->series);
        markdown_add(out, "- ", title, " in ");
        markdown_add(out, "", explanation->value->configuration->record.name, ": ");
        markdown_add(out, "", explanation->text, "\n");
    }
    for (guint i = 0; i < lines->len; i++)
        markdown_add(out, i == 0 ? "\n" : "- ", lines->pdata[i], i == 0 ? "\n\n" : "\n");
}

static void write_changes(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) runs = changes_name_runs(report->comparison->pair);
    g_autoptr(GPtrArray) lines = changes_describe(report);
    write_sentences(runs, "- ", "\n", g_string_append_c(out, '\n'));
    write_sentences(lines, "- ", "\n", g_string_append(out, "\n" CHANGES_HEADING ":\n\n"));
}

static void write_failure(const char *what, const RunVisit *visit, const char *reason, GString *out)
{
    markdown_add(out, "- ", what, " in ");
    markdown_add(out, "", visit->record.configuration, "");
    if (visit->record.round > 0)
        g_string_append_printf(out, ", round %d", visit->record.round);
    markdown_add(out, reason ? ": " : "", reason, "\n");
}

void report_markdown(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *title = answer_title_report(report);
    g_autofree char *heading = answer_heading(comparison);
    g_autofree char *left_out = answer_left_out(comparison);
    if (run_data_title(report->run)) {
        markdown_add(out, "## ", run_data_title(report->run), "\n");
        markdown_add(out, "\n", title, "\n");
    } else {
        markdown_add(out, "## ", title, "\n");
    }
    g_autoptr(GPtrArray) notes = answer_notes(report->run);
    write_sentences(notes, "\n", "\n", out);
    write_sentences(report->caveats, "\n> ", "\n", out);
    if (comparison->pair)
        write_changes(report, out);
    write_classes(comparison, out);
    markdown_add(out, "\n", heading, "\n");
    if (comparison->results->len > 0)
        write_overall(report, out);
    write_sentences(report->warnings, "\n**Warning:** ", "\n", out);
    if (left_out)
        markdown_add(out, "\n", left_out, "\n");
    write_exposed(report, out);
    if (comparison->results->len > 0 && answer_is_alone(comparison))
        write_spreads(comparison, out);
    else if (comparison->results->len > 0)
        write_results(comparison, out);
    g_autofree char *shared = differences_describe_shared(report);
    if (shared)
        markdown_add(out, "\n", shared, "\n");
    write_why(report, out);

    if (report->failures->len + report->void_visits->len > 0)
        g_string_append(out, "\n### Failures\n\n");
    for_each(const RunExecution, execution, report->failures)
        write_failure(execution->invocation->workload, execution->visit,
                      execution->invocation->failure, out);
    for_each(const RunVisit, visit, report->void_visits)
        write_failure("A void visit", visit, visit->outcome.reason, out);
}

static void write_fleet_class(const Report *report, const ClassSummary *summary,
                              const GPtrArray *names, GString *out)
{
    const Comparison *comparison = report->comparison;
    markdown_add(out, "\n| ", report->run->record.host_name, ": ");
    markdown_add(out, "", work_class_names[summary->work_class], " |");
    for_each(const char, name, names) {
        const RunConfiguration *configuration = run_data_configuration(report->run, name);
        const OverallValue *value = class_summary_value(summary, configuration);
        Headline headline = { .lead = { "" } };
        if (value && !comparison_is_baseline(comparison, configuration))
            headline = answer_headline_of(comparison, value);
        g_autofree char *text = figure_join_headline(&headline);
        markdown_add(out, " ", text, " |");
    }
}

void report_markdown_fleet(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) names = answer_fleet_configurations(reports);
    if (names->len == 0)
        return;
    g_string_append_printf(out, "## " FLEET_HEADING "\n\n| Host |", reports->len);
    write_sentences(names, " ", " |", out);
    g_string_append(out, "\n|---|");
    for (guint i = 0; i < names->len; i++)
        g_string_append(out, "---|");
    for_each(const Report, report, reports) {
        g_autofree char *host = answer_fleet_host(report);
        markdown_add(out, "\n| ", host, " |");
        for_each(const char, name, names) {
            const Headline headline =
                answer_headline(report->comparison, run_data_configuration(report->run, name));
            g_autofree char *text = figure_join_headline(&headline);
            markdown_add(out, " ", text, " |");
        }
        for_each_struct(const ClassSummary, summary, report->comparison->classes)
            write_fleet_class(report, summary, names, out);
    }
    g_string_append(out, "\n\n");
}

void report_markdown_check(const History *history, GString *out)
{
    g_autofree char *heading = check_heading(history);
    g_autofree char *conclusion = check_conclude(history);
    g_autoptr(GArray) findings = check_list_findings(history);
    markdown_add(out, "## ", heading, "\n\n");
    markdown_add(out, "", conclusion, "\n");
    if (findings->len > 0)
        g_string_append(out, "\n| Verdict | Figure | Change | Start |\n|---|---|---|---|\n");
    for_each_struct(const CheckFinding, finding, findings) {
        markdown_add(out, "| ", finding->verdict, " ");
        markdown_add(out, "| ", finding->title, " ");
        markdown_add(out, "| ", finding->description, finding->description ? " " : "");
        markdown_add(out, "| ", finding->start, " |\n");
    }
}
