#include "bench/bench.h"
#include "platform/platform.h"

bool bench_syscall(const BenchOptions *options)
{
    bench_report("ns-per-call", bench_time_loop(options, platform_null_system_calls));
    return true;
}
