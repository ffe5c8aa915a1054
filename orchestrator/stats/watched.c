/*
 * Feeds one figure's nights to the gate, and keeps the steps that it has taken for the charts.
 * Nights in which the workload was another benchmark are judged apart, in a Former.
 */
#include "stats/watched.h"

#include "stats/estimate.h"

#include <math.h>

#define NIGHTS_OF_A_MEDIAN 10

static double oriented(const Series *series, double logarithm)
{
    return series->better == BETTER_HIGHER ? logarithm : -logarithm;
}

static bool has_rounds(const Cell *cell)
{
    return cell->rounds->len > 0 && cell->samples_without_round == 0;
}

double watched_read_figure(const Series *series, const RunConfiguration *configuration,
                           const RunConfiguration *baseline)
{
    const Cell *cell = &series->cells[configuration->position];
    if (baseline)
        return log(estimate_ratio_alone(cell, &series->cells[baseline->position], series->better));
    return oriented(series, has_rounds(cell) ? rounds_mean(cell->rounds) : log(cell_mean(cell)));
}

double watched_read_night(const Watched *watched, const Series *series,
                          const RunConfiguration *configuration, const RunConfiguration *baseline)
{
    if (!watched->series->may_be_zero)
        return watched_read_figure(series, configuration, baseline);
    return oriented(series, log1p(cell_mean(&series->cells[configuration->position])));
}

static void free_former(Former *former)
{
    g_free(former->version);
    g_free(former->definition);
    nights_clear(&former->nights);
    g_free(former);
}

void watched_clear(Watched *watched)
{
    nights_clear(&watched->nights);
    g_clear_pointer(&watched->former, free_former);
    g_array_unref(watched->steps);
    g_array_unref(watched->points);
}

static bool is_former(const Watched *watched, const Series *series)
{
    const Former *former = watched->former;
    return former && g_strcmp0(former->version, series->version) == 0 &&
           g_strcmp0(former->definition, series->definition) == 0;
}

void watched_add_former_night(Watched *watched, const Series *series, double value,
                              bool is_accepted)
{
    if (!is_former(watched, series)) {
        g_clear_pointer(&watched->former, free_former);
        watched->former = g_new(Former, 1);
        *watched->former = (Former){ g_strdup(series->version), g_strdup(series->definition),
                                     nights_new(watched->nights.rules), 0 };
    }
    watched->former->runs++;
    nights_add(&watched->former->nights, value, (int)watched->points->len - 1);
    if (is_accepted)
        nights_accept(&watched->former->nights);
}

double watched_median(const Watched *watched, guint first, guint end)
{
    const GArray *points = watched->points;
    Night nights[NIGHTS_OF_A_MEDIAN] = { 0 };
    guint count = 0;
    for (guint i = end; i-- > first && count < NIGHTS_OF_A_MEDIAN;)
        if (isfinite(g_array_index(points, double, i)))
            nights[count++].value = g_array_index(points, double, i);
    return count > 0 ? normal_median(nights, count) : NAN;
}

/* The last step, if it reaches to `began` and has the same direction. Otherwise a new one. */
static LevelStep *find_step(Watched *watched, int began, double from, double to)
{
    GArray *steps = watched->steps;
    LevelStep *last = steps->len > 0 ? &g_array_index(steps, LevelStep, steps->len - 1) : NULL;
    if (last && last->ending == STEP_OPEN && last->last >= began &&
        (last->to < last->from) == (to < from))
        return last;
    const LevelStep step = { began, began, from, to, STEP_OPEN };
    g_array_append_val(steps, step);
    return &g_array_index(steps, LevelStep, steps->len - 1);
}

/* `level` is the number that the figure's level had before. */
static void note_new_level(Watched *watched, int level)
{
    const LevelChange *change = &watched->nights.change;
    if (watched->nights.level == level || watched->nights.trend == TREND_NEW)
        return;
    LevelStep *step = find_step(watched, change->began, change->from, change->to);
    step->to = change->to;
    step->ending = change->was_accepted ? STEP_ACCEPTED : STEP_HELD;
}

void watched_judge_night(Watched *watched, const Series *series, bool is_accepted)
{
    Nights *nights = &watched->nights;
    guint count = watched->points->len;
    double value = g_array_index(watched->points, double, count - 1);
    if (watched->earlier == 0)
        watched->first = (int)count - 1;
    if (watched->earlier == 0 && is_former(watched, series)) {
        /* Runs without a lineage are known to be ours once a run with their very files has one. */
        const Nights none = watched->nights;
        watched->nights = watched->former->nights;
        watched->earlier = watched->former->runs;
        watched->former->nights = none;
        g_clear_pointer(&watched->former, free_former);
    }
    int level = nights->level;
    nights_add(nights, value, (int)count - 1);
    note_new_level(watched, level);
    if (nights->trend == TREND_REGRESSED || nights->trend == TREND_IMPROVED) {
        LevelStep *step = find_step(watched, nights->began, nights->mean, value);
        step->last = (int)count - 1;
        step->to = watched_median(watched, (guint)step->began, count);
    }
    level = nights->level;
    if (is_accepted)
        nights_accept(nights);
    note_new_level(watched, level);
}

double watched_change(const Watched *watched)
{
    const Nights *nights = &watched->nights;
    if (!watched->series->may_be_zero)
        return exp(nights_gain(nights, nights->mean, nights->latest));
    double step =
        log(watched_plain(watched, nights->latest) / watched_plain(watched, nights->mean));
    return isfinite(step) ? exp(oriented(watched->series, step)) : NAN;
}

double watched_plain(const Watched *watched, double logarithm)
{
    if (watched->series->may_be_zero)
        return fabs(expm1(oriented(watched->series, logarithm)));
    return exp(watched->is_cost ? logarithm : oriented(watched->series, logarithm));
}

bool watched_is_geometric(const Watched *watched)
{
    return !watched->series->may_be_zero &&
           has_rounds(&watched->series->cells[watched->configuration->position]);
}

double watched_former_level(const Watched *watched)
{
    const Former *former = watched->former;
    if (!former || watched->nights.trend != TREND_NEW)
        return NAN;
    return nights_level(&former->nights);
}
