#include "bench/table.h"
#include "platform/platform.h"

static bool repeat_call(uint64_t count)
{
    platform_null_system_calls(count);
    return true;
}

bool bench_syscall(const BenchOptions *options)
{
    return bench_report_loop(options, repeat_call, "ns-per-call");
}
