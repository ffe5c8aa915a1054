/* A chart for each result: each configuration's mean and samples, and in a fold their values. */
#include "report/answer.h"
#include "report/figures.h"
#include "report/html/sections.h"

#include <math.h>
#include <string.h>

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
    for (guint i = 0; i < result->values->len; i++) {
        const Cell *cell = value_at(result, i)->cell;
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

/* Dots take turns in lanes, so that samples which agree can still be counted. */
static void write_dots(const Range *scale, const Cell *cell, GString *out)
{
    static const guint lane_percent[LANES] = { 50, 28, 72 };
    guint8 lanes_taken[POSITIONS] = { 0 };
    for (int i = 0; i < cell->samples; i++) {
        double at = position(scale, cell->values[i].value);
        guint8 *taken = &lanes_taken[lround(10 * at)];
        if (!(*taken & (1 << (i % LANES))))
            html(out, "<circle cx=\"%f%%\" cy=\"%u%%\" r=\"2.5\"/>", at, lane_percent[i % LANES]);
        *taken |= 1 << (i % LANES);
    }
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
    write_dots(scale, cell, out);
    html(out, "</svg>");
}

static void write_row(const Range *scale, const ComparedValue *value, GString *out)
{
    const Estimate *estimate = &value->estimate;
    html(out, "<tr class=\"%s\" data-column=\"%u\"", verdict_names[estimate->verdict],
         value->configuration->position);
    if (estimate->verdict != VERDICT_BASELINE && isfinite(estimate->ratio))
        html(out, " data-ratio=\"%s\"", figure_exact(estimate->ratio).text);
    html(out, "><th scope=\"row\">%s</th><td class=\"plot\">", value->configuration->record.name);
    write_bar(scale, value->cell, out);
    html(out, "</td><td>%s</td></tr>\n", figure_mean(cell_mean(value->cell)).text);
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

/* As the benchmark gave it, unless it is a quotient with endless digits. */
static Figure show_sample(double value)
{
    const Figure exact = figure_exact(value);
    return strlen(exact.text) <= LONGEST_EXACT_VALUE ? exact : figure_mean(value);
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
        html(out, "%s", show_sample(sample->value).text);
    }
    if (cell->samples > MOST_SAMPLES_LISTED)
        html(out, " <small>and %u more, which --format csv has</small>",
             (guint)cell->samples - MOST_SAMPLES_LISTED);
}

/* A single sample is the mean that its row shows. */
static void write_fold(const ComparedResult *result, GString *out)
{
    guint count = 0;
    for (guint i = 0; i < result->values->len; i++)
        count += (guint)value_at(result, i)->cell->samples;
    if (count == result->values->len)
        return;
    html(out, "<details><summary>The %u samples</summary>", count);
    for (guint i = 0; i < result->values->len; i++) {
        const ComparedValue *value = value_at(result, i);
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
    g_autofree char *title = series_title(series);
    g_autofree char *description = answer_describe_series(series);
    html(out, "<figure class=\"card\" data-result=\"%u\"><figcaption><b>%s</b> <small>%s", index,
         title, description);
    if (series->version)
        html(out, "; <span class=\"version\">version %s</span>", series->version);
    html(out, "</small></figcaption>\n");
}

static void write_card(const Comparison *comparison, guint index, GString *out)
{
    const ComparedResult *result = result_at(comparison, index);
    const Range scale = choose_scale(result);
    html_open_card(comparison, index, out);
    html(out, "<table>");
    for (guint i = 0; i < result->values->len; i++)
        write_row(&scale, value_at(result, i), out);
    html(out, "</table>");
    if (scale.is_logarithmic)
        html(out, "<p class=\"key\">The scale is logarithmic, and a stroke is the mean.</p>");
    write_absent(comparison, result, out);
    write_fold(result, out);
    html(out, "</figure>\n");
}

bool html_has_samples(const Report *report)
{
    return report->comparison->results->len > 0;
}

void html_samples(const Report *report, GString *out)
{
    html(out,
         "<p class=\"key\">A bar and its number are the arithmetic mean, and a dot is a sample. "
         "Bars start at zero, and the baseline’s is hollow.</p>\n<div class=\"cards samples\">\n");
    for (guint i = 0; i < report->comparison->results->len; i++) {
        write_card(report->comparison, i, out);
        report_drain(report, out);
    }
    html(out, "</div>\n");
}
