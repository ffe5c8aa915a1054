/*
 * Recorded outputs of the servers and of the disk, network and kernel benchmarks, altered the way
 * that another version or a bad run alters them. The built-in definitions must read the right
 * figure or none.
 */
#include "study/catalog.h"
#include "workload/output.h"

#include <math.h>
#include <string.h>

#define NO_MATCH "nothing in the output matches"
#define FAILURE "reports a failure"
#define END "\\z"

typedef struct {
    const char *workload;
    const char *pattern; /* its first match in the recorded output is replaced */
    const char *replacement;
    double value;       /* expected, or else */
    const char *reason; /* a part of the error */
} Alteration;

static const Workload *built_in(const char *name)
{
    static GPtrArray *workloads;
    if (!workloads)
        workloads = catalog_workloads(SIZE_SMOKE, NULL);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        if (g_str_equal(workload->name, name))
            return workload;
    }
    g_error("no workload is named %s", name);
}

static CommandResult *altered(const Alteration *alteration)
{
    g_autofree char *path = g_strdup_printf("tests/fixtures/outputs/%s.txt", alteration->workload);
    g_autofree char *recorded = NULL;
    g_assert_true(g_file_get_contents(path, &recorded, NULL, NULL));
    g_autoptr(GRegex) regex = g_regex_new(alteration->pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, recorded, 0, &match))
        g_error("%s has no '%s'", path, alteration->pattern);
    int start = 0;
    int end = 0;
    g_match_info_fetch_pos(match, 0, &start, &end);
    g_autofree char *text = g_match_info_expand_references(match, alteration->replacement, NULL);

    CommandResult *result = g_new0(CommandResult, 1);
    result->out = g_string_new(NULL);
    g_string_printf(result->out, "%.*s%s%s", start, recorded, text, recorded + end);
    result->err = g_string_new(NULL);
    result->duration_ns = 2500000000;
    return result;
}

static void expect(const Alteration *expected, const CommandResult *result)
{
    g_autoptr(GError) error = NULL;
    g_autofree double *values = metrics_read(built_in(expected->workload), result, &error);
    bool right = expected->reason ? !values && strstr(error->message, expected->reason)
                                  : values && fabs(values[0] / expected->value - 1) < 1e-12;
    if (!right)
        g_error("%s with '%s' gave %g, '%s'", expected->workload, expected->replacement,
                values ? values[0] : 0, error ? error->message : "");
}

static void expect_all(const Alteration *alterations)
{
    for (const Alteration *each = alterations; each->workload; each++) {
        g_autoptr(CommandResult) result = altered(each);
        expect(each, result);
    }
}

static void test_pgbench_is_read_after_its_warm_up(void)
{
    expect_all((const Alteration[]){
        { "postgresql-read-only", "^(After the warm-up: )\\S+", "\\g<1>812.5", .value = 812.5 },
        { "postgresql-read-only", "^After the warm-up.*", "", .reason = NO_MATCH },
        { 0 },
    });
}

static void test_stress_ng_is_read_on_either_stream(void)
{
    static const Alteration tables[] = {
        { "stress-ng-sock", "\\] sock .*", "] sock  368  1.00  0.04  0.78  366.5  448.46",
          .value = 366.5 },
        { "stress-ng-sock", "(?:^stress-ng: metrc.*\n)+",
          "stress-ng: info:  [7] stressor  bogo ops real time  usr time  sys time   bogo ops/s   "
          "bogo ops/s\n"
          "stress-ng: info:  [7]             (secs)    (secs)    (secs)   (real time) "
          "(usr+sys time)\n"
          "stress-ng: info:  [7] sock  900  30.00  1.00  9.00  30.00  90.00\n",
          .value = 30 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(CommandResult) result = altered(&tables[i]);
        expect(&tables[i], result);
        g_string_assign(result->err, result->out->str);
        g_string_truncate(result->out, 0);
        expect(&tables[i], result);
    }
}

static void test_older_and_newer_versions_are_read(void)
{
    static const char whole[] = "(?s)\\A.*";
    expect_all((const Alteration[]){
        { "openssl", "^\\+F2.*", "+F2:4:4096:100.5:7000:6500:99\n+F9:4:1:6400:98", .value = 100.5 },
        { "redis-get", whole, "\"GET\",\"1234.50\"\n", .value = 1234.5 },
        { "redis-loaded", whole, "\"GET\",\"1234.50\"\n", .value = 1234.5 },
        { "redis-pipelined", whole, "\"SET\",\"10\"\n\"GET\",\"30\"\n", .value = 20 },
        /* An optional metric that is there must still be sound. */
        { "redis-get", "\"0.303\"", "\"nan\"", .reason = "metric p99: 'nan'" },
        { 0 },
    });
}

static void test_moved_columns_fail(void)
{
    expect_all((const Alteration[]){
        { "stress-ng-sem", "(\\(real time\\)) (\\(usr\\+sys time\\))", "\\2 \\1",
          .reason = NO_MATCH },
        { "stress-ng-sem", "sys time ", "sys time  RSS Max ", .reason = NO_MATCH },
        { "iozone-1m", "write  rewrite", "rewrite  write", .reason = NO_MATCH },
        { "openssl", "^\\+F2.*", "\\0:9100.5", .reason = NO_MATCH },
        { "redis-get", "\"rps\",(\"avg_latency_ms\")", "\\1,\"rps\"", .reason = NO_MATCH },
        { "redis-pipelined", "\"rps\",(\"avg_latency_ms\")", "\\1,\"rps\"", .reason = NO_MATCH },
        { "redis-loaded", "(\"p95_latency_ms\"),(\"p99_latency_ms\")", "\\2,\\1",
          .reason = NO_MATCH },
        { "rocksdb-fillseq", "(\\S+ micros/op) (\\S+ ops/sec)", "\\2 \\1", .reason = NO_MATCH },
        { 0 },
    });
}

static void test_changed_units_fail(void)
{
    expect_all((const Alteration[]){
        { "sockperf-ping-pong", "(Latency is \\S+) usec", "\\1 nsec", .reason = NO_MATCH },
        { "sockperf-throughput", "\\[msg/sec\\]", "[Kmsg/sec]", .reason = NO_MATCH },
        { "iozone-4k", "Output is in kBytes/sec", "OPS Mode. Output is in operations per second.",
          .reason = NO_MATCH },
        { "sqlite-speedtest", "(TOTAL.*)s$", "\\1ms", .reason = "not a plain decimal" },
        { "mariadb-8", "(Average.*) seconds$", "\\1 milliseconds", .reason = NO_MATCH },
        { "nginx", "\\[#/sec\\]", "[#/min]", .reason = NO_MATCH },
        { "hackbench-process-4", "^Time.*", "\\0 ms", .reason = NO_MATCH },
        { "sqlite-1", "(\\d)\\.(\\d)", "\\1,\\2", .reason = "not a plain decimal" },
        { 0 },
    });
}

static void test_failed_requests_fail(void)
{
    expect_all((const Alteration[]){
        { "nginx", "^(Failed requests: +)0", "\\g<1>3", .reason = "is '3'" },
        { "nginx", "^Total transferred", "Non-2xx responses:      200\n\\0", .reason = FAILURE },
        { "apache-ab", "^(Failed requests: +)0", "\\g<1>10", .reason = "is '10'" },
        { "apache-ab", "^Total transferred", "Write errors:           2\n\\0", .reason = FAILURE },
        { "apache-ab", "3000 bytes", "236 bytes", .reason = "is '236'" },
        { "apache-siege", "(failed_transactions\":\\s+)0", "\\g<1>4", .reason = "is '4'" },
        { "apache-siege", "(successful_transactions\":\\s+)300", "\\g<1>0", .reason = FAILURE },
        { "apache-siege", "(successful_transactions\":\\s+)300", "\\g<1>30", .reason = FAILURE },
        { "postgresql-read-write", "transactions: 0 \\(0.000", "transactions: 2 (4.000",
          .reason = FAILURE },
        { "sockperf-ping-pong", "dropped messages = 0", "dropped messages = 9",
          .reason = "is '9'" },
        { "nginx-wrk", "^failed 0", "failed 7", .reason = "is '7'" },
        { "redis-pipelined", "^\"GET.*", "", .reason = "expected 2" },
        { 0 },
    });
}

static void test_refused_clients_fail(void)
{
    expect_all((const Alteration[]){
        { "mariadb-256", END,
          "mariadb-slap: Error when connecting to server: 1040 Too many connections\n",
          .reason = FAILURE },
        { "mariadb-256", "running queries: 12", "running queries: 1", .reason = NO_MATCH },
        { "postgresql-heavy-read-only", END,
          "connection to database \"postgres\" failed:\nFATAL:  sorry, too many clients already\n",
          .reason = FAILURE },
        { "postgresql-heavy-read-write", END, "client 3 aborted in command 4 of script 0\n",
          .reason = FAILURE },
        { "redis-set", END, "Error from server: ERR max number of clients reached\n",
          .reason = FAILURE },
        { "apache-siege", END, "[error] socket: unable to connect: Connection refused\n",
          .reason = FAILURE },
        { "sockperf-under-load", END, "sockperf: No messages were received from the server.\n",
          .reason = FAILURE },
        { 0 },
    });
}

static void test_a_figure_beside_an_error_fails(void)
{
    expect_all((const Alteration[]){
        { "fio-libaio-write", "\"error\" : 0", "\"error\" : 28", .reason = "is '28'" },
        { "fio-sync-randwrite", "\"error\" : 0", "\"error\" : 5", .reason = "is '5'" },
        { "fio-small-file-read", "\"error\" : 0", "\"error\" : 22", .reason = "is '22'" },
        { "postmark", "^Deleting", "Error: cannot open '17' for writing\n\\0", .reason = FAILURE },
        { "postmark", "Transactions: 200", "Transactions: 500", .reason = NO_MATCH },
        { "iozone-1m", "iozone test complete.", "", .reason = NO_MATCH },
        { "stress-ng-msg", "successful", "unsuccessful", .reason = FAILURE },
        { "stress-ng-msg", END, "stress-ng: fail:  [8] msg: msgsnd failed\n", .reason = FAILURE },
        { "rocksdb-fillrandom", END, "put error: IO error: No space left\n", .reason = FAILURE },
        { "hackbench-thread-4", END, "SENDER: write (error: Broken pipe)\n", .reason = FAILURE },
        { "sqlite-64", END, "Runtime error near line 9: disk I/O error (10)\n", .reason = FAILURE },
        { 0 },
    });
}

static void test_a_run_too_short_to_time_fails(void)
{
    expect_all((const Alteration[]){
        { "apache-siege", "(transaction_rate\":\\s+)[0-9.]+", "\\1inf", .reason = "not a plain" },
        { "mariadb-8", "(Average.*: )\\S+ seconds", "\\g<1>0.000 seconds", .reason = "above 0" },
        { "stress-ng-sock", "\\] sock .*", "] sock  0  1.00  0.00  0.00  0.00  0.00",
          .reason = "above 0" },
        { 0 },
    });
}

static void test_warnings_and_progress_are_passed_over(void)
{
    expect_all((const Alteration[]){
        { "redis-get", "(\"test\".*\n\"GET\",)\"[^\"]*\"",
          "WARNING: Could not fetch server CONFIG\nGET: rps=0.0 (overall: nan)\r\\1\"7.5\"",
          .value = 7.5 },
        { "fio-sync-randread", "\\A((?s:.*?)\"iops\" : )[0-9.]+",
          "note: both iodepth >= 1 and synchronous I/O engine are selected\n\\g<1>7.5",
          .value = 7.5 },
        { "rocksdb-fillseq", "^fillseq .*",
          "... finished 100 ops   \rfillseq : 4.0 micros/op 250000 ops/sec 0.008 seconds",
          .value = 250000 },
        { 0 },
    });
}

static void test_batches_are_averaged(void)
{
    expect_all((const Alteration[]){
        { "mariadb-8", "(Average.*: )\\S+ seconds", "\\g<1>1.000 seconds\n\\g<1>3.000 seconds",
          .value = 10 },
        { 0 },
    });
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/outputs-servers/pgbench-is-read-after-its-warm-up",
                    test_pgbench_is_read_after_its_warm_up);
    g_test_add_func("/outputs-servers/stress-ng-is-read-on-either-stream",
                    test_stress_ng_is_read_on_either_stream);
    g_test_add_func("/outputs-servers/moved-columns-fail", test_moved_columns_fail);
    g_test_add_func("/outputs-servers/changed-units-fail", test_changed_units_fail);
    g_test_add_func("/outputs-servers/failed-requests-fail", test_failed_requests_fail);
    g_test_add_func("/outputs-servers/refused-clients-fail", test_refused_clients_fail);
    g_test_add_func("/outputs-servers/a-figure-beside-an-error-fails",
                    test_a_figure_beside_an_error_fails);
    g_test_add_func("/outputs-servers/a-run-too-short-to-time-fails",
                    test_a_run_too_short_to_time_fails);
    g_test_add_func("/outputs-servers/warnings-and-progress-are-passed-over",
                    test_warnings_and_progress_are_passed_over);
    g_test_add_func("/outputs-servers/batches-are-averaged", test_batches_are_averaged);
    g_test_add_func("/outputs-servers/older-and-newer-versions-are-read",
                    test_older_and_newer_versions_are_read);
    return g_test_run();
}
