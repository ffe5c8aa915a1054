#include "report/polling.h"

#include "report/figures.h"
#include "report/layout.h"

#include <math.h>

#define NS_PER_SECOND 1e9

static bool sets_polling(const RunSpec *spec, const char *name)
{
    for (guint i = 0; i < spec->configuration_count; i++)
        if (g_strcmp0(spec->configurations[i].name, name) == 0)
            return text_map_get(spec->configurations[i].setting, "halt_poll_ns") != NULL;
    return false;
}

static Figure format_share(double fraction)
{
    return isfinite(fraction) ? figure_percent(fraction) : (Figure){ "-" };
}

static void add_row(Table *table, const ComparedValue *value)
{
    double polls = cell_counter(value->cell, "polls").per_s;
    double successes = cell_counter(value->cell, "successful_polls").per_s;
    double polling_ns = cell_counter(value->cell, "successful_poll_ns").per_s +
                        cell_counter(value->cell, "failed_poll_ns").per_s;
    const Figure halts = figure_rate(cell_counter(value->cell, "halt_exits").per_s);
    const Figure attempts = figure_rate(polls);
    const Figure share = format_share(successes / polls);
    const Figure cost = format_share(polling_ns / NS_PER_SECOND);
    table_add_row(table, value->configuration->record.name,
                  (const char *[]){ halts.text, attempts.text, share.text, cost.text, NULL });
}

static bool has_polling(const Report *report, const ComparedResult *result)
{
    for_each_struct(const ComparedValue, value, result->values)
        if (sets_polling(report->run->spec, value->configuration->record.name) &&
            cell_counter(value->cell, "polls").per_s >= 0)
            return true;
    return false;
}

void polling_write(const Report *report, GString *out)
{
    g_autoptr(Table) table = table_new("rrrr");
    table_add_row(table, "", (const char *[]){ "halts/s", "polls/s", "successful", "CPU", NULL });
    /* All metrics of a workload come from the same samples, and so have the same counts. */
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const char *workload = result->series->workload;
        if (!has_polling(report, result) || !g_hash_table_add(shown, (char *)workload))
            continue;
        layout_paragraph(table_prose(table), 0, 4, "%s", workload);
        for_each_struct(const ComparedValue, value, result->values)
            if (value->estimate.verdict == VERDICT_BASELINE ||
                sets_polling(report->run->spec, value->configuration->record.name))
                add_row(table, value);
    }
    if (g_hash_table_size(shown) == 0)
        return;
    layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "Halt polling, by KVM's counts:");
    table_write(table, g_string_append_c(out, '\n'));
    layout_paragraph(
        g_string_append_c(out, '\n'), 0, 0,
        "A poll is successful if the vCPU gets work before it would have slept. CPU is "
        "the host's time in polls, where 100%% is one CPU.");
}
