/* The benchmarks whose threads work the memory allocator. */
#include "bench/bench.h"

/* After t-test1: short-lived threads, two at a time, each working the allocator at random. */

#define LANES 2
#define LARGEST_BLOCK 10000
#define SLOTS ((64 << 20) / (LARGEST_BLOCK * LANES))
#define BURST_LIMIT 30
#define REALLOCATED_BELOW 2000
#define ALIGNMENTS 4

/* Of KINDS allocations, this many are of each kind. The rest are plain. */
enum {
    KINDS = 1024,
    KIND_ALIGNED = 4,
    KIND_ZEROED = 16,
    KIND_REALLOCATED = 80,
};

typedef struct {
    char *block;
    size_t size;
} Slot;

/* Threads follow one another in a lane. */
typedef struct {
    _Alignas(64) uint64_t random;
    bool succeeded;
} Lane;

static Lane lanes[LANES];
static uint64_t thread_count, action_count;

static void empty_slot(Slot *slot)
{
    free(slot->block);
    *slot = (Slot){ 0 };
}

static char *allocate(size_t size, uint32_t kind)
{
    if (kind < KIND_ALIGNED) {
        size_t alignment = sizeof(char *) << kind % ALIGNMENTS;
        return platform_allocate_aligned(alignment, (size + alignment - 1) / alignment * alignment);
    }
    return kind < KIND_ALIGNED + KIND_ZEROED ? calloc(size, 1) : malloc(size);
}

static bool fill_slot(Slot *slot, uint64_t *random)
{
    size_t size = 1 + bench_random(random, LARGEST_BLOCK);
    uint32_t kind = bench_random(random, KINDS);
    bool reallocates = kind >= KINDS - KIND_REALLOCATED && slot->size < REALLOCATED_BELOW;
    if (!reallocates)
        empty_slot(slot);
    char *block = reallocates ? realloc(slot->block, size) : allocate(size, kind);
    if (!block)
        return bench_fail("there is no memory for a block of %zu bytes", size);
    bench_keep(block);
    *slot = (Slot){ block, size };
    return true;
}

static bool churn(Slot *slots, uint64_t *random)
{
    for (size_t i = 0; i < SLOTS; i++)
        if (bench_random(random, 2) && !fill_slot(&slots[i], random))
            return false;
    for (uint64_t done = 0; done < action_count;) {
        for (uint32_t left = bench_random(random, BURST_LIMIT); left > 0; left--, done++)
            empty_slot(&slots[bench_random(random, SLOTS)]);
        for (uint32_t left = bench_random(random, BURST_LIMIT); left > 0; left--, done++)
            if (!fill_slot(&slots[bench_random(random, SLOTS)], random))
                return false;
    }
    return true;
}

static void live_briefly(int index)
{
    Slot *slots = bench_allocate(SLOTS, sizeof *slots);
    lanes[index].succeeded = slots && churn(slots, &lanes[index].random);
    for (size_t i = 0; slots && i < SLOTS; i++)
        free(slots[i].block);
    free(slots);
}

static bool run_lane(int index)
{
    lanes[index].random = index;
    for (uint64_t i = index; i < thread_count; i += LANES) {
        Thread thread = { .body = live_briefly, .index = index };
        if (!bench_check(platform_thread_start(&thread), "start a thread"))
            return false;
        platform_thread_join(&thread);
        if (!lanes[index].succeeded)
            return false;
    }
    return true;
}

static bool run_t_test1(const BenchOptions *options)
{
    thread_count = (uint64_t)bench_option(options, KEY_COUNT, 500);
    action_count = (uint64_t)bench_option(options, KEY_ACTIONS, 10000);
    if (!bench_run_threads(LANES, run_lane))
        return false;
    bench_report("seconds", bench_threads_elapsed_s());
    return true;
}

/*
 * After ebizzy: threads allocate a buffer, copy a shared array into it, find one key and free it.
 * The array and the key are random. Each buffer comes from the kernel and goes back to it, so the
 * threads fault, contend for their address space and shoot down one another's TLBs. With malloc(),
 * which soon keeps such blocks for itself, only the copying would be left.
 */

#define ARRAYS 10
#define ARRAY_BYTES ((size_t)512 * 1024)
#define RECORDS (ARRAY_BYTES / sizeof(uint64_t))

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
    char *pages;
    if (!bench_check(platform_map_pages(ARRAY_BYTES, &pages), "map memory"))
        return false;
    uint64_t *copy = memcpy(pages, records + first, ARRAY_BYTES);
    bench_keep(copy);
    bool found = bsearch(&key, copy, RECORDS, sizeof key, compare_records) == copy + position;
    platform_unmap_pages(pages, ARRAY_BYTES);
    return found || bench_fail("a record was not where it belongs");
}

static bool keep_searching(int index)
{
    uint64_t random = index, done = 0;
    do {
        if (!search_once(&random))
            return false;
        done++;
    } while (bench_threads_elapsed_s() < wanted_s);
    searches += done;
    return true;
}

static bool run_ebizzy(const BenchOptions *options)
{
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    records = bench_allocate(ARRAYS, ARRAY_BYTES);
    if (!records)
        return false;
    for (size_t i = 0; i < ARRAYS * RECORDS; i++)
        records[i] = i;
    if (!bench_run_threads((int)bench_option(options, KEY_THREADS, 2), keep_searching))
        return false;
    bench_report("searches-per-s", (double)searches / bench_threads_elapsed_s());
    return true;
}

const Benchmark allocator_benchmarks[] = {
    { "t-test1", "allocate in short-lived threads", KEY_COUNT | KEY_ACTIONS, .run = run_t_test1 },
    { "ebizzy", "allocate, copy and search", KEY_SECONDS | KEY_THREADS, .run = run_ebizzy },
    { 0 },
};
