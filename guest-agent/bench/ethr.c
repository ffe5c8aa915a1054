/* After Ethr's latency test: one byte to another process and back, on one TCP connection. */
#include "bench/bench.h"

#define DEFAULT_PORT 19999

static Stream connection;

static bool repeat_round_trip(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        char sent = (char)i, echo[2];
        size_t length;
        if (!bench_check(platform_send(connection, &sent, 1), "send") ||
            !bench_check(platform_receive(connection, echo, sizeof echo, &length), "receive"))
            return false;
        if (length != 1 || echo[0] != sent)
            return bench_fail("the server's answer is not the byte that was sent");
    }
    return true;
}

static bool run_ethr(const BenchOptions *options)
{
    int port = (int)bench_option(options, KEY_PORT, DEFAULT_PORT);
    static Latencies latencies;
    if (!bench_check(platform_loopback_connect(port, &connection), "connect") ||
        !latency_time_each(options, repeat_round_trip, &latencies))
        return false;
    latency_report(&latencies);
    return true;
}

static bool run_ethr_server(const BenchOptions *options)
{
    int port = (int)bench_option(options, KEY_PORT, DEFAULT_PORT);
    Stream listener;
    if (!bench_check(platform_loopback_listen(port, &listener), "listen"))
        return false;
    while (bench_check(platform_loopback_accept(listener, &connection), "accept a client")) {
        char byte;
        size_t length;
        while (platform_receive(connection, &byte, 1, &length) == 0 &&
               platform_send(connection, &byte, 1) == 0)
            continue;
        platform_disconnect(connection);
    }
    return false;
}

const Benchmark ethr_benchmarks[] = {
    { "ethr", "one byte to ethr-server and back", LOOP_KEYS | KEY_PORT, .run = run_ethr },
    { "ethr-server", "echo on loopback until killed", KEY_PORT, .run = run_ethr_server },
    { 0 },
};
