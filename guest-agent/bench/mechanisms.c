/* Loops around one way into the kernel or out of a guest, for every system. */
#include "bench/bench.h"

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

/* The first CPU and the last are on different cores wherever there are two. */
static bool take_side(int index)
{
    int cpu = index == 0 ? ipi.cpus.first : ipi.cpus.last;
    bool succeeded = bench_check(platform_thread_pin(cpu), "pin a thread") &&
                     (index == 0 ? be_sender() : be_target());
    ipi.finished = true;
    return succeeded;
}

static bool run_exit_ipi(const BenchOptions *options)
{
    ipi.options = options;
    if (!bench_check(platform_allowed_cpus(&ipi.cpus), "list the CPUs") ||
        !bench_check(platform_prepare_interrupts(), "ask for interrupts between CPUs"))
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

const Benchmark mechanism_benchmarks[] = {
    { "syscall", "the cheapest system call", LOOP_KEYS, .run = run_syscall },
    { "vm-exit", "CPUID, which always leaves a guest", LOOP_KEYS, .run = run_vm_exit },
    { "exit-ipi", "interrupt another CPU", LOOP_KEYS, .run = run_exit_ipi },
    { 0 },
};
