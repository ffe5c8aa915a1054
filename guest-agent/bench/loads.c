/* What a neighbour does: steady work on each of its threads, for as long as it is let. */
#include "bench/bench.h"

#define STEPS_BETWEEN_CLOCKS 4096
#define MEMORY_STRIDE 64 /* a cache line */

static double wanted_s;
static size_t bytes_each;
static atomic_uint_fast64_t passes;

static bool has_time_left(void)
{
    passes++;
    return bench_threads_elapsed_s() < wanted_s;
}

static void compute(uint64_t *state, int steps)
{
    for (int i = 0; i < steps; i++)
        *state += bench_random(state, UINT32_MAX);
    bench_keep(state);
}

static bool load_cpu(int index)
{
    uint64_t state = (uint64_t)index;
    do
        compute(&state, 256 * STEPS_BETWEEN_CLOCKS);
    while (has_time_left());
    return true;
}

static bool load_memory(int index)
{
    char *area = NULL;
    if (!bench_check(platform_map_pages(bytes_each, &area), "map memory"))
        return false;
    do {
        for (size_t at = 0; at < bytes_each; at += MEMORY_STRIDE)
            area[at] = (char)(area[at] + index);
        bench_keep(area);
    } while (has_time_left());
    return true;
}

/* Each sleep halts the vCPU, and each timer wakes it through the host's scheduler. */
static bool load_wake_ups(int index)
{
    uint64_t state = (uint64_t)index;
    do {
        compute(&state, 32 * STEPS_BETWEEN_CLOCKS);
        platform_sleep_ms(1);
    } while (has_time_left());
    return true;
}

static bool run_load(const BenchOptions *options, bool (*body)(int index))
{
    int threads = (int)bench_option(options, KEY_THREADS, 1);
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    bytes_each = (size_t)bench_option(options, KEY_MEMORY, 64) * 1024 * 1024 / (size_t)threads;
    if (!bench_run_threads(threads, body))
        return false;
    bench_report("passes-per-second", (double)passes / bench_threads_elapsed_s());
    return true;
}

static bool run_cpu(const BenchOptions *options)
{
    return run_load(options, load_cpu);
}

static bool run_memory(const BenchOptions *options)
{
    return run_load(options, load_memory);
}

static bool run_wake_ups(const BenchOptions *options)
{
    return run_load(options, load_wake_ups);
}

#define LOAD_KEYS (KEY_SECONDS | KEY_THREADS | KEY_MEMORY)

const Benchmark load_benchmarks[] = {
    { "load-cpu", "arithmetic, as a neighbour", LOAD_KEYS, run_cpu, NULL },
    { "load-memory", "writes that pass through every cache, as a neighbour", LOAD_KEYS, run_memory,
      NULL },
    { "load-wake-ups", "a little work after each sleep of 1 ms, as a neighbour", LOAD_KEYS,
      run_wake_ups, NULL },
    { 0 },
};
