/*
 * The built-in benchmarks. Each file of them ends with a table that has a row for each. A process
 * runs one benchmark once, so each keeps its state in its file, and leaves its memory to the exit.
 */
#pragma once

#include "platform/benchmarks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Does the measured thing `count` times, or fails. */
typedef bool BenchRepeat(uint64_t count);

typedef struct {
    double given[32];    /* by the number of the key's bit; 0 if it was not given */
    BenchRepeat *repeat; /* from the benchmark's row */
} BenchOptions;

/* Prints its metrics with bench_report(), or its failure with bench_fail(). */
typedef bool BenchFunction(const BenchOptions *options);

/* The keys that a benchmark may take. subcommands.c has their names and limits. */
typedef enum {
    KEY_COUNT = 1 << 0,
    KEY_SECONDS = 1 << 1,
    KEY_THREADS = 1 << 2,
    KEY_BATCH = 1 << 3,
    KEY_ACTIONS = 1 << 4,
    KEY_ORDER = 1 << 5,
    KEY_PORT = 1 << 6,
    KEY_TREES = 1 << 7,
    KEY_FILES = 1 << 8,
    KEY_MEMORY = 1 << 9,
    LOOP_KEYS = KEY_COUNT | KEY_SECONDS, /* those of bench_time_loop() */
} BenchKeys;

/* A row of a table. A row without a name ends the table. */
typedef struct {
    const char *name;
    const char *summary;
    BenchKeys keys;
    BenchFunction *run;
    BenchRepeat *repeat; /* for a `run` that serves several rows; else NULL */
} Benchmark;

extern const Benchmark mechanism_benchmarks[], osbench_benchmarks[], allocator_benchmarks[],
    array_benchmarks[], ethr_benchmarks[], file_tree_benchmarks[], barrier_benchmarks[],
    load_benchmarks[];
#define PORTABLE_BENCHMARKS                                                                        \
    mechanism_benchmarks, osbench_benchmarks, allocator_benchmarks, array_benchmarks,              \
        ethr_benchmarks, file_tree_benchmarks, barrier_benchmarks, load_benchmarks
/* Only the agent for Linux has these. */
extern const Benchmark linux_mechanism_benchmarks[], glibc_benchmarks[], mcperf_benchmarks[],
    waking_benchmarks[], memory_benchmarks[], job_benchmarks[];

/* A value that was given is above zero, and whole unless it is `seconds`. */
double bench_option(const BenchOptions *options, BenchKeys key, double fallback);
void bench_report(const char *metric, double value);
/* Returns false. */
bool bench_fail(const char *format, ...) PRINTF_LIKE(1, 2);
/* Whether `error`, a platform's code, is 0. If not, fails with "cannot ACTION: reason". */
bool bench_check(int error, const char *action);
/* Zeroed. Fails and returns NULL if there is no room. */
void *bench_allocate(size_t count, size_t size);

/* The time of each repetition, over `count=` of them or for `seconds=`; by default, 1 s. */
bool bench_time_loop(const BenchOptions *options, BenchRepeat *repeat, double *each_ns);
/* Reports that time as `metric`. */
bool bench_report_loop(const BenchOptions *options, BenchRepeat *repeat, const char *metric);

/* Runs `body` in `count` threads, all or none. Whether it succeeded in all of them. */
bool bench_run_threads(int count, bool (*body)(int index));
/* Since the threads were let go, together. */
double bench_threads_elapsed_s(void);

/* Reports the time of an interrupt from the first of these CPUs to the last. */
bool mechanisms_time_interrupts(const BenchOptions *options, CpuRange cpus);

#define LATENCY_STEPS 256
#define LATENCY_BUCKETS (33 * LATENCY_STEPS) /* which reach to 18 minutes */

/* Durations, for their percentiles. It is empty when zeroed. */
typedef struct {
    uint64_t buckets[LATENCY_BUCKETS];
    uint64_t count;
    double sum_ns;
    int64_t longest_ns;
} Latencies;

void latency_add(Latencies *latencies, int64_t ns);
void latency_merge(Latencies *into, const Latencies *from);
/* Adds the time of each repetition, over `count=` of them or for `seconds=`; by default, 1 s. */
bool latency_time_each(const BenchOptions *options, BenchRepeat *repeat, Latencies *latencies);
/* Reports the mean, the median, the 99th percentile and the longest of at least one. */
void latency_report(const Latencies *latencies);

/* From here the compiler must assume that what `pointer` leads to is both read and changed. */
static inline void bench_keep(const void *pointer)
{
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

static inline void bench_pause(void)
{
    __asm__ volatile("pause");
}

/* A number below `limit`, from a linear congruential generator, which costs next to nothing. */
static inline uint32_t bench_random(uint64_t *state, uint32_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*state >> 32) * limit >> 32);
}
