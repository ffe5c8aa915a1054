#include "report/brief.h"

#include "base/base.h"
#include "report/answer.h"
#include "report/layout.h"
#include "report/why.h"

#include <math.h>

#define OUTPUT_LINES 8

static void add_row(Table *table, const ComparedValue *value, const Comparison *comparison)
{
    const Spread spread = cell_spread(value->cell);
    g_autofree char *count = g_strdup_printf("%d", value->cell->samples);
    bool is_compared = value->configuration != comparison->baseline;
    table_add_row(table, value->configuration->record.name,
                  (const char *[]){
                      figure_mean(cell_mean(value->cell)).text, figure_mean(spread.deviation).text,
                      figure_mean(spread.least).text, figure_mean(spread.most).text, count,
                      is_compared ? figure_ratio(value->estimate.ratio).text : NULL,
                      figure_interval(&value->estimate).text, NULL });
}

static void write_verdict(GString *out, const ComparedValue *value, const Comparison *comparison)
{
    const Estimate *estimate = &value->estimate;
    if (value->configuration == comparison->baseline || isnan(estimate->ratio))
        return;
    const char *name = value->configuration->record.name;
    const char *baseline = comparison->baseline->record.name;
    if (estimate->verdict == VERDICT_UNCLEAR)
        layout_paragraph(out, 2, 4, "%s against %s: unclear; --rounds gives it more", name,
                         baseline);
    else
        layout_paragraph(out, 2, 4, "%s against %s: %s", name, baseline,
                         figure_sized_verdict(estimate, comparison->margin).text);
}

static void write_results(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autoptr(GArray) explanations = why_explain(report);
    bool has_ratios = comparison->configurations->len > 1;
    g_autoptr(Table) table = table_new("rrrrrrl");
    table_add_row(table, "",
                  (const char *[]){ "mean", "std dev", "least", "most", "n",
                                    has_ratios ? "ratio" : NULL, "95% interval", NULL });
    for_each_struct(const ComparedResult, result, comparison->results) {
        g_autofree char *title = answer_name_series(result->series);
        g_autofree char *description = answer_describe_series(result->series);
        layout_paragraph(table_prose(table), 0, 4, "%s (%s)", title, description);
        for_each_struct(const ComparedValue, value, result->values)
            add_row(table, value, comparison);
        for_each_struct(const ComparedValue, value, result->values) {
            write_verdict(table_prose(table), value, comparison);
            const char *why = why_find(explanations, value);
            if (why)
                layout_paragraph(table_prose(table), 4, 6, "why: %s", why);
        }
    }
    table_write(table, g_string_append_c(out, '\n'));
    if (has_ratios)
        layout_paragraph(g_string_append_c(out, '\n'), 0, 0,
                         "A ratio is performance relative to %s: below 1 is worse.",
                         comparison->baseline->record.name);
}

static const RunInvocation *find_failure(const RunData *run, const RunConfiguration *configuration)
{
    for_each(const RunVisit, visit, run->visits)
        for_each(const RunExecution, execution, visit->executions)
            if (visit->configuration == configuration && execution->status == SAMPLE_FAILED)
                return execution->invocation;
    return NULL;
}

static void write_failure(const RunInvocation *failed, const char *configuration, GString *out)
{
    layout_paragraph(g_string_append_c(out, '\n'), 0, 2, "%s failed in '%s': %s", failed->workload,
                     configuration, failed->failure);
    const GString *const streams[] = { failed->out, failed->err };
    for_each_row(stream, streams) {
        g_autofree char *tail =
            *stream ? text_tail((*stream)->str, (gssize)(*stream)->len, OUTPUT_LINES) : NULL;
        if (tail && *tail)
            layout_lines(out, 0, tail);
    }
}

GString *report_brief(const RunData *run)
{
    GString *out = g_string_new(NULL);
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    const Comparison *comparison = report->comparison;
    layout_paragraph(out, 0, 2, "%s", text_or(run_data_title(run), run->record.study));
    if (comparison->results->len > 0)
        write_results(report, out);
    for_each(const RunConfiguration, configuration, run->configurations)
        if (run_data_is_emulated_in(run, configuration) && comparison->results->len > 0)
            layout_paragraph(out, 0, 2,
                             "'%s' was emulated in software, so its figures say nothing of real "
                             "hardware.",
                             configuration->record.name);
    for_each(const RunConfiguration, configuration, run->configurations) {
        const RunInvocation *failed = find_failure(run, configuration);
        if (failed)
            write_failure(failed, configuration->record.name, out);
    }
    return out;
}
