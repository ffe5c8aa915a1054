/*
 * Short parallel phases with a barrier between them, as in an OpenMP renderer. Each phase waits for
 * the slowest thread, so a vCPU that is off its core holds up all the others. Every thread has a
 * band of the same size, so a phase lasts as long on a large guest as on a small one.
 */
#include "bench/bench.h"

/* About 1.5 ms of work, as a frame of the reference's renderer was. */
#define BAND_PIXELS ((size_t)32768)
#define STEPS_PER_PIXEL 48
#define STEP_FACTOR 1664525U
#define STEP_OFFSET 1013904223U
/*
 * A waiter spins this long, and then sleeps. A guest cannot see that two of its vCPUs share a CPU,
 * and only by sleeping does it hand that CPU over before the host's time slice ends.
 */
#define SPIN_NS 200000

static struct {
    int threads;
    size_t pixels;
    double wanted_s;
    uint32_t *images[2];
    atomic_uint last_phase; /* 0 until it is known */
} team;

/* Apart, so that an arrival does not disturb those that spin. */
static _Alignas(64) atomic_int arrived;
static _Alignas(64) atomic_int sleeping;
static _Alignas(64) atomic_uint finished_phase;

static void wait_for_all(unsigned phase)
{
    if (atomic_fetch_add(&arrived, 1) + 1 == team.threads) {
        arrived = 0;
        finished_phase = phase;
        if (sleeping > 0)
            platform_wake_all(&finished_phase);
        return;
    }
    int64_t deadline_ns = platform_monotonic_ns() + SPIN_NS;
    while (finished_phase != phase && platform_monotonic_ns() < deadline_ns)
        bench_pause();
    while (finished_phase != phase) {
        sleeping++;
        platform_sleep_while(&finished_phase, phase - 1);
        sleeping--;
    }
}

/* Mirrors the image, so that a thread reads what another wrote in the phase before. */
static void shade_band(int thread, unsigned phase)
{
    const uint32_t *from = team.images[(phase - 1) % 2];
    uint32_t *to = team.images[phase % 2];
    for (size_t i = BAND_PIXELS * thread; i < BAND_PIXELS * (thread + 1); i++) {
        uint32_t pixel = from[team.pixels - 1 - i];
        for (int step = 0; step < STEPS_PER_PIXEL; step++) {
            pixel = pixel * STEP_FACTOR + STEP_OFFSET;
            /* Or the compiler would fold the steps into one. */
            __asm__ volatile("" : "+r"(pixel));
        }
        to[i] = pixel;
    }
}

static bool run_phases(int thread)
{
    for (unsigned phase = 1;; phase++) {
        shade_band(thread, phase);
        if (thread == 0 && bench_threads_elapsed_s() >= team.wanted_s)
            team.last_phase = phase;
        wait_for_all(phase);
        if (team.last_phase == phase)
            return true;
    }
}

static bool run_barrier_phases(const BenchOptions *options)
{
    CpuRange cpus;
    if (!bench_check(platform_allowed_cpus(&cpus), "list the CPUs"))
        return false;
    team.threads = (int)bench_option(options, KEY_THREADS, cpus.count);
    team.pixels = BAND_PIXELS * team.threads;
    team.wanted_s = bench_option(options, KEY_SECONDS, 1);
    team.images[0] = bench_allocate(2 * team.pixels, sizeof(uint32_t));
    if (!team.images[0])
        return false;
    team.images[1] = team.images[0] + team.pixels;
    if (!bench_run_threads(team.threads, run_phases))
        return false;
    double elapsed_s = bench_threads_elapsed_s();

    /* All pixels start as 0 and take the same steps, unless a thread ran ahead of the barrier. */
    uint64_t phases = team.last_phase;
    uint32_t expected = 0;
    for (uint64_t step = 0; step < phases * STEPS_PER_PIXEL; step++)
        expected = expected * STEP_FACTOR + STEP_OFFSET;
    for (size_t i = 0; i < team.pixels; i++)
        if (team.images[phases % 2][i] != expected)
            return bench_fail("pixel %zu is wrong", i);
    bench_report("phases-per-s", (double)phases / elapsed_s);
    bench_report("bands-per-s", (double)phases * team.threads / elapsed_s);
    return true;
}

const Benchmark barrier_benchmarks[] = {
    { "barrier-phases", "short parallel phases", KEY_SECONDS | KEY_THREADS,
      .run = run_barrier_phases },
    { 0 },
};
