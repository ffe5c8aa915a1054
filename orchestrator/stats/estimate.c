#include "stats/estimate.h"

#include "stats/student.h"

#include <math.h>

/* Not 0.975: a run that stops once it is precise tends to stop when its spread is low by luck. */
#define INTERVAL_QUANTILE 0.98
/* Tied values whose rounding cannot be seen, as after inverting, still do not make a ratio exact.
 */
#define SMALLEST_HALF_WIDTH 0.0005
#define MOST_DECIMALS 15

const char *const verdict_names[] = { "unclear", "baseline", "same", "slower", "faster", NULL };

Estimate estimate_unknown(void)
{
    return (Estimate){ .ratio = NAN, .low = NAN, .high = NAN, .p = NAN };
}

Estimate estimate_baseline(void)
{
    Estimate estimate = estimate_unknown();
    estimate.ratio = 1;
    estimate.verdict = VERDICT_BASELINE;
    return estimate;
}

/* Nearly all intervals have one of a few whole degrees, and the quantile is dear to find. */
static double interval_factor(double degrees)
{
    static double known[64];
    if (degrees >= G_N_ELEMENTS(known) || degrees != floor(degrees))
        return t_quantile(INTERVAL_QUANTILE, degrees);
    if (known[(int)degrees] == 0)
        known[(int)degrees] = t_quantile(INTERVAL_QUANTILE, degrees);
    return known[(int)degrees];
}

Estimate estimate_from_log(double log_ratio, double standard_error, double degrees, int rounds,
                           double rounding)
{
    Estimate estimate = estimate_unknown();
    estimate.rounds = rounds;
    if (!isnormal(exp(log_ratio)))
        return estimate;
    estimate.ratio = exp(log_ratio);
    if (isnan(standard_error))
        return estimate;

    double factor = interval_factor(degrees);
    double half_width = fmax(factor * standard_error, fmax(rounding, SMALLEST_HALF_WIDTH));
    if (!isnormal(exp(log_ratio - half_width)) || !isnormal(exp(log_ratio + half_width)))
        return estimate;
    estimate.low = exp(log_ratio - half_width);
    estimate.high = exp(log_ratio + half_width);
    estimate.p = t_two_sided_p(log_ratio * factor / half_width, degrees);
    return estimate;
}

Estimate estimate_without_interval(double log_ratio, int rounds)
{
    return estimate_from_log(log_ratio, NAN, 0, rounds, 0);
}

double rounds_mean(const GArray *rounds)
{
    double sum = 0;
    for (guint i = 0; i < rounds->len; i++)
        sum += g_array_index(rounds, RoundLog, i).log;
    return rounds->len ? sum / rounds->len : NAN;
}

Estimate estimate_from_spread(double mean, double squares, int count, double rounding)
{
    double standard_error = count > 1 ? sqrt(squares / (count - 1) / count) : NAN;
    return estimate_from_log(mean, standard_error, count - 1, count, rounding);
}

/* From the mean and spread of RoundLogs. */
static Estimate estimate_from_rounds(const GArray *rounds, double rounding)
{
    int count = (int)rounds->len;
    double mean = rounds_mean(rounds);
    double squares = 0;
    for (int i = 0; i < count; i++)
        squares += pow(g_array_index(rounds, RoundLog, i).log - mean, 2);
    return estimate_from_spread(mean, squares, count, rounding);
}

static double log_of_ratio(double log_value, double log_baseline, Better better)
{
    return better == BETTER_HIGHER ? log_value - log_baseline : log_baseline - log_value;
}

/* The fewest decimals, from `decimals` on, that all the cell's values can be written with. */
static int count_decimals(const Cell *cell, int decimals)
{
    double scale = pow(10, decimals);
    for (int i = 0; i < cell->samples; i++) {
        double value = cell->values[i].value;
        while (decimals < MOST_DECIMALS &&
               fabs(value * scale - nearbyint(value * scale)) > 1e-12 * value * scale) {
            decimals++;
            scale *= 10;
        }
    }
    return decimals;
}

/*
 * Values that spread over several steps of their last digit have their rounding in that spread.
 * Where they take one value or two neighbours, half a step is hidden, however many there are.
 */
static double hidden_by_rounding(const Cell *cell, double step)
{
    double least = INFINITY;
    double most = 0;
    for (int i = 0; i < cell->samples; i++) {
        least = fmin(least, cell->values[i].value);
        most = fmax(most, cell->values[i].value);
    }
    return most - least < 1.5 * step && least > step / 2 ? -log(1 - step / 2 / least) : 0;
}

double pair_rounding(const Cell *cell, const Cell *baseline)
{
    double step = pow(10, -count_decimals(cell, count_decimals(baseline, 0)));
    return hidden_by_rounding(cell, step) + hidden_by_rounding(baseline, step);
}

/* Pairing only those samples that have a round would leave the others out. */
static bool is_unpaired(const Cell *cell, const Cell *baseline)
{
    return cell->samples_without_round > 0 || baseline->samples_without_round > 0;
}

GArray *pair_rounds(const Cell *cell, const Cell *baseline, Better better)
{
    GArray *pairs = g_array_sized_new(false, false, sizeof(RoundLog), cell->rounds->len);
    if (is_unpaired(cell, baseline))
        return pairs;
    for (guint i = 0, j = 0; i < cell->rounds->len && j < baseline->rounds->len;) {
        RoundLog own = g_array_index(cell->rounds, RoundLog, i);
        RoundLog base = g_array_index(baseline->rounds, RoundLog, j);
        i += own.round <= base.round;
        j += base.round <= own.round;
        if (own.round == base.round) {
            own.log = log_of_ratio(own.log, base.log, better);
            g_array_append_val(pairs, own);
        }
    }
    return pairs;
}

static double log_of_quotient(const Cell *cell, const Cell *baseline, Better better)
{
    return log_of_ratio(log(cell_mean(cell)), log(cell_mean(baseline)), better);
}

Estimate estimate_ratio(const Cell *cell, const Cell *baseline, Better better)
{
    if (is_unpaired(cell, baseline))
        return estimate_without_interval(log_of_quotient(cell, baseline, better), 0);
    g_autoptr(GArray) pairs = pair_rounds(cell, baseline, better);
    return estimate_from_rounds(pairs, pair_rounding(cell, baseline));
}

double estimate_ratio_alone(const Cell *cell, const Cell *baseline, Better better)
{
    if (is_unpaired(cell, baseline))
        return estimate_without_interval(log_of_quotient(cell, baseline, better), 0).ratio;
    g_autoptr(GArray) pairs = pair_rounds(cell, baseline, better);
    return estimate_without_interval(rounds_mean(pairs), 0).ratio;
}
