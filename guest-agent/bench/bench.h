/* The built-in benchmarks. A new one is a file here and a row in bench.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* "key=value" arguments, each already known to be one of the benchmark's keys and a number. */
typedef struct {
    const char *const *items;
} BenchOptions;

/* Prints its metrics with bench_report(), or its failure with bench_fail(). */
typedef bool BenchFunction(const BenchOptions *options);

BenchFunction bench_syscall, bench_vm_exit;

/* A value that was given is above zero. */
double bench_option(const BenchOptions *options, const char *key, double fallback);
void bench_report(const char *metric, double value);
/* Returns false. */
bool bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Nanoseconds for each repetition, over `count=` of them or for `seconds=`; by default, 1 s. */
double bench_time_loop(const BenchOptions *options, void (*repeat)(uint64_t count));

void bench_print_list(FILE *stream);
/* `arguments` ends with NULL. Returns the exit status. */
int bench_main(const char *name, const char *const *arguments);
