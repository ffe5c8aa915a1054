/* Whole reports against golden files, which VMTAX_UPDATE_GOLDEN=1 rewrites, and their options. */
#include "base/error.h"
#include "base/json.h"
#include "report/report.h"
#include "support/sample-run.h"

#include <locale.h>
#include <math.h>
#include <string.h>

static const char *const formats[] = { "text", "json", "csv", "markdown", "benchstat", "pts" };

static char *render(const RunData *run, ReportOptions options)
{
    g_autoptr(GError) error = NULL;
    GString *report = report_render((const RunData *[]){ run }, 1, &options, &error);
    g_assert_no_error(error);
    return g_string_free(report, false);
}

static void assert_golden(const RunData *run, const char *name, const char *format)
{
    g_autofree char *path = g_strdup_printf("tests/fixtures/reports/%s.%s", name,
                                            strcmp(format, "text") == 0 ? "txt" : format);
    g_autofree char *actual = render(run, (ReportOptions){ .format = format });
    if (g_getenv("VMTAX_UPDATE_GOLDEN"))
        g_assert_true(g_file_set_contents(path, actual, -1, NULL));
    g_autofree char *expected = NULL;
    g_assert_true(g_file_get_contents(path, &expected, NULL, NULL));
    g_assert_cmpstr(actual, ==, expected);
}

static char *state_of(const char *l1tf, const char *parameter, double overcommit)
{
    g_autoptr(json_t) state = json_pack(
        "{s{s{ssss}} s{s{ss}} s[s] s{sisf}}", "host", "vulnerabilities", "l1tf", l1tf, "meltdown",
        "Mitigation: PTI", "guest", "vulnerabilities", "meltdown", "Not affected",
        "guest_parameters", parameter, "pinning", "vcpus", 2, "overcommit", overcommit);
    return json_dumps(state, 0);
}

static RunData *l1tf_run(void)
{
    static const char *const names[] = { "unmitigated", "default", "full", NULL };
    static const char *const lines[] = {
        "Mitigation: PTE Inversion; VMX: vulnerable",
        "Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT vulnerable",
        "Mitigation: PTE Inversion; VMX: cache flushes, SMT disabled",
    };
    static const double latency[3][4] = { { 1200, 1210, 1190, 1205 },
                                          { 1206, 1208, 1199, 1201 },
                                          { 2410, 2400, 2395, 2440 } };
    static const double rate[3][4] = { { 100000, 101000, 99000, 100500 },
                                       { 97000, 104000, 95000, 101000 },
                                       { 91000, 91500, 90500, 91200 } };
    static const int64_t flushes[] = { 0, 1200, 99800 };

    RunData *run = sample_run_new(names);
    run->number = 3;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < 3; i++) {
            g_autofree char *state = state_of(lines[i], "quiet", i == 2 ? 2 : 1);
            RunVisit *visit = sample_run_visit(run, round + 1, names[i], state);
            const ExecutionRecord execution = {
                .workload = "vm-exit",
                .origin = ORIGIN_BUILT_IN,
                .version = "1",
                .counters = { (Counter[]){ { COUNTER_EXITS, 100000 },
                                           { COUNTER_FLUSHES, flushes[i] } },
                              2 },
                .duration_ns = 120000000,
                .values = &(ValueRecord){ "time", "ns", BETTER_LOWER, .value = latency[i][round] },
                .value_count = 1,
            };
            run_data_add_execution(run, visit, &execution, SAMPLE_OK);
            sample_run_add(run, visit, "redis", rate[i][round]);
        }
    }
    run_data_add_workload(run, "vm-exit")->work_class = CLASS_MECHANISM;
    run_data_add_workload(run, "redis")->work_class = CLASS_SERVICE;
    return run;
}

static void add_troubled_visit(RunData *run, int round, bool with_pti)
{
    const char *name = with_pti ? "pti-on" : "pti-off";
    g_autofree char *state = state_of("Not affected", with_pti ? "pti=on" : "pti=off", 1);
    RunVisit *visit = sample_run_visit(run, round, name, state);
    ExecutionRecord execution = {
        .workload = "ebizzy",
        .origin = ORIGIN_REIMPLEMENTATION,
        .version = "=1+1",
        .values = &(ValueRecord){ "rate", "records/s", BETTER_HIGHER,
                                  .value = round + (with_pti ? 50.25 : 80.5) },
        .value_count = 1,
    };
    run_data_add_execution(run, visit, &execution, SAMPLE_OK);

    g_autoptr(GString) err = g_string_new("fio: starting\n\033[2Jfio: no space \xff\n");
    execution.workload = "fio";
    execution.origin = ORIGIN_STAND_IN;
    execution.version = "3.33, \"patched\"";
    if (with_pti) {
        execution.failure = "the command failed";
        execution.command = "fio --name 'a b'";
        execution.ending = "exited with status 1";
        execution.err = err;
        execution.value_count = 0;
    }
    run_data_add_execution(run, visit, &execution, with_pti ? SAMPLE_FAILED : SAMPLE_OK);
}

static RunData *troubled_run(void)
{
    RunData *run = sample_run_new((const char *[]){ "pti-off", "pti-on", "unreached", NULL });
    run->record.study = "quick";
    run->record.emulated = true;
    run->status = RUN_INTERRUPTED;
    run->reason = "interrupted by SIGINT";
    run_data_add_warning(run, "QEMU's other threads share the guest's cores.");
    for (int round = 1; round <= 2; round++) {
        add_troubled_visit(run, round, false);
        add_troubled_visit(run, round, true);
    }
    const VisitOutcome outcome = { SAMPLE_VOID, "the flush mode changed to 'never'", NULL, 1 };
    RunVisit *visit = run_data_add_visit(run, &(VisitRecord){ 3, "pti-on", 1, NULL }, &outcome);
    sample_run_add(run, visit, "redis", 1e9);
    return run;
}

static void test_reports_match_their_golden_files(void)
{
    g_autoptr(RunData) l1tf = l1tf_run();
    g_autoptr(RunData) troubled = troubled_run();
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        assert_golden(l1tf, "l1tf", formats[i]);
        assert_golden(troubled, "troubled", formats[i]);
    }
}

static void test_small_runs_make_sense(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "a", NULL });
    assert_golden(run, "no-samples", "text");
    sample_run_add_rounds(run, "a", "redis", (double[]){ 0.5 }, 1);
    assert_golden(run, "one-configuration", "text");
    sample_run_add_rounds(run, "a configuration with a name too long for its column in the table",
                          "redis", (double[]){ 0.55 }, 1);
    assert_golden(run, "one-round", "text");
}

/* Compiled for the test, since few machines have a locale with a decimal comma installed. */
static bool use_decimal_comma(const char *directory)
{
    g_autofree char *source = g_build_filename(directory, "source", NULL);
    g_autofree char *target = g_build_filename(directory, "comma", NULL);
    g_assert_true(g_file_set_contents(
        source,
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n", -1,
        NULL));
    const char *command[] = { "localedef", "-c", "-i", source, target, NULL };
    g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                 NULL, NULL, NULL, NULL, NULL, NULL);
    g_setenv("LOCPATH", directory, true);
    return setlocale(LC_NUMERIC, "comma") != NULL;
}

static void test_locale_changes_nothing(void)
{
    g_autofree char *directory = g_dir_make_tmp("vmtax-locale-XXXXXX", NULL);
    if (use_decimal_comma(directory)) {
        g_assert_cmpstr(localeconv()->decimal_point, ==, ",");
        test_reports_match_their_golden_files();
        setlocale(LC_NUMERIC, "C");
    } else if (g_strcmp0(g_getenv("CI"), "true") == 0) {
        g_test_message("localedef cannot make a locale: install the package 'locales'");
        g_test_fail();
    } else {
        g_test_skip("localedef cannot make a locale: install the package 'locales'");
    }
    const char *command[] = { "rm", "-r", directory, NULL };
    g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL,
                 NULL);
}

static void test_options_choose_the_table(void)
{
    g_autoptr(RunData) run = l1tf_run();
    ReportOptions options = {
        .format = "json",
        .baseline = "full",
        .workload_globs = (const char *[]){ "vm-*", NULL },
        .configurations = (const char *[]){ "unmitigated", NULL },
    };
    g_autofree char *text = render(run, options);
    g_autoptr(json_t) report = json_loads(text, 0, NULL);
    const char *first = NULL;
    const char *verdict = NULL;
    double ratio = 0;
    g_assert_cmpint(json_unpack(report, "{s[{}!] s[{sssf}{ss}!]}", "results", "summary",
                                "configuration", &first, "ratio", &ratio, "verdict", &verdict),
                    ==, 0);
    g_assert_cmpstr(first, ==, "unmitigated");
    g_assert_cmpstr(verdict, ==, "baseline");
    double product = 2410.0 / 1200 * 2400 / 1210 * 2395 / 1190 * 2440 / 1205;
    g_assert_cmpfloat_with_epsilon(ratio, pow(product, 0.25), 1e-9);

    options.format = "csv";
    g_autofree char *csv = render(run, options);
    g_assert_null(strstr(csv, "redis"));
    g_assert_null(strstr(csv, "default"));
    g_assert_nonnull(strstr(csv, ",unmitigated,full,guest,1,vm-exit,"));
}

static void test_unknown_names_are_refused(void)
{
    g_autoptr(RunData) run = l1tf_run();
    const struct {
        ReportOptions options;
        const char *words;
    } cases[] = {
        { { .format = "pdf" }, "text, json, csv" },
        { { .baseline = "other" }, "it has 'unmitigated', 'default', 'full'" },
        { { .configurations = (const char *[]){ "ful", NULL } },
          "did you mean 'full'? It has 'unm" },
        { { .workload_globs = (const char *[]){ "redis", "x*", NULL } }, "no workload 'x*'" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(report_render((const RunData *[]){ run }, 1, &cases[i].options, &error));
        g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
        g_assert_nonnull(strstr(error->message, cases[i].words));
    }
    g_assert_true(report_validate_format(NULL, NULL));
    g_assert_false(report_validate_format("", NULL));
}

static char *without_colour(const char *text)
{
    g_autoptr(GRegex) codes = g_regex_new("\033\\[[0-9]*m", 0, 0, NULL);
    return g_regex_replace_literal(codes, text, -1, 0, "", 0, NULL);
}

static void test_colour_adds_nothing_to_read(void)
{
    g_autoptr(RunData) run = troubled_run();
    g_autofree char *plain = render(run, (ReportOptions){ 0 });
    g_autofree char *coloured = render(run, (ReportOptions){ .colour = true });
    g_autofree char *stripped = without_colour(coloured);
    g_assert_cmpstr(stripped, ==, plain);
    g_assert_nonnull(strstr(coloured, "\n\033[31m  pti-on     costs 36.9%"));
    g_assert_nonnull(strstr(coloured, "\n\033[33mWarning: 1 visit is void"));
}

static void test_hardest_hits_are_established_losses(void)
{
    static const struct {
        const char *workload;
        double values[3];
    } losses[] = {
        { "slight", { 95, 95.1, 94.9 } }, { "wild", { 5, 300, 20 } },
        { "worst", { 50, 50.1, 49.9 } },  { "gain", { 200, 201, 199 } },
        { "third", { 90, 90.1, 89.9 } },  { "second", { 80, 80.1, 79.9 } },
    };
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "off", "on", NULL });
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
        sample_run_add_rounds(run, "off", losses[i].workload, (double[]){ 100, 100, 100 }, 3);
        sample_run_add_rounds(run, "on", losses[i].workload, losses[i].values, 3);
    }
    g_autofree char *text = render(run, (ReportOptions){ 0 });
    g_assert_nonnull(strstr(text, "      hit hardest: 50.0% on worst: rate\n"
                                  "      then 20.0% on second: rate\n"
                                  "      then 10.0% on third: rate\n\n"));
}

static void test_eight_long_names_fit_the_page(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ NULL });
    for (int i = 0; i < 8; i++) {
        g_autofree char *name =
            g_strdup_printf("Linux 6.%d, nopti and spectre_v2=off in host and guest", i);
        double value = 1e6 * (20 - i);
        sample_run_add_rounds(run, name, "redis", (double[]){ value, value + i, value - i }, 3);
    }
    assert_golden(run, "eight-long-names", "text");
}

static void test_a_round_is_one_line_for_benchstat(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "a b", "base", NULL });
    RunVisit *visit = sample_run_visit(run, 1, "a b", NULL);
    sample_run_add(run, visit, "x/y z", 10);
    sample_run_add(run, visit, "x/y z", 13);
    sample_run_add_rounds(run, "base", "x/y z", (double[]){ 7 }, 1);
    g_autofree char *text =
        render(run, (ReportOptions){ .format = "benchstat", .baseline = "base" });
    g_assert_true(g_str_has_suffix(text,
                                   "\nconfiguration: base\n"
                                   "Benchmark/workload=x%2Fy%20z/metric=rate 1 7 ops/s(+)\n"
                                   "\nconfiguration: a b\n"
                                   "Benchmark/workload=x%2Fy%20z/metric=rate 2 11.5 ops/s(+)\n"));
}

static void test_a_fleet_leads_with_its_hosts_side_by_side(void)
{
    g_autoptr(RunData) first = l1tf_run();
    g_autoptr(RunData) second = sample_run_new((const char *[]){ "unmitigated", "full", NULL });
    sample_run_add_rounds(second, "unmitigated", "redis", (double[]){ 100 }, 1);
    sample_run_add_rounds(second, "full", "redis", (double[]){ 75 }, 1);
    const RunData *const runs[] = { first, second };
    g_autoptr(GString) nights = report_render(runs, 2, &(ReportOptions){ 0 }, NULL);
    g_assert_true(g_str_has_prefix(nights->str, "Run 3"));

    second->record.host_name = "lab|2";
    g_autoptr(GString) text = report_render(runs, 2, &(ReportOptions){ 0 }, NULL);
    g_assert_nonnull(strstr(text->str,
                            "  lab|2        no samples\nfull\n"
                            "  lab1         costs 9.1%   (8.4% to 9.7%)              slower\n"
                            "    service    costs 9.1%   (8.4% to 9.7%)              slower\n"
                            "    mechanism  costs 50.2%  (49.4% to 50.9%)            slower\n"
                            "  lab|2        unclear      (one round: costs 25.0%)\n\nRun 3"));
    g_autoptr(GString) markdown =
        report_render(runs, 2, &(ReportOptions){ .format = "markdown" }, NULL);
    g_assert_nonnull(
        strstr(markdown->str, "\n| lab\\|2 | no samples | unclear (one round: costs 25.0%) |\n"));
}

static void test_redone_round_is_exported_once(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "a", NULL });
    sample_run_add_rounds(run, "a", "w", (double[]){ 11 }, 1);
    const VisitOutcome resumed = { .status = SAMPLE_OK, .segment = 2 };
    sample_run_add(run, run_data_add_visit(run, &(VisitRecord){ 1, "a", 2, NULL }, &resumed), "w",
                   12);
    g_autofree char *csv = render(run, (ReportOptions){ .format = "csv" });
    g_assert_nonnull(strstr(csv, ",11,superseded,"));
    g_assert_nonnull(strstr(csv, ",12,ok,"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/golden", test_reports_match_their_golden_files);
    g_test_add_func("/report/small-runs", test_small_runs_make_sense);
    g_test_add_func("/report/locale", test_locale_changes_nothing);
    g_test_add_func("/report/options", test_options_choose_the_table);
    g_test_add_func("/report/unknown-names", test_unknown_names_are_refused);
    g_test_add_func("/report/colour", test_colour_adds_nothing_to_read);
    g_test_add_func("/report/hardest-hits", test_hardest_hits_are_established_losses);
    g_test_add_func("/report/long-names", test_eight_long_names_fit_the_page);
    g_test_add_func("/report/benchstat-rounds", test_a_round_is_one_line_for_benchstat);
    g_test_add_func("/report/fleet", test_a_fleet_leads_with_its_hosts_side_by_side);
    g_test_add_func("/report/redone-round", test_redone_round_is_exported_once);
    return g_test_run();
}
