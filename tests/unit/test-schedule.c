#include "plan/schedule.h"

static void assert_order(guint *order, const guint *expected, guint count)
{
    g_assert_cmpmem(order, count * sizeof(guint), expected, count * sizeof(guint));
    g_free(order);
}

/* From a separate implementation of SplitMix64 and Fisher-Yates. */
static void test_orders_follow_from_the_seed(void)
{
    /* The seed names the four 0, 1, 3, 2, and the square's first row is 0, 1, 3, 2. */
    assert_order(schedule_visits(1, 1, NULL, 4), (guint[]){ 0, 1, 2, 3 }, 4);
    assert_order(schedule_visits(1, 2, NULL, 4), (guint[]){ 3, 2, 1, 0 }, 4);
    assert_order(schedule_workloads(UINT32_MAX, 30, 8), (guint[]){ 6, 3, 4, 5, 0, 2, 7, 1 }, 8);
}

#define MOST 9

static void check_balance(uint32_t seed, guint count)
{
    int places[MOST][MOST] = { 0 };
    int follows[MOST][MOST] = { 0 };
    int place_sums[MOST] = { 0 };
    for (int round = 1; round <= 2 * (int)count; round++) {
        g_autofree guint *order = schedule_visits(seed, round, NULL, count);
        for (guint i = 0; i < count; i++) {
            places[order[i]][i]++;
            place_sums[order[i]] += (int)i;
            if (i > 0)
                follows[order[i]][order[i - 1]]++;
        }
        for (guint i = 0; round % 2 == 0 && i < count; i++)
            g_assert_cmpint(place_sums[i], ==, round / 2 * ((int)count - 1));
    }
    for (guint i = 0; i < count * count; i++) {
        g_assert_cmpint(places[i / count][i % count], ==, 2);
        g_assert_cmpint(follows[i / count][i % count], ==, i / count == i % count ? 0 : 2);
    }
}

static void test_places_and_predecessors_are_balanced(void)
{
    for (uint32_t seed = 0; seed < 100; seed++)
        for (guint count = 1; count <= MOST; count++)
            check_balance(seed, count);
}

static void test_a_shared_boot_is_visited_in_a_row_and_two_rounds_cancel_a_drift(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (uint32_t seed = 0; seed < 500; seed++) {
        guint count = seed % MOST + 1;
        guint boots[MOST];
        int boot_count = 0;
        for (guint i = 0; i < count; i++) {
            boots[i] = (guint)g_rand_int_range(random, 0, boot_count + 1);
            boot_count += (int)boots[i] == boot_count;
        }
        int round = 2 * g_rand_int_range(random, 0, 15) + 1;
        g_autofree guint *order = schedule_visits(seed, round, boots, count);
        g_autofree guint *next = schedule_visits(seed, round + 1, boots, count);
        guint seen = 0;
        int booted = 0;
        for (guint i = 0; i < count; i++) {
            seen |= 1U << order[i];
            booted += i == 0 || boots[order[i]] != boots[order[i - 1]];
            g_assert_cmpuint(next[count - 1 - i], ==, order[i]);
        }
        g_assert_cmpuint(seen, ==, (1U << count) - 1);
        g_assert_cmpint(booted, ==, boot_count);
    }
}

/* So a run that was begun without sharing is resumed in its own order. */
static void test_one_boot_or_one_each_has_the_usual_order(void)
{
    for (int round = 1; round <= 30; round++) {
        g_autofree guint *usual = schedule_visits(7, round, NULL, 5);
        assert_order(schedule_visits(7, round, (guint[]){ 0, 1, 2, 3, 4 }, 5), usual, 5);
        assert_order(schedule_visits(7, round, (guint[5]){ 0 }, 5), usual, 5);
    }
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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/orders-follow-from-the-seed", test_orders_follow_from_the_seed);
    g_test_add_func("/schedule/places-and-predecessors-are-balanced",
                    test_places_and_predecessors_are_balanced);
    g_test_add_func("/schedule/every-order-is-a-permutation", test_every_order_is_a_permutation);
    g_test_add_func("/schedule/shared-boots",
                    test_a_shared_boot_is_visited_in_a_row_and_two_rounds_cancel_a_drift);
    g_test_add_func("/schedule/usual-order", test_one_boot_or_one_each_has_the_usual_order);
    return g_test_run();
}
