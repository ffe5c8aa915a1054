/* Crossing a study with places, and what a report says of a run that has both. */
#include "base/error.h"
#include "base/json.h"
#include "report/report.h"
#include "study/study.h"
#include "support/sample-run.h"

#include <glib/gstdio.h>
#include <string.h>

#define LIST(...) ((const char *[]){ __VA_ARGS__, NULL })
#define SYSCALL "<workload name='syscall'/></study>"

static Study *load_text(const char *text, const StudyOverrides *overrides, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "mine.xml", NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    Study *study = study_load(path, overrides, error);
    g_remove(path);
    g_rmdir(directory);
    return study;
}

/* Takes the study. A column is "NAME@PLACE", with a star before the baseline. */
static void assert_columns(Study *study, const char *expected)
{
    g_assert_nonnull(study);
    g_autoptr(GString) columns = g_string_new(NULL);
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        g_string_append_printf(columns, "%s%s%s@%s", i ? " " : "",
                               configuration == study->baseline ? "*" : "", configuration->name,
                               place_names[configuration->place]);
        if (configuration->place == PLACE_HOST)
            g_assert_cmpint(configuration->setting.values[KNOB_FLUSH], ==, FLUSH_AS_FOUND);
    }
    g_assert_cmpstr(columns->str, ==, expected);
    study_free(study);
}

static Study *cross(const char *name, const char *const *places)
{
    return study_load(name, &(StudyOverrides){ .places = places }, NULL);
}

static void test_crossing_adds_a_column_for_each_state_of_smt(void)
{
    assert_columns(cross("l1tf", LIST("host", "guest")),
                   "*unmitigated@guest default@guest always-flush@guest full@guest "
                   "host-smt-on@host host-smt-off@host");
    assert_columns(cross("l1tf", LIST("host")), "*host-smt-on@host host-smt-off@host");
    assert_columns(cross("quick", LIST("guest", "host", "host")),
                   "*pti-off@guest pti-on@guest host@host");
    assert_columns(cross("quick", LIST("guest")), "*pti-off@guest pti-on@guest");
    assert_columns(cross("guest-vs-host", NULL), "*host@host guest@guest");
    assert_columns(cross("guest-vs-host", LIST("guest")), "*guest@guest");
}

static void test_the_option_replaces_the_attribute(void)
{
    static const char text[] = "<study places='guest host'><configuration name='a' flush='never'/>"
                               "<configuration name='b' guest-parameters='nopti'/>" SYSCALL;
    assert_columns(load_text(text, NULL, NULL), "*a@guest b@guest host@host");
    assert_columns(load_text(text, &(StudyOverrides){ .places = LIST("guest") }, NULL),
                   "*a@guest b@guest");
    assert_columns(
        load_text(text, &(StudyOverrides){ "host", .configurations = LIST("b", "host") }, NULL),
        "b@guest *host@host");
}

static void test_only_a_column_that_nobody_asked_for_is_dropped(void)
{
    Study *quick = cross("quick", NULL);
    g_autofree char *dropped = study_drop_optional_host(quick);
    g_assert_cmpstr(dropped, ==, "'host'");
    assert_columns(quick, "*pti-off@guest pti-on@guest");

    const StudyOverrides requests[] = {
        { .places = LIST("guest", "host") },
        { .configurations = LIST("pti-on", "host") },
        { .baseline = "host" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        g_autoptr(Study) study = study_load("quick", &requests[i], NULL);
        g_assert_null(study_drop_optional_host(study));
        g_assert_true(study_has_place(study, PLACE_HOST));
    }
}

static void test_mistakes_are_explained(void)
{
    static const char *const cases[][2] = {
        { "<study><configuration name='a' place='hots'/>" SYSCALL, "did you mean 'host'?" },
        { "<study places='both'><configuration name='a'/>" SYSCALL, "'guest host'" },
        { "<study places='guest host'><configuration name='host'/>" SYSCALL, "rename it" },
        { "<study><configuration name='a' optional='true'/>" SYSCALL, "can be optional" },
        { "<study><configuration name='a' place='host' flush='never'/>" SYSCALL,
          "mine.xml:1: flush acts only on guests" },
        { "<study><configuration name='a' place='host' guest-parameters='nopti'/>" SYSCALL,
          "guest-parameters acts only on guests" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load_text(cases[i][0], NULL, &error));
        g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
        if (!strstr(error->message, cases[i][1]))
            g_error("'%s' lacks '%s'", error->message, cases[i][1]);
    }
}

static void add_sample(RunData *run, const char *place, const char *state, const char *version)
{
    g_autofree char *json = g_strdelimit(g_strdup(state), "'", '"');
    RunVisit *visit = sample_run_visit(run, 1, place, json);
    const ValueRecord value = { "rate", "1/s", BETTER_HIGHER, .value = 1 };
    ExecutionRecord record = { "steady", .version = "1.0", .values = &value, .value_count = 1 };
    run_data_add_execution(run, visit, &record, SAMPLE_OK);
    record.workload = "drifting";
    record.version = version;
    run_data_add_execution(run, visit, &record, SAMPLE_OK);
}

static void assert_report_has(const RunData *run, const char *format, const char *text)
{
    g_autoptr(GString) report =
        report_render((const RunData *[]){ run }, 1, &(ReportOptions){ .format = format }, NULL);
    if (!strstr(report->str, text))
        g_error("'%s' is not in:\n%s", text, report->str);
}

static void test_the_report_tells_what_is_the_same_and_what_is_not(void)
{
    g_autoptr(json_t) study = json_pack("{s:{s:b}}", "host_as_found", "emulated", false);
    const RunRecord record = { .precision = 0.02, .emulated = true, .resolved_study = study };
    g_autoptr(RunData) run = run_data_new(&record, RUN_COMPLETE, NULL);
    run_data_add_configuration(run, &(ConfigurationRecord){ "host", PLACE_HOST });
    add_sample(run, "host",
               "{'host': {'kernel': '5.14', 'vulnerabilities': {'mds': 'a', 'l1tf': 'b'}},"
               "'file_system': 'xfs', 'pinning': {'host_cpus': [2, 3], 'memory_mib': null}}",
               "2.0");
    add_sample(run, "guest",
               "{'host': {'kernel': '5.14'}, 'file_system': 'ext4',"
               "'guest': {'kernel': '6.1', 'vulnerabilities': {'mds': 'c', 'l1tf': 'b'}},"
               "'pinning': {'host_cpus': [2, 2, 3, 3], 'memory_mib': 512}}",
               "2.1");
    assert_report_has(run, "text",
                      "The same in the guest and on the host:\n"
                      "  CPUs: 2-3\n"
                      "  version of steady: 1.0\n\n"
                      "What still differs between the places:\n"
                      "  memory limit: 512 MiB in the guest; none on the host\n"
                      "  kernel: 6.1 in the guest; 5.14 on the host\n"
                      "  file system: ext4 on a virtual disk in the guest; xfs on the host\n"
                      "  version of drifting: 2.1 in the guest; 2.0 on the host\n"
                      "  mitigations: mds (");
    assert_report_has(run, "text", "The guest's figures are emulated");
    assert_report_has(run, "csv", ",host,1,steady,1.0,rate,1/s,higher,1,ok,false,");
    assert_report_has(run, "csv", ",guest,1,steady,1.0,rate,1/s,higher,1,ok,true,");

    json_object_set_new(json_object_get(study, "host_as_found"), "emulated", json_true());
    sample_run_set_study(run, study);
    assert_report_has(run, "text", "These figures are emulated");
    assert_report_has(run, "csv", ",host,1,steady,1.0,rate,1/s,higher,1,ok,true,");
}

static void test_the_report_names_a_floating_placement(void)
{
    g_autoptr(RunData) run = run_data_new(&(RunRecord){ .precision = 0.02 }, RUN_COMPLETE, NULL);
    run_data_add_configuration(run, &(ConfigurationRecord){ "guest", PLACE_GUEST });
    add_sample(run, "guest", "{'pinning': {'vcpus': 4, 'floating': true, 'host_cpus': [1, 2, 3]}}",
               "2.0");
    assert_report_has(run, "text", "vCPUs float on 3 CPUs");
    assert_report_has(run, "json", "\"floating\": true");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/places/crossing-adds-a-column-for-each-state-of-smt",
                    test_crossing_adds_a_column_for_each_state_of_smt);
    g_test_add_func("/places/the-option-replaces-the-attribute",
                    test_the_option_replaces_the_attribute);
    g_test_add_func("/places/only-a-column-that-nobody-asked-for-is-dropped",
                    test_only_a_column_that_nobody_asked_for_is_dropped);
    g_test_add_func("/places/mistakes-are-explained", test_mistakes_are_explained);
    g_test_add_func("/places/the-report-tells-what-is-the-same-and-what-is-not",
                    test_the_report_tells_what_is_the_same_and_what_is_not);
    g_test_add_func("/places/the-report-names-a-floating-placement",
                    test_the_report_names_a_floating_placement);
    return g_test_run();
}
