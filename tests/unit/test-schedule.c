#include "plan/schedule.h"

static void assert_order(guint *order, const guint *expected, guint count)
{
    g_assert_cmpmem(order, count * sizeof(guint), expected, count * sizeof(guint));
    g_free(order);
}

/* From a separate implementation of SplitMix64 and Fisher-Yates. Stored runs depend on them. */
static void test_orders_never_change(void)
{
    assert_order(schedule_configurations(1, 1, 4), (guint[]){ 0, 1, 3, 2 }, 4);
    assert_order(schedule_configurations(1, 2, 4), (guint[]){ 3, 2, 0, 1 }, 4);
    assert_order(schedule_configurations(UINT32_MAX, 30, 8), (guint[]){ 0, 7, 2, 6, 1, 4, 3, 5 },
                 8);
    assert_order(schedule_workloads(UINT32_MAX, 30, 8), (guint[]){ 6, 3, 4, 5, 0, 2, 7, 1 }, 8);
}

static void test_every_order_is_a_permutation(void)
{
    for (guint count = 0; count < 64; count++) {
        g_autofree guint *order = schedule_workloads(count * 7919, (int)count + 1, count);
        uint64_t seen = 0;
        for (guint i = 0; i < count; i++)
            seen |= UINT64_C(1) << order[i];
        g_assert_cmpuint(seen, ==, (UINT64_C(1) << count) - 1);
    }
}

/* Each count is binomial with mean 2000 and deviation 39. */
static void test_no_position_is_favoured(void)
{
    int counts[4][4] = { 0 };
    for (int i = 0; i < 8000; i++) {
        g_autofree guint *order = schedule_configurations(i / 20, i % 20 + 1, 4);
        for (int position = 0; position < 4; position++)
            counts[position][order[position]]++;
    }
    for (int i = 0; i < 16; i++)
        g_assert_cmpint(ABS(counts[i / 4][i % 4] - 2000), <, 160);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/orders-never-change", test_orders_never_change);
    g_test_add_func("/schedule/every-order-is-a-permutation", test_every_order_is_a_permutation);
    g_test_add_func("/schedule/no-position-is-favoured", test_no_position_is_favoured);
    return g_test_run();
}
