#include "report/troubles.h"

#include "base/text.h"
#include "report/layout.h"

#define OUTPUT_LINES 8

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

static bool fail_alike(const RunExecution *first, const RunExecution *second)
{
    return first->visit->configuration == second->visit->configuration &&
           g_strcmp0(first->record.workload, second->record.workload) == 0 &&
           g_strcmp0(first->record.failure, second->record.failure) == 0 &&
           g_strcmp0(first->record.ending, second->record.ending) == 0;
}

/* Tells the failure at `index` once for all that are like it, and takes those out of the array. */
static void write_failure(GPtrArray *failures, guint index, GString *out)
{
    const RunExecution *first = failures->pdata[index];
    g_autoptr(GString) rounds = g_string_new(NULL);
    int count = 0;
    for (guint i = index; i < failures->len; i++) {
        const RunExecution *other = failures->pdata[i];
        if (!other || !fail_alike(first, other))
            continue;
        failures->pdata[i] = NULL;
        if (other->visit->record.round > 0)
            g_string_append_printf(rounds, "%s %d", count++ ? "," : "", other->visit->record.round);
    }

    const ExecutionRecord *record = &first->record;
    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 4, "Failed: %s in %s%s%s", record->workload,
                     first->visit->record.configuration,
                     count > 1 ? ", rounds"
                     : count   ? ", round"
                               : "",
                     rounds->str);
    write_field("reason", record->failure, out);
    write_field("command", record->command, out);
    write_field("ending", record->ending, out);
    write_output("stdout", record->out, out);
    write_output("stderr", record->err, out);
}

static void write_void_visit(const RunVisit *visit, GString *out)
{
    g_autoptr(GString) name = g_string_new(visit->record.configuration);
    if (visit->record.round > 0)
        g_string_append_printf(name, ", round %d", visit->record.round);
    if (visit->record.attempt > 1)
        g_string_append_printf(name, ", attempt %d", visit->record.attempt);
    g_string_append_c(out, '\n');
    layout_paragraph(out, 0, 4, "Void visit: %s", name->str);
    write_field("reason", visit->outcome.reason, out);
}

void troubles_write(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) untold = g_ptr_array_copy(report->failures, NULL, NULL);
    for (guint i = 0; i < untold->len; i++)
        if (untold->pdata[i])
            write_failure(untold, i, out);
    for (guint i = 0; i < report->void_visits->len; i++)
        write_void_visit(report->void_visits->pdata[i], out);
}
