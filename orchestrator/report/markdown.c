/*
 * Reports and checks as Markdown with tables, for a ticket, a wiki, a merge request or a job's
 * summary. All of a run's own text goes through add_text(), so no markup, link or mention comes of
 * it.
 */
#include "report/answer.h"
#include "report/backtest.h"
#include "report/changes.h"
#include "report/check.h"
#include "report/classes.h"
#include "report/differences.h"
#include "report/why.h"

#include <math.h>

static bool starts_link(const char *line, const char *at)
{
    return g_str_has_prefix(at, "://") ||
           (*at == '.' && at - line >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0);
}

/* As in "- a", "+ a", "1. a" and "1) a". */
static bool starts_list(const char *line, const char *at)
{
    if (at == line)
        return *at == '-' || *at == '+';
    return (*at == '.' || *at == ')') && (at[1] == ' ' || !at[1]) &&
           at == line + strspn(line, "0123456789");
}

/* As in "GH-1". */
static bool joins_reference(const char *line, const char *at)
{
    return *at == '-' && g_ascii_isdigit(at[1]) && at - line >= 2 &&
           g_ascii_strncasecmp(at - 2, "GH", 2) == 0;
}

/*
 * The last colon of the emoji's name or the CI runner's command that starts here, as in ":smile:"
 * and "::error::", or NULL. A time of day has none.
 */
static const char *end_of_code(const char *line, const char *at)
{
    if (*at != ':' || (at > line && g_ascii_isdigit(at[-1])))
        return NULL;
    const char *end = at + 1 + strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_+-");
    return *end == ':' ? end : NULL;
}

/* Writes `text` as one line, which may stand in a table's cell, between two pieces of markup. */
static void add_text(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *line = g_strstrip(text_one_line(text_or(text, "")));
    g_string_append(out, before);
    const char *last_colon = NULL;
    for (const char *at = line; *at; at++) {
        const char *code_end = end_of_code(line, at);
        bool is_code = code_end || at == last_colon;
        if (code_end)
            last_colon = code_end;
        if (is_code || joins_reference(line, at) || starts_link(line, at) ||
            starts_list(line, at) || strchr("\\`*_[]<>|&~#!@$", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    g_string_append(out, after);
}

static void write_sentences(const GPtrArray *sentences, const char *before, const char *after,
                            GString *out)
{
    for_each(const char, sentence, sentences)
        add_text(out, before, sentence, after);
}

static void write_classes(const Comparison *comparison, GString *out)
{
    g_autofree char *heading = classes_heading(comparison);
    if (!heading)
        return;
    add_text(
        out, "\n", heading,
        "\n\n| Configuration | Class | Ratio | 95% interval | Verdict | Results | Their range |\n"
        "|---|---|--:|---|---|--:|---|\n");
    g_autoptr(GString) list = g_string_new(NULL);
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        g_autoptr(GArray) lines = classes_list(comparison, configuration);
        for_each_struct(const ClassLine, line, lines) {
            add_text(out, "| ", configuration->record.name, " | ");
            g_string_append_printf(out, "%s | %s | %s | %s | %s | %s |\n", line->name,
                                   line->ratio.text, line->interval.text, line->verdict.text,
                                   line->results.text, line->range.text);
        }
        g_autoptr(GPtrArray) mechanisms = classes_describe_mechanisms(comparison, configuration);
        if (mechanisms->len > 0)
            add_text(list, "- Mechanisms in ", configuration->record.name, "\n");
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
        add_text(out, "| ", configuration->record.name, " | ");
        if (comparison_is_baseline(comparison, configuration) ||
            !comparison_overall(comparison, configuration)) {
            add_text(out, " | ", headline.lead.text, " |\n");
            continue;
        }
        g_autofree char *cost = g_strjoin(" ", headline.lead.text, headline.detail.text, NULL);
        add_text(out, "", cost, " | ");
        add_text(out, "", headline.verdict.text, " |\n");
    }
    const char *gap = "\n- ";
    for_each_struct(const ReportColumn, column, report->columns) {
        g_autoptr(GPtrArray) lines = answer_remarks(report, column);
        if (lines->len == 0)
            continue;
        add_text(out, gap, column->configuration->record.name, "\n");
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
        add_text(out, "; ", difference, "");
    if (difference && isnan(estimate->ratio))
        g_string_append_printf(out, " %s", figure_finding(estimate, margin).text);
    g_string_append(out, " |");
}

static void write_result_name(const Series *series, GString *out)
{
    g_autofree char *title = answer_name_series(series);
    g_autofree char *description = answer_describe_series(series);
    add_text(out, "| ", title, " ");
    add_text(out, "(", description, ") |");
}

static void write_results(const Comparison *comparison, GString *out)
{
    const GPtrArray *configurations = comparison->configurations;
    add_text(out, "\n### Results\n\nEach cell has the mean; then performance relative to ",
             comparison_name_baseline(comparison),
             ", where below 1 is worse, with its 95% interval if it has one.\n\n| Result |");
    for_each(const RunConfiguration, configuration, configurations)
        add_text(out, " ", configuration->record.name, " |");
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

static void write_why(const Report *report, GString *out)
{
    g_autoptr(GArray) explanations = why_explain(report);
    g_autoptr(GPtrArray) lines = backtest_describe(report);
    if (explanations->len + lines->len > 0)
        g_string_append(out, explanations->len > 0 ? "\n### Why\n\n" : "\n### Why\n");
    for_each_struct(const Explanation, explanation, explanations) {
        g_autofree char *title = answer_name_series(explanation->series);
        add_text(out, "- ", title, " in ");
        add_text(out, "", explanation->value->configuration->record.name, ": ");
        add_text(out, "", explanation->text, "\n");
    }
    for (guint i = 0; i < lines->len; i++)
        add_text(out, i == 0 ? "\n" : "- ", lines->pdata[i], i == 0 ? "\n\n" : "\n");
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
    add_text(out, "- ", what, " in ");
    add_text(out, "", visit->record.configuration, "");
    if (visit->record.round > 0)
        g_string_append_printf(out, ", round %d", visit->record.round);
    add_text(out, reason ? ": " : "", reason, "\n");
}

void report_markdown(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *title = answer_title_report(report);
    g_autofree char *heading = answer_heading(comparison);
    g_autofree char *left_out = answer_left_out(comparison);
    if (run_data_title(report->run)) {
        add_text(out, "## ", run_data_title(report->run), "\n");
        add_text(out, "\n", title, "\n");
    } else {
        add_text(out, "## ", title, "\n");
    }
    g_autoptr(GPtrArray) notes = answer_notes(report->run);
    write_sentences(notes, "\n", "\n", out);
    write_sentences(report->caveats, "\n> ", "\n", out);
    if (comparison->pair)
        write_changes(report, out);
    write_classes(comparison, out);
    add_text(out, "\n", heading, "\n");
    if (comparison->results->len > 0)
        write_overall(report, out);
    write_sentences(report->warnings, "\n**Warning:** ", "\n", out);
    if (left_out)
        add_text(out, "\n", left_out, "\n");
    if (comparison->results->len > 0 && answer_is_alone(comparison))
        write_spreads(comparison, out);
    else if (comparison->results->len > 0)
        write_results(comparison, out);
    g_autofree char *shared = differences_describe_shared(report);
    if (shared)
        add_text(out, "\n", shared, "\n");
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
    add_text(out, "\n| ", report->run->record.host_name, ": ");
    add_text(out, "", work_class_names[summary->work_class], " |");
    for_each(const char, name, names) {
        const RunConfiguration *configuration = run_data_configuration(report->run, name);
        const OverallValue *value = class_summary_value(summary, configuration);
        Headline headline = { .lead = { "" } };
        if (value && !comparison_is_baseline(comparison, configuration))
            headline = answer_headline_of(comparison, value);
        g_autofree char *text = figure_join_headline(&headline);
        add_text(out, " ", text, " |");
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
        add_text(out, "\n| ", host, " |");
        for_each(const char, name, names) {
            const Headline headline =
                answer_headline(report->comparison, run_data_configuration(report->run, name));
            g_autofree char *text = figure_join_headline(&headline);
            add_text(out, " ", text, " |");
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
    add_text(out, "## ", heading, "\n\n");
    add_text(out, "", conclusion, "\n");
    if (findings->len > 0)
        g_string_append(out, "\n| Verdict | Figure | Change | Start |\n|---|---|---|---|\n");
    for_each_struct(const CheckFinding, finding, findings) {
        add_text(out, "| ", finding->verdict, " ");
        add_text(out, "| ", finding->title, " ");
        add_text(out, "| ", finding->description, finding->description ? " " : "");
        add_text(out, "| ", finding->start, " |\n");
    }
}
