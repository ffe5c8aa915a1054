/* CPUID always leaves the guest, and KVM answers it without going to QEMU. */
#include "bench/bench.h"

static void repeat_cpuid(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        uint32_t leaf = 0, subleaf = 0;
        __asm__ volatile("cpuid" : "+a"(leaf), "+c"(subleaf) : : "ebx", "edx");
    }
}

bool bench_vm_exit(const BenchOptions *options)
{
    bench_report("ns-per-exit", bench_time_loop(options, repeat_cpuid));
    return true;
}
