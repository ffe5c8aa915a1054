/* Loops for the mitigations that slow down instructions, and cost nothing on a kernel entry. */
#include "bench/table.h"
#include "platform/benchmarks.h"

#include <cpuid.h>
#include <immintrin.h>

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

bool bench_gather(const BenchOptions *options)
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

bool bench_rdrand(const BenchOptions *options)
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

bool bench_store_bypass(const BenchOptions *options)
{
    return bench_check(platform_forbid_store_bypass(), "ask for the store-bypass mitigation") &&
           bench_report_loop(options, repeat_store_and_load, "ns-per-step");
}
