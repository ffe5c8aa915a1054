/* How many digits each kind of number gets, and when a cost is told as a factor. */
#include "report/figures.h"

#include <math.h>
#include <string.h>

/* From this factor on, a percentage near 100 or in the thousands no longer tells the size. */
#define LEAST_FACTOR 5
#define MOST_DIGITS 7

G_GNUC_PRINTF(1, 2)
static Figure figure(const char *format, ...)
{
    Figure result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

static Figure number(const char *format, double value)
{
    Figure result = { "-" };
    if (isfinite(value))
        g_ascii_formatd(result.text, sizeof(result.text), format, value);
    return result;
}

static Figure fixed(double value, int decimals)
{
    static const char *const formats[] = { "%.0f", "%.1f", "%.2f", "%.3f", "%.4f" };
    return number(formats[decimals], value);
}

Figure figure_plain(double value)
{
    return number("%.3g", value);
}

Figure figure_exact(double value)
{
    static const char *const formats[] = { "%.15g", "%.16g" };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const Figure shorter = number(formats[i], value);
        if (g_ascii_strtod(shorter.text, NULL) == value)
            return shorter;
    }
    return number("%.17g", value);
}

Figure figure_mean(double value)
{
    double size = fabs(value);
    if (size >= 1e9 || size < 0.1)
        return number("%.4g", value);
    int whole_digits = (size >= 1) + (size >= 10) + (size >= 100) + (size >= 1000);
    return fixed(value, 4 - whole_digits);
}

Figure figure_ratio(double ratio)
{
    if (ratio >= 1e5 || ratio < 0.001)
        return number("%.0e", ratio);
    if (ratio >= 100)
        return fixed(ratio, 0);
    return fixed(ratio, ratio >= 10 ? 2 : 3);
}

Figure figure_interval(const Estimate *estimate)
{
    if (isnan(estimate->low))
        return figure("-");
    Figure low = figure_ratio(estimate->low);
    Figure high = figure_ratio(estimate->high);
    for (int digits = 2; g_str_equal(low.text, high.text) && digits <= MOST_DIGITS; digits++) {
        const Figure format = figure("%%.%dg", digits);
        low = number(format.text, estimate->low);
        high = number(format.text, estimate->high);
    }
    bool has_exponent = strchr(low.text, 'e') || strchr(high.text, 'e');
    return figure("%s%s%s", low.text, has_exponent ? " to " : "-", high.text);
}

Figure figure_percent(double fraction)
{
    double value = fabs(fraction) < 0.0005 ? 0 : 100 * fraction; /* never "-0.0%" */
    if (fabs(fraction) >= 1e4)
        return figure("%s1000000%%", fraction > 0 ? ">" : "<-");
    return figure("%s%%", fixed(value, fabs(value) >= 100 ? 0 : 1).text);
}

SpreadFigures figure_spread(const Cell *cell)
{
    SpreadFigures figures = { { "-" }, { "-" }, { "-" } };
    if (cell->samples < 2)
        return figures;
    const Spread spread = cell_spread(cell);
    /* Values that are all 0 have no spread, in any unit. */
    double mean = cell_mean(cell) > 0 ? cell_mean(cell) : 1;
    double reach = estimate_reach_of_mean(cell) / mean;
    const Figure least = figure_mean(spread.least);
    const Figure most = figure_mean(spread.most);
    bool has_exponent = strchr(least.text, 'e') || strchr(most.text, 'e');
    figures.deviation = figure_percent(spread.deviation / mean);
    figures.range = figure("%s%s%s", least.text, has_exponent ? " to " : "-", most.text);
    if (isfinite(reach))
        figures.reach = figure("+-%s", figure_percent(reach).text);
    return figures;
}

static bool is_gain(const Estimate *estimate)
{
    return estimate->ratio >= 1.0005;
}

static bool is_large(double ratio)
{
    return ratio >= LEAST_FACTOR || ratio <= 1.0 / LEAST_FACTOR;
}

static Figure factor(double times)
{
    if (times >= 1e6 || times < 0.1)
        return number("%.2g", times);
    return fixed(times, times < 9.95 ? 1 : 0);
}

Figure figure_loss(double ratio)
{
    return is_large(ratio) ? figure("%s times as long", factor(1 / ratio).text)
                           : figure_percent(1 - ratio);
}

Figure figure_cost(const Estimate *estimate)
{
    if (isnan(estimate->ratio))
        return figure("-");
    if (is_gain(estimate) && is_large(estimate->ratio))
        return figure("%s times as fast", factor(estimate->ratio).text);
    if (is_gain(estimate))
        return figure("gains %s", figure_percent(estimate->ratio - 1).text);
    return figure("%s%s", is_large(estimate->ratio) ? "" : "costs ",
                  figure_loss(estimate->ratio).text);
}

/* "(7.0% to 11.0%)", in the direction that figure_cost() names; "" without an interval. */
static Figure cost_interval(const Estimate *estimate)
{
    if (isnan(estimate->low))
        return (Figure){ "" };
    if (is_large(estimate->ratio)) {
        double least = is_gain(estimate) ? estimate->low : 1 / estimate->high;
        double most = is_gain(estimate) ? estimate->high : 1 / estimate->low;
        if (g_str_equal(factor(least).text, factor(most).text))
            return figure("(%s to %s)", number("%.5g", least).text, number("%.5g", most).text);
        return figure("(%s to %s)", factor(least).text, factor(most).text);
    }
    double least = is_gain(estimate) ? estimate->low - 1 : 1 - estimate->high;
    double most = is_gain(estimate) ? estimate->high - 1 : 1 - estimate->low;
    if (g_str_equal(figure_percent(least).text, figure_percent(most).text))
        return figure("(%s%% to %s%%)", fixed(100 * least, 2).text, fixed(100 * most, 2).text);
    return figure("(%s to %s)", figure_percent(least).text, figure_percent(most).text);
}

Headline figure_headline(const Estimate *estimate, double margin)
{
    const Figure cost = figure_cost(estimate);
    const Figure interval = cost_interval(estimate);
    const Figure verdict = figure_verdict(estimate->verdict, margin);
    if (isnan(estimate->ratio))
        return (Headline){ .lead = { "no ratio" } };
    /* Samples without rounds can have no verdict at all, so there the size is all there is. */
    if (estimate->verdict != VERDICT_UNCLEAR || estimate->rounds == 0)
        return (Headline){ cost, interval, verdict };
    if (isnan(estimate->low))
        return (Headline){ verdict, figure("(one round: %s)", cost.text), { "" } };
    const Estimate best = { .ratio = estimate->high };
    const Estimate worst = { .ratio = estimate->low };
    return (Headline){ verdict,
                       figure("(%s to %s)", figure_cost(&best).text, figure_cost(&worst).text),
                       { "" } };
}

char *figure_join_headline(const Headline *headline)
{
    return g_strconcat(headline->lead.text, *headline->detail.text ? " " : "",
                       headline->detail.text, *headline->verdict.text ? " " : "",
                       headline->verdict.text, NULL);
}

Figure figure_verdict(Verdict verdict, double margin)
{
    if (verdict == VERDICT_SAME)
        return figure("within %s%%", figure_plain(100 * margin).text);
    return figure("%s", verdict_names[verdict]);
}

Figure figure_finding(const Estimate *estimate, double margin)
{
    if (!isnan(estimate->ratio))
        return figure_verdict(estimate->verdict, margin);
    if (estimate_is_established(estimate))
        return figure(estimate->verdict == VERDICT_SLOWER ? "worse" : "better");
    return figure("%s", verdict_names[estimate->verdict]);
}

Figure figure_sized_verdict(const Estimate *estimate, double margin)
{
    const Figure verdict = figure_finding(estimate, margin);
    double ratio = estimate->ratio;
    if (!estimate_is_established(estimate) || isnan(ratio))
        return verdict;
    if (is_large(ratio))
        return figure("%s times %s", factor(fmax(ratio, 1 / ratio)).text, verdict.text);
    return figure("%s %s", figure_percent(fabs(ratio - 1)).text, verdict.text);
}

Figure figure_range(double least, double most)
{
    if (g_str_equal(figure_ratio(least).text, figure_ratio(most).text))
        return figure_ratio(least);
    return figure_interval(&(Estimate){ .low = least, .high = most });
}

Figure figure_signed(double value)
{
    if (value == 0)
        return figure("0");
    return figure("%s%s", value > 0 && isfinite(value) ? "+" : "", figure_mean(value).text);
}

Figure figure_rate(double per_s)
{
    if (per_s >= 1e12)
        return number("%.0e", per_s);
    int thousands = (per_s >= 999.5) + (per_s >= 999.5e3) + (per_s >= 999.5e6);
    double scaled = per_s / pow(1000, thousands);
    const char *const prefixes[] = { "", "k", "M", "G" };
    return figure("%s%s", fixed(scaled, scaled > 0 && scaled < 9.95 ? 1 : 0).text,
                  prefixes[thousands]);
}
