/*
 * After glibc's own benchmarks: the time of one call, over fixed inputs. Each goes through a
 * volatile pointer, or the compiler would put an instruction in its place.
 */
#include "bench/bench.h"

#include <math.h>

#define INPUTS 64
#define INT_BITS 32
#define TOLERANCE 1e-12

/* From 1/16 to 4. */
static double inputs[INPUTS];

static bool check_result(const char *function, double result, double expected)
{
    return fabs(result - expected) <= TOLERANCE * expected ||
           bench_fail("%s gave %.17g, not %.17g", function, result, expected);
}

/* 1 + 2 + ... + period, over and over, for `count` terms. */
static uint64_t sum_of_positions(uint64_t count, uint64_t period)
{
    uint64_t rest = count % period;
    return count / period * (period * (period + 1) / 2) + rest * (rest + 1) / 2;
}

static bool repeat_ffs(uint64_t count)
{
    int (*volatile function)(int) = ffs;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += function((int)(1U << i % INT_BITS));
    return check_result("ffs", (double)sum, (double)sum_of_positions(count, INT_BITS));
}

static bool repeat_ffsll(uint64_t count)
{
    int (*volatile function)(long long) = ffsll;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < count; i++)
        sum += function((long long)(1ULL << i % INPUTS));
    return check_result("ffsll", (double)sum, (double)sum_of_positions(count, INPUTS));
}

static bool repeat_once(uint64_t count)
{
    return platform_initialise_once(count) == 1 || bench_fail("initialisation did not happen once");
}

/* Adding up the results would chain the calls together, so only one more, at 1/2, is checked. */
static bool repeat_unary(double (*volatile function)(double), uint64_t count, const char *name,
                         double at_one_half)
{
    for (uint64_t i = 0; i < count; i++)
        function(inputs[i % INPUTS]);
    return check_result(name, function(0.5), at_one_half);
}

static bool repeat_exp(uint64_t count)
{
    return repeat_unary(exp, count, "exp", 1.6487212707001282);
}

static bool repeat_sqrt(uint64_t count)
{
    return repeat_unary(sqrt, count, "sqrt", 0.7071067811865476);
}

static bool repeat_tanh(uint64_t count)
{
    return repeat_unary(tanh, count, "tanh", 0.46211715726000974);
}

static bool repeat_modf(uint64_t count)
{
    double (*volatile function)(double, double *) = modf;
    double whole;
    for (uint64_t i = 0; i < count; i++)
        function(inputs[i % INPUTS], &whole);
    return check_result("modf", function(2.75, &whole), 0.75);
}

static bool report_calls(const BenchOptions *options)
{
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = (i + 1) / 16.0;
    return bench_report_loop(options, options->repeat, "ns-per-call");
}

const Benchmark glibc_benchmarks[] = {
    { "glibc-ffs", "call ffs", LOOP_KEYS, report_calls, repeat_ffs },
    { "glibc-ffsll", "call ffsll", LOOP_KEYS, report_calls, repeat_ffsll },
    { "glibc-pthread-once", "call pthread_once", LOOP_KEYS, report_calls, repeat_once },
    { "glibc-exp", "call exp", LOOP_KEYS, report_calls, repeat_exp },
    { "glibc-modf", "call modf", LOOP_KEYS, report_calls, repeat_modf },
    { "glibc-sqrt", "call sqrt", LOOP_KEYS, report_calls, repeat_sqrt },
    { "glibc-tanh", "call tanh", LOOP_KEYS, report_calls, repeat_tanh },
    { 0 },
};
