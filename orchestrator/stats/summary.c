/*
 * The results of one round share their boots and so err together. The jackknife allows for that by
 * leaving out one whole round at a time and watching how far the summary moves.
 */
#include "stats/summary.h"

#include <math.h>

/*
 * `shifts` gathers, per round, how far the summary's logarithm moves without that round, and
 * `shares` how much of the summary rests on it.
 */
static void add_result(const GArray *pairs, guint result_count, GArray *shifts, GArray *shares)
{
    double mean = rounds_mean(pairs);
    rounds_include(shifts, pairs);
    rounds_include(shares, pairs);
    for (guint i = 0; i < pairs->len; i++) {
        const RoundLog *pair = &g_array_index(pairs, RoundLog, i);
        rounds_entry(shifts, pair->round)->log +=
            (mean - pair->log) / (pairs->len - 1) / result_count;
        rounds_entry(shares, pair->round)->log += 1.0 / pairs->len / result_count;
    }
}

static double sum_of_powers(const GArray *rounds, double power)
{
    double sum = 0;
    for (guint i = 0; i < rounds->len; i++)
        sum += pow(g_array_index(rounds, RoundLog, i).log, power);
    return sum;
}

/*
 * One less than the number of rounds, where all results have them all. Late rounds that few
 * workloads reached say little about the summary, and count for as little (Satterthwaite).
 */
static double degrees_of_freedom(const GArray *shares)
{
    return fmax(1, pow(sum_of_powers(shares, 2), 2) / sum_of_powers(shares, 4) - 1);
}

Estimate summary_estimate(const GPtrArray *results, guint position, guint baseline)
{
    if (results->len == 0)
        return estimate_unknown();
    g_autoptr(GArray) shifts = g_array_new(false, false, sizeof(RoundLog));
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(RoundLog));
    double sum = 0;
    double rounding_squares = 0;
    guint fewest_rounds = G_MAXUINT;
    for (guint i = 0; i < results->len; i++) {
        const Series *series = results->pdata[i];
        const Cell *cell = &series->cells[position];
        const Cell *base = &series->cells[baseline];
        g_autoptr(GArray) pairs = pair_rounds(cell, base, series->better);
        fewest_rounds = MIN(fewest_rounds, pairs->len);
        if (pairs->len > 1) {
            rounding_squares += pow(pair_rounding(cell, base), 2);
            sum += rounds_mean(pairs);
            add_result(pairs, results->len, shifts, shares);
        } else {
            sum += log(estimate_ratio_alone(cell, base, series->better));
        }
    }
    if (fewest_rounds < 2)
        return estimate_without_interval(sum / results->len, (int)fewest_rounds);

    /* Each result's shifts add up to 0, so they need no centring. */
    double variance = sum_of_powers(shifts, 2) * (shifts->len - 1) / shifts->len;
    return estimate_from_log(sum / results->len, sqrt(variance), degrees_of_freedom(shares),
                             (int)shifts->len, sqrt(rounding_squares) / results->len);
}
