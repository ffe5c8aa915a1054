/* Benchmarks by name. `own` lists the tables that only this system has, and ends with NULL. */
#pragma once

#include "bench/bench.h"

void bench_table_print(const Benchmark *const *own, FILE *stream);
/* `arguments` ends with NULL. Returns the exit status. */
int bench_table_run(const Benchmark *const *own, const char *name, const char *const *arguments);
