/* What KVM counted while each result was measured. */
#include "report/figures.h"
#include "report/html/sections.h"

#include <math.h>

/* A table for one counter, which keeps it narrow enough for a phone. */
typedef struct {
    const char *name;
    const char *label;
    bool has_flushes; /* the table of exits has columns for flushes too */
} CounterTable;

/* The greatest count per sample of any result. NAN if the counter is unavailable throughout. */
static double most_counted(const Comparison *comparison, const char *name)
{
    double most = NAN;
    for (guint i = 0; i < comparison->results->len; i++)
        for (guint j = 0; j < result_at(comparison, i)->values->len; j++)
            most = fmax(most,
                        cell_counter(value_at(result_at(comparison, i), j)->cell, name).per_sample);
    return most;
}

static void write_row(const ComparedValue *value, const CounterTable *table, GString *out)
{
    const CounterRates rates = cell_counter(value->cell, table->name);
    const CounterRates flushes = cell_counter(value->cell, COUNTER_FLUSHES);
    html(out, "<tr data-column=\"%u\"><th scope=\"row\">%s</th><td>%s</td><td>%s</td>",
         value->configuration->position, value->configuration->record.name,
         figure_rate(rates.per_sample).text, figure_rate(rates.per_s).text);
    if (table->has_flushes)
        html(out, "<td>%s</td><td>%s</td><td>%s</td>", figure_rate(flushes.per_sample).text,
             figure_rate(flushes.per_s).text,
             figure_plain(round(1000 * flushes.per_exit) / 1000).text);
    html(out, "</tr>\n");
}

static void write_result(const Report *report, guint index, const CounterTable *table, GString *out)
{
    const ComparedResult *result = result_at(report->comparison, index);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < result->values->len; i++)
        if (value_at(result, i)->cell->counters)
            write_row(value_at(result, i), table, rows);
    if (rows->len == 0)
        return;
    html(out, "<tbody data-result=\"%u\"><tr><th scope=\"rowgroup\" colspan=\"%u\">", index,
         table->has_flushes ? 6 : 3);
    html_name_result(report, result->series, out);
    html(out, "</th></tr>\n");
    html(g_string_append(out, rows->str), "</tbody>\n");
}

static void write_table(const Report *report, const CounterTable *table, GString *out)
{
    html(out,
         "<table class=\"counters\"><thead><tr><th>Result</th><th>%s per sample</th><th>%s/s</th>",
         table->label, table->label);
    if (table->has_flushes)
        html(out, "<th>Flushes per sample</th><th>Flushes/s</th><th>Flushes per exit</th>");
    html(out, "</tr></thead>\n");
    for (guint i = 0; i < report->comparison->results->len; i++)
        write_result(report, i, table, out);
    html(out, "</table>\n");
}

static void write_key(double flushes, GString *out)
{
    html(out,
         "<p class=\"key\">KVM’s counts of VM exits%s over the measured command. One that reads - "
         "is unavailable.",
         flushes > 0 ? " and L1D flushes" : "");
    if (flushes == 0)
        html(out, " It counted no L1D flush.");
    else if (isnan(flushes))
        html(out, " So are its counts of L1D flushes.");
    html(out, "</p>\n");
}

static bool has_guest_samples(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->summary->len; i++)
        if (g_array_index(comparison->summary, OverallValue, i).configuration->record.place ==
            PLACE_GUEST)
            return true;
    return false;
}

void html_counters(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    double flushes = most_counted(comparison, COUNTER_FLUSHES);
    if (flushes >= 0 || most_counted(comparison, COUNTER_EXITS) >= 0) {
        write_key(flushes, out);
        write_table(
            report,
            &(CounterTable){ COUNTER_EXITS, counter_kind(COUNTER_EXITS)->label, flushes > 0 }, out);
    } else if (!report->run->record.imported && has_guest_samples(comparison)) {
        html(out, "<p class=\"key\">KVM’s counts of exits and flushes are unavailable.</p>\n");
    }
    g_autoptr(GPtrArray) names = runs_list_counters(&report->run, 1);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const CounterKind *kind = counter_kind(name);
        if (!counter_is_witness(name) && most_counted(comparison, name) >= 0)
            write_table(report, &(CounterTable){ name, kind ? kind->label : name, false }, out);
    }
}
