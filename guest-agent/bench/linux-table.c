#include "bench/table.h"

static const Benchmark linux_table[] = {
    { "exit-port-io", "read an I/O port; only in a guest", bench_loop_keys, bench_exit_port_io },
    { "exit-timer", "set and cancel the local timer", bench_loop_keys, bench_exit_timer },
    { "ctx-clock", "the quickest way into the kernel and back", bench_loop_keys, bench_ctx_clock },
    { "gather", "load eight numbers with an AVX2 gather", bench_loop_keys, bench_gather },
    { "rdrand", "take a random number from the CPU", bench_loop_keys, bench_rdrand },
    { "store-bypass", "load after a store, with the mitigation", bench_loop_keys,
      bench_store_bypass },
    { "glibc-ffs", "call ffs", bench_loop_keys, bench_glibc_ffs },
    { "glibc-ffsll", "call ffsll", bench_loop_keys, bench_glibc_ffsll },
    { "glibc-pthread-once", "call pthread_once", bench_loop_keys, bench_glibc_pthread_once },
    { "glibc-exp", "call exp", bench_loop_keys, bench_glibc_exp },
    { "glibc-modf", "call modf", bench_loop_keys, bench_glibc_modf },
    { "glibc-sqrt", "call sqrt", bench_loop_keys, bench_glibc_sqrt },
    { "glibc-tanh", "call tanh", bench_loop_keys, bench_glibc_tanh },
    { "mcperf-get", "ask memcached for absent keys", bench_client_keys, bench_mcperf_get },
    { "mcperf-set", "set keys in memcached", bench_client_keys, bench_mcperf_set },
    { "mcperf-add", "add keys to an empty memcached", bench_client_keys, bench_mcperf_add },
    { 0 },
};

const Benchmark *const bench_tables[] = { bench_portable_table, linux_table, NULL };
