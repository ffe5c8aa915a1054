#include "study/catalog.h"
#include "study/workload-file.h"
#include "workload/output.h"

#include <math.h>
#include <string.h>

#define METRIC(how) "<metric name='m' unit='u' better='higher' " how "/>"
#define WALL(how) "<metric name='m' wall-time='true' " how "/>"
#define WORD METRIC("pattern='^rate (\\S+)$'")
#define LOOSE METRIC("pattern='rate ([0-9.]+)'")
#define TRAILING METRIC("pattern='([0-9]+) ops'")
#define JSON METRIC("json='jobs[0].iops'")
#define DOCUMENT "{\n  \"jobs\": [\n    {\"iops\": 12.5, \"error\": 0}\n  ]\n}\n"

typedef struct {
    const char *parts;
    const char *out;
    double value;       /* expected, or else */
    const char *reason; /* a part of the error */
} Case;

static Workload *load(const char *parts)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = g_strdup_printf("<workload><command>x</command>%s</workload>", parts);
    g_autoptr(Document) document = document_load_text("w.xml", text, "workload", &error);
    g_assert_no_error(error);
    g_autoptr(GPtrArray) workloads = workload_file_read(document, SIZE_SMOKE, &error);
    g_assert_no_error(error);
    return g_ptr_array_steal_index(workloads, 0);
}

static CommandResult *printed(const char *out, const char *err)
{
    CommandResult *result = g_new0(CommandResult, 1);
    result->out = g_string_new(out);
    result->err = g_string_new(err);
    result->duration_ns = 2500000000;
    return result;
}

static void expect(const Case *expected, const CommandResult *result)
{
    g_autoptr(Workload) workload = load(expected->parts);
    g_autoptr(GError) error = NULL;
    g_autofree double *values = metrics_read(workload, result, &error);
    bool right = expected->reason ? !values && strstr(error->message, expected->reason)
                                  : values && fabs(values[0] / expected->value - 1) < 1e-12;
    if (!right)
        g_error("%s on '%s' gave %g, '%s'", expected->parts, result->out->str,
                values ? values[0] : 0, error ? error->message : "");
}

static void expect_all(const Case *cases)
{
    for (const Case *each = cases; each->parts; each++) {
        g_autoptr(CommandResult) result = printed(each->out, "");
        expect(each, result);
    }
}

static void test_figures_are_read_and_scaled(void)
{
    expect_all((const Case[]){
        { WORD, "banner\nrate 7.5\ndone\n", .value = 7.5 },
        { WORD, "rate 1.5e3", .value = 1500 },
        { LOOSE, "rate 7.5, and more", .value = 7.5 },
        { METRIC("pattern='TOTAL\\.+ *([0-9.]+)s'"), "TOTAL....... 0.017s\n", .value = 0.017 },
        { METRIC("pattern='^a,(\\d+),' separator=','"), "a,7,5\n", .value = 7 },
        { METRIC("pattern='^\\+F2:\\d+:4096:([^:]+)' separator=':'"), "+F2:0:4096:88.5:9\n",
          .value = 88.5 },
        { METRIC("pattern='(\\d+)' scale='1/1024'"), "2048", .value = 2 },
        { METRIC("pattern='(\\S+)' scale='1000' invert='true'"), "0.25", .value = 4000 },
        { METRIC("wall-time='true' scale='1e3'"), "", .value = 2500 },
        { METRIC("pattern='(\\d+)' matches='3' combine='sum'"), "1 0 4", .value = 5 },
        { METRIC("pattern='(\\d+)' matches='any' combine='mean'"), "1 4", .value = 2.5 },
        { METRIC("pattern='(\\S+)' matches='any' combine='last'"), "nan 4", .value = 4 },
        { "<variable name='v' value='a+'/>" METRIC("pattern='^${v} (\\d+)'"), "aa 1\na+ 2\n",
          .value = 2 },
        { 0 },
    });
}

/* The command takes 2.5 s. */
static void test_wall_time_is_given_in_its_unit(void)
{
    expect_all((const Case[]){
        { WALL(""), "", .value = 2.5 },
        { WALL("unit='Seconds'"), "", .value = 2.5 },
        { WALL("unit='ms'"), "", .value = 2500 },
        { WALL("unit='msec.'"), "", .value = 2500 },
        { WALL("unit='ms/build'"), "", .value = 2500 },
        { WALL("unit='milliseconds per build'"), "", .value = 2500 },
        { WALL("unit='us'"), "", .value = 2.5e6 },
        { WALL("unit='\u00b5s'"), "", .value = 2.5e6 },
        { WALL("unit='\u03bcs'"), "", .value = 2.5e6 },
        { WALL("unit='ns'"), "", .value = 2.5e9 },
        { WALL("unit='min'"), "", .value = 2.5 / 60 },
        { WALL("unit='hours'"), "", .value = 2.5 / 3600 },
        { WALL("unit='runs/s' invert='true'"), "", .value = 0.4 },
        { WALL("unit='Hz' invert='true'"), "", .value = 0.4 },
        { WALL("unit='runs/min' invert='true'"), "", .value = 24 },
        { WALL("unit='builds per hour' invert='true'"), "", .value = 1440 },
        { WALL("unit='ms' scale='1000'"), "", .value = 2500 },
        { WALL("unit='ms/op' scale='1000/50'"), "", .value = 50 },
        { WALL("unit='runs/min' invert='true' scale='60'"), "", .value = 24 },
        { "<metric name='m' unit='ms' better='lower' pattern='(\\d+)'/>", "7", .value = 7 },
        { 0 },
    });
}

static void test_wall_time_keeps_its_hash_unless_its_figure_changes(void)
{
    /* Before units were converted, no scale meant a scale of 1. */
    const struct {
        const char *short_form;
        const char *long_form;
        bool is_same;
    } cases[] = {
        { WALL(""), WALL("unit='s' better='lower' scale='1'"), true },
        { WALL("unit='ms'"), WALL("unit='ms' better='lower' scale='1000'"), true },
        { WALL("unit='ms'"), WALL("unit='ms' better='lower' scale='1'"), false },
        { WALL("unit='a/s' invert='true'"),
          WALL("unit='a/s' invert='true' better='higher' scale='1'"), true },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Workload) first = load(cases[i].short_form);
        g_autoptr(Workload) second = load(cases[i].long_form);
        g_assert_cmpint(g_str_equal(first->hash, second->hash), ==, cases[i].is_same);
    }
}

static void test_wrong_numbers_fail(void)
{
    expect_all((const Case[]){
        { WORD, "rate 7,5\n", .reason = "'7,5' is not a plain decimal" },
        { WORD, "rate nan\n", .reason = "not a plain decimal" },
        { WORD, "rate -nan\n", .reason = "not a plain decimal" },
        { WORD, "rate inf\n", .reason = "not a plain decimal" },
        { WORD, "rate 0x10\n", .reason = "not a plain decimal" },
        { WORD, "rate 1.2.3\n", .reason = "not a plain decimal" },
        { WORD, "rate 1e999\n", .reason = "finite" },
        { WORD, "rate 1e-999\n", .reason = "above 0" },
        { WORD, "rate 0.00\n", .reason = "above 0" },
        { WORD, "rate -3\n", .reason = "above 0" },
        { METRIC("pattern='rate(\\d+)?'"), "rate\n", .reason = "not a plain decimal" },
        { METRIC("pattern='(\\S+)' scale='1e300'"), "1e300", .reason = "out of range" },
        { METRIC("pattern='(\\d+)' matches='2' combine='mean'"), "0 4", .reason = "is 0" },
        { 0 },
    });
}

static void test_a_part_of_a_number_fails(void)
{
    expect_all((const Case[]){
        { LOOSE, "rate 7,5\n", .reason = "'7' is only a part of the number in 'rate 7,5'" },
        { LOOSE, "rate 1'000\n", .reason = "only a part" },
        { LOOSE, "rate 1\u202f000\n", .reason = "only a part" },
        { LOOSE, "rate 1:23.4\n", .reason = "only a part" },
        { LOOSE, "rate 1.5e+06\n", .reason = "only a part" },
        { LOOSE, "rate 7.5k\n", .reason = "'7.5k' has a unit" },
        { LOOSE, "rate 7.5\u00b5s\n", .reason = "has a unit" },
        { TRAILING, "7,5 ops\n", .reason = "only a part" },
        { TRAILING, "7.5 ops\n", .reason = "only a part" },
        { TRAILING, "1\u202f500 ops\n", .reason = "only a part" },
        { TRAILING, "did .5 ops\n", .reason = "only a part" },
        { TRAILING, "did -5 ops\n", .reason = "only a part" },
        { TRAILING, "\u22125 ops\n", .reason = "only a part" },
        { TRAILING, "1e+06 ops\n", .reason = "only a part" },
        { METRIC("pattern='.*(\\d+) ops'"), "125 ops\n", .reason = "only a part" },
        { 0 },
    });
}

static void test_the_count_of_matches_must_be_right(void)
{
    expect_all((const Case[]){
        { WORD, "", .reason = "nothing in the output matches" },
        { METRIC("pattern='(\\S+) usec'"), "7 msec\n", .reason = "nothing in the output" },
        { WORD, "rate 1\nrate 1\n", .reason = "matches 2 times; expected 1" },
        { WORD, "rate nan\nrate 1\n", .reason = "matches 2 times" },
        { METRIC("pattern='(\\d+)' matches='3' combine='sum'"), "1 2", .reason = "expected 3" },
        { 0 },
    });
}

static void test_progress_lines_are_wiped_out(void)
{
    expect_all((const Case[]){
        { WORD, "rate nan\rrate 3\r      \rrate 9\n", .value = 9 },
        { WORD, "first\r\nrate 9\r\n", .value = 9 },
        { WORD, "rate 9\r\r\n", .value = 9 },
        { WORD, "rate 3\r", .reason = "nothing in the output" },
        { "<fail-on pattern='^error'/>" WORD, "5%\rerror\rrate 9\n", .reason = "failure: error" },
        { 0 },
    });
}

static void test_json_is_found_and_read_strictly(void)
{
    expect_all((const Case[]){
        { JSON, DOCUMENT, .value = 12.5 },
        { JSON, "note: {odd}\n[warn] x\n[12:00:01] y\n" DOCUMENT "bye\n", .value = 12.5 },
        { METRIC("json=\"$['a b'].c\""), "{\"a b\": {\"c\": \"3\"}}", .value = 3 },
        { METRIC("json='[1]'"), "[1, 18446744073709551616]", .value = 18446744073709551616.0 },
        { METRIC("json='j[*].r|w' matches='3' combine='sum'"),
          "{\"j\": [{\"r\": 1}, {\"r\": 2}], \"w\": 4}", .value = 7 },
        { JSON, "rate 5\n", .reason = "no JSON" },
        { JSON, DOCUMENT DOCUMENT, .reason = "more than one" },
        { JSON, "{\"jobs\": [{\"iops\": 1, \"iops\": 2}]}", .reason = "duplicate" },
        { JSON, "{\"jobs\": [], \"jobs\": [{\"iops\": 2}]}", .reason = "duplicate key 'jobs'" },
        { JSON,
          "{\"jobs\" : [ {\"o\": {\"f\": \"}\", \"f\": 2}, \"n\":1,\"n\":null , \"iops\": 3} ]}",
          .value = 3 },
        { JSON, "{\"jobs\": [{\"iops\": 3}, {\"iops\": 1, \"iops\": 2}]}", .value = 3 },
        { METRIC("json='w|j[*].r' matches='3' combine='sum'"),
          "{\"w\": 4, \"j\": [{\"r\": 1}, {\"r\": 2, \"\\u0072\": 3}]}",
          .reason = "duplicate key 'r'" },
        { JSON, "{\"jobs\": [{\"iops\": nan}]}", .reason = "cannot be read" },
        { JSON, "{\"jobs\": [{\"iops\": 7,5}]}", .reason = "cannot be read" },
        { JSON, "{\"jobs\": [{\"iops\": \"7,5\"}]}", .reason = "not a plain decimal" },
        { JSON, "{\"jobs\": [{\"iops\": null}]}", .reason = "'null' is not" },
        { JSON, "{\"jobs\": []}", .reason = "nothing at jobs[0].iops" },
        { METRIC("json='a'"), "{\"b\": [\n{\"a\": 1}\n", .reason = "cannot be read" },
        { 0 },
    });
}

static void test_json_cut_anywhere_fails(void)
{
    for (size_t length = 0; length < strlen(DOCUMENT) - 1; length++) {
        g_autoptr(CommandResult) result = printed(DOCUMENT, "");
        g_string_truncate(result->out, length);
        expect(&(Case){ JSON, .reason = "JSON" }, result);
    }
}

static void test_reported_errors_fail(void)
{
    expect_all((const Case[]){
        { "<require json='jobs[*].error' equals='0.0'/>" JSON, DOCUMENT, .value = 12.5 },
        { "<require json='jobs[*].error' equals='0'/>" JSON,
          "{\"jobs\": [{\"iops\": 1, \"error\": 0}, {\"error\": 28}]}", .reason = "is '28'" },
        { "<require pattern='^Failed: (\\S+)' equals='0'/>" WORD, "Failed: 3\nrate 5\n",
          .reason = "is '3'" },
        { "<require pattern='^PASSED'/>" WORD, "rate 5\n", .reason = "matches '^PASSED'" },
        { "<fail-on pattern='Non-2xx'/>" WORD, "rate 5\nNon-2xx responses: 9\n",
          .reason = "failure: Non-2xx responses: 9" },
        { 0 },
    });
}

static void test_streams_are_kept_apart(void)
{
    g_autoptr(CommandResult) result = printed("rate 1", "2\nrate 3\n");
    expect(&(Case){ METRIC("pattern='rate (\\d+)' stream='stdout'"), .value = 1 }, result);
    expect(&(Case){ METRIC("pattern='rate (\\d+)' stream='stderr'"), .value = 3 }, result);
    expect(&(Case){ METRIC("pattern='rate (\\d+)' matches='2' combine='sum'"), .value = 4 },
           result);
}

static void test_truncated_output_serves_only_wall_time(void)
{
    g_autoptr(CommandResult) result = printed("rate 1\n", "");
    result->truncated = true;
    expect(&(Case){ WORD, .reason = "was cut" }, result);
    expect(&(Case){ WALL(""), .value = 2.5 }, result);
    expect(&(Case){ "<fail-on pattern='x'/>" WALL(""), .reason = "was cut" }, result);
}

/* The first stays under PCRE's own limit at each position, and the second does not. */
static void test_a_search_without_end_fails(void)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    while (lines->len < LINK_OUTPUT_LIMIT / 2)
        g_string_append(lines, "111111111111111111!\n");
    g_autofree char *ones = g_strnfill(10001, '1');
    expect_all((const Case[]){
        { METRIC("pattern='((?:1+)+)$'"), lines->str, .reason = "the limit of 3 s" },
        { METRIC("pattern='((?:1+)+)$'"), "1111111111111111111111111111111111111111!",
          .reason = "too much work" },
        { METRIC("pattern='(1)' matches='any' combine='sum'"), ones, .reason = "over 10000 times" },
        { 0 },
    });
}

static void test_binary_output_hides_nothing(void)
{
    static const char bytes[] = "\xff\0junk\nrate 4\n";
    g_autoptr(CommandResult) result = printed("", "");
    g_string_append_len(result->out, bytes, sizeof(bytes) - 1);
    expect(&(Case){ WORD, .value = 4 }, result);
}

/* However a number is spelt, a careless pattern gives the whole of it or nothing. */
static void test_no_spelling_is_misread(void)
{
    static const char alphabet[] = "0112359.,-e'";
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(Workload) workload = load(METRIC("pattern='([0-9]+(?:\\.[0-9]+)?)'"));
    int accepted = 0;
    for (int trial = 0; trial < 5000; trial++) {
        g_autoptr(CommandResult) result = printed("", "");
        for (int i = g_rand_int_range(random, 0, 5); i > 0; i--)
            g_string_append_c(result->out, alphabet[g_rand_int_range(random, 0, 12)]);
        g_string_append_c(result->out, '5');
        char *end = NULL;
        double whole = g_ascii_strtod(result->out->str, &end);
        g_autofree double *values = metrics_read(workload, result, NULL);
        if (values && end != result->out->str) {
            g_assert_cmpstr(end, ==, "");
            g_assert_cmpfloat(values[0], ==, whole);
            accepted++;
        }
    }
    g_assert_cmpint(accepted, >, 1000);
}

static char *fixture(const char *name, const char *extension)
{
    g_autofree char *path = g_strconcat("tests/fixtures/outputs/", name, extension, NULL);
    g_autoptr(GError) error = NULL;
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    g_assert_no_error(error);
    return text;
}

static void test_every_built_in_reads_its_recorded_output(void)
{
    g_autofree char *table = fixture("expected", ".tsv");
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        g_autofree char *out = fixture(workload->name, ".txt");
        g_autoptr(CommandResult) result = printed(out, "");
        g_autoptr(GError) error = NULL;
        g_autofree double *values = metrics_read(workload, result, &error);
        g_assert_no_error(error);
        for (guint m = 0; m < workload->metrics->len; m++) {
            const Metric *metric = workload->metrics->pdata[m];
            g_autofree char *key = g_strdup_printf("\n%s\t%s\t", workload->name, metric->name);
            const char *row = strstr(table, key);
            g_assert_nonnull(row);
            g_assert_cmpfloat_with_epsilon(values[m], g_ascii_strtod(row + strlen(key), NULL),
                                           1e-6);
        }
    }
}

static void test_a_metric_may_be_zero_only_if_it_says_so(void)
{
    g_autoptr(Workload) workload =
        load(METRIC("pattern='^rate (\\S+)$' may-be-zero='true' matches='any' combine='mean'"));
    g_assert_true(((const Metric *)workload->metrics->pdata[0])->is_aside);
    const Case cases[] = { { .out = "rate 0\n" },
                           { .out = "rate -0.0\n" },
                           { .out = "rate 0\nrate 3\n", .value = 1.5 } };
    for_each_row(each, cases) {
        g_autoptr(CommandResult) result = printed(each->out, "");
        g_autofree double *values = metrics_read(workload, result, NULL);
        g_assert_true(values && values[0] == each->value && !signbit(values[0]));
    }
    expect_all((const Case[]){
        { METRIC("pattern='^rate (\\S+)$' may-be-zero='true'"), "rate -1\n", 0, "0 or more" },
        { METRIC("pattern='^rate (\\S+)$' may-be-zero='true'"), "", 0, "nothing in the output" },
        { METRIC("pattern='^rate (\\S+)$' summary='false'"), "rate 0\n", 0, "above 0" },
        { NULL },
    });
}

static void test_a_metrics_part_in_summaries_is_checked_and_not_hashed(void)
{
    g_autoptr(Workload) plain = load(JSON);
    g_autoptr(Workload) aside = load(METRIC("json='jobs[0].iops' may-be-zero='true'"));
    g_assert_cmpstr(plain->hash, ==, aside->hash);

    const char *const contradictions[] = { "summary", "invert", NULL };
    for_each_text(attribute, contradictions) {
        g_autofree char *text =
            g_strdup_printf("<workload><command>x</command>" METRIC(
                                "json='a' may-be-zero='true' %s='true'") "</workload>",
                            attribute);
        g_autoptr(Document) document = document_load_text("w.xml", text, "workload", NULL);
        g_autoptr(GError) error = NULL;
        g_assert_null(workload_file_read(document, SIZE_SMOKE, &error));
        g_autofree char *way_out = g_strdup_printf("remove %s or may-be-zero", attribute);
        g_assert_nonnull(strstr(error->message, way_out));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/metrics/figures-are-read-and-scaled", test_figures_are_read_and_scaled);
    g_test_add_func("/metrics/wrong-numbers-fail", test_wrong_numbers_fail);
    g_test_add_func("/metrics/a-part-of-a-number-fails", test_a_part_of_a_number_fails);
    g_test_add_func("/metrics/the-count-of-matches-must-be-right",
                    test_the_count_of_matches_must_be_right);
    g_test_add_func("/metrics/progress-lines-are-wiped-out", test_progress_lines_are_wiped_out);
    g_test_add_func("/metrics/json-is-found-and-read-strictly",
                    test_json_is_found_and_read_strictly);
    g_test_add_func("/metrics/json-cut-anywhere-fails", test_json_cut_anywhere_fails);
    g_test_add_func("/metrics/reported-errors-fail", test_reported_errors_fail);
    g_test_add_func("/metrics/streams-are-kept-apart", test_streams_are_kept_apart);
    g_test_add_func("/metrics/wall-time-is-given-in-its-unit", test_wall_time_is_given_in_its_unit);
    g_test_add_func("/metrics/wall-time-keeps-its-hash-unless-its-figure-changes",
                    test_wall_time_keeps_its_hash_unless_its_figure_changes);
    g_test_add_func("/metrics/truncated-output-serves-only-wall-time",
                    test_truncated_output_serves_only_wall_time);
    g_test_add_func("/metrics/a-search-without-end-fails", test_a_search_without_end_fails);
    g_test_add_func("/metrics/binary-output-hides-nothing", test_binary_output_hides_nothing);
    g_test_add_func("/metrics/no-spelling-is-misread", test_no_spelling_is_misread);
    g_test_add_func("/metrics/every-built-in-reads-its-recorded-output",
                    test_every_built_in_reads_its_recorded_output);
    g_test_add_func("/metrics/a-metric-may-be-zero-only-if-it-says-so",
                    test_a_metric_may_be_zero_only_if_it_says_so);
    g_test_add_func("/metrics/a-metrics-part-in-summaries-is-checked-and-not-hashed",
                    test_a_metrics_part_in_summaries_is_checked_and_not_hashed);
    return g_test_run();
}
