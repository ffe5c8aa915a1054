/* Loops around one exit, kernel entry or instruction, which only the agent for Linux has. */
#include "bench/bench.h"

#include <cpuid.h>
#include <immintrin.h>

#define CPUID_HYPERVISOR (1U << 31)
/* Firmware writes its progress there, and kernels use it as a delay. Reading it changes nothing. */
#define DIAGNOSTIC_PORT 0x80
/* Only the earliest timer reaches the hardware: this is well before the next tick, as a rule. */
#define TIMER_DELAY_NS 100000

static Stream timer;

/* KVM hands this on to QEMU. */
static bool repeat_port_read(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        __asm__ volatile("inb %0, %%al" : : "N"(DIAGNOSTIC_PORT) : "eax");
    return true;
}

static bool run_exit_port_io(const BenchOptions *options)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & CPUID_HYPERVISOR))
        return bench_fail("exit-port-io runs only in a guest, and CPUID shows no hypervisor");
    return bench_check(platform_allow_port(DIAGNOSTIC_PORT), "get access to the I/O port") &&
           bench_report_loop(options, repeat_port_read, "ns-per-exit");
}

static bool repeat_timer(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (!bench_check(platform_timer_set(timer, TIMER_DELAY_NS), "set the timer") ||
            !bench_check(platform_timer_set(timer, 0), "cancel the timer"))
            return false;
    return true;
}

static bool run_exit_timer(const BenchOptions *options)
{
    return bench_check(platform_timer_open(&timer), "get a high-resolution timer") &&
           bench_report_loop(options, repeat_timer, "ns-per-timer");
}

/* The target is on another core of the sender's socket, if there is one. */
static bool run_exit_ipi_near(const BenchOptions *options)
{
    CpuRange cpus;
    if (!bench_check(platform_allowed_cpus(&cpus), "list the CPUs"))
        return false;
    for (int i = 1; i < cpus.count; i++) {
        int cpu = cpus.numbers[i];
        if (platform_cpus_share(cpus.first, cpu, CPU_SOCKET) &&
            !platform_cpus_share(cpus.first, cpu, CPU_CORE)) {
            cpus.last = cpu;
            break;
        }
    }
    return mechanisms_time_interrupts(options, cpus);
}

/* After ctx_clock: the fewest counter ticks in which the kernel is entered and left. */

#define CPUID_EXTENDED_FEATURES 0x80000001
#define CPUID_RDTSCP (1U << 27)

static uint64_t fewest_ticks = UINT64_MAX;

/* RDTSCP waits for earlier instructions by itself. Serialising with CPUID would leave the guest. */
static uint64_t read_counter(void)
{
    uint32_t low, high;
    __asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "ecx", "memory");
    return (uint64_t)high << 32 | low;
}

static bool repeat_try(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t before = read_counter();
        bool refused = platform_invalid_system_call();
        uint64_t ticks = read_counter() - before;
        if (!refused)
            return bench_fail("the kernel did not refuse an invalid system call as unknown");
        if (ticks < fewest_ticks)
            fewest_ticks = ticks;
    }
    return true;
}

static bool run_ctx_clock(const BenchOptions *options)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(CPUID_EXTENDED_FEATURES, &eax, &ebx, &ecx, &edx) || !(edx & CPUID_RDTSCP))
        return bench_fail("this CPU lacks RDTSCP; give the guest a CPU model that has it");
    double each_ns;
    if (!bench_time_loop(options, repeat_try, &each_ns))
        return false;
    bench_report("fewest-ticks", (double)fewest_ticks);
    return true;
}

/* Loops for the mitigations that slow down instructions, and cost nothing on a kernel entry. */

#define LANES 8
#define TABLE_ITEMS 1024 /* which fit in the first cache */
#define HALF_CELLS 256
#define RDRAND_TRIES 1000

static int32_t table[TABLE_ITEMS];

/* Gather Data Sampling's microcode slows these. No gather waits for another's result. */
__attribute__((target("avx2"))) static bool repeat_gather(uint64_t count)
{
    const __m256i step = _mm256_set1_epi32(37);
    const __m256i mask = _mm256_set1_epi32(TABLE_ITEMS - 1);
    __m256i indices = _mm256_setr_epi32(0, 131, 262, 393, 524, 655, 786, 917);
    __m256i sums = _mm256_setzero_si256();
    bench_keep(table);
    for (uint64_t i = 0; i < count; i++) {
        sums = _mm256_add_epi32(sums, _mm256_i32gather_epi32(table, indices, sizeof table[0]));
        indices = _mm256_and_si256(_mm256_add_epi32(indices, step), mask);
    }
    int32_t result[LANES];
    _mm256_storeu_si256((__m256i *)result, sums);
    bench_keep(result);
    return true;
}

static bool run_gather(const BenchOptions *options)
{
    /* This also asks whether the kernel has enabled the registers. */
    if (!__builtin_cpu_supports("avx2"))
        return bench_fail("gather needs AVX2, which this CPU lacks or its kernel has turned off");
    for (int i = 0; i < TABLE_ITEMS; i++)
        table[i] = i;
    return bench_report_loop(options, repeat_gather, "ns-per-gather");
}

/* The SRBDS microcode slows this. The generator may have nothing ready, and is then asked again. */
__attribute__((target("rdrnd"))) static bool repeat_rdrand(uint64_t count)
{
    unsigned long long number;
    for (uint64_t i = 0; i < count; i++)
        for (int tries = 1; !_rdrand64_step(&number); tries++)
            if (tries == RDRAND_TRIES)
                return bench_fail("RDRAND gave no number in %d tries", RDRAND_TRIES);
    return true;
}

static bool run_rdrand(const BenchOptions *options)
{
    unsigned eax, ebx, ecx, edx;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_RDRND))
        return bench_fail("rdrand needs the RDRAND instruction, which this CPU lacks");
    return bench_report_loop(options, repeat_rdrand, "ns-per-number");
}

/*
 * Each store's address comes from the load before it, and no load reads what was stored. A CPU
 * that lets loads bypass stores overlaps the steps. Under the mitigation each waits for the last.
 */
static bool repeat_store_and_load(uint64_t count)
{
    static volatile uint32_t cells[2 * HALF_CELLS];
    for (uint64_t i = 0; i < count; i++) {
        uint32_t value = cells[i % HALF_CELLS];
        cells[HALF_CELLS + value * value % HALF_CELLS] = value;
    }
    return true;
}

static bool run_store_bypass(const BenchOptions *options)
{
    return bench_check(platform_forbid_store_bypass(), "ask for the store-bypass mitigation") &&
           bench_report_loop(options, repeat_store_and_load, "ns-per-step");
}

const Benchmark linux_mechanism_benchmarks[] = {
    { "exit-port-io", "read an I/O port; only in a guest", LOOP_KEYS, .run = run_exit_port_io },
    { "exit-timer", "set and cancel the local timer", LOOP_KEYS, .run = run_exit_timer },
    { "exit-ipi-near", "interrupt a CPU of the same socket", LOOP_KEYS, .run = run_exit_ipi_near },
    { "ctx-clock", "the quickest way into the kernel and back", LOOP_KEYS, .run = run_ctx_clock },
    { "gather", "load eight numbers with an AVX2 gather", LOOP_KEYS, .run = run_gather },
    { "rdrand", "take a random number from the CPU", LOOP_KEYS, .run = run_rdrand },
    { "store-bypass", "load after a store, with the mitigation", LOOP_KEYS,
      .run = run_store_bypass },
    { 0 },
};
