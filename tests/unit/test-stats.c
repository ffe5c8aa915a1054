/* The statistics against published values, closed forms and sums done by hand. */
#include "stats/comparison.h"
#include "stats/rounds.h"
#include "stats/student.h"
#include "support/sample-run.h"

#include <math.h>

#define ADD(run, configuration, workload, ...)                                                     \
    sample_run_add_rounds(run, configuration, workload, (const double[]){ __VA_ARGS__ },           \
                          sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double))

static RunData *two_configurations(void)
{
    return sample_run_new((const char *[]){ "a", "b", NULL });
}

static Comparison *compare(const RunData *run)
{
    return comparison_new(run, comparison_default_baseline(run), run->configurations,
                          run->workloads);
}

/* Of the last configuration that has samples. */
static const ComparedValue *value_of(const Comparison *comparison, guint result)
{
    g_assert_cmpuint(result, <, comparison->results->len);
    const GArray *values = g_array_index(comparison->results, ComparedResult, result).values;
    return &g_array_index(values, ComparedValue, values->len - 1);
}

static Estimate overall_of(const Comparison *comparison)
{
    return g_array_index(comparison->summary, OverallValue, comparison->summary->len - 1).estimate;
}

static void test_t_matches_the_tables(void)
{
    /* Probability, degrees of freedom, critical value, as any table of Student's t prints them. */
    static const double table[][3] = {
        { 0.975, 1, 12.706 }, { 0.975, 2, 4.303 },   { 0.975, 4, 2.776 },   { 0.975, 10, 2.228 },
        { 0.975, 29, 2.045 }, { 0.975, 100, 1.984 }, { 0.975, 1e6, 1.960 }, { 0.98, 1, 15.895 },
        { 0.98, 4, 2.999 },   { 0.98, 10, 2.359 },   { 0.98, 29, 2.150 },   { 0.9, 5, 1.476 },
        { 0.995, 3, 5.841 },  { 0.999, 1, 318.309 }, { 0.999, 20, 3.552 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        g_assert_cmpfloat_with_epsilon(t_quantile(table[i][0], table[i][1]), table[i][2], 5e-4);
        g_assert_cmpfloat_with_epsilon(t_two_sided_p(table[i][2], table[i][1]),
                                       2 * (1 - table[i][0]), 1e-4);
    }
}

static void test_t_matches_closed_forms(void)
{
    for (int percent = 1; percent < 100; percent++) {
        double p = percent / 100.0;
        g_assert_cmpfloat_with_epsilon(t_quantile(p, 1), tan(G_PI * (p - 0.5)), 1e-9);
        g_assert_cmpfloat_with_epsilon(t_quantile(p, 2), (2 * p - 1) / sqrt(2 * p * (1 - p)), 1e-9);
    }
    g_assert_cmpfloat_with_epsilon(t_two_sided_p(1e9, 1) / (2 / G_PI * atan(1e-9)), 1, 1e-9);
    g_assert_cmpfloat(t_two_sided_p(0, 5), ==, 1);
    g_assert_cmpfloat(t_two_sided_p(-INFINITY, 5), ==, 0);
}

static void test_rounds_are_paired_on_logarithms(void)
{
    g_autoptr(RunData) run = two_configurations();
    /* The pairs' logarithms are -0.1, -0.2 and -0.3, under a drift that dwarfs them. */
    ADD(run, "a", "w", 10, 1000, 7, NAN, 50);
    ADD(run, "b", "w", 10 * exp(-0.1), 1000 * exp(-0.2), NAN, 3, 50 * exp(-0.3));
    g_autoptr(Comparison) comparison = compare(run);

    const Estimate *estimate = &value_of(comparison, 0)->estimate;
    double half_width = 0.96 / sqrt(2 * 0.98 * 0.02) * 0.1 / sqrt(3);
    g_assert_cmpint(estimate->rounds, ==, 3);
    g_assert_cmpfloat_with_epsilon(estimate->ratio, exp(-0.2), 1e-12);
    g_assert_cmpfloat_with_epsilon(estimate->low, exp(-0.2 - half_width), 1e-9);
    g_assert_cmpfloat_with_epsilon(estimate->high, exp(-0.2 + half_width), 1e-9);
    g_assert_cmpint(estimate->verdict, ==, VERDICT_UNCLEAR);
    /* The jackknife of a mean is its standard error. */
    g_assert_cmpfloat_with_epsilon(overall_of(comparison).low, estimate->low, 1e-9);
}

static void test_samples_of_one_boot_are_one_round(void)
{
    g_autoptr(RunData) run = two_configurations();
    ADD(run, "a", "w", 8);
    RunVisit *visit = sample_run_visit(run, 1, "b", NULL);
    sample_run_add(run, visit, "w", 2);
    sample_run_add(run, visit, "w", 8);
    g_autoptr(Comparison) comparison = compare(run);
    const ComparedValue *value = value_of(comparison, 0);
    g_assert_cmpfloat(cell_mean(value->cell), ==, 5);
    g_assert_cmpfloat_with_epsilon(value->estimate.ratio, 0.5, 1e-12);
    g_assert_true(isnan(value->estimate.low));
    g_assert_cmpint(value->estimate.verdict, ==, VERDICT_UNCLEAR);
    g_assert_true(isnan(overall_of(comparison).low));
}

static void test_no_rounds_give_a_quotient_of_means(void)
{
    g_autoptr(RunData) run = two_configurations();
    sample_run_add(run, sample_run_visit(run, 0, "a", NULL), "w", 10);
    sample_run_add(run, sample_run_visit(run, 0, "b", NULL), "w", 2);
    sample_run_add(run, sample_run_visit(run, 0, "b", NULL), "w", 8);
    g_autoptr(Comparison) comparison = compare(run);
    g_assert_cmpfloat_with_epsilon(overall_of(comparison).ratio, 0.5, 1e-12);
    g_assert_true(isnan(value_of(comparison, 0)->estimate.low));
}

static void test_only_ok_samples_count(void)
{
    g_autoptr(RunData) run = two_configurations();
    ADD(run, "a", "w", 10, 10, 10);
    ADD(run, "b", "w", 9);
    for (int round = 2; round <= 3; round++) {
        const VisitOutcome outcome = { round == 2 ? SAMPLE_VOID : SAMPLE_PENDING, .segment = 1 };
        sample_run_add(run,
                       run_data_add_visit(run, &(VisitRecord){ round, "b", 1, NULL }, &outcome),
                       "w", 1000);
    }
    g_autoptr(Comparison) comparison = compare(run);
    g_assert_cmpfloat(cell_mean(value_of(comparison, 0)->cell), ==, 9);
    g_assert_cmpint(value_of(comparison, 0)->estimate.rounds, ==, 1);
}

static void test_ties_keep_what_rounding_hides(void)
{
    g_autoptr(RunData) run = two_configurations();
    ADD(run, "a", "coarse", 4, 4, 4);
    ADD(run, "b", "coarse", 3, 3, 3);
    ADD(run, "a", "fine", 5.001, 5.001, 5.001);
    ADD(run, "b", "fine", 5.001, 5.001, 5.001);
    ADD(run, "a", "inverted", 1.0 / 3, 1.0 / 3, 1.0 / 3);
    ADD(run, "b", "inverted", 1.0 / 3, 1.0 / 3, 1.0 / 3);
    ADD(run, "a", "step", 500, 500, 500);
    ADD(run, "b", "step", 600, 600, 600);
    g_autoptr(Comparison) comparison = compare(run);
    /* They may have been 2.5 and 4.5, or both 3.5. */
    const Estimate *coarse = &value_of(comparison, 0)->estimate;
    g_assert_cmpfloat(coarse->low, <=, 2.5 / 4.5);
    g_assert_cmpfloat(coarse->high, >=, 1);
    g_assert_cmpint(coarse->verdict, ==, VERDICT_UNCLEAR);
    g_assert_cmpint(value_of(comparison, 1)->estimate.verdict, ==, VERDICT_SAME);
    g_assert_cmpint(value_of(comparison, 2)->estimate.verdict, ==, VERDICT_SAME);
    g_assert_cmpint(value_of(comparison, 3)->estimate.verdict, ==, VERDICT_FASTER);
    for (guint i = 0; i < 4; i++)
        g_assert_cmpfloat(value_of(comparison, i)->estimate.high, >,
                          1.0009 * value_of(comparison, i)->estimate.low);
    g_assert_cmpfloat(overall_of(comparison).high, >, 1.1 * overall_of(comparison).low);
}

static void test_discoveries_are_held_over_the_table(void)
{
    /* Five tests at 4% have the bars 0.008, 0.016, 0.024, 0.032 and 0.04. */
    Estimate estimates[] = {
        { .ratio = 0.9, .low = 0.8, .high = 0.99, .p = 0.020 }, /* carried by the third */
        { .ratio = 1.01, .low = 1.001, .high = 1.02, .p = 0.001 },
        { .ratio = 0.9, .low = 0.8, .high = 0.99, .p = 0.023 },
        { .ratio = 0.9, .low = 0.8, .high = 0.99, .p = 0.033 },
        { .ratio = 1, .low = 0.961, .high = 1.039, .p = 0.9 },
        estimate_baseline(),
    };
    const Verdict expected[] = { VERDICT_SLOWER,  VERDICT_FASTER, VERDICT_SLOWER,
                                 VERDICT_UNCLEAR, VERDICT_SAME,   VERDICT_BASELINE };
    g_autoptr(GPtrArray) table = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(estimates); i++)
        g_ptr_array_add(table, &estimates[i]);
    estimates_judge(table, 0.04);
    for (size_t i = 0; i < G_N_ELEMENTS(estimates); i++)
        g_assert_cmpint(estimates[i].verdict, ==, expected[i]);
}

static void test_summary_knows_that_results_share_boots(void)
{
    g_autoptr(RunData) run = two_configurations();
    const char *const copies[] = { "x", "y", "z" };
    for (size_t i = 0; i < G_N_ELEMENTS(copies); i++) {
        ADD(run, "a", copies[i], 100, 100, 100, 100);
        ADD(run, "b", copies[i], 90, 93, 88, 91);
    }
    ADD(run, "a", "baseline-only", 1, 1, 1, 1);
    run_data_add_workload(run, "never-ran");
    g_autoptr(Comparison) comparison = compare(run);

    /* Three copies of one result know no more than one does. */
    g_assert_cmpfloat_with_epsilon(overall_of(comparison).low,
                                   value_of(comparison, 0)->estimate.low, 1e-9);
    g_assert_cmpuint(comparison->summarized, ==, 3);
    g_assert_false(g_array_index(comparison->results, ComparedResult, 3).in_summary);
    g_assert_cmpuint(comparison->empty_workloads->len, ==, 1);
}

static void test_summary_weighs_results_equally(void)
{
    g_autoptr(RunData) run = two_configurations();
    ADD(run, "a", "long", 4, 4, 4, 4, 4, 4);
    ADD(run, "b", "long", 1, 1, 1, 1, 1, 1);
    ADD(run, "a", "short", 7, 7);
    ADD(run, "b", "short", 7, 7);
    g_autoptr(Comparison) comparison = compare(run);
    g_assert_cmpfloat_with_epsilon(overall_of(comparison).ratio, 0.5, 1e-12);
}

static bool leaves_the_schedule(const RunData *run, const char *workload, double precision)
{
    const RoundBudget outlook = { .method = &(Method){ .precision = precision }, .left_s = 1e6 };
    RoundCandidate candidate = { .name = workload, .round_s = 1, .is_wanted = true };
    g_autoptr(Sums) sums = sums_new();
    sums_add(sums, run);
    candidate.certainty = sums_certainty(sums, candidate.name, (const bool[]){ true, true, true });
    rounds_choose(&outlook, &candidate, 1);
    return !candidate.is_wanted;
}

static void test_stopping_asks_for_precision_alone(void)
{
    g_autoptr(RunData) run = two_configurations();
    ADD(run, "a", "early", 1, 1, 1, 1, 1);
    ADD(run, "b", "early", 1, 1, 1, 1);
    ADD(run, "b", "steady-in-one-place", 1, 1, 1, 1, 1);
    ADD(run, "b", "noisy-in-one-place", 1, 2, 1, 2, 1);
    /* Significant beyond doubt, with a half-width of 2.999 * 0.02 / sqrt(5): 2.72%. */
    ADD(run, "a", "noisy", 9, 9, 9, 9, 9);
    ADD(run, "b", "noisy", exp(0.02), exp(-0.02), exp(0.02), exp(-0.02), 1);
    g_assert_false(leaves_the_schedule(run, "early", 0.5));
    g_assert_true(leaves_the_schedule(run, "steady-in-one-place", 0.02));
    g_assert_false(leaves_the_schedule(run, "noisy-in-one-place", 0.02));
    g_assert_false(leaves_the_schedule(run, "unknown", 0.5));
    g_assert_false(leaves_the_schedule(run, "noisy", 0.0271));
    g_assert_true(leaves_the_schedule(run, "noisy", 0.0273));

    g_autoptr(RunData) alone = sample_run_new((const char *[]){ "a", NULL });
    ADD(alone, "a", "steady", 100, 101, 100, 99, 100);
    ADD(alone, "a", "noisy", 100, 120, 100, 80, 100);
    g_assert_true(leaves_the_schedule(alone, "steady", 0.02));
    g_assert_false(leaves_the_schedule(alone, "noisy", 0.02));
}

static void test_another_baseline_inverts_the_ratio(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 100; trial++) {
        g_autoptr(RunData) run = two_configurations();
        for (int round = g_rand_int_range(random, 2, 12); round > 0; round--)
            for (int i = 0; i < 4; i++)
                sample_run_add(run, sample_run_visit(run, round, i % 2 ? "a" : "b", NULL),
                               i / 2 ? "x" : "y", g_rand_double_range(random, 1, 2));
        g_autoptr(Comparison) forward = compare(run);
        g_autoptr(Comparison) backward =
            comparison_new(run, run->configurations->pdata[1], run->configurations, run->workloads);
        Estimate inverse = comparison_overall(backward, run->configurations->pdata[0])->estimate;
        g_assert_cmpfloat_with_epsilon(overall_of(forward).ratio * inverse.ratio, 1, 1e-9);
        g_assert_cmpfloat_with_epsilon(overall_of(forward).low * inverse.high, 1, 1e-9);
        g_assert_cmpfloat(inverse.low, <, inverse.ratio);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stats/t/tables", test_t_matches_the_tables);
    g_test_add_func("/stats/t/closed-forms", test_t_matches_closed_forms);
    g_test_add_func("/stats/pairing", test_rounds_are_paired_on_logarithms);
    g_test_add_func("/stats/one-boot", test_samples_of_one_boot_are_one_round);
    g_test_add_func("/stats/no-rounds", test_no_rounds_give_a_quotient_of_means);
    g_test_add_func("/stats/only-ok", test_only_ok_samples_count);
    g_test_add_func("/stats/ties", test_ties_keep_what_rounding_hides);
    g_test_add_func("/stats/discoveries", test_discoveries_are_held_over_the_table);
    g_test_add_func("/stats/summary/shared-boots", test_summary_knows_that_results_share_boots);
    g_test_add_func("/stats/summary/weights", test_summary_weighs_results_equally);
    g_test_add_func("/stats/stopping", test_stopping_asks_for_precision_alone);
    g_test_add_func("/stats/inversion", test_another_baseline_inverts_the_ratio);
    return g_test_run();
}
