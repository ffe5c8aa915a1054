#include "bench/bench.h"
#include "platform/platform.h"

#define FIRST_BATCH 16
#define MOST_GROWTH 8

/*
 * Reading the clock may itself be an exit or a system call. So each batch aims at all of the time
 * that is left, as far as the pace so far can be trusted: about ten readings, however long the run.
 */
static bool time_for(double wanted_ns, BenchRepeat *repeat, double *each_ns)
{
    int64_t started_ns = platform_monotonic_ns();
    uint64_t done = 0;
    for (uint64_t batch = FIRST_BATCH; repeat(batch);) {
        done += batch;
        double elapsed_ns = (double)(platform_monotonic_ns() - started_ns);
        if (elapsed_ns >= wanted_ns) {
            *each_ns = elapsed_ns / (double)done;
            return true;
        }
        double growth = elapsed_ns > 0 ? 1.01 * wanted_ns / elapsed_ns - 1 : MOST_GROWTH;
        batch = 1 + (uint64_t)((double)done * (growth < MOST_GROWTH ? growth : MOST_GROWTH));
    }
    return false;
}

bool bench_time_loop(const BenchOptions *options, BenchRepeat *repeat, double *each_ns)
{
    uint64_t count = (uint64_t)bench_option(options, "count", 0);
    /* Keeps first-use page faults out of the measurement. */
    platform_monotonic_ns();
    if (!repeat(1))
        return false;
    if (count == 0)
        return time_for(bench_option(options, "seconds", 1) * 1e9, repeat, each_ns);

    int64_t started_ns = platform_monotonic_ns();
    if (!repeat(count))
        return false;
    *each_ns = (double)(platform_monotonic_ns() - started_ns) / (double)count;
    return true;
}

bool bench_report_loop(const BenchOptions *options, BenchRepeat *repeat, const char *metric)
{
    double each_ns;
    if (!bench_time_loop(options, repeat, &each_ns))
        return false;
    bench_report(metric, each_ns);
    return true;
}
