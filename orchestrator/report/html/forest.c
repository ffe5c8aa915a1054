/* Fits a forest plot's axis to its estimates, and draws the axis and each row. */
#include "report/html/forest.h"

#include "report/html/sections.h"

#include <math.h>

#define NARROWEST_REACH 0.01
/* Far beyond any measurement, and far from where exp() overflows. */
#define WIDEST_REACH 100.0
#define PADDING 0.07

static bool can_draw(const Estimate *estimate)
{
    return isfinite(log(estimate->ratio));
}

void forest_include(Forest *forest, const Estimate *estimate)
{
    if (!can_draw(estimate))
        return;
    forest->least = fmin(forest->least, log(estimate->ratio));
    forest->most = fmax(forest->most, log(estimate->ratio));
    forest->lowest = fmin(forest->lowest, log(estimate->low));
    forest->highest = fmax(forest->highest, log(estimate->high));
}

/* The least of 1, 2, 5, 10, 20, ... (or of their tenths and so on) that is at least `size`. */
static double round_step(double size)
{
    double power = pow(10, floor(log10(size)));
    static const int multiples[] = { 1, 2, 5 };
    for_each_row(multiple, multiples)
        if (size <= *multiple * power)
            return *multiple * power;
    return 10 * power;
}

/* The tick that is `index` steps from 1: even steps over a narrow range, and else multiples. */
static double tick_at(const Forest *forest, int index)
{
    bool has_short_labels = forest->kind == FOREST_RATIOS;
    int usual = has_short_labels ? 7 : 6;
    double span = forest->right - forest->left;
    if (span < 2 * M_LN2)
        return 1 + index * round_step((exp(forest->right) - exp(forest->left)) / usual);
    if (has_short_labels && span < usual * M_LN2 / 2)
        return pow(2, floor(index / 2.0)) * (index % 2 ? 1.5 : 1);
    if (span < usual * M_LN2)
        return pow(2, index);
    if (span < usual * M_LN10 / 2)
        return pow(10, floor(index / 2.0)) * (index % 2 ? 3 : 1);
    return pow(10, index * ceil(span / M_LN10 / usual));
}

/* One wide interval must not squeeze all ratios into a line, so it may run off the plot. */
void forest_fit_axis(Forest *forest)
{
    double near = fmax(log1p(forest->margin), NARROWEST_REACH);
    double slack = fmax((forest->most - forest->least) / 2, 4 * near);
    double left = CLAMP(fmax(forest->lowest, forest->least - slack), -WIDEST_REACH, -near);
    double right = CLAMP(fmin(forest->highest, forest->most + slack), near, WIDEST_REACH);
    left = fmin(left, fmax(forest->least, -WIDEST_REACH));
    right = fmax(right, fmin(forest->most, WIDEST_REACH));
    forest->left = left - PADDING * (right - left);
    forest->right = right + PADDING * (right - left);
    for (int i = -MOST_TICKS; i <= MOST_TICKS; i++) {
        /* Ticks at the very edge would have their labels cut. */
        double ratio = tick_at(forest, i);
        double edge = PADDING / 2 * (forest->right - forest->left);
        bool fits = log(ratio) >= forest->left + edge && log(ratio) <= forest->right - edge;
        if (fits && forest->tick_count < MOST_TICKS)
            forest->ticks[forest->tick_count++] = ratio;
    }
}

static double position(const Forest *forest, double ratio)
{
    return CLAMP(100 * (log(ratio) - forest->left) / (forest->right - forest->left), 0, 100);
}

static Figure show_tick(double ratio)
{
    /* Three digits would not tell 1.005 from 1. */
    if (ratio > 1 && ratio < 2)
        return figure_exact(round(1000 * ratio) / 1000);
    return ratio >= 1000 && ratio < 1e6 ? figure_mean(ratio) : figure_plain(ratio);
}

void forest_write_axis(const Forest *forest, GString *out)
{
    html(out, "<svg class=\"axis\" aria-hidden=\"true\">");
    for (int i = 0; i < forest->tick_count; i++) {
        double ratio = forest->ticks[i];
        const Figure plain = show_tick(ratio);
        html(out, "<text x=\"%f%%\" y=\"70%%\">", position(forest, ratio));
        if (forest->kind == FOREST_RATIOS)
            html(out, "%s", plain.text);
        else if (ratio == 1)
            html(out, "0");
        else if (ratio > 0.05 && ratio < 5)
            html(out, "%s%s%%", ratio < 1 ? "−" : "+", figure_plain(100 * fabs(ratio - 1)).text);
        else
            html(out, "×%s", plain.text);
        html(out, "</text>");
    }
    html(out, "</svg>");
}

static void write_span(const char *kind, double from, double to, GString *out)
{
    html(out, "<line class=\"%s\" x1=\"%f%%\" x2=\"%f%%\" y1=\"50%%\" y2=\"50%%\"/>", kind, from,
         to);
}

void forest_write_row(const Forest *forest, const Estimate *estimate, GString *out)
{
    bool has_interval = !isnan(estimate->low);
    html(out, "<svg role=\"img\" aria-label=\"ratio %s%s%s\">", figure_ratio(estimate->ratio).text,
         has_interval ? ", interval " : "", has_interval ? figure_interval(estimate).text : "");

    html(out, "<svg viewBox=\"0 0 100 1\" preserveAspectRatio=\"none\">");
    if (forest->margin > 0)
        html(out, "<path class=\"band\" d=\"M%f 0v1H%fV0\"/>",
             position(forest, fmax(1 - forest->margin, 0)), position(forest, 1 + forest->margin));
    html(out, "<path class=\"grid\" d=\"");
    for (int i = 0; i < forest->tick_count; i++)
        html(out, "M%f 0v1", position(forest, forest->ticks[i]));
    html(out, "\"/><path class=\"one\" d=\"M%f 0v1\"/></svg>", position(forest, 1));

    if (can_draw(estimate)) {
        double at = position(forest, estimate->ratio);
        if (forest->kind == FOREST_COSTS)
            write_span("cost-bar", position(forest, 1), at, out);
        if (has_interval) {
            double low = position(forest, estimate->low);
            double high = position(forest, estimate->high);
            write_span("interval", low, high, out);
            if (low == 0)
                html(out, "<svg y=\"50%%\"><path class=\"arrow\" d=\"M0 0l8-5v10\"/></svg>");
            if (high == 100)
                html(out, "<svg x=\"100%%\" y=\"50%%\">"
                          "<path class=\"arrow\" d=\"M0 0l-8-5v10\"/></svg>");
        }
        html(out, "<circle class=\"mark\" cx=\"%f%%\" cy=\"50%%\" r=\"4\"/>", at);
    }
    html(out, "</svg>");
}
