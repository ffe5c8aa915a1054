/* A team of threads. They wait at a gate, so that none waits later for one that never started. */
#include "bench/bench.h"
#include "platform/benchmarks.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef enum {
    GATE_CLOSED,
    GATE_OPEN,
    GATE_ABANDONED,
} Gate;

static bool (*team_body)(int index);
static _Atomic Gate gate;
static atomic_bool any_failed;
static int64_t opened_ns;

static void run_member(int index)
{
    while (gate == GATE_CLOSED)
        platform_thread_yield();
    if (gate == GATE_OPEN && !team_body(index))
        any_failed = true;
}

bool bench_run_threads(int count, bool (*body)(int index))
{
    Thread *threads = bench_allocate(count, sizeof *threads);
    if (!threads)
        return false;
    team_body = body;
    gate = GATE_CLOSED;
    int started = 0;
    for (; started < count; started++) {
        threads[started] = (Thread){ .body = run_member, .index = started };
        if (!bench_check(platform_thread_start(&threads[started]), "start a thread"))
            break;
    }
    opened_ns = platform_monotonic_ns();
    gate = started == count ? GATE_OPEN : GATE_ABANDONED;
    for (int i = 0; i < started; i++)
        platform_thread_join(&threads[i]);
    free(threads);
    return started == count && !any_failed;
}

double bench_threads_elapsed_s(void)
{
    return (double)(platform_monotonic_ns() - opened_ns) / NS_PER_S;
}
