/* What plans and reports say where a kernel or its microcode changes the meaning of a figure. */
#include "base/json.h"
#include "host/feasibility.h"
#include "host/mitigations.h"
#include "host/warnings.h"
#include "report/differences.h"
#include "support/host-files.h"
#include "support/sample-run.h"

#include <math.h>

#define LINE(name) CPU_DIRECTORY "/vulnerabilities/" name
#define CLEARS "Mitigation: Clear CPU buffers; SMT vulnerable"
#define ATTEMPTS "Vulnerable: Clear CPU buffers attempted, no microcode; SMT vulnerable"
#define OFF "Vulnerable; SMT vulnerable"

static char *caveats_of(const char *name, GHashTable *files)
{
    g_autoptr(Facts) host = host_facts(files);
    g_autoptr(Study) study = study_load(name, &(StudyOverrides){ 0 }, NULL);
    g_assert_true(feasibility_drop_unused_mitigations(study, host, NULL));
    g_auto(GStrv) sentences = warnings_of_caveats(study, host);
    return g_strjoinv("\n", sentences);
}

static void test_a_kernel_that_clears_only_under_never_is_named(void)
{
    const struct {
        const char *study;
        bool never_is_dearer;
        bool mds_is_cheaper;
    } cases[] = { { "l1tf", true, false },
                  { "mds", false, true },
                  { "mitigations", true, true },
                  { "meltdown", false, false } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GHashTable) files = host_files_load("made-up-skylake-2x20");
        g_autofree char *on_new = caveats_of(cases[i].study, files);
        g_assert_cmpstr(on_new, ==, "");
        g_hash_table_remove(files, LINE("reg_file_data_sampling"));
        g_autofree char *on_old = caveats_of(cases[i].study, files);
        g_assert_cmpint(strstr(on_old, "'never' can be slower") != NULL, ==,
                        cases[i].never_is_dearer);
        g_assert_cmpint(strstr(on_old, "lacks that part") != NULL, ==, cases[i].mds_is_cheaper);
        host_files_set(files, LINE("mds"), OFF);
        g_autofree char *without_mds = caveats_of(cases[i].study, files);
        g_assert_cmpstr(without_mds, ==, "");
    }
}

static void test_a_host_without_microcode_is_named_where_it_matters(void)
{
    g_autoptr(GHashTable) files = host_files_load("no-vmx");
    g_autofree char *mds = caveats_of("mds", files);
    g_autofree char *meltdown = caveats_of("meltdown", files);
    g_assert_true(g_str_has_prefix(mds, "The host lacks the microcode for the MDS mitigation"));
    g_assert_null(strchr(mds, '\n'));
    g_assert_cmpstr(meltdown, ==, "");
}

static void test_vectors_on_an_older_kernel_are_named(void)
{
    const char *source = "<study><configuration name='a' host-parameters='mitigations=auto,"
                         "no_guest_host'/><workload name='syscall'/></study>";
    g_autoptr(Study) study = study_load_text("/study.xml", source, &(StudyOverrides){ 0 }, NULL);
    const char *releases[] = { "6.9.1", "6.16.12", "6.17.0-5-generic", "7.0" };
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        g_autoptr(GHashTable) files = host_files_load("made-up-skylake-2x20");
        host_files_set(files, "/proc/sys/kernel/osrelease", releases[i]);
        g_autoptr(Facts) host = host_facts(files);
        g_auto(GStrv) sentences = warnings_of_caveats(study, host);
        g_assert_cmpint(*sentences && strstr(*sentences, "ignores that whole"), ==, i < 2);
    }
}

/* An exit takes 1000 ns and a flush 900. `clear_ns` is added under `never`. */
static double time_a_flush(double clear_ns, bool has_rfds_file, bool has_cond)
{
    const char *const modes[] = { "always", "never", "cond", NULL };
    const double times_ns[] = { 1900, 1000 + clear_ns, 1009 };
    const int64_t flushes[] = { 1000, 0, 10 };
    g_autoptr(RunData) run = sample_run_new(modes);
    for (int i = 0; i < (has_cond ? 3 : 2); i++) {
        g_autoptr(json_t) state =
            json_pack("{s{ss s{ss ss*}}}", "host", "flush_mode", modes[i], "vulnerabilities", "mds",
                      CLEARS, "reg_file_data_sampling", has_rfds_file ? "Not affected" : NULL);
        g_autofree char *text = json_dumps(state, 0);
        const ExecutionRecord execution = {
            .workload = "vm-exit",
            .counters = { (Counter[]){ { COUNTER_EXITS, 1000 }, { COUNTER_FLUSHES, flushes[i] } },
                          2 },
            .values = &(ValueRecord){ "time", "ns", BETTER_LOWER, .value = times_ns[i] },
            .value_count = 1,
        };
        run_data_add_execution(run, sample_run_visit(run, 1, modes[i], text), &execution,
                               SAMPLE_OK);
    }
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    return differences_flush_ns(report, run_data_configuration(run, "always"));
}

static void test_a_flush_is_not_timed_against_a_buffer_clear(void)
{
    g_assert_cmpfloat_with_epsilon(time_a_flush(0, true, true), 900, 1e-6);
    g_assert_cmpfloat_with_epsilon(time_a_flush(0, true, false), 900, 1e-6);
    g_assert_cmpfloat_with_epsilon(time_a_flush(200, false, true), 900, 1e-6);
    g_assert_true(isnan(time_a_flush(200, false, false)));
}

static void test_a_report_names_a_guest_without_md_clear(void)
{
    const char *cases[][5] = {
        /* The host's line, the guest's under each configuration, a guest's flag, the warning */
        { CLEARS, OFF, CLEARS, "md_clear", NULL },
        { CLEARS, ATTEMPTS, ATTEMPTS, "fpu", NULL },
        { CLEARS, OFF, ATTEMPTS, "fpu", "for the MDS mitigation: its CPU lacks md_clear" },
        { ATTEMPTS, OFF, ATTEMPTS, "fpu", "The host lacks the microcode for the MDS" },
    };
    const char *const names[] = { "vulnerable", "mitigated", NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RunData) run = sample_run_new(names);
        for (int j = 0; j < 2; j++) {
            g_autoptr(json_t) state = json_pack(
                "{s{s{ss}} s{s{ss} s[s]}}", "host", "vulnerabilities", "mds", cases[i][0], "guest",
                "vulnerabilities", "mds", cases[i][j + 1], "cpu_flags", cases[i][3]);
            g_autofree char *text = json_dumps(state, 0);
            sample_run_add(run, sample_run_visit(run, 1, names[j], text), "redis", 100);
        }
        g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
        int count = 0;
        for (guint j = 0; j < report->warnings->len; j++)
            count +=
                strstr(report->warnings->pdata[j], cases[i][4] ? cases[i][4] : "microcode") != NULL;
        g_assert_cmpint(count, ==, cases[i][4] ? 1 : 0);
    }
}

static void add_exit(RunData *run, RunVisit *visit, const char *workload, double ns,
                     int64_t flushes)
{
    const ExecutionRecord execution = {
        .workload = workload,
        .counters = { (Counter[]){ { COUNTER_EXITS, 1000 }, { COUNTER_FLUSHES, flushes } }, 2 },
        .values = &(ValueRecord){ "exit", "ns", BETTER_LOWER, .value = ns },
        .value_count = 1,
    };
    run_data_add_execution(run, visit, &execution, SAMPLE_OK);
}

static void test_a_flush_with_a_working_set_gives_a_range(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "cond", "always", NULL });
    RunVisit *cond = sample_run_visit(run, 1, "cond", "{\"host\":{\"flush_mode\":\"cond\"}}");
    RunVisit *always = sample_run_visit(run, 1, "always", "{\"host\":{\"flush_mode\":\"always\"}}");
    add_exit(run, cond, "vm-exit", 1000, 0);
    add_exit(run, always, "vm-exit", 1900, 1000);
    add_exit(run, cond, "vm-exit-refill", 1500, 0);
    add_exit(run, always, "vm-exit-refill", 3900, 1000);
    const char *const expected[][2] = {
        { "text", "a flush takes 900.0 to 2400 ns, from bare to refilling" },
        { "markdown", "a flush takes 900.0 to 2400 ns" },
        { "html", "<b>900.0 to 2400 ns</b>" },
        { "json", "\"flush_ns\": 900.0,\n      \"flush_refill_ns\": 2400.0," },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(GString) text = report_render((const RunData *[]){ run }, 1,
                                                &(ReportOptions){ .format = expected[i][0] }, NULL);
        g_assert_nonnull(strstr(text->str, expected[i][1]));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/caveats/a-kernel-that-clears-only-under-never-is-named",
                    test_a_kernel_that_clears_only_under_never_is_named);
    g_test_add_func("/caveats/a-host-without-microcode-is-named-where-it-matters",
                    test_a_host_without_microcode_is_named_where_it_matters);
    g_test_add_func("/caveats/vectors-on-an-older-kernel-are-named",
                    test_vectors_on_an_older_kernel_are_named);
    g_test_add_func("/caveats/a-flush-is-not-timed-against-a-buffer-clear",
                    test_a_flush_is_not_timed_against_a_buffer_clear);
    g_test_add_func("/caveats/a-report-names-a-guest-without-md-clear",
                    test_a_report_names_a_guest_without_md_clear);
    g_test_add_func("/caveats/a-flush-with-a-working-set-gives-a-range",
                    test_a_flush_with_a_working_set_gives_a_range);
    return g_test_run();
}
