/* The agent's percentiles, against those of a sorted list. This file stands in for the agent. */
#include "bench/bench.h"

#include <glib.h>
#include <math.h>

static GHashTable *reported;
static int64_t clock_ns;

void bench_report(const char *metric, double value)
{
    g_hash_table_insert(reported, (char *)metric, g_memdup2(&value, sizeof value));
}

double bench_option(const BenchOptions *options, BenchKeys key, double fallback)
{
    double given = options->given[__builtin_ctz(key)];
    return given > 0 ? given : fallback;
}

int64_t platform_monotonic_ns(void)
{
    return clock_ns;
}

static void assert_reported(const char *metric, double expected)
{
    const double *value = g_hash_table_lookup(reported, metric);
    g_assert_cmpfloat_with_epsilon(*value, expected, 0.002 * expected + 0.51);
}

static int compare_durations(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void test_percentiles_are_those_of_the_sorted_list(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(20);
    for (int trial = 0; trial < 200; trial++) {
        int count = g_rand_int_range(random, 1, 400);
        double doublings = g_rand_double_range(random, 1, 39), sum = 0;
        g_autofree int64_t *durations = g_new(int64_t, count);
        g_autofree Latencies *halves = g_new0(Latencies, 2);
        for (int i = 0; i < count; i++) {
            durations[i] = (int64_t)exp2(g_rand_double_range(random, 0, doublings));
            latency_add(&halves[g_rand_boolean(random)], durations[i]);
            sum += (double)durations[i];
        }
        latency_merge(&halves[0], &halves[1]);
        latency_report(&halves[0]);
        qsort(durations, count, sizeof *durations, compare_durations);
        assert_reported("mean-ns", sum / count);
        assert_reported("median-ns", (double)durations[(int)ceil(count / 2.0) - 1]);
        assert_reported("p99-ns", (double)durations[(int)ceil(count * 99 / 100.0) - 1]);
        assert_reported("longest-ns", (double)durations[count - 1]);
    }
}

/* Each takes 10 us, but each fiftieth stalls for 3 ms. */
static bool repeat_with_stalls(uint64_t count)
{
    static int done;
    for (uint64_t i = 0; i < count; i++)
        clock_ns += ++done % 50 ? 10000 : 3000000;
    return true;
}

static void test_a_stall_shows_in_the_tail_and_not_in_the_median(void)
{
    g_autofree Latencies *latencies = g_new0(Latencies, 1);
    BenchOptions options = { 0 };
    options.given[__builtin_ctz(KEY_COUNT)] = 1000;
    g_assert_true(latency_time_each(&options, repeat_with_stalls, latencies));
    latency_report(latencies);
    assert_reported("median-ns", 10000);
    assert_reported("mean-ns", 69800);
    assert_reported("p99-ns", 3000000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    reported = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_test_add_func("/latency/percentiles", test_percentiles_are_those_of_the_sorted_list);
    g_test_add_func("/latency/stall", test_a_stall_shows_in_the_tail_and_not_in_the_median);
    return g_test_run();
}
