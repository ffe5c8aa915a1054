/* How long a thread on an idle CPU takes to run, once another thread or a timer has woken it. */
#include "bench/bench.h"

/*
 * KVM polls a halted vCPU for 200 us by default, and only then gives up its CPU. After this long a
 * wake-up takes the whole way through the host's scheduler, where the conditional flush happens.
 */
#define IDLE_NS NS_PER_MS

static double wanted_s;

static struct {
    CpuRange cpus;
    atomic_uint turn; /* odd while the sleeper has the turn */
    _Atomic int64_t woken_ns;
    atomic_bool finished;
    Latencies latencies;
} pair;

/* Returns false once the other side has finished. */
static bool await_turn(unsigned parity)
{
    for (unsigned turn = pair.turn; turn % 2 != parity && !pair.finished; turn = pair.turn)
        platform_sleep_while(&pair.turn, turn);
    return !pair.finished;
}

static void pass_turn(void)
{
    pair.turn++;
    platform_wake_all(&pair.turn);
}

static void be_sleeper(void)
{
    while (await_turn(1)) {
        latency_add(&pair.latencies, platform_monotonic_ns() - pair.woken_ns);
        pass_turn();
    }
}

static void be_waker(void)
{
    do {
        /* It spins, since a timer of its own would be measured too. */
        int64_t now_ns = platform_monotonic_ns();
        for (int64_t due_ns = now_ns + IDLE_NS; now_ns < due_ns;)
            now_ns = platform_monotonic_ns();
        pair.woken_ns = now_ns;
        pass_turn();
    } while (await_turn(0) && bench_threads_elapsed_s() < wanted_s);
}

static bool take_side(int index)
{
    int cpu = index == 0 ? pair.cpus.first : pair.cpus.last;
    bool is_pinned = bench_check(platform_thread_pin(cpu), "pin a thread");
    if (is_pinned && index == 0)
        be_waker();
    else if (is_pinned)
        be_sleeper();
    pair.finished = true;
    pass_turn();
    return is_pinned;
}

static bool run_wake_up(const BenchOptions *options)
{
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    if (!bench_check(platform_allowed_cpus(&pair.cpus), "list the CPUs") ||
        !bench_run_threads(2, take_side))
        return false;
    latency_report(&pair.latencies);
    return true;
}

/*
 * After cyclictest: a thread on each CPU sleeps until the next millisecond, and notes how late it
 * is. The original needs real-time priority, which place host cannot give. It also skips the
 * periods that a stall has swallowed, whereas here each of them counts as late.
 */

static struct {
    int threads;
    CpuRange cpus;
    Latencies *latencies; /* one for each thread */
} cycle;

static bool keep_time(int index)
{
    if (!bench_check(platform_thread_pin(cycle.cpus.numbers[index % cycle.cpus.count]),
                     "pin a thread") ||
        !bench_check(platform_make_timers_exact(), "ask for exact timers"))
        return false;
    /* The threads' moments are spread over the period, so that they do not wake together. */
    int64_t period = platform_monotonic_ns() / IDLE_NS + 2;
    int64_t offset_ns = IDLE_NS * index / cycle.threads;
    for (int64_t last = period + (int64_t)(wanted_s * NS_PER_S / IDLE_NS); period <= last;
         period++) {
        int64_t due_ns = period * IDLE_NS + offset_ns;
        int64_t now_ns = platform_monotonic_ns();
        for (; now_ns < due_ns; now_ns = platform_monotonic_ns())
            platform_sleep_until(due_ns);
        latency_add(&cycle.latencies[index], now_ns - due_ns);
    }
    return true;
}

static bool run_cyclictest(const BenchOptions *options)
{
    if (!bench_check(platform_allowed_cpus(&cycle.cpus), "list the CPUs"))
        return false;
    wanted_s = bench_option(options, KEY_SECONDS, 1);
    cycle.threads = (int)bench_option(options, KEY_THREADS, cycle.cpus.count);
    cycle.latencies = bench_allocate(cycle.threads, sizeof(Latencies));
    if (!cycle.latencies || !bench_run_threads(cycle.threads, keep_time))
        return false;
    for (int i = 1; i < cycle.threads; i++)
        latency_merge(cycle.latencies, &cycle.latencies[i]);
    latency_report(cycle.latencies);
    return true;
}

const Benchmark waking_benchmarks[] = {
    { "wake-up", "wake a thread on an idle CPU", KEY_SECONDS, .run = run_wake_up },
    { "cyclictest", "wake on a timer, on each CPU", KEY_SECONDS | KEY_THREADS,
      .run = run_cyclictest },
    { 0 },
};
