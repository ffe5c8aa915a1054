/* Every benchmark, by name. */
#pragma once

#include "bench/bench.h"

typedef struct {
    const char *name;
    double most;
    bool fractional;
} BenchKey;

typedef struct {
    const char *name;
    const char *summary;
    const BenchKey *const *keys; /* ends with NULL */
    BenchFunction *run;
} Benchmark;

extern const BenchKey *const bench_loop_keys[], *const bench_client_keys[];
/* A table ends with a row without a name. */
extern const Benchmark bench_portable_table[];
/* Those of this operating system. Ends with NULL. */
extern const Benchmark *const bench_tables[];

BenchFunction bench_syscall, bench_ctx_clock;
BenchFunction bench_vm_exit, bench_exit_port_io, bench_exit_timer, bench_exit_ipi;
BenchFunction bench_gather, bench_rdrand, bench_store_bypass;
BenchFunction bench_osbench_files, bench_osbench_threads, bench_osbench_processes,
    bench_osbench_programs, bench_osbench_memory;
BenchFunction bench_t_test1, bench_ebizzy, bench_dgemm, bench_barrier_phases;
BenchFunction bench_cachebench_read, bench_cachebench_write, bench_cachebench_modify;
BenchFunction bench_glibc_ffs, bench_glibc_ffsll, bench_glibc_pthread_once, bench_glibc_exp,
    bench_glibc_modf, bench_glibc_sqrt, bench_glibc_tanh;
BenchFunction bench_ethr, bench_ethr_server;
BenchFunction bench_mcperf_get, bench_mcperf_set, bench_mcperf_add;
BenchFunction bench_file_tree_create, bench_file_tree_compile, bench_file_tree_read;
