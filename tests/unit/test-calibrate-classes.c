/*
 * Simulated studies with classes, whose true ratios are known, through the product's round loop and
 * report. They have many configurations, since each is a chance of a false alarm.
 */
#include "report/contents.h"
#include "support/simulated-rounds.h"
#include "support/simulation.h"

#include <math.h>

#define SHARED_NOISE 0.01
#define OWN_NOISE 0.015

static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h", NULL };
static const WorkClass classes[] = { CLASS_CONTROL, CLASS_PARALLEL, CLASS_PARALLEL,
                                     CLASS_SERVICE, CLASS_SERVICE,  CLASS_MECHANISM };

typedef struct {
    SimulatedRounds simulation;
    GRand *random;
    double work_ratio;    /* of all but the control, in every configuration but the baseline */
    double control_ratio; /* in the second configuration */
    double shared;        /* the noise of the present boot */
} World;

typedef struct {
    Tally covered;
    Tally with_claims;
    Tally with_warnings;
} Outcome;

static double true_ratio(const World *world, WorkClass work_class, guint configuration)
{
    if (work_class == CLASS_CONTROL)
        return configuration == 1 ? world->control_ratio : 1;
    return configuration > 0 ? world->work_ratio : 1;
}

static void boot(SimulatedRounds *simulation)
{
    World *world = (World *)simulation;
    world->shared = SHARED_NOISE * draw_normal(world->random);
}

static double take_sample(SimulatedRounds *simulation, guint workload, guint configuration)
{
    World *world = (World *)simulation;
    return true_ratio(world, classes[workload], configuration) *
           exp(world->shared + OWN_NOISE * draw_normal(world->random));
}

static void score(const World *world, const Report *report, Outcome *outcome)
{
    bool has_claim = false;
    for_each_struct(const ClassSummary, summary, report->comparison->classes) {
        for_each_struct(const OverallValue, value, summary->values) {
            const Estimate *estimate = &value->estimate;
            double truth = true_ratio(world, summary->work_class, value->configuration->position);
            has_claim |= estimate_is_established(estimate);
            if (estimate->verdict != VERDICT_BASELINE)
                tally_add(&outcome->covered, estimate->low <= truth && truth <= estimate->high);
        }
    }
    for_each_struct(const ComparedResult, result, report->comparison->results)
        for_each_struct(const ComparedValue, value, result->values)
            has_claim |= estimate_is_established(&value->estimate);
    tally_add(&outcome->with_claims, has_claim);
    tally_add(&outcome->with_warnings, report->warnings->len > 0);
}

static Outcome simulate(double work_ratio, double control_ratio)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Outcome outcome = { 0 };
    for (int study = 0; study < (simulation_is_full() ? 2000 : 200); study++) {
        World world = { { .begin_visit = boot, .draw = take_sample, .budget_s = 1e9 },
                        .random = random,
                        .work_ratio = work_ratio,
                        .control_ratio = control_ratio };
        g_autoptr(RunData) run = simulated_rounds_make(&world.simulation, names,
                                                       G_N_ELEMENTS(classes), g_rand_int(random));
        for (guint i = 0; i < run->workloads->len; i++)
            ((RunWorkload *)run->workloads->pdata[i])->work_class = classes[i];
        g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
        score(&world, report, &outcome);
    }
    simulation_tell("work at %.2f, a control at %.2f: classes covered %.1f%%, studies with a claim "
                    "%.1f%%, with a warning of the control %.1f%%",
                    work_ratio, control_ratio, 100 * tally_share(outcome.covered),
                    100 * tally_share(outcome.with_claims),
                    100 * tally_share(outcome.with_warnings));
    g_assert_cmpfloat(tally_share(outcome.covered), >=, 0.94);
    return outcome;
}

static void test_classes_add_no_false_claims(void)
{
    g_assert_cmpfloat(tally_share(simulate(1, 1).with_claims), <=, 0.06);
}

static void test_a_steady_control_is_not_warned_of_among_true_differences(void)
{
    g_assert_cmpfloat(tally_share(simulate(0.8, 1).with_warnings), <=, 0.02);
}

static void test_a_control_that_moved_is_warned_of(void)
{
    g_assert_cmpfloat(tally_share(simulate(1, 0.95).with_warnings), >=, 0.95);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibrate/classes/no-false-claims", test_classes_add_no_false_claims);
    g_test_add_func("/calibrate/classes/steady-control",
                    test_a_steady_control_is_not_warned_of_among_true_differences);
    g_test_add_func("/calibrate/classes/moved-control", test_a_control_that_moved_is_warned_of);
    return g_test_run();
}
