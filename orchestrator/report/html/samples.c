/*
 * The sections with what was measured of each result. The samples have a chart of each
 * configuration's mean and samples, and their values in a fold. The counters have what KVM counted.
 */
#include "report/classes.h"
#include "report/html/sections.h"

#include <math.h>

/* Positions are written to a tenth of a percent. A dot that would hide another is left out. */
#define POSITIONS 1001
#define LANES 3
#define MOST_ABSENT_NAMED 4
/* On a scale from zero, the samples of a mean that is this many times smaller run together. */
#define GREATEST_LINEAR_FACTOR 8
#define LOGARITHMIC_PADDING 0.03
#define MOST_SAMPLES_LISTED 500
#define LONGEST_EXACT_VALUE 11

typedef struct {
    double least;
    double most;
    bool is_logarithmic; /* then both are logarithms */
} Range;

static Range widen(Range range, const Cell *cell)
{
    for (int i = 0; i < cell->samples; i++)
        range = (Range){ fmin(range.least, cell->values[i].value),
                         fmax(range.most, cell->values[i].value), false };
    return range;
}

static Range choose_scale(const ComparedResult *result)
{
    Range samples = { NAN, NAN, false };
    double least_mean = NAN;
    for_each_struct(const ComparedValue, value, result->values) {
        const Cell *cell = value->cell;
        samples = widen(samples, cell);
        least_mean = fmin(least_mean, cell_mean(cell));
    }
    if (samples.least <= 0 || samples.most / GREATEST_LINEAR_FACTOR <= least_mean)
        return (Range){ fmin(samples.least, 0), fmax(samples.most, 0), false };
    double padding = LOGARITHMIC_PADDING * (log(samples.most) - log(samples.least));
    return (Range){ log(samples.least) - padding, log(samples.most) + padding, true };
}

static double position(const Range *scale, double value)
{
    if (scale->is_logarithmic)
        value = log(value);
    long double share =
        ((long double)value - scale->least) / ((long double)scale->most - scale->least);
    return share > 0 ? 100 * fmin((double)share, 1) : 0;
}

static void write_bar(const Range *scale, const Cell *cell, GString *out)
{
    const Range own = widen((Range){ NAN, NAN, false }, cell);
    double end = position(scale, cell_mean(cell));
    html(out, "<svg role=\"img\" aria-label=\"");
    html_count(out, (guint)cell->samples, "sample");
    html(out, ", %s to %s\">", figure_mean(own.least).text, figure_mean(own.most).text);
    if (scale->is_logarithmic) {
        html(out,
             "<line class=\"grid\" x2=\"100%%\" y1=\"50%%\" y2=\"50%%\"/>"
             "<line class=\"mean\" x1=\"%f%%\" x2=\"%f%%\" y2=\"100%%\"/>",
             end, end);
    } else {
        double zero = position(scale, 0);
        html(out, "<rect x=\"%f%%\" width=\"%f%%\" height=\"100%%\"/>", fmin(zero, end),
             fabs(end - zero));
    }

    /* Dots take turns in lanes, so that samples which agree can still be counted. */
    static const guint lane_percent[LANES] = { 50, 28, 72 };
    guint8 lanes_taken[POSITIONS] = { 0 };
    for (int i = 0; i < cell->samples; i++) {
        double at = position(scale, cell->values[i].value);
        guint8 *taken = &lanes_taken[lround(10 * at)];
        if (!(*taken & (1 << (i % LANES))))
            html(out, "<circle cx=\"%f%%\" cy=\"%u%%\" r=\"2.5\"/>", at, lane_percent[i % LANES]);
        *taken |= 1 << (i % LANES);
    }
    html(out, "</svg>");
}

static void write_absent(const Comparison *comparison, const ComparedResult *result, GString *out)
{
    guint count = comparison->configurations->len - result->values->len;
    if (count == 0)
        return;
    html(out, "<p class=\"key\">No samples in ");
    for (guint i = 0, named = 0; count <= MOST_ABSENT_NAMED && named < count; i++) {
        const RunConfiguration *configuration = comparison->configurations->pdata[i];
        if (result->series->cells[configuration->position].samples == 0)
            html(out, "%s%s", named++ ? ", " : "", configuration->record.name);
    }
    if (count > MOST_ABSENT_NAMED)
        html(out, "the other %u configurations", count);
    html(out, ".</p>");
}

static void write_differences(const Comparison *comparison, const ComparedResult *result,
                              GString *out)
{
    for_each_struct(const ComparedValue, value, result->values) {
        g_autofree char *difference = classes_describe_difference(result->series, value);
        if (difference)
            html(out, "<p class=\"key\" data-column=\"%u\">%s: %s, %s</p>",
                 value->configuration->position, value->configuration->record.name, difference,
                 figure_finding(&value->estimate, comparison->margin).text);
    }
}

static void list_samples(const Cell *cell, GString *out)
{
    for (int i = 0; i < MIN(cell->samples, MOST_SAMPLES_LISTED); i++) {
        const Sample *sample = &cell->values[i];
        if (sample->round == (i > 0 ? sample[-1].round : 0))
            html(out, "%s", i > 0 ? ", " : "");
        else if (sample->round > 0)
            html(out, "%s<small>round&nbsp;%u:</small>&nbsp;", i > 0 ? "; " : "",
                 (guint)sample->round);
        else
            html(out, "; <small>no&nbsp;round:</small>&nbsp;");
        /* As the benchmark gave it, unless it is a quotient with endless digits. */
        const Figure exact = figure_exact(sample->value);
        bool is_short = strlen(exact.text) <= LONGEST_EXACT_VALUE;
        html(out, "%s", is_short ? exact.text : figure_mean(sample->value).text);
    }
    if (cell->samples > MOST_SAMPLES_LISTED)
        html(out, " <small>and %u more, which --format csv has</small>",
             (guint)cell->samples - MOST_SAMPLES_LISTED);
}

/* A single sample is the mean that its row shows. */
static void write_fold(const ComparedResult *result, GString *out)
{
    guint count = 0;
    for_each_struct(const ComparedValue, value, result->values)
        count += (guint)value->cell->samples;
    if (count == result->values->len)
        return;
    html(out, "<details><summary>The %u samples</summary>", count);
    for_each_struct(const ComparedValue, value, result->values) {
        html(out, "<p data-column=\"%u\"><span class=\"tag\">%s</span> ",
             value->configuration->position, value->configuration->record.name);
        list_samples(value->cell, out);
        html(out, "</p>");
    }
    html(out, "</details>");
}

void html_open_card(const Comparison *comparison, guint index, GString *out)
{
    const Series *series = result_at(comparison, index)->series;
    g_autofree char *title = answer_name_series(series);
    g_autofree char *description = answer_describe_series(series);
    html(out, "<figure class=\"card\" data-result=\"%u\"><figcaption><b>%s</b> <small>%s", index,
         title, description);
    if (series->version)
        html(out, "; <span class=\"version\">version %s</span>", series->version);
    html(out, "</small></figcaption>\n");
}

bool html_has_samples(const Report *report)
{
    return report->comparison->results->len > 0;
}

void html_samples(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    html(out,
         "<p class=\"key\">A bar and its number are the arithmetic mean, and a dot is a sample. "
         "Bars start at zero, and the baseline’s is hollow.</p>\n<div class=\"cards samples\">\n");
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = result_at(comparison, i);
        const Range scale = choose_scale(result);
        html_open_card(comparison, i, out);
        html(out, "<table>");
        for_each_struct(const ComparedValue, value, result->values) {
            const Estimate *estimate = &value->estimate;
            html(out, "<tr class=\"%s\" data-column=\"%u\"", verdict_names[estimate->verdict],
                 value->configuration->position);
            if (estimate->verdict != VERDICT_BASELINE && isfinite(estimate->ratio))
                html(out, " data-ratio=\"%s\"", figure_exact(estimate->ratio).text);
            html(out, "><th scope=\"row\">%s</th><td class=\"plot\">",
                 value->configuration->record.name);
            write_bar(&scale, value->cell, out);
            html(out, "</td><td>%s</td></tr>\n", figure_mean(cell_mean(value->cell)).text);
        }
        html(out, "</table>");
        if (scale.is_logarithmic)
            html(out, "<p class=\"key\">The scale is logarithmic, and a stroke is the mean.</p>");
        g_autofree char *spread =
            answer_is_alone(comparison)
                ? answer_describe_spread(g_array_index(result->values, ComparedValue, 0).cell)
                : NULL;
        if (spread)
            html(out, "<p class=\"key\">%s</p>", spread);
        write_differences(comparison, result, out);
        write_absent(comparison, result, out);
        write_fold(result, out);
        html(out, "</figure>\n");
        report_drain(report, out);
    }
    html(out, "</div>\n");
}

/* The greatest count per sample of any result. NAN if the counter is unavailable throughout. */
static double most_counted(const Comparison *comparison, const char *name)
{
    double most = NAN;
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(const ComparedValue, value, result->values)
            most = fmax(most, cell_counter(value->cell, name).per_sample);
    return most;
}

/* A table is for one counter, which keeps it narrow enough for a phone. Flushes go with exits. */
static void write_counter_table(const Report *report, const char *name, bool has_flushes,
                                GString *out)
{
    const char *label = counter_kind(name)->label;
    html(out,
         "<table class=\"counters\"><thead><tr><th>Result</th><th>%s per sample</th><th>%s/s</th>",
         label, label);
    if (has_flushes)
        html(out, "<th>Flushes per sample</th><th>Flushes/s</th><th>Flushes per exit</th>");
    html(out, "</tr></thead>\n");
    for (guint i = 0; i < report->comparison->results->len; i++) {
        const ComparedResult *result = result_at(report->comparison, i);
        g_autoptr(GString) rows = g_string_new(NULL);
        for_each_struct(const ComparedValue, value, result->values) {
            if (!value->cell->counters)
                continue;
            const CounterRates rates = cell_counter(value->cell, name);
            const CounterRates flushes = cell_counter(value->cell, COUNTER_FLUSHES);
            html(rows, "<tr data-column=\"%u\"><th scope=\"row\">%s</th><td>%s</td><td>%s</td>",
                 value->configuration->position, value->configuration->record.name,
                 figure_rate(rates.per_sample).text, figure_rate(rates.per_s).text);
            if (has_flushes)
                html(rows, "<td>%s</td><td>%s</td><td>%s</td>",
                     figure_rate(flushes.per_sample).text, figure_rate(flushes.per_s).text,
                     figure_plain(round(1000 * flushes.per_exit) / 1000).text);
            html(rows, "</tr>\n");
        }
        if (rows->len == 0)
            continue;
        html(out, "<tbody data-result=\"%u\"><tr><th scope=\"rowgroup\" colspan=\"%u\">", i,
             has_flushes ? 6 : 3);
        html_name_result(report, result->series, out);
        g_string_append_printf(out, "</th></tr>\n%s</tbody>\n", rows->str);
    }
    html(out, "</table>\n");
}

static char *list_other_counters(const RunData *run, const Cell *cell)
{
    GString *list = g_string_new(NULL);
    for_each(const char, name, run->counter_names) {
        double count = cell_counter(cell, name).per_sample;
        if (count > 0 && !counter_kind(name))
            text_append_item(list, ", ", "%s %s", name, figure_rate(count).text);
    }
    return g_string_free(list, false);
}

/* There are dozens, so they share a line. A workload's metrics all have the same counts. */
static void write_other_counters(const Report *report, GString *out)
{
    g_autoptr(GString) items = g_string_new(NULL);
    const char *last = NULL;
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        if (g_strcmp0(last, result->series->workload) == 0)
            continue;
        last = result->series->workload;
        for_each_struct(const ComparedValue, value, result->values) {
            if (!value->cell->counters)
                continue;
            g_autofree char *list = list_other_counters(report->run, value->cell);
            g_autofree char *name =
                g_strdup_printf("%s in %s", last, value->configuration->record.name);
            html_fact(name, list, items);
        }
    }
    if (items->len > 0)
        g_string_append_printf(out,
                               "<details><summary>The other counters that moved, per sample"
                               "</summary><dl>\n%s</dl></details>\n",
                               items->str);
}

void html_counters(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    bool has_guest_samples = false;
    for_each_struct(const OverallValue, overall, comparison->summary)
        has_guest_samples |= overall->configuration->record.place == PLACE_GUEST;
    double flushes = most_counted(comparison, COUNTER_FLUSHES);
    if (flushes >= 0 || most_counted(comparison, COUNTER_EXITS) >= 0) {
        html(out,
             "<p class=\"key\">KVM’s counts of VM exits%s over the measured command. "
             "One that reads - is unavailable.",
             flushes > 0 ? " and L1D flushes" : "");
        if (flushes == 0)
            html(out, " It counted no L1D flush.");
        else if (isnan(flushes))
            html(out, " So are its counts of L1D flushes.");
        html(out, "</p>\n");
        write_counter_table(report, COUNTER_EXITS, flushes > 0, out);
    } else if (!report->run->record.imported && has_guest_samples) {
        html(out, "<p class=\"key\">KVM’s counts of exits and flushes are unavailable.</p>\n");
    }
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        if (!counter_is_witness(kind->name) && most_counted(comparison, kind->name) >= 0)
            write_counter_table(report, kind->name, false, out);
    write_other_counters(report, out);
}
