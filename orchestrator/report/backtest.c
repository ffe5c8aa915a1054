/*
 * Forecasts each result from the baseline's counters alone, as `watch` would have, and holds the
 * measured ratio against it. A result whose time gave a price is no test of that price, and is left
 * out. So is a configuration that differs from the baseline in anything that has no price.
 */
#include "report/backtest.h"

#include "base/json.h"
#include "report/prices.h"

#include <math.h>

/* A forecast that allows more gain than this is no use. */
#define LEAST_TIME_LEFT 0.01

typedef struct {
    const Series *series;
    const ComparedValue *value;
    Bounds ratio;
} Trial;

typedef struct {
    GArray *trials; /* Trial, by configuration */
    Prices prices;
    bool is_used[CHARGE_KINDS];
} Backtest;

typedef struct {
    int trials;
    int inside;
    int within_reach; /* inside, or its interval reaches the forecast */
} Score;

static void backtest_clear(Backtest *backtest)
{
    g_array_unref(backtest->trials);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Backtest, backtest_clear)

static bool differs_in(const Defences *first, const Defences *second, Charge charge)
{
    if (charge == CHARGE_FLUSH)
        return first->flushing != second->flushing;
    return first->charges[charge] != second->charges[charge];
}

static bool gave_a_price(const Series *series, const Prices *prices, const Defences *now,
                         const Defences *then)
{
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        bool is_probe = g_strcmp0(series->workload, charge_kinds[charge].probe) == 0 ||
                        (charge == CHARGE_FLUSH && g_str_equal(series->workload, "vm-exit-refill"));
        if (is_probe && prices->of[charge].is_measured && differs_in(now, then, charge))
            return true;
    }
    return false;
}

/* Without the CPU time of the vCPUs, anything from one of them to all may have been busy. */
static Bounds bound_load(double cpus, const PinningRecord *pinning)
{
    if (cpus > 0)
        return (Bounds){ cpus, cpus };
    return (Bounds){ 1, MAX(pinning->vcpus, 1) * MAX(pinning->guests, 1) };
}

static Bounds forecast_ratio(const Cell *cell, const VisitState *baseline, const Prices *prices,
                             const Defences *then)
{
    const Defences now = forecast_read_defences(&baseline->facts[PLACE_HOST]);
    Activity activity = forecast_read_activity(cell);
    const Bounds load = bound_load(activity.cpus, &baseline->pinning);
    activity.cpus = load.low;
    const Bounds first = forecast_change(&activity, prices, &now, then).added_share;
    activity.cpus = load.high;
    const Bounds second = forecast_change(&activity, prices, &now, then).added_share;
    if (!bounds_are_known(first))
        return first;
    return (Bounds){ 1 / fmax(1 + fmax(first.high, second.high), LEAST_TIME_LEFT),
                     1 / fmax(1 + fmin(first.low, second.low), LEAST_TIME_LEFT) };
}

static void add_trials(Backtest *backtest, const Report *report, const ReportColumn *baseline,
                       const ReportColumn *column)
{
    const Defences now = forecast_read_defences(&baseline->state->facts[PLACE_HOST]);
    const Defences then = forecast_read_defences(&column->state->facts[PLACE_HOST]);
    guint before = backtest->trials->len;
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const Series *series = result->series;
        const ComparedValue *value = compared_result_value(result, column->configuration);
        if (!value || isnan(value->estimate.ratio) || series->is_aside ||
            gave_a_price(series, &backtest->prices, &now, &then))
            continue;
        const Cell *cell = &series->cells[baseline->configuration->position];
        const Trial trial = { series, value,
                              forecast_ratio(cell, baseline->state, &backtest->prices, &then) };
        if (bounds_are_known(trial.ratio))
            g_array_append_val(backtest->trials, trial);
    }
    for (Charge charge = 0; backtest->trials->len > before && charge < CHARGE_KINDS; charge++)
        backtest->is_used[charge] |= differs_in(&now, &then, charge);
}

static bool can_forecast(const ReportColumn *baseline, const ReportColumn *column)
{
    const Defences now = forecast_read_defences(&baseline->state->facts[PLACE_HOST]);
    const Defences then = forecast_read_defences(&column->state->facts[PLACE_HOST]);
    bool differs = false;
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++)
        differs |= differs_in(&now, &then, charge);
    return differs && baseline->configuration->record.place == PLACE_GUEST &&
           column->configuration->record.place == PLACE_GUEST &&
           prices_cover_difference(baseline->state, column->state);
}

static Backtest run_backtest(const Report *report)
{
    Backtest backtest = { .trials = g_array_new(false, false, sizeof(Trial)) };
    const ReportColumn *baseline = report_column_of(report, report->comparison->baseline);
    if (!baseline || report->comparison->pair)
        return backtest;
    bool has_prices = false;
    for_each_struct(const ReportColumn, column, report->columns) {
        if (!can_forecast(baseline, column))
            continue;
        if (!has_prices)
            backtest.prices = prices_of_run(report->run);
        has_prices = true;
        add_trials(&backtest, report, baseline, column);
    }
    return backtest;
}

static bool is_inside(const Trial *trial)
{
    return bounds_hold(trial->ratio, trial->value->estimate.ratio);
}

static bool is_within_reach(const Trial *trial)
{
    const Estimate *estimate = &trial->value->estimate;
    return is_inside(trial) ||
           (estimate->low <= trial->ratio.high && estimate->high >= trial->ratio.low);
}

/* Of all configurations for NULL. */
static Score score(const Backtest *backtest, const RunConfiguration *configuration)
{
    Score sum = { 0 };
    for_each_struct(const Trial, trial, backtest->trials) {
        if (configuration && trial->value->configuration != configuration)
            continue;
        sum.trials++;
        sum.inside += is_inside(trial);
        sum.within_reach += is_within_reach(trial);
    }
    return sum;
}

GPtrArray *backtest_describe(const Report *report)
{
    g_auto(Backtest) backtest = run_backtest(report);
    GPtrArray *lines = texts_new();
    const Score all = score(&backtest, NULL);
    if (all.trials == 0)
        return lines;
    texts_add(lines,
              "Forecast from the baseline's counters, as 'vmtax watch' does it, %d of %d measured "
              "ratio%s fell inside the forecast range, and the 95%% intervals of %d more reach it.",
              all.inside, all.trials, text_plural(all.trials), all.within_reach - all.inside);
    for_each(const RunConfiguration, configuration, report->comparison->configurations) {
        const Score own = score(&backtest, configuration);
        if (own.trials > 0)
            texts_add(lines, "%s: %d of %d inside, %d more within reach",
                      configuration->record.name, own.inside, own.trials,
                      own.within_reach - own.inside);
    }
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        if (!backtest.is_used[charge])
            continue;
        g_autofree char *price = prices_describe(&backtest.prices, charge);
        texts_add(lines, "the price of %s: %s", charge_kinds[charge].description, price);
    }
    return lines;
}

json_t *backtest_to_json(const Report *report)
{
    g_auto(Backtest) backtest = run_backtest(report);
    const Score all = score(&backtest, NULL);
    if (all.trials == 0)
        return json_null();
    json_t *prices = json_array();
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++)
        if (backtest.is_used[charge])
            json_array_append_new(prices, prices_to_json(&backtest.prices, charge));
    json_t *trials = json_array();
    for_each_struct(const Trial, trial, backtest.trials)
        json_array_append_new(trials, json_pack("{s:o, s:o, s:o, s:o, s:o?, s:b, s:b}", "workload",
                                                json_text(trial->series->workload), "metric",
                                                json_text(trial->series->metric), "configuration",
                                                json_text(trial->value->configuration->record.name),
                                                "forecast", bounds_to_json(trial->ratio),
                                                "measured", json_real(trial->value->estimate.ratio),
                                                "is_inside", is_inside(trial), "is_within_reach",
                                                is_within_reach(trial)));
    return json_pack("{s:i, s:i, s:i, s:o, s:o}", "count", all.trials, "inside", all.inside,
                     "within_reach", all.within_reach, "prices", prices, "trials", trials);
}
