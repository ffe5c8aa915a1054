/* Failed executions with their output, void visits, and what was disturbed. */
#include "report/html/sections.h"

static void write_output(const char *name, const GString *output, GString *out)
{
    if (!output || output->len == 0)
        return;
    html(out, "<dt>End of %s</dt><dd><pre class=\"block\">", name);
    html_bytes(out, output->str, output->len);
    html(out, "</pre></dd>\n");
}

static void write_rounds(const GPtrArray *alike, GString *out)
{
    for (guint i = 0; i < alike->len; i++) {
        int round = ((const RunExecution *)alike->pdata[i])->visit->record.round;
        if (round > 0)
            html(out, ", %s%u", i ? "" : alike->len > 1 ? "rounds " : "round ", (guint)round);
    }
}

static void open_failure(const RunVisit *visit, GString *out)
{
    html(out, "<div class=\"card failure\" data-column=\"%u\"><h3>",
         visit->configuration->position);
}

static void write_failure(const GPtrArray *alike, GString *out)
{
    const RunExecution *first = alike->pdata[0];
    const RunInvocation *invocation = first->invocation;
    open_failure(first->visit, out);
    html(out, "Failed: %s in %s", invocation->workload, first->visit->record.configuration);
    write_rounds(alike, out);
    html(out, "</h3><dl>\n");
    html_fact("Reason", invocation->failure, out);
    html_fact("Command", invocation->command, out);
    html_fact("Ending", invocation->ending, out);
    write_output("stdout", invocation->out, out);
    write_output("stderr", invocation->err, out);
    html(out, "</dl></div>\n");
}

static void name_visit(const RunVisit *visit, GString *out)
{
    html(out, "%s", visit->record.configuration);
    if (visit->record.round > 0)
        html(out, ", round %u", (guint)visit->record.round);
    if (visit->record.attempt > 1)
        html(out, ", attempt %u", (guint)visit->record.attempt);
}

void html_failures(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) groups = report_group_failures(report);
    for (guint i = 0; i < groups->len; i++)
        write_failure(groups->pdata[i], out);
    for (guint i = 0; i < report->void_visits->len; i++) {
        const RunVisit *visit = report->void_visits->pdata[i];
        open_failure(visit, out);
        name_visit(visit, g_string_append(out, "Void visit: "));
        html_fact("Reason", visit->outcome.reason, g_string_append(out, "</h3><dl>\n"));
        html(out, "</dl></div>\n");
    }
}

static void write_disturbance(const char *reason, bool counts, GString *out)
{
    html(out, "</dt><dd>%s <small>(%s the figures)</small></dd>\n", reason,
         counts ? "in" : "left out of");
}

void html_disturbances(const Report *report, GString *out)
{
    g_autoptr(GString) items = g_string_new(NULL);
    for (guint i = 0; i < report->disturbed_samples->len; i++) {
        const RunExecution *execution = report->disturbed_samples->pdata[i];
        html(items, "<dt>%s in ", execution->invocation->workload);
        name_visit(execution->visit, items);
        write_disturbance(execution->invocation->disturbance, execution_counts(execution), items);
    }
    for (guint i = 0; i < report->disturbed_visits->len; i++) {
        const RunVisit *visit = report->disturbed_visits->pdata[i];
        if (visit_names_disturbed_samples(visit))
            continue;
        name_visit(visit, g_string_append(items, "<dt>"));
        write_disturbance(visit->outcome.reason, visit_counts(visit), items);
    }
    if (items->len > 0)
        g_string_append_printf(out, "<dl>\n%s</dl>\n", items->str);
}
