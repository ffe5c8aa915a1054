/*
 * What `vmtax extend` does to the error rates. A study with no true effect is given twice its
 * rounds for as long as it shows nothing. `make calibrate` gives the figures in docs/evidence.md.
 */
#include "base/base.h"
#include "stats/comparison.h"
#include "support/sample-run.h"
#include "support/simulation.h"

#include <math.h>

#define FIRST_ROUNDS 5
#define LOOKS 3
#define NOISE 0.03
#define RATE_OF_A_LOOK 0.05

static const char *const names[] = { "a", "b", "c", "d", NULL };

static void add_round(RunData *run, int round, guint workloads, GRand *random)
{
    for_each_text(name, names) {
        RunVisit *visit = sample_run_visit(run, round, name, NULL);
        for (guint i = 0; i < workloads; i++) {
            g_autofree char *workload = g_strdup_printf("w%u", i);
            sample_run_add(run, visit, workload, exp(NOISE * draw_normal(random)));
        }
    }
}

static bool has_claim(const RunData *run, Tally *covered)
{
    g_autoptr(Comparison) comparison =
        comparison_new(run, comparison_default_baseline(run), run->configurations, run->workloads);
    bool claims = false;
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            if (value->configuration == comparison->baseline)
                continue;
            claims |= estimate_is_established(&value->estimate);
            tally_add(covered, value->estimate.low <= 1 && value->estimate.high >= 1);
        }
    }
    for_each_struct(const OverallValue, overall, comparison->summary)
        claims |= estimate_is_established(&overall->estimate);
    return claims;
}

static void test_each_look_adds_at_most_its_own_rate(void)
{
    bool is_full = simulation_is_full();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Tally claimed[LOOKS] = { 0 };
    Tally covered[LOOKS] = { 0 };
    for (int study = 0; study < (is_full ? 2000 : 300); study++) {
        g_autoptr(RunData) run = sample_run_new(names);
        bool claims = false;
        for (int look = 0, round = 0; look < LOOKS; look++) {
            while (!claims && round < FIRST_ROUNDS << look)
                add_round(run, ++round, is_full ? 10 : 3, random);
            claims = claims || has_claim(run, &covered[look]);
            tally_add(&claimed[look], claims);
        }
    }
    /* The short form is allowed its own sampling error. */
    double slack = is_full ? 0 : 0.03;
    for (int look = 0; look < LOOKS; look++) {
        simulation_tell("by %d rounds: null studies with a claim %.1f%%, results covered %.1f%%",
                        FIRST_ROUNDS << look, 100 * tally_share(claimed[look]),
                        100 * tally_share(covered[look]));
        double before = look > 0 ? tally_share(claimed[look - 1]) : 0;
        g_assert_cmpfloat(tally_share(claimed[look]) - before, <=, RATE_OF_A_LOOK + slack);
        g_assert_cmpfloat(tally_share(covered[look]), >=, 0.95 - slack);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibrate/looks", test_each_look_adds_at_most_its_own_rate);
    return g_test_run();
}
