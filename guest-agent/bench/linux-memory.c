/*
 * The costs of paging, which a guest pays on two levels. All of it uses ordinary pages, whatever
 * the kernel's setting for huge ones, so that a guest and its host do the same work.
 */
#include "bench/bench.h"

#define PAGE_BYTES ((size_t)4096)
#define LINE_BYTES 64
#define MOST_MIB 4096

static char *area;
static size_t area_bytes;
static double wanted_s;
static int thread_count;

static bool map_area(size_t bytes)
{
    area_bytes = bytes;
    return bench_check(platform_map_pages(bytes, &area), "map memory") &&
           bench_check(platform_forbid_huge_pages(area, bytes), "turn off huge pages");
}

/* At most half of `memory=`. A power of two stays the same when the machine's size wavers. */
static bool map_large_area(const BenchOptions *options)
{
    size_t mib = MOST_MIB;
    while (mib > 1 && (double)mib > bench_option(options, KEY_MEMORY, 2048) / 2)
        mib /= 2;
    bench_report("mib", (double)mib);
    return map_area(mib << 20);
}

static void touch_pages(size_t first, size_t end)
{
    for (size_t page = first; page < end; page++)
        area[page * PAGE_BYTES] = 1;
    bench_keep(area);
}

static bool drop_pages(size_t first, size_t count)
{
    return bench_check(platform_drop_pages(area + first * PAGE_BYTES, count * PAGE_BYTES),
                       "give back memory");
}

/* Each stretch of pages is given back and touched again, round and round the area. */
#define STRETCH_PAGES 256

static bool repeat_fault(uint64_t count)
{
    static size_t page;
    for (uint64_t i = 0; i < count; i++) {
        if (page % STRETCH_PAGES == 0 && !drop_pages(page, STRETCH_PAGES))
            return false;
        touch_pages(page, page + 1);
        page = (page + 1) % (area_bytes / PAGE_BYTES);
    }
    return true;
}

static bool run_page_faults(const BenchOptions *options)
{
    if (!map_large_area(options))
        return false;
    touch_pages(0, area_bytes / PAGE_BYTES);
    return bench_report_loop(options, repeat_fault, "ns-per-fault");
}

#define READS_PER_CLOCK_READING 4096

static _Atomic uint64_t reads;

/* Each thread touches its share first, which spreads the area over the NUMA nodes. */
static bool touch_share(int index)
{
    size_t pages = area_bytes / PAGE_BYTES;
    touch_pages(pages * index / thread_count, pages * (index + 1) / thread_count);
    return true;
}

/* Each address depends on the byte that was read before, so no two page walks overlap. */
static bool keep_reading(int index)
{
    uint64_t random = index * UINT64_C(0x9e3779b97f4a7c15), done = 0;
    uint32_t lines = (uint32_t)(area_bytes / LINE_BYTES);
    do {
        for (int i = 0; i < READS_PER_CLOCK_READING; i++, done++) {
            size_t line = bench_random(&random, lines);
            random += ((const volatile uint8_t *)area)[line * LINE_BYTES];
        }
    } while (bench_threads_elapsed_s() < wanted_s);
    reads += done;
    return true;
}

static bool run_random_access(const BenchOptions *options)
{
    thread_count = (int)bench_option(options, KEY_THREADS, 1);
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    if (!map_large_area(options) || !bench_run_threads(thread_count, touch_share) ||
        !bench_run_threads(thread_count, keep_reading))
        return false;
    bench_report("reads-per-s", (double)reads / bench_threads_elapsed_s());
    return true;
}

/*
 * When a page goes away, the kernel interrupts each CPU that is running a thread of the process,
 * and waits for all of them. So one thread drops a page while the others only keep their CPUs.
 */

static struct {
    const BenchOptions *options;
    CpuRange cpus;
    atomic_int spinning;
    atomic_bool finished;
} shootdown;

static bool repeat_shootdown(uint64_t count)
{
    for (uint64_t i = 0; i < count && !shootdown.finished; i++) {
        touch_pages(0, 1);
        if (!drop_pages(0, 1))
            return false;
    }
    return !shootdown.finished;
}

static bool shoot_or_spin(int index)
{
    int cpu = shootdown.cpus.numbers[index % shootdown.cpus.count];
    bool succeeded = bench_check(platform_thread_pin(cpu), "pin a thread");
    if (succeeded && index == 0) {
        while (shootdown.spinning < thread_count - 1 && !shootdown.finished)
            platform_thread_yield();
        succeeded = bench_report_loop(shootdown.options, repeat_shootdown, "ns-per-shootdown");
    } else if (succeeded) {
        shootdown.spinning++;
        while (!shootdown.finished)
            bench_pause();
    }
    shootdown.finished = true;
    return succeeded;
}

static bool run_tlb_shootdown(const BenchOptions *options)
{
    if (!bench_check(platform_allowed_cpus(&shootdown.cpus), "list the CPUs"))
        return false;
    shootdown.options = options;
    thread_count = (int)bench_option(options, KEY_THREADS, shootdown.cpus.count);
    return map_area(PAGE_BYTES) && bench_run_threads(thread_count, shoot_or_spin);
}

const Benchmark memory_benchmarks[] = {
    { "page-faults", "touch pages that are not there", LOOP_KEYS | KEY_MEMORY,
      .run = run_page_faults },
    { "random-access", "read at random from a large area", KEY_SECONDS | KEY_THREADS | KEY_MEMORY,
      .run = run_random_access },
    { "tlb-shootdown", "drop a page under running threads", LOOP_KEYS | KEY_THREADS,
      .run = run_tlb_shootdown },
    { 0 },
};
