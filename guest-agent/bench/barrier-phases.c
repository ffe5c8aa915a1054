/*
 * Short parallel phases with a spinning barrier between them, as in an OpenMP renderer. Each phase
 * waits for the slowest thread, so a vCPU that is off its core holds up all the others.
 */
#include "bench/bench.h"

#define PIXELS ((size_t)800 * 600)
#define STEPS_PER_PIXEL 8
#define STEP_FACTOR 1664525U
#define STEP_OFFSET 1013904223U
/* A thread spins this often before it yields: briefly, if the threads outnumber the CPUs. */
#define PATIENT_SPINS 300000
#define CROWDED_SPINS 100

static struct {
    int threads;
    int spins;
    double wanted_s;
    uint32_t *images[2];
    _Atomic uint64_t last_phase; /* 0 until it is known */
} team;

/* Apart, so that an arrival does not disturb those that spin. */
static _Alignas(64) atomic_int arrived;
static _Alignas(64) _Atomic uint64_t finished_phase;

static void wait_for_all(uint64_t phase)
{
    if (atomic_fetch_add(&arrived, 1) + 1 == team.threads) {
        arrived = 0;
        finished_phase = phase;
    }
    for (int64_t spins = 0; finished_phase < phase; spins++) {
        if (spins < team.spins)
            bench_pause();
        else
            platform_thread_yield();
    }
}

/* Mirrors the image, so that a thread reads what another wrote in the phase before. */
static void shade_band(int thread, uint64_t phase)
{
    const uint32_t *from = team.images[(phase - 1) % 2];
    uint32_t *to = team.images[phase % 2];
    size_t end = PIXELS * (thread + 1) / team.threads;
    for (size_t i = PIXELS * thread / team.threads; i < end; i++) {
        uint32_t pixel = from[PIXELS - 1 - i];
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
    for (uint64_t phase = 1;; phase++) {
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
    team.spins = team.threads > cpus.count ? CROWDED_SPINS : PATIENT_SPINS;
    team.wanted_s = bench_option(options, KEY_SECONDS, 1);
    team.images[0] = bench_allocate(2 * PIXELS, sizeof(uint32_t));
    if (!team.images[0])
        return false;
    team.images[1] = team.images[0] + PIXELS;
    if (!bench_run_threads(team.threads, run_phases))
        return false;
    double elapsed_s = bench_threads_elapsed_s();

    /* All pixels start as 0 and take the same steps, unless a thread ran ahead of the barrier. */
    uint64_t phases = team.last_phase;
    uint32_t expected = 0;
    for (uint64_t step = 0; step < phases * STEPS_PER_PIXEL; step++)
        expected = expected * STEP_FACTOR + STEP_OFFSET;
    for (size_t i = 0; i < PIXELS; i++)
        if (team.images[phases % 2][i] != expected)
            return bench_fail("pixel %zu is wrong", i);
    bench_report("phases-per-s", (double)phases / elapsed_s);
    return true;
}

const Benchmark barrier_benchmarks[] = {
    { "barrier-phases", "short parallel phases", KEY_SECONDS | KEY_THREADS,
      .run = run_barrier_phases },
    { 0 },
};
