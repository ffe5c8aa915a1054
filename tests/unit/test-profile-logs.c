/* A profile's result templates, on logs. */
#include "support/profiles.h"
#include "workload/output.h"

#define WITH(element, text) "<" element ">" text "</" element ">"
#define RESULT TEMPLATE("Result: #_RESULT_#")

static Study *load(const char *results)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, "pts/demo-1.0.0",
                   (ProfileText){ .settings = WITH("Default", WITH("Arguments", "-t get")),
                                  .results = results });
    g_autoptr(GError) error = NULL;
    Study *study = collection_load(collection, "<profile name='demo'/>", &error);
    g_assert_no_error(error);
    return study;
}

static double *read_log(const Study *study, const char *text)
{
    g_autoptr(GString) log = g_string_new(text);
    return log_read(study->workloads->pdata[0], log, NULL);
}

static void test_each_log_gives_its_figure(void)
{
    static const struct {
        const char *block;
        const char *log;
        double value; /* 0: none */
    } cases[] = {
        { RESULT, "Result: 7.5\n", 7.5 },
        { RESULT, "Result: 7.5", 7.5 },
        { RESULT, "x\r\nResult: 7.5\r\n", 7.5 },
        { RESULT, "Result: 1e3\n", 1000 },
        { RESULT, "Result: 1\nResult: 2\n", 2 },
        { RESULT, "Result: 1\nResult: none\n", 1 },
        { RESULT, "Result:4\n", 4 },
        { RESULT, "Result: 5m\n", 5e6 },
        { RESULT, "Result: 1.5K\n", 1500 },
        { RESULT, "Result: 1h2m3s\n", 3723 },
        { RESULT, "Result: 01h:04m:33s\n", 3873 },
        { RESULT, "Result: 03:03.17 of time\n", 183.17 },
        { RESULT, "Result: 03:03.17\n", 0 },
        { RESULT, "Result: 1\nResult: 0\n", 0 },
        { RESULT, "Result: -3\n", 0 },
        { RESULT, "Result: 7,5\n", 0 },
        { RESULT, "Result: 250ms\n", 0 },
        { RESULT, "Result: nan\nResult: 0x10\nResult: 1e999\n", 0 },
        { RESULT, "", 0 },
        { TEMPLATE("#_RESULT_# ops"), "123 ops\n", 123 },
        { TEMPLATE("#_RESULT_# ops") WITH("LineHint", "ops"), "123 ops\nbye\n", 123 },
        { TEMPLATE("head\n#_RESULT_# ops"), "head\n123 ops\nbye\n", 123 },
        { TEMPLATE("a (b=#_RESULT_#) c"), "a (b=9) c\n", 9 },
        { TEMPLATE("rtt = 1/#_RESULT_#/3") WITH("LineHint", "rtt"), "rtt = 4/5/6\n", 5 },
        { TEMPLATE("a,#_RESULT_#,c") WITH("FileFormat", "CSV"), "a,8,9\n", 8 },
        { TEMPLATE("took #_RESULT_#ms") WITH("StripFromResult", "ms"), "took 250ms\n", 250 },
        { TEMPLATE("at #_RESULT_#") WITH("StripResultPostfix", "x"), "at 3x\n", 3 },
        { TEMPLATE("a #_RESULT_#") WITH("LineHint", "a") WITH("TurnCharsToSpace", "|"), "a|6\n",
          6 },
        { TEMPLATE("head\nx #_RESULT_#") WITH("LineBeforeHint", "head"), "head\nx 1\nx 2\n", 1 },
        { TEMPLATE("head\nx #_RESULT_#") WITH("LineBeforeHint", "head"), "other\nx 1\n", 0 },
        { TEMPLATE("x #_RESULT_#") WITH("LineAfterHint", "foot"), "x 1\nfoot\nx 2\n", 1 },
        { TEMPLATE("x #_RESULT_#") WITH("LineAfterHint", "foot"), "a b\nfoot\nx 2\n", 2 },
        { RESULT WITH("ResultBeforeString", "fps"), "Result: 1 2 fps 3\n", 2 },
        { RESULT WITH("ResultAfterString", "avg"), "Result: 1 avg = 2 3\n", 2 },
        { RESULT WITH("DeleteOutputAfter", "B"), "Result: 1\nB\nResult: 2\n", 1 },
        { RESULT WITH("DeleteOutputBefore", "B"), "Result: 1\nB\n", 0 },
        { RESULT WITH("DivideResultBy", "2") WITH("DivideResultDivisor", "100")
              WITH("MultiplyResultBy", "3"),
          "Result: 10\n", 60 },
        { RESULT WITH("MultiMatch", "AVERAGE"), "Result: 1\nResult: 2\nResult: 6\n", 3 },
        { RESULT WITH("MultiMatch", "GEOMETRIC_MEAN"), "Result: 2\nResult: 8\n", 4 },
        { RESULT WITH("MultiMatch", "HARMONIC_MEAN"), "Result: 2\nResult: 6\n", 3 },
        { TEMPLATE("put #_-tput_#\nget #_-tget_#") WITH("ResultKey", "PTS_TEST_ARGUMENTS"),
          "x\nget 5\nput 6\n", 5 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *results = g_strdup_printf(PARSER("%s"), cases[i].block);
        g_autoptr(Study) study = load(results);
        g_autofree double *values = read_log(study, cases[i].log);
        g_test_message("case %zu", i);
        g_assert_cmpfloat_with_epsilon(values ? values[0] : 0, cases[i].value, 1e-9);
    }
}

static void test_blocks_make_metrics_that_may_be_absent(void)
{
    g_autoptr(Study) study =
        load(PARSER(TEMPLATE("read #_RESULT_#") WITH("AppendToArgumentsDescription", "Mode: Read"))
                 PARSER(TEMPLATE("wait #_RESULT_#") WITH("ResultScale", "ms")
                            WITH("ResultProportion", "LIB"))
                     PARSER(TEMPLATE("waited #_RESULT_#") WITH("ResultScale", "ms")
                                WITH("ResultProportion", "LIB"))
                         PARSER(RESULT WITH("MatchToTestArguments", "put")));
    const GPtrArray *metrics = ((const Workload *)study->workloads->pdata[0])->metrics;
    g_assert_cmpuint(metrics->len, ==, 2);
    const Metric *first = metrics->pdata[0], *second = metrics->pdata[1];
    g_assert_cmpstr(first->name, ==, "mode-read");
    g_assert_cmpstr(first->unit, ==, "Things");
    g_assert_cmpstr(second->name, ==, "ms");
    g_assert_cmpint(second->better, ==, BETTER_LOWER);
    g_autofree double *both = read_log(study, "read 4\nwaited 4\n");
    g_assert_true(both[0] == 4 && both[1] == 4);
    g_autofree double *one = read_log(study, "wait 9\n");
    g_assert_true(one[0] == 0 && one[1] == 9);
}

static void test_a_figure_that_two_templates_find_counts_once(void)
{
    g_autoptr(Study) study = load(USUAL_RESULTS PARSER(RESULT WITH("ResultScale", "Other")));
    g_autofree double *values = read_log(study, "Result: 4\n");
    g_assert_true(values[0] == 4 && values[1] == 0);
}

static void test_any_figure_is_found_among_noise(void)
{
    static const char *const noise[] = { "\n", " ", "(", "=", ":", "12", "x", "\r", "\xff", "Res" };
    g_autoptr(GRand) random = g_rand_new_with_seed(10);
    g_autoptr(Study) study = load(PARSER(TEMPLATE("Result: a (b) #_RESULT_# c")));
    for (int trial = 0; trial < 500; trial++) {
        g_autoptr(GString) log = g_string_new(NULL);
        int figure = g_rand_int_range(random, 1, 1000000);
        for (int i = 0, place = g_rand_int_range(random, 0, 40); i < 40; i++) {
            if (i == place)
                g_string_append_printf(log, "\nResult:  a\t(b) %d.25 c\n", figure);
            g_string_append(log, noise[g_rand_int_range(random, 0, G_N_ELEMENTS(noise))]);
        }
        g_autofree double *values = read_log(study, log->str);
        g_assert_cmpfloat(values[0], ==, figure + 0.25);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profile-logs/each-log-gives-its-figure", test_each_log_gives_its_figure);
    g_test_add_func("/profile-logs/blocks-make-metrics-that-may-be-absent",
                    test_blocks_make_metrics_that_may_be_absent);
    g_test_add_func("/profile-logs/a-figure-that-two-templates-find-counts-once",
                    test_a_figure_that_two_templates_find_counts_once);
    g_test_add_func("/profile-logs/any-figure-is-found-among-noise",
                    test_any_figure_is_found_among_noise);
    return g_test_run();
}
