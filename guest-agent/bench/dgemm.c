/*
 * After ACES DGEMM without a BLAS: C += A x B by the plain triple loop, the rows shared among
 * threads. The inner loop walks down a column of B, so caches and the TLB set the speed.
 */
#include "bench/table.h"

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

bool bench_dgemm(const BenchOptions *options)
{
    job.order = (size_t)bench_option(options, "order", 3072);
    job.threads = (int)bench_option(options, "threads", 1);
    job.passes = (uint64_t)bench_option(options, "count", 0);
    job.wanted_s = bench_option(options, "seconds", 1);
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
