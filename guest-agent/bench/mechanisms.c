/* Loops around one way into the kernel or out of a guest, and one around none, for every system. */
#include "bench/bench.h"

/* It stays in its registers, where no mitigation has anything to slow. */
static bool repeat_step(uint64_t count)
{
    uint64_t state = 0;
    for (uint64_t i = 0; i < count; i++) {
        bench_random(&state, 1);
        __asm__ volatile("" : "+r"(state));
    }
    return true;
}

static bool run_arithmetic(const BenchOptions *options)
{
    return bench_report_loop(options, repeat_step, "ns-per-step");
}

static bool repeat_call(uint64_t count)
{
    platform_null_system_calls(count);
    return true;
}

static bool run_syscall(const BenchOptions *options)
{
    return bench_report_loop(options, repeat_call, "ns-per-call");
}

static struct {
    /* Has a cache line to itself, since the target writes it all the time. */
    _Alignas(64) atomic_uint heartbeat;
    char rest_of_line[64 - sizeof(atomic_uint)];
    const BenchOptions *options;
    CpuRange cpus;
    atomic_bool finished;
} ipi;

/* KVM answers this without going to QEMU. */
static bool repeat_cpuid(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint32_t leaf = 0, subleaf = 0;
        __asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "ebx", "edx");
    }
    return true;
}

static bool run_vm_exit(const BenchOptions *options)
{
    return bench_report_loop(options, repeat_cpuid, "ns-per-exit");
}

/* As many cache lines as fill the first cache of the CPUs that L1TF affects: 32 KiB. */
#define WORKING_LINES 512

static struct {
    _Alignas(64) volatile uint32_t next;
} working_set[WORKING_LINES];

/* Each load waits for the one before, so after a flush every line's way back is paid in full. */
static bool repeat_cpuid_and_walk(uint64_t count)
{
    uint32_t line = 0;
    for (uint64_t i = 0; i < count; i++) {
        repeat_cpuid(1);
        for (int step = 0; step < WORKING_LINES; step++)
            line = working_set[line].next;
    }
    return line == 0 || bench_fail("the walk did not come back to its start");
}

static bool run_vm_exit_refill(const BenchOptions *options)
{
    /* Sattolo's shuffle makes one cycle through all lines, which no prefetcher can follow. */
    uint64_t random = 1;
    for (uint32_t line = 1; line < WORKING_LINES; line++) {
        uint32_t before = bench_random(&random, line);
        working_set[line].next = working_set[before].next;
        working_set[before].next = line;
    }
    return bench_report_loop(options, repeat_cpuid_and_walk, "ns-per-exit");
}

/* A target that is off its CPU gets no interrupt, so each repetition waits until it has run. */
static bool repeat_interrupt(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        unsigned heartbeat = ipi.heartbeat;
        if (!bench_check(platform_interrupt_threads(), "interrupt the other CPU"))
            return false;
        while (ipi.cpus.count > 1 && ipi.heartbeat == heartbeat && !ipi.finished)
            bench_pause();
    }
    return !ipi.finished;
}

static bool be_target(void)
{
    for (unsigned beat = 0; !ipi.finished; beat++)
        atomic_store_explicit(&ipi.heartbeat, beat, memory_order_relaxed);
    return true;
}

static bool be_sender(void)
{
    while (ipi.heartbeat == 0 && !ipi.finished)
        platform_thread_yield();
    return bench_report_loop(ipi.options, repeat_interrupt, "ns-per-interrupt");
}

static bool take_side(int index)
{
    int cpu = index == 0 ? ipi.cpus.first : ipi.cpus.last;
    bool succeeded = bench_check(platform_thread_pin(cpu), "pin a thread") &&
                     (index == 0 ? be_sender() : be_target());
    ipi.finished = true;
    return succeeded;
}

bool mechanisms_time_interrupts(const BenchOptions *options, CpuRange cpus)
{
    ipi.options = options;
    ipi.cpus = cpus;
    if (!bench_check(platform_prepare_interrupts(), "ask for interrupts between CPUs"))
        return false;
    if (ipi.cpus.count == 1) {
        puts("version " VMTAX_VERSION " (one CPU, no interrupt)");
        puts("# One CPU, so no interrupt is sent: this is the system call alone.");
        return bench_report_loop(options, repeat_interrupt, "ns-per-call");
    }
    puts("version " VMTAX_VERSION);
    printf("# CPU %d interrupts CPU %d and waits for it.\n", ipi.cpus.first, ipi.cpus.last);
    return bench_run_threads(2, take_side);
}

/* The first CPU and the last are on different cores, and sockets, wherever a guest has two. */
static bool run_exit_ipi(const BenchOptions *options)
{
    CpuRange cpus;
    return bench_check(platform_allowed_cpus(&cpus), "list the CPUs") &&
           mechanisms_time_interrupts(options, cpus);
}

const Benchmark mechanism_benchmarks[] = {
    { "arithmetic", "multiply and add in a register", LOOP_KEYS, .run = run_arithmetic },
    { "syscall", "the cheapest system call", LOOP_KEYS, .run = run_syscall },
    { "vm-exit", "CPUID, which always leaves a guest", LOOP_KEYS, .run = run_vm_exit },
    { "vm-exit-refill", "CPUID, and a walk through 32 KiB", LOOP_KEYS, .run = run_vm_exit_refill },
    { "exit-ipi", "interrupt another CPU", LOOP_KEYS, .run = run_exit_ipi },
    { 0 },
};
