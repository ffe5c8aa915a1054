/* The benchmarks that compute on arrays, and stay out of the kernel. */
#include "bench/bench.h"

/*
 * After CacheBench: the mean rate of sweeping arrays of 256 bytes to 64 KiB. The array is volatile,
 * so each element is one 8-byte access whatever the compiler's flags.
 */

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
static bool run_cachebench(const BenchOptions *options)
{
    int accesses_per_element = options->repeat == repeat_modify ? 2 : 1;
    array = bench_allocate(length_of_size(SIZES - 1), sizeof *array);
    if (!array)
        return false;
    double sum_of_rates = 0;
    for (int size = 0; size < SIZES; size++) {
        length = length_of_size(size);
        for (size_t i = 0; i < length; i++)
            array[i] = 1;
        double each_ns;
        if (!bench_time_loop(options, options->repeat, &each_ns))
            return false;
        double mib = (double)(length * sizeof *array * accesses_per_element) / BYTES_PER_MIB;
        sum_of_rates += mib * NS_PER_S / each_ns;
    }
    bench_report("mib-per-s", sum_of_rates / SIZES);
    return true;
}

/*
 * After ACES DGEMM without a BLAS: C += A x B by the plain triple loop, the rows shared among
 * threads. The inner loop walks down a column of B, so caches and the TLB set the speed.
 */

/* Elements are small whole numbers, so that every sum is exact and can be checked. */
#define ELEMENT_LIMIT 4

static struct {
    size_t order;
    int threads;
    uint64_t passes; /* 0: as many rows as fit into `wanted_s` */
    double wanted_s;
    double *a, *b, *c;
    uint64_t *row_passes;
} job;

static size_t first_row(int thread)
{
    return job.order * thread / job.threads;
}

/* Each thread touches its own rows first, which places them on its NUMA node. */
static bool fill_rows(int thread)
{
    for (size_t row = first_row(thread); row < first_row(thread + 1); row++) {
        uint64_t random = row;
        for (size_t i = row * job.order; i < (row + 1) * job.order; i++) {
            job.a[i] = 1 + bench_random(&random, ELEMENT_LIMIT);
            job.b[i] = 1 + bench_random(&random, ELEMENT_LIMIT);
            job.c[i] = 1;
        }
    }
    return true;
}

static void multiply_row(size_t row)
{
    const size_t order = job.order;
    const double *a = job.a + row * order, *b = job.b;
    double *c = job.c + row * order;
    for (size_t column = 0; column < order; column++) {
        double sum = 0;
        for (size_t k = 0; k < order; k++)
            sum += a[k] * b[k * order + column];
        c[column] += sum;
        /* Swapping the loops would make this another test. */
        bench_keep(c);
    }
    job.row_passes[row]++;
}

static bool multiply_rows(int thread)
{
    size_t first = first_row(thread), rows = first_row(thread + 1) - first;
    for (uint64_t done = 0; rows > 0;) {
        multiply_row(first + done++ % rows);
        if (job.passes ? done / rows == job.passes : bench_threads_elapsed_s() >= job.wanted_s)
            break;
    }
    return true;
}

static double row_sum(const double *matrix, size_t row)
{
    double sum = 0;
    for (size_t i = 0; i < job.order; i++)
        sum += matrix[row * job.order + i];
    return sum;
}

/* The row sums of A x B are A times the row sums of B. */
static bool check_product(void)
{
    double *b_sums = bench_allocate(job.order, sizeof *b_sums);
    if (!b_sums)
        return false;
    for (size_t row = 0; row < job.order; row++)
        b_sums[row] = row_sum(job.b, row);
    for (size_t row = 0; row < job.order; row++) {
        double added = 0;
        for (size_t k = 0; k < job.order; k++)
            added += job.a[row * job.order + k] * b_sums[k];
        if (row_sum(job.c, row) != (double)job.order + added * (double)job.row_passes[row])
            return bench_fail("row %zu of the product is wrong", row);
    }
    return true;
}

static bool run_dgemm(const BenchOptions *options)
{
    job.order = (size_t)bench_option(options, KEY_ORDER, 3072);
    job.threads = (int)bench_option(options, KEY_THREADS, 1);
    job.passes = (uint64_t)bench_option(options, KEY_COUNT, 0);
    job.wanted_s = bench_option(options, KEY_SECONDS, 1);
    size_t elements = job.order * job.order;
    job.a = bench_allocate(3 * elements, sizeof *job.a);
    job.row_passes = job.a ? bench_allocate(job.order, sizeof *job.row_passes) : NULL;
    if (!job.row_passes)
        return false;
    job.b = job.a + elements;
    job.c = job.b + elements;
    if (!bench_run_threads(job.threads, fill_rows) ||
        !bench_run_threads(job.threads, multiply_rows))
        return false;
    double elapsed_s = bench_threads_elapsed_s();
    if (!check_product())
        return false;
    double operations = 0;
    for (size_t row = 0; row < job.order; row++)
        operations += (double)job.row_passes[row] * 2 * (double)(elements + job.order);
    bench_report("gflop-per-s", operations / elapsed_s / 1e9);
    return true;
}

const Benchmark array_benchmarks[] = {
    { "cachebench-read", "sum arrays of 25 sizes", LOOP_KEYS, run_cachebench, repeat_read },
    { "cachebench-write", "fill them", LOOP_KEYS, run_cachebench, repeat_write },
    { "cachebench-modify", "add to them", LOOP_KEYS, run_cachebench, repeat_modify },
    { "dgemm", "multiply matrices", LOOP_KEYS | KEY_THREADS | KEY_ORDER, .run = run_dgemm },
    { 0 },
};
