/*
 * Simulated studies, whose true ratios are known, through the product's round loop and statistics.
 * `make calibrate` runs them at full size, and gives the figures in docs/evidence.md.
 */
#include "stats/comparison.h"
#include "stats/student.h"
#include "support/simulated-rounds.h"
#include "support/simulation.h"

#include <math.h>

#define MOST_WORKLOADS 50
#define CONFIGURATIONS 4
#define LAST (CONFIGURATIONS - 1)
#define USUAL_ROUNDS 13 /* for each workload, which the drift is spread over */
#define NAIVE_SAMPLES 3

typedef struct {
    const char *name;
    bool has_heavy_tails;
    double drift;
    double shared_noise;  /* of a boot, alike in all its workloads */
    double extra_noise;   /* of the last configuration, as a multiple of the others' */
    bool shares_boot;     /* all the visits of a round have one guest */
    double first_penalty; /* in a boot's first visit */
    double carry_over;    /* after a visit, in the workloads that its configuration slowed */
} Scenario;

typedef struct {
    SimulatedRounds simulation;
    const Scenario *scenario;
    bool has_effects; /* a fifth of the workloads are 5% slower in the last configuration */
    guint workloads;
    GRand *random;
    double boot_noise[MOST_WORKLOADS];
    double sample_noise[MOST_WORKLOADS];
    double first_boot[MOST_WORKLOADS][CONFIGURATIONS][NAIVE_SAMPLES];
    double boot_level[MOST_WORKLOADS]; /* of the present boot */
    int samples;
    double shared; /* the noise of the present boot */
} World;

typedef struct {
    Tally results_covered;
    Tally summaries_covered;
    Tally null_studies_with_claims;
    Tally slowdowns_found;
    Tally samples_against_fixed;
} Outcome;

static const char *const names[] = { "a", "b", "c", "d", NULL };

static double true_ratio(const World *world, guint workload, guint configuration)
{
    return world->has_effects && workload % 5 == 0 && configuration == LAST ? 0.95 : 1;
}

static double draw(const World *world, guint configuration, double spread)
{
    const Scenario *scenario = world->scenario;
    return spread * (configuration == LAST ? 1 + scenario->extra_noise : 1) *
           (scenario->has_heavy_tails ? draw_heavy_tailed : draw_normal)(world->random);
}

static void boot(SimulatedRounds *simulation)
{
    World *world = (World *)simulation;
    if (simulation->previous_in_boot >= 0)
        return;
    world->shared = world->scenario->shared_noise * draw_normal(world->random);
    for (guint w = 0; w < world->workloads; w++)
        world->boot_level[w] = draw(world, (guint)simulation->configuration, world->boot_noise[w]);
}

static double left_by_history(const World *world, guint workload)
{
    int previous = world->simulation.previous_in_boot;
    if (previous < 0)
        return log(1 - world->scenario->first_penalty);
    return true_ratio(world, workload, (guint)previous) < 1 ? log(1 - world->scenario->carry_over)
                                                            : 0;
}

static double take_sample(SimulatedRounds *simulation, guint w, guint c)
{
    World *world = (World *)simulation;
    double progress = (double)world->samples++ / USUAL_ROUNDS / CONFIGURATIONS / world->workloads;
    double level = log(true_ratio(world, w, c)) + world->shared + world->boot_level[w] +
                   left_by_history(world, w) - world->scenario->drift * progress;
    double sample = level + draw(world, c, world->sample_noise[w]);
    for (int n = 0; simulation->progress.rounds == 0 && n < NAIVE_SAMPLES; n++)
        world->first_boot[w][c][n] = n ? level + draw(world, c, world->sample_noise[w]) : sample;
    return exp(sample);
}

static RunData *simulate(World *world)
{
    uint32_t seed = g_rand_int(world->random);
    for (guint w = 0; w < world->workloads; w++) {
        world->boot_noise[w] = 0.003 * pow(10, g_rand_double(world->random));
        world->sample_noise[w] = 0.003 * pow(10, g_rand_double(world->random));
    }
    static const guint one_boot[CONFIGURATIONS] = { 0 };
    world->simulation =
        (SimulatedRounds){ .begin_visit = boot,
                           .draw = take_sample,
                           .budget_s = 1e9,
                           .boots = world->scenario->shares_boot ? one_boot : NULL };
    return simulated_rounds_make(&world->simulation, names, world->workloads, seed);
}

static bool covers(const Estimate *estimate, double truth)
{
    return estimate->low <= truth && truth <= estimate->high;
}

static bool is_claim(const Estimate *estimate)
{
    return estimate->verdict == VERDICT_SLOWER || estimate->verdict == VERDICT_FASTER;
}

static void score(const World *world, const Comparison *comparison, Outcome *outcome)
{
    bool has_claim = false;
    for (guint c = 1; c < CONFIGURATIONS; c++) {
        double overall_truth = 1;
        for (guint w = 0; w < world->workloads; w++) {
            const GArray *values = g_array_index(comparison->results, ComparedResult, w).values;
            const Estimate *estimate = &g_array_index(values, ComparedValue, c).estimate;
            double truth = true_ratio(world, w, c);
            overall_truth *= pow(truth, 1.0 / world->workloads);
            has_claim |= is_claim(estimate);
            tally_add(&outcome->results_covered, covers(estimate, truth));
            if (truth < 1)
                tally_add(&outcome->slowdowns_found, estimate->verdict == VERDICT_SLOWER);
        }
        const Estimate *overall = &g_array_index(comparison->summary, OverallValue, c).estimate;
        has_claim |= is_claim(overall);
        tally_add(&outcome->summaries_covered, covers(overall, overall_truth));
    }
    if (!world->has_effects)
        tally_add(&outcome->null_studies_with_claims, has_claim);
    /* A fixed design that is as precise gives every workload the rounds of the noisiest. */
    outcome->samples_against_fixed.hits += world->samples;
    outcome->samples_against_fixed.tries +=
        world->simulation.progress.rounds * CONFIGURATIONS * (int)world->workloads;
}

static double mean_of(const double *samples, double *squares)
{
    double mean = (samples[0] + samples[1] + samples[2]) / NAIVE_SAMPLES;
    for (int n = 0; n < NAIVE_SAMPLES; n++)
        *squares += pow(samples[n] - mean, 2);
    return mean;
}

/* What is usual elsewhere: the first boot alone, three samples, and a t test of each result. */
static void score_one_boot(const World *world, Outcome *outcome)
{
    int degrees = 2 * NAIVE_SAMPLES - 2;
    double factor = t_quantile(0.975, degrees);
    bool has_claim = false;
    for (guint w = 0; w < world->workloads; w++) {
        for (guint c = 1; c < CONFIGURATIONS; c++) {
            double squares = 0;
            double difference = mean_of(world->first_boot[w][c], &squares);
            difference -= mean_of(world->first_boot[w][0], &squares);
            double reach = factor * sqrt(squares / degrees * 2 / NAIVE_SAMPLES);
            double truth = true_ratio(world, w, c);
            has_claim |= fabs(difference) > reach;
            tally_add(&outcome->results_covered, fabs(difference - log(truth)) <= reach);
            if (truth < 1)
                tally_add(&outcome->slowdowns_found, difference < -reach);
        }
    }
    if (!world->has_effects)
        tally_add(&outcome->null_studies_with_claims, has_claim);
}

static void tell(const char *name, const Outcome *own, const Outcome *naive)
{
    simulation_tell(
        "%s: results covered %.1f%% (one boot: %.1f%%), summaries %.1f%%, null studies "
        "with a claim %.1f%% (%.1f%%), slowdowns found %.1f%% (%.1f%%), samples %.2f of "
        "a fixed design's",
        name, 100 * tally_share(own->results_covered), 100 * tally_share(naive->results_covered),
        100 * tally_share(own->summaries_covered), 100 * tally_share(own->null_studies_with_claims),
        100 * tally_share(naive->null_studies_with_claims), 100 * tally_share(own->slowdowns_found),
        100 * tally_share(naive->slowdowns_found), tally_share(own->samples_against_fixed));
}

static void test_error_rates_are_held(gconstpointer data)
{
    const Scenario *scenario = data;
    bool is_full = simulation_is_full();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Outcome own = { 0 };
    Outcome naive = { 0 };
    for (int study = 0; study < (is_full ? 2000 : 200); study++) {
        World world = { .scenario = scenario,
                        .has_effects = study % 2,
                        .workloads = is_full ? MOST_WORKLOADS : 5,
                        .random = random };
        g_autoptr(RunData) run = simulate(&world);
        g_autoptr(Comparison) comparison = comparison_new(run, comparison_default_baseline(run),
                                                          run->configurations, run->workloads);
        score(&world, comparison, &own);
        score_one_boot(&world, &naive);
    }
    tell(scenario->name, &own, &naive);

    /* The short form is allowed its own sampling error. */
    double slack = is_full ? 0 : 0.03;
    g_assert_cmpfloat(tally_share(own.results_covered), >=, 0.94 - slack / 3);
    /* The order cancels a penalty on first visits, and the intervals still count it as noise. */
    if (scenario->first_penalty == 0)
        g_assert_cmpfloat(tally_share(own.results_covered), <=, 0.99);
    g_assert_cmpfloat(tally_share(own.summaries_covered), >=, 0.94 - slack);
    g_assert_cmpfloat(tally_share(own.null_studies_with_claims), <=, 0.06 + slack);
    if (!g_str_equal(scenario->name, "plain"))
        return;
    g_assert_cmpfloat(tally_share(own.slowdowns_found), >=, 0.95 - slack);
    /* The noisiest of five workloads needs fewer rounds than that of fifty. */
    g_assert_cmpfloat(tally_share(own.samples_against_fixed), <=, is_full ? 0.5 : 0.65);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        { .name = "plain" },
        { .name = "heavy-tails", .has_heavy_tails = true },
        { .name = "drift", .drift = 0.05 },
        { .name = "common-noise", .shared_noise = 0.01 },
        { .name = "one-noisier", .extra_noise = 2 },
        { .name = "one-boot", .shares_boot = true, .shared_noise = 0.01 },
        { .name = "one-boot-with-history",
          .shares_boot = true,
          .first_penalty = 0.05,
          .carry_over = 0.03 },
        { .name = "one-boot-with-carry-over", .shares_boot = true, .carry_over = 0.03 },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        g_autofree char *path = g_strconcat("/calibrate/studies/", scenarios[i].name, NULL);
        g_test_add_data_func(path, &scenarios[i], test_error_rates_are_held);
    }
    return g_test_run();
}
