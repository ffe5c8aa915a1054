/* What is made of several guests' runs of one workload, and of their cookies. */
#include "base/base.h"
#include "host/core-scheduling.h"
#include "support/host-files.h"
#include "workload/together.h"

static void test_overlap_is_the_share_of_the_shortest_run(void)
{
    const struct {
        Span spans[3];
        double overlap;
    } cases[] = {
        { { { 0, 10 }, { 0, 10 }, { 0, 10 } }, 1 },
        { { { 0, 10 }, { 1, 11 }, { 2, 12 } }, 0.8 },
        /* A guest that is starved ends late, and still counts. */
        { { { 0, 10 }, { 0, 10 }, { 0, 40 } }, 1 },
        { { { 0, 1 }, { 1, 2 }, { 0, 2 } }, 0 },
        { { { 0, 1 }, { 5, 6 }, { 0, 6 } }, 0 },
        { { { 0, 0 }, { 0, 1 }, { 0, 1 } }, 0 },
    };
    for_each_row(row, cases)
        g_assert_cmpfloat_with_epsilon(together_overlap(row->spans, 3), row->overlap, 1e-9);
}

static void test_a_metric_that_one_guest_lacks_has_no_total(void)
{
    Metric metrics[] = { { .better = BETTER_HIGHER },
                         { .better = BETTER_LOWER },
                         { .better = BETTER_HIGHER, .is_optional = true },
                         { .better = BETTER_LOWER, .may_be_zero = true } };
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        g_ptr_array_add(list, &metrics[i]);
    Execution first = { .values = (double[]){ 100, 7, 50, 0 } };
    Execution second = { .values = (double[]){ 20, 9, 0, 3 } };
    g_autoptr(GPtrArray) executions = g_ptr_array_new();
    g_ptr_array_add(executions, &first);
    g_ptr_array_add(executions, &second);
    g_autofree double *values = together_combine(&(Workload){ .metrics = list }, executions);
    const double expected[] = { 120, 9, 0, 3 };
    g_assert_cmpmem(values, sizeof expected, expected, sizeof expected);
}

static void test_all_threads_must_have_one_cookie(void)
{
    uint64_t cookie = 1;
    GError *error = NULL;
    g_assert_true(core_scheduling_parse("unsupported\n", &cookie, NULL));
    g_assert_cmpuint(cookie, ==, 0);
    g_assert_true(core_scheduling_parse("a1f\na1f\n", &cookie, NULL));
    g_assert_cmpuint(cookie, ==, 0xa1f);
    g_assert_false(core_scheduling_parse("0\na1f\n", &cookie, &error));
    assert_error_says(&error, ERROR_FAILED, "different cookies");
    g_assert_false(core_scheduling_parse("", &cookie, &error));
    assert_error_says(&error, ERROR_FAILED, "QEMU is gone");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/together/overlap", test_overlap_is_the_share_of_the_shortest_run);
    g_test_add_func("/together/absent", test_a_metric_that_one_guest_lacks_has_no_total);
    g_test_add_func("/together/cookies", test_all_threads_must_have_one_cookie);
    return g_test_run();
}
