/*
 * After mcperf: one request at a time to memcached, in its text protocol, each for a new key.
 * Nothing is stored before `get`, so a hit means that the server is not a fresh one.
 */
#include "bench/bench.h"

#include <ctype.h>
#include <inttypes.h>

/* Not memcached's own, so that a real cache is never written to by accident. */
#define DEFAULT_PORT 21211
#define VALUE_BYTES 5120
#define LINE_ROOM 128

typedef struct {
    const char *verb;
    bool has_value;
    const char *reply;
} Method;

static struct {
    Method method;
    Stream connection;
    uint64_t next_key;
    /* The line is put just before the value, so that both leave in one packet. */
    char request[LINE_ROOM + VALUE_BYTES + 2];
} client;

static bool send_request(void)
{
    const Method *method = &client.method;
    char line[LINE_ROOM];
    size_t length = snprintf(line, sizeof line,
                             method->has_value ? "%s vmtax:%08" PRIx64 " 0 0 %d\r\n"
                                               : "%s vmtax:%08" PRIx64 "\r\n",
                             method->verb, client.next_key++, VALUE_BYTES);
    char *start = memcpy(client.request + LINE_ROOM - length, line, length);
    if (method->has_value)
        length += sizeof client.request - LINE_ROOM;
    return bench_check(platform_send(client.connection, start, length), "send a request");
}

static bool receive_reply(void)
{
    char reply[LINE_ROOM];
    size_t length = 0;
    do {
        size_t got;
        if (!bench_check(
                platform_receive(client.connection, reply + length, sizeof reply - length, &got),
                "receive a reply"))
            return false;
        length += got;
    } while (length < sizeof reply && !memchr(reply, '\n', length));
    if (length == strlen(client.method.reply) && memcmp(reply, client.method.reply, length) == 0)
        return true;
    size_t shown = 0;
    while (shown < length && isprint((unsigned char)reply[shown]))
        shown++;
    return bench_fail("memcached answered %s with '%.*s'", client.method.verb, (int)shown, reply);
}

static bool repeat_request(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        if (!send_request() || !receive_reply())
            return false;
    return true;
}

static bool report_requests(const BenchOptions *options, Method method)
{
    client.method = method;
    memset(client.request + LINE_ROOM, 'v', VALUE_BYTES);
    client.request[LINE_ROOM + VALUE_BYTES] = '\r';
    client.request[LINE_ROOM + VALUE_BYTES + 1] = '\n';
    int port = (int)bench_option(options, KEY_PORT, DEFAULT_PORT);
    static Latencies latencies;
    if (!bench_check(platform_loopback_connect(port, &client.connection), "connect") ||
        !latency_time_each(options, repeat_request, &latencies))
        return false;
    bench_report("requests-per-s", (double)latencies.count * NS_PER_S / latencies.sum_ns);
    latency_report(&latencies);
    return true;
}

static bool run_mcperf_get(const BenchOptions *options)
{
    return report_requests(options, (Method){ "get", false, "END\r\n" });
}

static bool run_mcperf_set(const BenchOptions *options)
{
    return report_requests(options, (Method){ "set", true, "STORED\r\n" });
}

static bool run_mcperf_add(const BenchOptions *options)
{
    return report_requests(options, (Method){ "add", true, "STORED\r\n" });
}

const Benchmark mcperf_benchmarks[] = {
    { "mcperf-get", "ask memcached for absent keys", LOOP_KEYS | KEY_PORT, .run = run_mcperf_get },
    { "mcperf-set", "set keys in memcached", LOOP_KEYS | KEY_PORT, .run = run_mcperf_set },
    { "mcperf-add", "add keys to an empty memcached", LOOP_KEYS | KEY_PORT, .run = run_mcperf_add },
    { 0 },
};
