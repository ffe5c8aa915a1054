/*
 * Each run gives a mean logarithm with a standard error of its own, and the two errors add as in
 * Welch's test. The degrees of freedom are those of the run with fewer rounds (Hsu's rule), not
 * Welch's: his are too many when a short run's spread is low by luck, and most of all in the far
 * tail, where the verdicts of a large table are decided.
 *
 * Rounds cannot show how a host differs from one day to the next. Where the cells have nights, the
 * spread between those gives a second interval, and the wider one counts. Any change here must keep
 * the error rates of `make calibrate`.
 */
#include "stats/unpaired.h"

#include "base/base.h"
#include "stats/nights.h"
#include "stats/pair.h"

#include <math.h>

/* What one run says of the results. */
typedef struct {
    double log;          /* their mean logarithm, where lower is worse */
    guint rounds;        /* the fewest of any result */
    double mean_rounds;  /* over the results */
    StandardError error; /* NAN with fewer than two rounds */
} Side;

/* How far a figure of a whole run moves from one night to the next. */
typedef struct {
    StandardError error;
    double mean_rounds; /* that those nights had */
    int nights;         /* 0 if there are too few to tell */
} Drift;

static double sign_of(const Series *series)
{
    return series->better == BETTER_HIGHER ? 1 : -1;
}

static guint count_rounds(const Cell *cell)
{
    return cell->samples_without_round > 0 ? 0 : cell->rounds->len;
}

static Side measure_side(const GPtrArray *results, guint position, guint other)
{
    Side side = { .rounds = G_MAXUINT, .error = { NAN, NAN } };
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for_each(const Series, series, results) {
        const Cell *cell = &series->cells[position];
        /* A geometric mean on one side and an arithmetic one on the other would be biased. */
        bool has_rounds = count_rounds(cell) > 0 && count_rounds(&series->cells[other]) > 0;
        double level = has_rounds ? rounds_mean(cell->rounds) : log(cell_mean(cell));
        side.log += sign_of(series) * level / results->len;
        side.rounds = MIN(side.rounds, count_rounds(cell));
        side.mean_rounds += (double)count_rounds(cell) / results->len;
        GArray *rounds = g_array_copy(cell->rounds);
        for_each_struct(RoundLog, round, rounds)
            round->log *= sign_of(series);
        g_ptr_array_add(lists, rounds);
    }
    if (side.rounds >= 2)
        side.error = estimate_error_of_mean(lists);
    return side;
}

/* The results that have enough nights stand for all, in the nights that have each of them. */
static Drift measure_drift(const GPtrArray *results, guint position)
{
    struct {
        double log;
        double rounds;
        guint results;
    } sums[MOST_PAIR_NIGHTS] = { 0 };
    guint known = 0;
    for_each(const Series, series, results) {
        const GArray *nights = series->cells[position].nights;
        if (!nights || nights->len < FEWEST_NIGHTS)
            continue;
        known++;
        for_each_struct(const RoundLog, night, nights) {
            sums[night->round].log += sign_of(series) * night->log;
            sums[night->round].rounds += night->samples;
            sums[night->round].results++;
        }
    }
    g_autoptr(GArray) nights = g_array_new(false, false, sizeof(Night));
    double rounds = 0;
    for_each_row(sum, sums) {
        if (known == 0 || sum->results < known)
            continue;
        g_array_append_val(nights, ((Night){ .value = sum->log / known }));
        rounds += sum->rounds / known;
    }
    if (nights->len < FEWEST_NIGHTS)
        return (Drift){ .nights = 0 };
    /* From each night to the next, so that an earlier change of level widens it only a little. */
    const Normal normal = normal_describe(nights);
    return (Drift){ { normal.step_spread, normal.step_degrees },
                    rounds / nights->len,
                    (int)nights->len };
}

static StandardError add_errors(StandardError one, StandardError other)
{
    return (StandardError){ hypot(one.size, other.size), fmin(one.degrees, other.degrees) };
}

/* A night's spread holds the noise of its rounds, and a run with fewer rounds has more of that. */
static StandardError error_with_drift(const Side *side, const Drift *drift)
{
    double more = side->error.size * sqrt(fmax(0, 1 - side->mean_rounds / drift->mean_rounds));
    return (StandardError){ hypot(drift->error.size, more), drift->error.degrees };
}

/* Returns how many nights it rests on. A run without a history is given the other's. */
static int error_by_nights(const GPtrArray *results, const guint *positions, const Side *sides,
                           StandardError *error)
{
    Drift own = measure_drift(results, positions[0]);
    Drift base = measure_drift(results, positions[1]);
    if (own.nights == 0)
        own = base;
    if (base.nights == 0)
        base = own;
    if (own.nights > 0)
        *error = add_errors(error_with_drift(&sides[0], &own), error_with_drift(&sides[1], &base));
    return MIN(own.nights, base.nights);
}

static StandardError choose_wider(StandardError one, StandardError other)
{
    return estimate_half_width(one) >= estimate_half_width(other) ? one : other;
}

Estimate unpaired_summary(const GPtrArray *results, guint position, guint baseline)
{
    if (results->len == 0)
        return estimate_unknown();
    const Side sides[] = { measure_side(results, position, baseline),
                           measure_side(results, baseline, position) };
    double log_ratio = sides[0].log - sides[1].log;
    int rounds = (int)MIN(sides[0].rounds, sides[1].rounds);
    if (rounds < 2 || !isfinite(log_ratio))
        return estimate_from_log(log_ratio, NAN, 0, rounds, 0);

    StandardError error = add_errors(sides[0].error, sides[1].error);
    StandardError by_nights = error;
    int nights = error_by_nights(results, (guint[]){ position, baseline }, sides, &by_nights);
    error = choose_wider(error, by_nights);
    double rounding = 0;
    for_each(const Series, series, results)
        rounding =
            hypot(rounding, estimate_rounding(&series->cells[position], &series->cells[baseline]));
    Estimate estimate =
        estimate_from_log(log_ratio, error.size, error.degrees, rounds, rounding / results->len);
    estimate.nights = nights;
    return estimate;
}

static GPtrArray *list_one(const Series *series)
{
    GPtrArray *results = g_ptr_array_new();
    g_ptr_array_add(results, (Series *)series);
    return results;
}

Estimate unpaired_ratio(const Series *series, guint position, guint baseline)
{
    if (series->cells[baseline].samples == 0)
        return estimate_unknown();
    g_autoptr(GPtrArray) results = list_one(series);
    return unpaired_summary(results, position, baseline);
}

static StandardError measure_plainly(const Cell *cell, double least_spread, double *mean)
{
    StandardError error = estimate_error_of_cell(cell, mean);
    error.size = fmax(error.size, least_spread / sqrt(cell->rounds->len));
    return error;
}

Difference unpaired_difference(const Series *series, guint position, guint baseline)
{
    const Cell *cell = &series->cells[position];
    const Cell *base = &series->cells[baseline];
    if (count_rounds(cell) < 2 || count_rounds(base) < 2)
        return (Difference){ cell_mean(cell) - cell_mean(base), NAN, NAN, NAN };
    if (cell->sum == 0 && base->sum == 0)
        return (Difference){ 0, 0, 0, 1 };
    /* Small counts often tie, which must not make their difference look certain. */
    double least_spread = estimate_last_digit(cell, base) / 2;
    double means[2];
    StandardError error = add_errors(measure_plainly(cell, least_spread, &means[0]),
                                     measure_plainly(base, least_spread, &means[1]));

    g_autoptr(GPtrArray) results = list_one(series);
    const Side sides[] = { measure_side(results, position, baseline),
                           measure_side(results, baseline, position) };
    StandardError by_nights = error;
    if (error_by_nights(results, (guint[]){ position, baseline }, sides, &by_nights) > 0) {
        by_nights.size *= hypot(means[0], means[1]) / G_SQRT2;
        if (isfinite(by_nights.size))
            error = choose_wider(error, by_nights);
    }
    return estimate_difference_from(means[0] - means[1], error);
}
