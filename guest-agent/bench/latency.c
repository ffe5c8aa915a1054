/*
 * Counts durations in buckets, so that a run of any length has percentiles in a fixed space. Each
 * doubling has LATENCY_STEPS buckets of equal width, which makes a percentile exact to 0.2%.
 */
#include "bench/bench.h"

static int bucket_of(uint64_t ns)
{
    int halvings = 0;
    for (; ns >= 2 * (uint64_t)LATENCY_STEPS; ns /= 2)
        halvings++;
    int bucket = halvings * LATENCY_STEPS + (int)ns;
    return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static double middle_of(int bucket)
{
    int halvings = bucket < 2 * LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;
    double width = (double)(UINT64_C(1) << halvings);
    return (bucket - halvings * LATENCY_STEPS) * width + width / 2;
}

void latency_add(Latencies *latencies, int64_t ns)
{
    /* Two CPUs' clocks may disagree by a few nanoseconds. */
    if (ns < 0)
        ns = 0;
    latencies->buckets[bucket_of(ns)]++;
    latencies->count++;
    latencies->sum_ns += (double)ns;
    if (ns > latencies->longest_ns)
        latencies->longest_ns = ns;
}

void latency_merge(Latencies *into, const Latencies *from)
{
    for (int i = 0; i < LATENCY_BUCKETS; i++)
        into->buckets[i] += from->buckets[i];
    into->count += from->count;
    into->sum_ns += from->sum_ns;
    if (from->longest_ns > into->longest_ns)
        into->longest_ns = from->longest_ns;
}

/* The least duration that `percent` of them do not exceed. */
static double percentile_ns(const Latencies *latencies, uint64_t percent)
{
    int bucket = 0;
    for (uint64_t seen = latencies->buckets[0]; seen * 100 < latencies->count * percent;)
        seen += latencies->buckets[++bucket];
    double middle_ns = middle_of(bucket);
    return middle_ns < (double)latencies->longest_ns ? middle_ns : (double)latencies->longest_ns;
}

void latency_report(const Latencies *latencies)
{
    bench_report("mean-ns", latencies->sum_ns / (double)latencies->count);
    bench_report("median-ns", percentile_ns(latencies, 50));
    bench_report("p99-ns", percentile_ns(latencies, 99));
    bench_report("longest-ns", (double)latencies->longest_ns);
}

bool latency_time_each(const BenchOptions *options, BenchRepeat *repeat, Latencies *latencies)
{
    uint64_t count = (uint64_t)bench_option(options, KEY_COUNT, 0);
    double wanted_ns = bench_option(options, KEY_SECONDS, 1) * NS_PER_S;
    /* Keeps first-use page faults out of the measurement. */
    if (!repeat(1))
        return false;
    int64_t now_ns = platform_monotonic_ns();
    do {
        int64_t started_ns = now_ns;
        if (!repeat(1))
            return false;
        now_ns = platform_monotonic_ns();
        latency_add(latencies, now_ns - started_ns);
    } while (count ? latencies->count < count : latencies->sum_ns < wanted_ns);
    return true;
}
