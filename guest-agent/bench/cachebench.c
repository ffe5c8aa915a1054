/*
 * After CacheBench: the mean rate of sweeping arrays of 256 bytes to 64 KiB. The array is volatile,
 * so each element is one 8-byte access whatever the compiler's flags.
 */
#include "bench/table.h"
#include "platform/platform.h"

#define SMALLEST_BYTES 256
#define SIZES_PER_DOUBLING 3
#define SIZES 25
#define BYTES_PER_MIB 1048576.0

static volatile double *array;
static size_t length;

static size_t length_of_size(int size)
{
    size_t power = (size_t)SMALLEST_BYTES << size / SIZES_PER_DOUBLING;
    return (power + power * (size % SIZES_PER_DOUBLING) / SIZES_PER_DOUBLING) / sizeof *array;
}

static bool check_total(double total, double expected)
{
    return total == expected || bench_fail("the array gave %.0f, not %.0f", total, expected);
}

static bool repeat_read(uint64_t count)
{
    const volatile double *end = array + length;
    double sum = 0;
    for (uint64_t i = 0; i < count; i++)
        for (const volatile double *element = array; element < end; element++)
            sum += *element;
    return check_total(sum, (double)count * (double)length);
}

static bool repeat_write(uint64_t count)
{
    volatile double *end = array + length;
    for (uint64_t i = 0; i < count; i++)
        for (volatile double *element = array; element < end; element++)
            *element = 2;
    return check_total(end[-1], 2);
}

static bool repeat_modify(uint64_t count)
{
    volatile double *end = array + length;
    double before = end[-1];
    for (uint64_t i = 0; i < count; i++)
        for (volatile double *element = array; element < end; element++)
            *element += 1;
    return check_total(end[-1], before + (double)count);
}

/* `count` and `seconds` are for each size. */
static bool sweep(const BenchOptions *options, BenchRepeat *repeat, int accesses_per_element)
{
    array = bench_allocate(length_of_size(SIZES - 1), sizeof *array);
    if (!array)
        return false;
    double sum_of_rates = 0;
    for (int size = 0; size < SIZES; size++) {
        length = length_of_size(size);
        for (size_t i = 0; i < length; i++)
            array[i] = 1;
        double each_ns;
        if (!bench_time_loop(options, repeat, &each_ns))
            return false;
        double mib = (double)(length * sizeof *array * accesses_per_element) / BYTES_PER_MIB;
        sum_of_rates += mib * NS_PER_S / each_ns;
    }
    bench_report("mib-per-s", sum_of_rates / SIZES);
    return true;
}

bool bench_cachebench_read(const BenchOptions *options)
{
    return sweep(options, repeat_read, 1);
}

bool bench_cachebench_write(const BenchOptions *options)
{
    return sweep(options, repeat_write, 1);
}

bool bench_cachebench_modify(const BenchOptions *options)
{
    return sweep(options, repeat_modify, 2);
}
