/*
 * After ebizzy: threads allocate a buffer, copy a shared array into it, find one key and free it.
 * The array and the key are random, and the allocator keeps its default settings.
 */
#include "bench/table.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define ARRAYS 10
#define ARRAY_BYTES ((size_t)512 * 1024)
#define RECORDS (ARRAY_BYTES / sizeof(uint64_t))
#define SEARCHES_PER_CLOCK_READING 16

static uint64_t *records;
static double wanted_s;
static _Atomic uint64_t searches;

static int compare_records(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool search_once(uint64_t *random)
{
    uint64_t first = bench_random(random, ARRAYS) * RECORDS;
    uint64_t position = bench_random(random, RECORDS);
    uint64_t key = first + position;
    uint64_t *copy = malloc(ARRAY_BYTES);
    if (!copy)
        return bench_fail("there is no memory for a copy of the records");
    memcpy(copy, records + first, ARRAY_BYTES);
    bench_keep(copy);
    bool found = bsearch(&key, copy, RECORDS, sizeof key, compare_records) == copy + position;
    free(copy);
    return found || bench_fail("a record was not where it belongs");
}

static bool keep_searching(int index)
{
    uint64_t random = index, done = 0;
    do {
        for (int i = 0; i < SEARCHES_PER_CLOCK_READING; i++, done++)
            if (!search_once(&random))
                return false;
    } while (bench_threads_elapsed_s() < wanted_s);
    searches += done;
    return true;
}

bool bench_ebizzy(const BenchOptions *options)
{
    wanted_s = bench_option(options, "seconds", 1);
    records = bench_allocate(ARRAYS, ARRAY_BYTES);
    if (!records)
        return false;
    for (size_t i = 0; i < ARRAYS * RECORDS; i++)
        records[i] = i;
    if (!bench_run_threads((int)bench_option(options, "threads", 2), keep_searching))
        return false;
    bench_report("records-per-s", (double)searches / bench_threads_elapsed_s());
    return true;
}
