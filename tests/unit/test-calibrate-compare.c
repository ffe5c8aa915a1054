/*
 * Simulated pairs of runs, whose true ratios are known, through `vmtax compare`'s statistics. The
 * two runs differ in their rounds and their noise, which is where unpaired intervals tend to fail.
 */
#include "base/base.h"
#include "stats/comparison.h"
#include "support/sample-run.h"
#include "support/simulated-rounds.h"
#include "support/simulation.h"

#include <math.h>

#define WORKLOADS 20
#define SLOWED 4
#define SLOWDOWN 0.9
#define NIGHTS 20

static const char *const names[] = { "off", "on", NULL };

typedef struct {
    const char *name;
    int rounds[PAIR_SIDES];   /* 0: as many as the stopping rule asks for */
    double noise[PAIR_SIDES]; /* a factor on each workload's own */
    double shared;            /* noise that all workloads of a boot have in common */
    double drift;             /* between runs: as much for all workloads together as for each */
    bool is_heavy_tailed;
    bool has_history;
} Scenario;

static const Scenario scenarios[] = {
    { "equal", { 5, 5 }, .noise = { 1, 1 } },
    { "short-run-noisier", { 3, 20 }, .noise = { 3, 1 } },
    { "long-run-noisier", { 5, 15 }, .noise = { 1, 3 } },
    { "two-rounds", { 12, 2 }, .noise = { 1, 3 } },
    { "stopping-rule", { 0, 0 }, .noise = { 1, 2 } },
    { "heavy-tails", { 5, 10 }, { 2, 1 }, .is_heavy_tailed = true },
    { "shared-noise", { 10, 5 }, { 1, 2 }, .shared = 0.01 },
    { "drift-with-history", { 10, 5 }, { 1, 1 }, .drift = 0.01, .has_history = true },
};

typedef struct {
    SimulatedRounds simulation;
    const Scenario *scenario;
    GRand *random;
    bool has_slowdowns;
    PairSide side;
    double noise[WORKLOADS];
    double offset[WORKLOADS]; /* the drift of the present run */
    double shared;            /* the noise of the present boot */
} World;

typedef struct {
    Tally results;
    Tally summaries;
    Tally with_claims;
    Tally found;
} Outcome;

static double true_ratio(const World *world, guint workload)
{
    return world->has_slowdowns && workload < SLOWED ? SLOWDOWN : 1;
}

static void boot(SimulatedRounds *simulation)
{
    World *world = (World *)simulation;
    world->shared = world->scenario->shared * draw_normal(world->random);
}

static double take_sample(SimulatedRounds *simulation, guint workload, guint configuration)
{
    World *world = (World *)simulation;
    const Scenario *scenario = world->scenario;
    double draw =
        scenario->is_heavy_tailed ? draw_heavy_tailed(world->random) : draw_normal(world->random);
    double level = (world->side == PAIR_B ? true_ratio(world, workload) : 1) / (configuration + 1);
    return level * exp(world->offset[workload] + world->shared +
                       scenario->noise[world->side] * world->noise[workload] * draw);
}

static RunData *make_run(World *world, PairSide side)
{
    world->side = side;
    double common = draw_normal(world->random);
    for (guint i = 0; i < WORKLOADS; i++)
        world->offset[i] = world->scenario->drift * (common + draw_normal(world->random));
    world->simulation =
        (SimulatedRounds){ .begin_visit = boot, .draw = take_sample, .budget_s = 1e9 };
    if (world->scenario->rounds[side] == 0)
        return simulated_rounds_make(&world->simulation, names, WORKLOADS,
                                     g_rand_int(world->random));
    RunData *run = sample_run_new(names);
    for (int round = 1; round <= world->scenario->rounds[side]; round++) {
        for (guint column = 0; names[column]; column++) {
            RunVisit *visit = sample_run_visit(run, round, names[column], NULL);
            boot(&world->simulation);
            for (guint i = 0; i < WORKLOADS; i++) {
                g_autofree char *name = g_strdup_printf("w%u", i);
                sample_run_add(run, visit, name, take_sample(&world->simulation, i, column));
            }
        }
    }
    return run;
}

static bool holds(const Estimate *estimate, double truth)
{
    return estimate->low <= truth && truth <= estimate->high;
}

static void score(const World *world, const Comparison *comparison, Outcome *outcome)
{
    bool has_claim = false;
    double overall_truth = 1;
    for_each_struct(const ComparedResult, result, comparison->results) {
        double truth = true_ratio(world, g_ascii_strtoull(result->series->workload + 1, NULL, 10));
        overall_truth *= pow(truth, 1.0 / WORKLOADS);
        for_each_struct(const ComparedValue, value, result->values) {
            if (pair_side_of(value->configuration) == PAIR_A)
                continue;
            tally_add(&outcome->results, holds(&value->estimate, truth));
            has_claim |= estimate_is_established(&value->estimate);
            if (truth < 1)
                tally_add(&outcome->found, value->estimate.verdict == VERDICT_SLOWER);
        }
    }
    for_each_struct(const OverallValue, overall, comparison->summary) {
        has_claim |= estimate_is_established(&overall->estimate);
        if (pair_side_of(overall->configuration) == PAIR_B)
            tally_add(&outcome->summaries, holds(&overall->estimate, overall_truth));
    }
    if (!world->has_slowdowns)
        tally_add(&outcome->with_claims, has_claim);
}

static void compare_once(World *world, Outcome *outcome)
{
    for (guint i = 0; i < WORKLOADS; i++)
        world->noise[i] = 0.003 * pow(10, g_rand_double(world->random));
    g_autoptr(RunData) a = make_run(world, PAIR_A);
    g_autoptr(RunData) b = make_run(world, PAIR_B);
    g_autoptr(Pair) pair = pair_new(a, b, NULL);
    for (int i = 0; world->scenario->has_history && i < NIGHTS; i++) {
        g_autoptr(RunData) night = make_run(world, PAIR_A);
        pair_add_night(pair, PAIR_A, night);
        pair_add_night(pair, PAIR_B, night);
    }
    g_autoptr(Comparison) comparison =
        comparison_of_pair(pair, pair->joined->configurations, pair->joined->workloads);
    score(world, comparison, outcome);
}

/* Every second pair has slowdowns. */
static Outcome simulate(const Scenario *scenario)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Outcome outcome = { 0 };
    for (int i = 0; i < (simulation_is_full() ? 2000 : 120); i++)
        compare_once(&(World){ .scenario = scenario, .random = random, .has_slowdowns = i % 2 },
                     &outcome);
    simulation_tell("compare, %s: results covered %.1f%%, summaries %.1f%%, null pairs with a "
                    "claim %.1f%%, slowdowns found %.1f%%",
                    scenario->name, 100 * tally_share(outcome.results),
                    100 * tally_share(outcome.summaries), 100 * tally_share(outcome.with_claims),
                    100 * tally_share(outcome.found));
    return outcome;
}

/* The short form has few pairs, whose results drift together, so it allows for chance. */
static void test_error_rates_hold(gconstpointer scenario)
{
    const Outcome outcome = simulate(scenario);
    g_assert_cmpfloat(tally_share(outcome.results), >=, simulation_is_full() ? 0.95 : 0.93);
    g_assert_cmpfloat(tally_share(outcome.summaries), >=, simulation_is_full() ? 0.95 : 0.92);
    g_assert_cmpfloat(tally_share(outcome.with_claims), <=, simulation_is_full() ? 0.05 : 0.1);
    /* Intervals that said nothing would pass the rest. */
    if (scenario == &scenarios[0])
        g_assert_cmpfloat(tally_share(outcome.found), >=, 0.75);
}

/* This is what the report's caveat is about, and what the history is read for. */
static void test_drift_without_a_history_passes_for_a_difference(void)
{
    const Scenario scenario = { "drift-without-history", { 10, 5 }, { 1, 1 }, .drift = 0.01 };
    g_assert_cmpfloat(tally_share(simulate(&scenario).results), <, 0.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for_each_row(scenario, scenarios) {
        g_autofree char *path = g_strconcat("/calibrate/compare/", scenario->name, NULL);
        g_test_add_data_func(path, scenario, test_error_rates_hold);
    }
    g_test_add_func("/calibrate/compare/drift-without-history",
                    test_drift_without_a_history_passes_for_a_difference);
    return g_test_run();
}
