/*
 * Reports and checks for a terminal. A report has the answer, what qualifies it, the table, and
 * what went wrong. All of a run's own text goes through layout.c, which makes it harmless.
 */
#include "report/answer.h"
#include "report/backtest.h"
#include "report/changes.h"
#include "report/check.h"
#include "report/classes.h"
#include "report/differences.h"
#include "report/exposed.h"
#include "report/layout.h"
#include "report/polling.h"
#include "report/why.h"

#define OUTPUT_LINES 8

static Tone tone_of(const Report *report, Tone tone)
{
    return report->colour ? tone : TONE_PLAIN;
}

static Tone tone_of_verdict(const Report *report, Verdict verdict)
{
    static const Tone tones[] = { [VERDICT_SLOWER] = TONE_WORSE, [VERDICT_FASTER] = TONE_BETTER };
    return tone_of(report, tones[verdict]);
}

static void write_sentences(const Report *report, const GPtrArray *sentences, const char *label,
                            GString *out)
{
    gsize start = out->len;
    for_each(const char, sentence, sentences)
        layout_paragraph(out, 0, 2, "%s%s", label, sentence);
    layout_colour(out, start, tone_of(report, TONE_WARNING));
}

static void add_headline_row(Table *table, const char *name, Headline headline)
{
    table_add_row(
        table, name,
        (const char *[]){ headline.lead.text, headline.detail.text, headline.verdict.text, NULL });
}

static void write_classes(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *heading = classes_heading(comparison);
    if (!heading)
        return;
    g_autoptr(Table) table = table_new("rllrl");
    table_add_row(
        table, "",
        (const char *[]){ "ratio", "95% interval", "verdict", "results", "their range", NULL });
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        g_autoptr(GArray) lines = classes_list(comparison, configuration);
        g_autoptr(GPtrArray) mechanisms = classes_describe_mechanisms(comparison, configuration);
        if (lines->len > 0)
            layout_paragraph(table_prose(table), 0, 4, "%s", configuration->record.name);
        for_each_struct(const ClassLine, line, lines) {
            table_add_row(table, line->name,
                          (const char *[]){ line->ratio.text, line->interval.text,
                                            line->verdict.text, line->results.text,
                                            line->range.text, NULL });
            table_colour_row(table, tone_of_verdict(report, line->value->estimate.verdict));
            if (line->work_class != CLASS_MECHANISM)
                continue;
            for_each(const char, mechanism, mechanisms)
                layout_paragraph(table_prose(table), 6, 8, "%s", mechanism);
        }
    }
    layout_paragraph(out, 0, 0, "%s", heading);
    table_write(table, g_string_append_c(out, '\n'));
    g_string_append_c(out, '\n');
}

static void write_overall(const Report *report, GString *out)
{
    g_autoptr(Table) table = table_new("lll");
    for_each_struct(const ReportColumn, column, report->columns) {
        const RunConfiguration *configuration = column->configuration;
        const OverallValue *overall = comparison_overall(report->comparison, configuration);
        add_headline_row(table, configuration->record.name,
                         answer_headline(report->comparison, configuration));
        if (overall)
            table_colour_row(table, tone_of_verdict(report, overall->estimate.verdict));
        g_autoptr(GPtrArray) lines = answer_remarks(report, column);
        for_each(const char, line, lines)
            layout_paragraph(table_prose(table), 6, 8, "%s", line);
    }
    g_string_append_c(out, '\n');
    table_write(table, out);
}

/* Which of KVM's counters the table has columns for. */
typedef enum {
    COUNTED_NOTHING,
    COUNTED_EXITS,
    COUNTED_FLUSHES, /* too, and not all 0 */
} Counted;

static Counted find_counted(const Comparison *comparison)
{
    Counted seen = COUNTED_NOTHING;
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            if (cell_counter(value->cell, COUNTER_FLUSHES).per_s > 0)
                return COUNTED_FLUSHES;
            if (cell_counter(value->cell, COUNTER_EXITS).per_s >= 0)
                seen = COUNTED_EXITS;
        }
    }
    return seen;
}

static void add_value_row(Table *table, const ComparedValue *value, double margin, Counted counted,
                          bool is_bare)
{
    const Estimate *estimate = &value->estimate;
    const Figure mean = figure_mean(cell_mean(value->cell));
    const Figure ratio = figure_ratio(estimate->ratio);
    if (is_bare) {
        table_add_row(table, value->configuration->record.name,
                      (const char *[]){ mean.text, ratio.text, NULL });
        return;
    }
    const Figure interval = figure_interval(estimate);
    const Figure verdict = figure_finding(estimate, margin);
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

static void add_result_title(Table *table, const Series *series)
{
    g_autofree char *title = answer_name_series(series);
    g_autofree char *description = answer_describe_series(series);
    layout_paragraph(table_prose(table), 0, 4, "%s (%s)", title, description);
}

static void write_counter_key(const Report *report, Counted counted, GString *out)
{
    if (counted == COUNTED_FLUSHES)
        layout_paragraph(out, 0, 0, "n is the number of rounds.");
    if (counted != COUNTED_NOTHING ||
        (comparison_has_guests(report->comparison) && !report->run->record.imported))
        layout_paragraph(out, 0, 0,
                         counted == COUNTED_NOTHING
                             ? "KVM's counts of exits and flushes are unavailable."
                             : "The rates are KVM's counts; one that reads - is unavailable.");
}

static void write_spreads(const Report *report, GString *out)
{
    Counted counted = find_counted(report->comparison);
    g_autoptr(Table) table = table_new("rrrlrrr");
    table_add_row(table, "",
                  (const char *[]){ "mean", "95%", "std dev", "range",
                                    counted == COUNTED_FLUSHES ? "n" : "rounds",
                                    counted >= COUNTED_EXITS ? "exits/s" : NULL,
                                    counted == COUNTED_FLUSHES ? "flush/s" : NULL, NULL });
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        add_result_title(table, result->series);
        const ComparedValue *value = &g_array_index(result->values, ComparedValue, 0);
        const Figure mean = figure_mean(cell_mean(value->cell));
        const SpreadFigures spread = figure_spread(value->cell);
        const Figure exits = figure_rate(cell_counter(value->cell, COUNTER_EXITS).per_s);
        const Figure flushes = figure_rate(cell_counter(value->cell, COUNTER_FLUSHES).per_s);
        g_autofree char *rounds = g_strdup_printf("%d", value->estimate.rounds);
        table_add_row(table, value->configuration->record.name,
                      (const char *[]){ mean.text, spread.reach.text, spread.deviation.text,
                                        spread.range.text, rounds,
                                        counted >= COUNTED_EXITS ? exits.text : NULL,
                                        counted == COUNTED_FLUSHES ? flushes.text : NULL, NULL });
    }
    table_write(table, g_string_append_c(out, '\n'));
    layout_paragraph(g_string_append_c(out, '\n'), 0, 0,
                     "95%% is the interval of the mean, over rounds. The standard deviation and "
                     "the range are those of the samples.");
    write_counter_key(report, counted, out);
}

static void write_results(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    Counted counted = find_counted(comparison);
    /* Without rounds there is no interval, and so no verdict. */
    bool is_bare = counted == COUNTED_NOTHING;
    for_each(const RunVisit, visit, report->run->visits)
        is_bare &= visit->record.round <= 0;
    g_autoptr(GArray) explanations = why_explain(report);
    g_autoptr(Table) table = table_new("rrllrrr");
    table_add_row(table, "",
                  (const char *[]){ "mean", "ratio", is_bare ? NULL : "95% interval", "verdict",
                                    counted == COUNTED_FLUSHES ? "n" : "rounds",
                                    counted >= COUNTED_EXITS ? "exits/s" : NULL,
                                    counted == COUNTED_FLUSHES ? "flush/s" : NULL, NULL });
    for_each_struct(const ComparedResult, result, comparison->results) {
        add_result_title(table, result->series);
        for_each(const RunConfiguration, configuration, comparison->configurations) {
            const ComparedValue *value = compared_result_value(result, configuration);
            if (value) {
                add_value_row(table, value, comparison->margin, counted, is_bare);
                table_colour_row(table, tone_of_verdict(report, value->estimate.verdict));
                g_autofree char *difference = classes_describe_difference(result->series, value);
                if (difference)
                    layout_paragraph(table_prose(table), 6, 8, "difference: %s", difference);
                const char *why = why_find(explanations, value);
                if (why)
                    layout_paragraph(table_prose(table), 6, 8, "why: %s", why);
            } else {
                table_add_row(table, configuration->record.name,
                              (const char *[]){ "-", "-", "no samples", NULL });
            }
        }
    }
    g_string_append_c(out, '\n');
    table_write(table, out);

    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 0, "A ratio is performance relative to %s: below 1 is worse.",
                     comparison_name_baseline(comparison));
    write_counter_key(report, counted, out);
}

/* The kernels' lines on mitigations are many and long, so only those that differ are named. */
static void write_aspects(const GPtrArray *aspects, bool same, const char *heading, GString *out)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) mitigations = g_string_new(NULL);
    for_each(const PlaceAspect, aspect, aspects) {
        if (aspect->is_same != same || (same && aspect->is_mitigation))
            continue;
        if (aspect->is_mitigation)
            text_append_item(mitigations, ", ", "%s", aspect->name);
        else if (same)
            layout_paragraph(list, 2, 4, "%s: %s", aspect->label, aspect->joined[PLACE_GUEST]);
        else
            layout_paragraph(list, 2, 4, "%s: %s in the guest; %s on the host", aspect->label,
                             aspect->joined[PLACE_GUEST], aspect->joined[PLACE_HOST]);
    }
    if (mitigations->len > 0)
        layout_paragraph(list, 2, 4, "mitigations: %s (--format json has both kernels' words)",
                         mitigations->str);
    if (list->len > 0)
        g_string_append_printf(out, "\n%s\n%s", heading, list->str);
}

static void write_output(const char *name, const GString *output, GString *out)
{
    g_autofree char *tail =
        output ? text_tail(output->str, (gssize)output->len, OUTPUT_LINES) : NULL;
    if (!tail || !*tail)
        return;
    layout_paragraph(out, 2, 2, "end of %s:", name);
    layout_lines(out, 0, tail);
}

static void write_field(const char *name, const char *value, GString *out)
{
    g_autofree char *field = value ? g_strdup_printf("%s: %s", name, value) : NULL;
    if (field)
        layout_lines(out, 2, g_strchomp(field));
}

static void write_failures(const Report *report, GString *out)
{
    for_each(const GPtrArray, group, report->failure_groups) {
        const RunInvocation *invocation = ((const RunExecution *)group->pdata[0])->invocation;
        g_autofree char *name = answer_name_failures(group);
        layout_paragraph(g_string_append_c(out, '\n'), 0, 4, "%s", name);
        write_field("reason", invocation->failure, out);
        write_field("command", invocation->command, out);
        write_field("ending", invocation->ending, out);
        write_output("stdout", invocation->out, out);
        write_output("stderr", invocation->err, out);
    }
    for_each(const RunVisit, visit, report->void_visits) {
        g_autofree char *name = answer_name_visit(visit);
        layout_paragraph(g_string_append_c(out, '\n'), 0, 4, "Void visit: %s", name);
        write_field("reason", visit->outcome.reason, out);
    }
}

static void write_changes(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) lines = changes_describe(report);
    layout_paragraph(out, 0, 0, CHANGES_HEADING ":");
    for_each(const char, line, lines)
        layout_paragraph(out, 2, 4, "%s", line);
    g_string_append_c(out, '\n');
}

static void write_exposed(const Report *report, GString *out)
{
    g_autoptr(GArray) groups = exposed_group(report);
    if (groups->len > 0)
        g_string_append(out, "\n" EXPOSED_HEADING ", by the kernel's own lines:\n\n");
    for_each_struct(const ExposedGroup, group, groups) {
        layout_paragraph(out, 2, 4, "%s:", group->subject);
        for_each(const char, sentence, group->sentences)
            layout_paragraph(out, 6, 8, "%s", sentence);
    }
}

static void write_backtest(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) lines = backtest_describe(report);
    if (lines->len > 0)
        layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "%s", (const char *)lines->pdata[0]);
    for (guint i = 1; i < lines->len; i++)
        layout_paragraph(out, 2, 4, "%s", (const char *)lines->pdata[i]);
}

void report_text(const Report *report, GString *out)
{
    g_autofree char *title = answer_title_report(report);
    gsize start = out->len;
    if (run_data_title(report->run))
        layout_paragraph(out, 0, 2, "%s", run_data_title(report->run));
    layout_paragraph(out, 0, 2, "%s", title);
    layout_colour(out, start, tone_of(report, TONE_STRONG));
    g_autoptr(GPtrArray) notes = answer_notes(report->run);
    for_each(const char, note, notes)
        layout_paragraph(out, 0, 2, "%s", note);
    const Pair *pair = report->comparison->pair;
    g_autoptr(GPtrArray) runs = pair ? changes_name_runs(pair) : texts_new();
    for_each(const char, run, runs)
        layout_paragraph(out, 2, 5, "%s", run);
    write_sentences(report, report->caveats, "", out);
    g_string_append_c(out, '\n');
    if (pair)
        write_changes(report, out);

    g_autofree char *heading = answer_heading(report->comparison);
    g_autofree char *left_out = answer_left_out(report->comparison);
    write_classes(report, out);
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

    write_exposed(report, out);

    if (report->comparison->results->len > 0 && answer_is_alone(report->comparison))
        write_spreads(report, out);
    else if (report->comparison->results->len > 0)
        write_results(report, out);
    g_autofree char *shared = differences_describe_shared(report);
    if (shared)
        layout_paragraph(g_string_append_c(out, '\n'), 0, 2, "%s", shared);
    polling_write(report, out);
    write_backtest(report, out);
    g_autoptr(GPtrArray) aspects = places_compare(report);
    write_aspects(aspects, true, "The same in the guest and on the host:", out);
    write_aspects(aspects, false, "What still differs between the places:", out);
    write_failures(report, out);
}

void report_text_fleet(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) names = answer_fleet_configurations(reports);
    if (names->len == 0)
        return;
    g_autoptr(Table) table = table_new("lll");
    for_each(const char, name, names) {
        layout_paragraph(table_prose(table), 0, 4, "%s", name);
        for_each(const Report, report, reports) {
            g_autofree char *host = answer_fleet_host(report);
            const RunConfiguration *configuration = run_data_configuration(report->run, name);
            add_headline_row(table, host, answer_headline(report->comparison, configuration));
            g_autoptr(GArray) lines = classes_list(report->comparison, configuration);
            for_each_struct(const ClassLine, line, lines) {
                g_autofree char *indented = g_strconcat("  ", line->name, NULL);
                add_headline_row(table, indented,
                                 answer_headline_of(report->comparison, line->value));
            }
        }
    }
    layout_paragraph(out, 0, 0, FLEET_HEADING ":", reports->len);
    table_write(table, g_string_append_c(out, '\n'));
    g_string_append_c(out, '\n');
}

void report_text_check(const History *history, GString *out)
{
    g_autofree char *heading = check_heading(history);
    g_autofree char *conclusion = check_conclude(history);
    g_autoptr(GArray) findings = check_list_findings(history);
    layout_paragraph(out, 0, 2, "%s", heading);
    layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "%s", conclusion);
    for_each_struct(const CheckFinding, finding, findings) {
        g_string_append_c(out, '\n');
        layout_paragraph(out, 0, 4, "%s: %s", finding->verdict, finding->title);
        if (finding->description)
            layout_paragraph(out, 2, 4, "%s", finding->description);
        if (finding->start)
            layout_paragraph(out, 2, 4, "%s", finding->start);
    }
}
