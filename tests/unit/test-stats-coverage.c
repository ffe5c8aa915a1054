/*
 * Simulated studies, whose true ratios are known, through the real stopping rule and statistics.
 * `-m slow` runs them at full size, and gives the figures in docs/method.md.
 */
#include "stats/comparison.h"
#include "stats/stopping.h"
#include "support/sample-run.h"

#include <math.h>

#define MOST_WORKLOADS 50
#define CONFIGURATIONS 4

typedef struct {
    const char *name;
    double shared_noise; /* of a boot, alike in all its workloads */
    bool has_effects;    /* a fifth of the workloads are 5% slower in the last configuration */
} Scenario;

typedef struct {
    int hits;
    int tries;
} Tally;

typedef struct {
    Tally results_covered;
    Tally summaries_covered;
    Tally studies_with_claims;
    Tally slowdowns_found;
    Tally rounds;
} Outcome;

static const char *const names[] = { "a", "b", "c", "d", NULL };

static void count(Tally *tally, int hits)
{
    tally->hits += hits;
    tally->tries++;
}

static double share(Tally tally)
{
    return tally.tries ? (double)tally.hits / tally.tries : 0;
}

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

/* Log-uniform from 0.3 to 3%. */
static double draw_noise(GRand *random)
{
    return 0.003 * pow(10, g_rand_double(random));
}

static double true_ratio(const Scenario *scenario, guint workload, guint configuration)
{
    return scenario->has_effects && workload % 5 == 0 && configuration == CONFIGURATIONS - 1 ? 0.95
                                                                                             : 1;
}

static RunData *simulate(const Scenario *scenario, guint workloads, GRand *random)
{
    RunData *run = sample_run_new(names);
    double noise[MOST_WORKLOADS];
    bool done[MOST_WORKLOADS] = { false };
    for (guint w = 0; w < workloads; w++) {
        g_autofree char *name = g_strdup_printf("w%u", w);
        run_data_add_workload(run, name);
        double of_boot = draw_noise(random);
        noise[w] = hypot(of_boot, draw_noise(random));
    }
    RunWorkload *const *all = (RunWorkload *const *)run->workloads->pdata;
    for (int round = 1; round <= MAXIMUM_ROUNDS; round++) {
        for (guint c = 0; c < CONFIGURATIONS; c++) {
            RunVisit *visit = sample_run_visit(run, round, names[c], NULL);
            double boot = scenario->shared_noise * normal(random);
            for (guint w = 0; w < workloads; w++)
                if (!done[w])
                    sample_run_add(run, visit, all[w]->name,
                                   true_ratio(scenario, w, c) *
                                       exp(boot + noise[w] * normal(random)));
        }
        for (guint w = 0; w < workloads; w++)
            done[w] = done[w] || stopping_is_precise(run, all[w]->name, run->record.precision);
    }
    return run;
}

static bool covers(const Estimate *estimate, double truth)
{
    return estimate->low <= truth && truth <= estimate->high;
}

static bool is_claim(const Estimate *estimate)
{
    return estimate->verdict == VERDICT_SLOWER || estimate->verdict == VERDICT_FASTER;
}

static void score(const Scenario *scenario, const Comparison *comparison, Outcome *outcome)
{
    bool has_claim = false;
    for (guint c = 1; c < CONFIGURATIONS; c++) {
        double overall_truth = 1;
        for (guint w = 0; w < comparison->results->len; w++) {
            const GArray *values = g_array_index(comparison->results, ComparedResult, w).values;
            const Estimate *estimate = &g_array_index(values, ComparedValue, c).estimate;
            double truth = true_ratio(scenario, w, c);
            overall_truth *= pow(truth, 1.0 / comparison->results->len);
            has_claim |= is_claim(estimate);
            count(&outcome->results_covered, covers(estimate, truth));
            count(&outcome->rounds, estimate->rounds);
            if (truth < 1)
                count(&outcome->slowdowns_found, estimate->verdict == VERDICT_SLOWER);
        }
        const Estimate *overall = &g_array_index(comparison->summary, OverallValue, c).estimate;
        has_claim |= is_claim(overall);
        count(&outcome->summaries_covered, covers(overall, overall_truth));
    }
    count(&outcome->studies_with_claims, has_claim);
}

static void test_error_rates_are_held(gconstpointer data)
{
    const Scenario *scenario = data;
    int studies = g_test_slow() ? 1000 : 150;
    guint workloads = g_test_slow() ? MOST_WORKLOADS : 5;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Outcome outcome = { 0 };
    for (int study = 0; study < studies; study++) {
        g_autoptr(RunData) run = simulate(scenario, workloads, random);
        g_autoptr(Comparison) comparison = comparison_new(run, comparison_default_baseline(run),
                                                          run->configurations, run->workloads);
        score(scenario, comparison, &outcome);
    }
    g_test_message("results covered %.1f%%, summaries covered %.1f%%, studies with a claim %.1f%%, "
                   "slowdowns found %.1f%%, rounds %.1f",
                   100 * share(outcome.results_covered), 100 * share(outcome.summaries_covered),
                   100 * share(outcome.studies_with_claims), 100 * share(outcome.slowdowns_found),
                   share(outcome.rounds));

    /* The short form is allowed its own sampling error. */
    double slack = g_test_slow() ? 0 : 0.03;
    g_assert_cmpfloat(share(outcome.results_covered), >=, 0.94 - slack / 3);
    g_assert_cmpfloat(share(outcome.results_covered), <=, 0.98);
    g_assert_cmpfloat(share(outcome.summaries_covered), >=, 0.94 - slack);
    if (scenario->has_effects)
        g_assert_cmpfloat(share(outcome.slowdowns_found), >=, 0.95 - slack);
    else
        g_assert_cmpfloat(share(outcome.studies_with_claims), <=, 0.06 + slack);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        { .name = "/stats/coverage/no-effect" },
        { .name = "/stats/coverage/shared-boots", .shared_noise = 0.01 },
        { .name = "/stats/coverage/slowdowns", .has_effects = true },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++)
        g_test_add_data_func(scenarios[i].name, &scenarios[i], test_error_rates_are_held);
    return g_test_run();
}
