#include "stats/estimate.h"
#include "support/sample-run.h"
#include "support/simulated-rounds.h"
#include "support/simulation.h"

#include <math.h>
#include <string.h>

static const char *const configurations[] = { "a", "b", NULL };

typedef struct {
    SimulatedRounds simulation;
    GRand *random;
    const double *noise; /* of each workload */
    int *rounds;         /* that each workload has had */
    guint dropped;       /* the configuration that runs only in the first round */
} Bench;

static double draw(SimulatedRounds *simulation, guint workload, guint configuration)
{
    (void)configuration;
    Bench *bench = (Bench *)simulation;
    bench->rounds[workload] += simulation->progress.visits == 0;
    return exp(bench->noise[workload] * draw_normal(bench->random));
}

/* Returns the time that was spent, and each workload's rounds. */
static double spend(double budget_s, const double *noise, guint count, int *rounds, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    memset(rounds, 0, count * sizeof(int));
    Bench bench = { { .draw = draw, .budget_s = budget_s }, random, noise, rounds, 0 };
    run_data_free(simulated_rounds_make(&bench.simulation, configurations, count, seed));
    return bench.simulation.spent_s;
}

static bool runs_unless_dropped(const SimulatedRounds *simulation, guint workload,
                                guint configuration)
{
    (void)workload;
    return simulation->progress.rounds == 0 ||
           configuration != ((const Bench *)simulation)->dropped;
}

static void test_a_dropped_column_keeps_no_workload_running(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const char *const three[] = { "a", "b", "c", NULL };
    for (guint dropped = 0; dropped < 3; dropped++) {
        Bench bench = { { .draw = draw, .runs_in = runs_unless_dropped, .budget_s = 1e6 },
                        random,
                        (const double[]){ 0.001 },
                        (int[]){ 0 },
                        dropped };
        run_data_free(simulated_rounds_make(&bench.simulation, three, 1, dropped));
        g_assert_cmpint(bench.simulation.progress.rounds, ==, MINIMUM_ROUNDS);
    }
}

/* The noise and the rounds are by configuration here. */
static double draw_by_configuration(SimulatedRounds *simulation, guint workload,
                                    guint configuration)
{
    (void)workload;
    Bench *bench = (Bench *)simulation;
    bench->rounds[configuration]++;
    g_assert_true(simulation->loop.is_uneven == (!simulation->keeps_configurations &&
                                                 simulation->progress.rounds >= ROUNDS_TO_LEAVE));
    return exp(bench->noise[configuration] * draw_normal(bench->random));
}

static void test_a_precise_configuration_leaves_and_the_baseline_stays(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const char *const three[] = { "a", "b", "c", NULL };
    for (int keeps = 0; keeps < 2; keeps++) {
        int rounds[3] = { 0 };
        Bench bench = {
            { .draw = draw_by_configuration, .budget_s = 1e6, .keeps_configurations = keeps },
            random,
            (const double[]){ 0.001, 0.001, 0.3 },
            rounds,
            0
        };
        run_data_free(simulated_rounds_make(&bench.simulation, three, 1, 1));
        g_assert_cmpint(rounds[0], ==, MAXIMUM_ROUNDS);
        g_assert_cmpint(rounds[1], ==, keeps ? MAXIMUM_ROUNDS : ROUNDS_TO_LEAVE);
        g_assert_cmpint(rounds[2], ==, MAXIMUM_ROUNDS);
    }
}

static void test_a_short_budget_goes_where_intervals_are_widest(void)
{
    const double noise[] = { 0.001, 0.03, 0.3 };
    int rounds[3];
    g_assert_cmpfloat(spend(70, noise, 3, rounds, 1), >, 67);
    g_assert_cmpint(rounds[0], ==, MINIMUM_ROUNDS);
    g_assert_cmpint(rounds[1], ==, MINIMUM_ROUNDS);
    g_assert_cmpint(rounds[2], ==, 16);

    spend(1e6, noise, 3, rounds, 1);
    g_assert_cmpint(rounds[0], ==, MINIMUM_ROUNDS);
    g_assert_cmpint(rounds[1], >, MINIMUM_ROUNDS);
    g_assert_cmpint(rounds[2], ==, MAXIMUM_ROUNDS);
}

static void test_no_budget_is_overrun_and_none_starves_a_workload(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (guint32 trial = 0; trial < 200; trial++) {
        double noise[8];
        int rounds[8];
        guint count = (guint)g_rand_int_range(random, 1, 9);
        for (guint i = 0; i < count; i++)
            noise[i] = 0.001 * pow(100, g_rand_double(random));
        double budget_s = g_rand_double_range(random, 3, 300);
        g_assert_cmpfloat(spend(budget_s, noise, count, rounds, trial), <=, budget_s);
        int affordable = (int)(budget_s / (2 * count + 1));
        for (guint i = 0; i < count; i++)
            g_assert_cmpint(rounds[i], >=, MIN(affordable, MINIMUM_ROUNDS));
    }
}

static void test_sums_of_single_rounds_have_the_width_of_the_report(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    g_autoptr(RunData) whole = sample_run_new(configurations);
    g_autoptr(Sums) sums = sums_new();
    for (int round = 1; round <= 40; round++) {
        g_autoptr(RunData) part = sample_run_new(configurations);
        for (const char *const *name = configurations; *name; name++) {
            double value = 1e6 * exp(0.05 * draw_normal(random));
            if (g_rand_int_range(random, 0, 5) == 0)
                continue;
            sample_run_add(whole, sample_run_visit(whole, round, *name, NULL), "w", value);
            sample_run_add(part, sample_run_visit(part, round, *name, NULL), "w", value);
        }
        sums_add(sums, part);
    }
    g_autoptr(GPtrArray) collection = series_collect(whole, run_data_workload(whole, "w"));
    const Series *series = collection->pdata[0];
    Estimate reported = estimate_ratio(&series->cells[1], &series->cells[0], series->better);
    Certainty certainty = sums_certainty(sums, "w", (const bool[]){ true, true });
    g_assert_cmpint(certainty.rounds, ==, reported.rounds);
    g_assert_cmpfloat_with_epsilon(certainty.width, reported.high / reported.ratio - 1, 1e-12);
}

/* Five rounds of a count that is wild, and perhaps of a rate that is steady. */
static Certainty judge_with_errors(size_t metrics)
{
    g_autoptr(RunData) run = sample_run_new(configurations);
    for (int round = 1; round <= MINIMUM_ROUNDS; round++) {
        for (int i = 0; i < 2; i++) {
            const ValueRecord values[] = {
                { "errors", "", BETTER_LOWER, 100 * ((round + i) % 3), true, true },
                { "rate", "", BETTER_HIGHER, .value = 1000 + round * i },
            };
            const ExecutionRecord execution = { "w", .values = values, .value_count = metrics };
            run_data_add_execution(run, sample_run_visit(run, round, configurations[i], NULL),
                                   &execution, SAMPLE_OK);
        }
    }
    g_autoptr(Sums) sums = sums_new();
    sums_add(sums, run);
    return sums_certainty(sums, "w", (const bool[]){ true, true });
}

static void test_a_metric_that_is_aside_keeps_no_workload_running(void)
{
    const Certainty alone = judge_with_errors(1);
    const Certainty beside_rate = judge_with_errors(2);
    g_assert_cmpfloat(alone.width, ==, 0);
    g_assert_cmpfloat_with_epsilon(beside_rate.width, 0.0021, 0.0001);
    g_assert_cmpint(alone.rounds, ==, MINIMUM_ROUNDS);
    g_assert_cmpint(beside_rate.rounds, ==, MINIMUM_ROUNDS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stopping/a-short-budget-goes-where-intervals-are-widest",
                    test_a_short_budget_goes_where_intervals_are_widest);
    g_test_add_func("/stopping/no-budget-is-overrun-and-none-starves-a-workload",
                    test_no_budget_is_overrun_and_none_starves_a_workload);
    g_test_add_func("/stopping/sums-of-single-rounds-have-the-width-of-the-report",
                    test_sums_of_single_rounds_have_the_width_of_the_report);
    g_test_add_func("/stopping/a-dropped-column-keeps-no-workload-running",
                    test_a_dropped_column_keeps_no_workload_running);
    g_test_add_func("/stopping/a-metric-that-is-aside-keeps-no-workload-running",
                    test_a_metric_that_is_aside_keeps_no_workload_running);
    g_test_add_func("/stopping/a-precise-configuration-leaves",
                    test_a_precise_configuration_leaves_and_the_baseline_stays);
    return g_test_run();
}
