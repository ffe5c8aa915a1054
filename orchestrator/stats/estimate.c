/*
 * The method within a run. Boots differ more than the samples of one boot do, so the unit is the
 * round, which visits each configuration once, on new guests. Each round gives one logarithm of the
 * ratio to the baseline, and whatever drifts from round to round cancels in it. A result's ratio is
 * the mean of these logarithms, and its interval is Student's. A summary is the mean over results,
 * with an interval from the jackknife. Verdicts come last, for the whole table at once, so that the
 * share of false findings stays bounded however many results there are. rounds.c decides how many
 * rounds are made. Any change here must keep the error rates of `make calibrate`.
 */
#include "stats/estimate.h"

#include "base/base.h"
#include "stats/student.h"

#include <math.h>

/* Not 0.975: a run that stops once it is precise tends to stop when its spread is low by luck. */
#define INTERVAL_QUANTILE 0.98
/* Tied values do not make a ratio exact, even where inverting has hidden their rounding. */
#define SMALLEST_HALF_WIDTH 0.0005
#define MOST_DECIMALS 15
/* Below the 5% that is promised, for the same reason that the intervals are widened. */
#define FALSE_DISCOVERY_RATE 0.04

const char *const verdict_names[] = { "unclear", "baseline", "same", "slower", "faster", NULL };

Estimate estimate_unknown(void)
{
    return (Estimate){ .ratio = NAN, .low = NAN, .high = NAN, .p = NAN };
}

Estimate estimate_baseline(void)
{
    return (Estimate){ .ratio = 1, .low = NAN, .high = NAN, .p = NAN, .verdict = VERDICT_BASELINE };
}

bool estimate_is_established(const Estimate *estimate)
{
    return estimate->verdict == VERDICT_SLOWER || estimate->verdict == VERDICT_FASTER;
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

double estimate_half_width(StandardError error)
{
    return interval_factor(error.degrees) * error.size;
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

static Estimate estimate_without_interval(double log_ratio, int rounds)
{
    return estimate_from_log(log_ratio, NAN, 0, rounds, 0);
}

Estimate estimate_from_spread(double mean, double squares, int count, double rounding)
{
    double standard_error = count > 1 ? sqrt(squares / (count - 1) / count) : NAN;
    return estimate_from_log(mean, standard_error, count - 1, count, rounding);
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

double estimate_last_digit(const Cell *cell, const Cell *baseline)
{
    return pow(10, -count_decimals(cell, count_decimals(baseline, 0)));
}

double estimate_rounding(const Cell *cell, const Cell *baseline)
{
    double step = estimate_last_digit(cell, baseline);
    return hidden_by_rounding(cell, step) + hidden_by_rounding(baseline, step);
}

/* Pairing only those samples that have a round would leave the others out. */
static bool is_unpaired(const Cell *cell, const Cell *baseline)
{
    return cell->samples_without_round > 0 || baseline->samples_without_round > 0;
}

GArray *estimate_pair_rounds(const Cell *cell, const Cell *baseline, Better better)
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
            own.mean -= base.mean;
            g_array_append_val(pairs, own);
        }
    }
    return pairs;
}

Estimate estimate_ratio(const Cell *cell, const Cell *baseline, Better better)
{
    if (is_unpaired(cell, baseline))
        return estimate_without_interval(
            log_of_ratio(log(cell_mean(cell)), log(cell_mean(baseline)), better), 0);
    g_autoptr(GArray) pairs = estimate_pair_rounds(cell, baseline, better);
    double mean = rounds_mean(pairs);
    double squares = 0;
    for_each_struct(const RoundLog, pair, pairs)
        squares += pow(pair->log - mean, 2);
    return estimate_from_spread(mean, squares, (int)pairs->len, estimate_rounding(cell, baseline));
}

double estimate_ratio_alone(const Cell *cell, const Cell *baseline, Better better)
{
    if (is_unpaired(cell, baseline))
        return estimate_ratio(cell, baseline, better).ratio;
    g_autoptr(GArray) pairs = estimate_pair_rounds(cell, baseline, better);
    return estimate_without_interval(rounds_mean(pairs), 0).ratio;
}

Difference estimate_difference(const Cell *cell, const Cell *baseline)
{
    if (is_unpaired(cell, baseline))
        return (Difference){ cell_mean(cell) - cell_mean(baseline), NAN, NAN, NAN };
    g_autoptr(GArray) pairs = estimate_pair_rounds(cell, baseline, BETTER_HIGHER);
    double count = pairs->len;
    double mean = count > 0 ? 0 : NAN;
    for_each_struct(const RoundLog, pair, pairs)
        mean += pair->mean / count;
    if (count < 2)
        return (Difference){ mean, NAN, NAN, NAN };
    if (cell->sum == 0 && baseline->sum == 0)
        return (Difference){ 0, 0, 0, 1 };

    double squares = 0;
    for_each_struct(const RoundLog, pair, pairs)
        squares += pow(pair->mean - mean, 2);
    /* Small counts often tie, which must not make their difference look certain. */
    double spread = fmax(sqrt(squares / (count - 1)), estimate_last_digit(cell, baseline) / 2);
    return estimate_difference_from(mean, (StandardError){ spread / sqrt(count), count - 1 });
}

Difference estimate_difference_from(double mean, StandardError error)
{
    double half_width = estimate_half_width(error);
    if (!isfinite(fabs(mean) + half_width))
        return (Difference){ mean, NAN, NAN, NAN };
    return (Difference){ mean, mean - half_width, mean + half_width,
                         t_two_sided_p(mean / error.size, error.degrees) };
}

StandardError estimate_error_of_cell(const Cell *cell, double *mean)
{
    double count = cell->rounds->len;
    *mean = 0;
    for_each_struct(const RoundLog, round, cell->rounds)
        *mean += round->mean / count;
    double squares = 0;
    for_each_struct(const RoundLog, round, cell->rounds)
        squares += pow(round->mean - *mean, 2);
    return (StandardError){ sqrt(squares / (count - 1) / count), count - 1 };
}

double estimate_reach_of_mean(const Cell *cell)
{
    double mean;
    if (cell->rounds->len < 2 || cell->samples_without_round > 0)
        return NAN;
    return estimate_half_width(estimate_error_of_cell(cell, &mean));
}

/* What one round of one result, or of all results, means for the summary. */
typedef struct {
    int round;
    double shift; /* how far the summary's logarithm moves without it */
    double share; /* how much of the summary rests on it */
} Influence;

static int compare_influences(gconstpointer first, gconstpointer second)
{
    return ((const Influence *)first)->round - ((const Influence *)second)->round;
}

/*
 * The results of one round share their boots and so err together. The jackknife allows for that by
 * leaving out one whole round at a time. Each result's shifts add up to 0, so they need no
 * centring.
 */
static StandardError jackknife(GArray *influences, int *round_count)
{
    g_array_sort(influences, compare_influences);
    const Influence *all = (const Influence *)influences->data;
    int rounds = 0;
    double shift_squares = 0;
    double share_squares = 0;
    double share_fourths = 0;
    for (guint i = 0; i < influences->len; rounds++) {
        Influence whole = { .round = all[i].round };
        for (; i < influences->len && all[i].round == whole.round; i++) {
            whole.shift += all[i].shift;
            whole.share += all[i].share;
        }
        shift_squares += pow(whole.shift, 2);
        share_squares += pow(whole.share, 2);
        share_fourths += pow(whole.share, 4);
    }
    /*
     * This is one less than the number of rounds, where all results have them all. Late rounds that
     * few workloads reached say little about the summary, and count for as little (Satterthwaite).
     */
    double degrees = fmax(1, pow(share_squares, 2) / share_fourths - 1);
    *round_count = rounds;
    return (StandardError){ sqrt(shift_squares * (rounds - 1) / rounds), degrees };
}

/* `rounds` holds the RoundLogs of one of `count` results. */
static void add_influences(GArray *influences, const GArray *rounds, guint count)
{
    double mean = rounds_mean(rounds);
    for_each_struct(const RoundLog, round, rounds) {
        const Influence influence = { round->round, (mean - round->log) / (rounds->len - 1) / count,
                                      1.0 / rounds->len / count };
        g_array_append_val(influences, influence);
    }
}

StandardError estimate_error_of_mean(const GPtrArray *lists)
{
    g_autoptr(GArray) influences = g_array_new(false, false, sizeof(Influence));
    for_each(const GArray, rounds, lists)
        add_influences(influences, rounds, lists->len);
    int round_count;
    StandardError error = jackknife(influences, &round_count);
    /* Whole degrees have their quantile at hand, and rounding errors must not hide them. */
    if (fabs(error.degrees - round(error.degrees)) < 1e-9)
        error.degrees = round(error.degrees);
    return error;
}

Estimate estimate_summary(const GPtrArray *results, guint position, guint baseline)
{
    guint count = results->len;
    if (count == 0)
        return estimate_unknown();
    g_autoptr(GArray) influences = g_array_new(false, false, sizeof(Influence));
    double sum = 0;
    double rounding_squares = 0;
    guint fewest_rounds = G_MAXUINT;
    for_each(const Series, series, results) {
        const Cell *cell = &series->cells[position];
        const Cell *base = &series->cells[baseline];
        g_autoptr(GArray) pairs = estimate_pair_rounds(cell, base, series->better);
        fewest_rounds = MIN(fewest_rounds, pairs->len);
        if (pairs->len < 2) {
            sum += log(estimate_ratio_alone(cell, base, series->better));
            continue;
        }
        sum += rounds_mean(pairs);
        rounding_squares += pow(estimate_rounding(cell, base), 2);
        add_influences(influences, pairs, count);
    }
    if (fewest_rounds < 2)
        return estimate_without_interval(sum / count, (int)fewest_rounds);
    int rounds;
    const StandardError error = jackknife(influences, &rounds);
    return estimate_from_log(sum / count, error.size, error.degrees, rounds,
                             sqrt(rounding_squares) / count);
}

static int compare_numbers(gconstpointer first, gconstpointer second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

double estimates_judge(const GPtrArray *estimates, double margin)
{
    g_autoptr(GArray) tested = g_array_new(false, false, sizeof(double));
    for_each(const Estimate, estimate, estimates)
        if (!isnan(estimate->p))
            g_array_append_val(tested, estimate->p);
    g_array_sort(tested, compare_numbers);
    /* Benjamini-Hochberg: the largest p that is a discovery, or -1 if none is. */
    double threshold = -1;
    for (guint rank = 1; rank <= tested->len; rank++)
        if (g_array_index(tested, double, rank - 1) <= FALSE_DISCOVERY_RATE * rank / tested->len)
            threshold = g_array_index(tested, double, rank - 1);

    for_each(Estimate, estimate, estimates) {
        if (isnan(estimate->low))
            continue;
        if (estimate->p <= threshold)
            estimate->verdict = estimate->ratio < 1 ? VERDICT_SLOWER : VERDICT_FASTER;
        else if (estimate->low >= 1 - margin && estimate->high <= 1 + margin)
            estimate->verdict = VERDICT_SAME;
        else
            estimate->verdict = VERDICT_UNCLEAR;
    }
    return threshold;
}
