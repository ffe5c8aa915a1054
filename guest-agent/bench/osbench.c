/*
 * After OSBench: each test repeats a batch, and reports the fastest one's time for each event. That
 * hides the costs that come now and then, so the mean over the whole time is reported too.
 */
#include "bench/bench.h"

#define FILE_BYTES 32
#define NAME_ROOM 32
#define BLOCK_STEP 4
#define BLOCK_SIZES 32
#define BATCH_KEYS (KEY_SECONDS | KEY_BATCH)

/* What a batch holds on to between its two halves. */
typedef union {
    Thread *threads;
    intptr_t *children;
    char **blocks;
    char (*names)[NAME_ROOM];
} Items;

typedef bool Batch(Items items, size_t size);

static bool report_batches(const BenchOptions *options, Batch *batch, Items items, size_t size)
{
    int64_t first_ns = platform_monotonic_ns(), now_ns = first_ns, batches = 0;
    int64_t deadline_ns = now_ns + (int64_t)(bench_option(options, KEY_SECONDS, 5) * NS_PER_S);
    int64_t fastest_ns = INT64_MAX;
    do {
        int64_t started_ns = now_ns;
        if (!batch(items, size))
            return false;
        now_ns = platform_monotonic_ns();
        if (now_ns - started_ns < fastest_ns)
            fastest_ns = now_ns - started_ns;
        batches++;
    } while (now_ns < deadline_ns);
    bench_report("fastest-ns", (double)fastest_ns / (double)size);
    bench_report("mean-ns", (double)(now_ns - first_ns) / (double)batches / (double)size);
    return true;
}

static bool create_files(Items items, size_t size)
{
    static const char content[FILE_BYTES];
    size_t made = 0;
    while (made < size && bench_check(platform_create_file(items.names[made], content, FILE_BYTES),
                                      "create a file"))
        made++;
    for (size_t i = 0; i < made; i++)
        if (!bench_check(platform_delete_file(items.names[i]), "delete a file"))
            return false;
    return made == size;
}

static bool run_files(const BenchOptions *options)
{
    size_t size = (size_t)bench_option(options, KEY_BATCH, 65534);
    const Items items = { .names = bench_allocate(size, NAME_ROOM) };
    if (!items.names)
        return false;
    for (size_t i = 0; i < size; i++)
        snprintf(items.names[i], NAME_ROOM, "osbench-%zx", i);
    return report_batches(options, create_files, items, size);
}

static void do_nothing(int index)
{
    (void)index;
}

static bool create_threads(Items items, size_t size)
{
    size_t made = 0;
    for (; made < size; made++) {
        items.threads[made].body = do_nothing;
        if (!bench_check(platform_thread_start(&items.threads[made]), "start a thread"))
            break;
    }
    for (size_t i = 0; i < made; i++)
        platform_thread_join(&items.threads[i]);
    return made == size;
}

static bool run_threads(const BenchOptions *options)
{
    size_t size = (size_t)bench_option(options, KEY_BATCH, 100);
    const Items items = { .threads = bench_allocate(size, sizeof(Thread)) };
    return items.threads && report_batches(options, create_threads, items, size);
}

static bool create_children(ChildKind kind, intptr_t *children, size_t size)
{
    size_t made = 0, failed = 0;
    while (made < size &&
           bench_check(platform_child_start(kind, &children[made]), "start a process"))
        made++;
    for (size_t i = 0; i < made; i++)
        failed += !platform_child_wait(children[i]);
    return failed > 0 ? bench_fail("%zu of %zu processes failed", failed, made) : made == size;
}

static bool create_processes(Items items, size_t size)
{
    return create_children(CHILD_EXITS, items.children, size);
}

static bool launch_programs(Items items, size_t size)
{
    return create_children(CHILD_LAUNCHES, items.children, size);
}

static bool report_children(const BenchOptions *options, Batch *batch)
{
    size_t size = (size_t)bench_option(options, KEY_BATCH, 100);
    const Items items = { .children = bench_allocate(size, sizeof(intptr_t)) };
    return items.children && report_batches(options, batch, items, size);
}

static bool run_processes(const BenchOptions *options)
{
    return report_children(options, create_processes);
}

static bool run_programs(const BenchOptions *options)
{
    return report_children(options, launch_programs);
}

static bool allocate_blocks(Items items, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        items.blocks[i] = malloc((i % BLOCK_SIZES + 1) * BLOCK_STEP);
        if (!items.blocks[i])
            return bench_fail("there is no memory for %zu blocks", size);
        items.blocks[i][0] = 1;
    }
    bench_keep(items.blocks);
    for (size_t i = 0; i < size; i++)
        free(items.blocks[i]);
    return true;
}

static bool run_memory(const BenchOptions *options)
{
    size_t size = (size_t)bench_option(options, KEY_BATCH, 1e6);
    const Items items = { .blocks = bench_allocate(size, sizeof(char *)) };
    return items.blocks && report_batches(options, allocate_blocks, items, size);
}

const Benchmark osbench_benchmarks[] = {
    { "osbench-files", "create and delete files", BATCH_KEYS, .run = run_files },
    { "osbench-threads", "start and join threads", BATCH_KEYS, .run = run_threads },
    { "osbench-processes", "start and reap processes", BATCH_KEYS, .run = run_processes },
    { "osbench-programs", "launch a small program", BATCH_KEYS, .run = run_programs },
    { "osbench-memory", "allocate and free small blocks", BATCH_KEYS, .run = run_memory },
    { 0 },
};
