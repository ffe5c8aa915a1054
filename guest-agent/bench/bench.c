/* What all benchmarks share: their options, their output, and two ways to time them. */
#include "bench/bench.h"

#include <stdarg.h>

double bench_option(const BenchOptions *options, BenchKeys key, double fallback)
{
    double given = options->given[__builtin_ctz(key)];
    return given > 0 ? given : fallback;
}

void bench_report(const char *metric, double value)
{
    printf("%s %.6f\n", metric, value);
}

bool bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("vmtax-agent: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

bool bench_check(int error, const char *action)
{
    return error == 0 || bench_fail("cannot %s: %s", action, platform_error_text(error));
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        bench_fail("there is no memory for %zu items of %zu bytes", count, size);
    return memory;
}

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
    uint64_t count = (uint64_t)bench_option(options, KEY_COUNT, 0);
    /* Keeps first-use page faults out of the measurement. */
    platform_monotonic_ns();
    if (!repeat(1))
        return false;
    if (count == 0)
        return time_for(bench_option(options, KEY_SECONDS, 1) * 1e9, repeat, each_ns);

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

/* Threads wait at a gate until all exist, so that none waits later for one that never started. */
typedef enum {
    GATE_CLOSED,
    GATE_OPEN,
    GATE_ABANDONED,
} Gate;

static bool (*team_body)(int index);
static _Atomic Gate gate;
static atomic_bool any_failed;
static int64_t opened_ns;

static void run_member(int index)
{
    while (gate == GATE_CLOSED)
        platform_thread_yield();
    if (gate == GATE_OPEN && !team_body(index))
        any_failed = true;
}

bool bench_run_threads(int count, bool (*body)(int index))
{
    Thread *threads = bench_allocate(count, sizeof *threads);
    if (!threads)
        return false;
    team_body = body;
    gate = GATE_CLOSED;
    int started = 0;
    for (; started < count; started++) {
        threads[started] = (Thread){ .body = run_member, .index = started };
        if (!bench_check(platform_thread_start(&threads[started]), "start a thread"))
            break;
    }
    opened_ns = platform_monotonic_ns();
    gate = started == count ? GATE_OPEN : GATE_ABANDONED;
    for (int i = 0; i < started; i++)
        platform_thread_join(&threads[i]);
    free(threads);
    return started == count && !any_failed;
}

double bench_threads_elapsed_s(void)
{
    return (double)(platform_monotonic_ns() - opened_ns) / NS_PER_S;
}
