/* What KVM counted while each result was measured. */
#include "report/figures.h"
#include "report/html/sections.h"

#include <math.h>

static bool has_counters(const ComparedValue *value)
{
    return value->cell->counters != NULL;
}

/* The greatest count per sample of any result. NAN if flushes are unavailable throughout. */
static double most_flushes(const Comparison *comparison)
{
    double most = NAN;
    for (guint i = 0; i < comparison->results->len; i++)
        for (guint j = 0; j < result_at(comparison, i)->values->len; j++)
            most = fmax(most, cell_flushes(value_at(result_at(comparison, i), j)->cell));
    return most;
}

static void write_row(const ComparedValue *value, bool has_flushes, GString *out)
{
    const Cell *cell = value->cell;
    html(out, "<tr data-column=\"%u\"><th scope=\"row\">%s</th><td>%s</td><td>%s</td>",
         value->configuration->position, value->configuration->record.name,
         figure_rate(cell_exits(cell)).text, figure_rate(cell_exits_per_s(cell)).text);
    if (has_flushes)
        html(out, "<td>%s</td><td>%s</td><td>%s</td>", figure_rate(cell_flushes(cell)).text,
             figure_rate(cell_flushes_per_s(cell)).text,
             figure_plain(round(1000 * cell_flushes_per_exit(cell)) / 1000).text);
    html(out, "</tr>\n");
}

static void write_result(const Report *report, guint index, bool has_flushes, GString *out)
{
    const ComparedResult *result = result_at(report->comparison, index);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < result->values->len; i++)
        if (has_counters(value_at(result, i)))
            write_row(value_at(result, i), has_flushes, rows);
    if (rows->len == 0)
        return;
    html(out, "<tbody data-result=\"%u\"><tr><th scope=\"rowgroup\" colspan=\"%u\">", index,
         has_flushes ? 6 : 3);
    html_name_result(report, result->series, out);
    html(out, "</th></tr>\n");
    html(g_string_append(out, rows->str), "</tbody>\n");
}

static void write_head(double flushes, GString *out)
{
    html(out,
         "<p class=\"key\">KVM’s counts of VM exits%s over the measured command. One that reads - "
         "is unavailable.",
         flushes > 0 ? " and L1D flushes" : "");
    if (flushes == 0)
        html(out, " It counted no L1D flush.");
    else if (isnan(flushes))
        html(out, " So are its counts of L1D flushes.");
    html(out, "</p>\n<table class=\"counters\"><thead><tr><th>Result</th><th>Exits per sample</th>"
              "<th>Exits/s</th>");
    if (flushes > 0)
        html(out, "<th>Flushes per sample</th><th>Flushes/s</th><th>Flushes per exit</th>");
    html(out, "</tr></thead>\n");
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
    g_autoptr(GString) results = g_string_new(NULL);
    double flushes = most_flushes(report->comparison);
    for (guint i = 0; i < report->comparison->results->len; i++)
        write_result(report, i, flushes > 0, results);
    if (results->len == 0) {
        if (!report->run->record.imported && has_guest_samples(report->comparison))
            html(out, "<p class=\"key\">KVM’s counts of exits and flushes are unavailable.</p>\n");
        return;
    }
    write_head(flushes, out);
    html(g_string_append(out, results->str), "</table>\n");
}
