/* Which mitigations a report calls not exercised, from the states that the visits verified. */
#include "base/json.h"
#include "report/exercise.h"
#include "study/catalog.h"
#include "support/sample-run.h"

/* States are written with apostrophes. */
#define LINE(side, file, text) "{'" side "':{'vulnerabilities':{'" file "':'" text "'}}}"
#define GDS_ON LINE("host", "gather_data_sampling", "Mitigation: Microcode")
#define GDS_OFF LINE("host", "gather_data_sampling", "Vulnerable")
#define BYPASS(text) LINE("guest", "spec_store_bypass", text)
#define BYPASS_ON "Mitigation: Speculative Store Bypass disabled"
#define PTI(side) LINE(side, "meltdown", "Vulnerable"), LINE(side, "meltdown", "Mitigation: PTI")
#define FLUSH "{'host':{'flush_mode':'cond'}}", "{'host':{'flush_mode':'always'}}"
#define SMT "{'host':{'smt_active':true}}", "{'host':{'smt_active':false}}"
#define FLUSH_AND_SMT                                                                              \
    "{'host':{'flush_mode':'never','smt_active':true}}",                                           \
        "{'host':{'flush_mode':'always','smt_active':false}}"

typedef struct {
    const char *baseline_state;
    const char *state;
    const char *workloads;
    const char *unexercised; /* the rows' names */
    bool hides_figure;
} Case;

static RunData *make_run(const Case *wanted, double ratio)
{
    const char *const names[] = { "a", "b", NULL };
    const char *const states[] = { wanted->baseline_state, wanted->state };
    g_auto(GStrv) workloads = g_strsplit(wanted->workloads, " ", -1);
    RunData *run = sample_run_new(names);
    for (int round = 1; round <= 5; round++) {
        for (int i = 0; i < 2; i++) {
            g_autofree char *state = g_strdelimit(g_strdup(states[i]), "'", '"');
            RunVisit *visit = sample_run_visit(run, round, names[i], state);
            for_each_text(workload, workloads)
                sample_run_add(run, visit, workload, (i ? ratio : 1) * (1000 + (round + i) % 5));
        }
    }
    return run;
}

static void expect(const Case *wanted, double ratio)
{
    g_autoptr(RunData) run = make_run(wanted, ratio);
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    const ReportColumn *column = &g_array_index(report->columns, ReportColumn, 1);
    g_autoptr(GString) names = g_string_new(NULL);
    for_each_struct(const Unexercised, unexercised, column->unexercised)
        text_append_item(names, " ", "%s", unexercised->mitigation->name);
    const OverallValue *overall = comparison_overall(report->comparison, column->configuration);
    if (!g_str_equal(names->str, wanted->unexercised) ||
        overall->is_unexercised != wanted->hides_figure)
        g_error("%s with %s gave '%s', %d", wanted->state, wanted->workloads, names->str,
                overall->is_unexercised);
    if (ratio == 1)
        g_assert_cmpint(overall->estimate.verdict, ==,
                        wanted->hides_figure ? VERDICT_UNCLEAR : VERDICT_SAME);
}

static void test_a_mitigation_needs_its_kind_of_work(void)
{
    static const Case cases[] = {
        { GDS_ON, GDS_OFF, "syscall openssl", "gds", true },
        { GDS_ON, GDS_OFF, "syscall gather", "", false },
        { GDS_ON, GDS_ON, "syscall", "", false },
        { LINE("host", "srbds", "Mitigation: Microcode"), LINE("host", "srbds", "Vulnerable"),
          "gather", "srbds", true },
        { BYPASS(BYPASS_ON " via prctl"), BYPASS("Vulnerable"), "nginx", "store-bypass", true },
        { BYPASS(BYPASS_ON " via prctl"), BYPASS("Vulnerable"), "store-bypass", "", false },
        { BYPASS(BYPASS_ON), BYPASS("Vulnerable"), "openssl", "", false },
        { PTI("guest"), "syscall", "", false },
        { PTI("guest"), "vm-exit", "pti", true },
        { PTI("host"), "syscall vm-exit", "pti", true },
        { PTI("host"), "fio-sync-randread", "", false },
        { FLUSH, "syscall sysbench-cpu", "l1tf", true },
        { FLUSH, "vm-exit", "", false },
        { FLUSH, "redis-get", "", false },
        { SMT, "redis-get zstd", "nosmt", true },
        { SMT, "hackbench-thread-4", "", false },
        { FLUSH_AND_SMT, "vm-exit", "nosmt", false },
        { "{'host':{'nx_huge_pages':'Y'}}", "{'host':{'nx_huge_pages':'N'}}", "syscall",
          "huge-page-split", true },
    };
    for_each_row(each, cases)
        expect(each, 1);
}

static void test_a_difference_that_was_measured_stands(void)
{
    expect(&(Case){ GDS_ON, GDS_OFF, "openssl", "gds", false }, 1.2);
}

static void test_a_users_workload_may_exercise_anything(void)
{
    const Case doubtful = { GDS_ON, GDS_OFF, "openssl mine", "gds", false };
    expect(&doubtful, 1);
    expect(&(Case){ GDS_ON, GDS_OFF, "openssl mine", "", false }, 1.2);

    g_autoptr(RunData) run = make_run(&doubtful, 1);
    g_autoptr(GString) text =
        report_render((const RunData *[]){ run }, 1, &(ReportOptions){ 0 }, NULL);
    g_assert_nonnull(strstr(text->str, "not exercised, unless by mine: the gather data sampling"));
}

static void check_list(const char *list, const GPtrArray *catalog)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    for_each_text(word, words) {
        bool is_first = word == words[0];
        bool is_real = !is_first && *word && g_strv_contains(work_class_names, word);
        for_each(const Workload, workload, catalog)
            is_real |= is_first ? g_str_equal(word, workload->name)
                                : g_pattern_match_simple(word, workload->name);
        if (!is_real)
            g_error("no built-in workload is named '%s'", word);
    }
}

static void test_the_rows_name_real_workloads(void)
{
    g_autoptr(GPtrArray) catalog = catalog_workloads(SIZE_SMOKE, NULL);
    mitigation_foreach(row) {
        g_assert_cmpint(row->exercised_by != NULL, ==, row->switches != NULL);
        g_assert_cmpint(row->exercised_by_guests != NULL, ==, row->switches != NULL);
        check_list(text_or(row->exercised_by, ""), catalog);
        check_list(text_or(row->exercised_by_guests, ""), catalog);
    }
}

static bool study_exercises(const Study *study, const char *list)
{
    for_each(const Workload, workload, study->workloads)
        if (mitigation_list_exercises(list, workload->name, work_class_names[workload->work_class]))
            return true;
    return !*list;
}

static void test_the_study_of_all_mitigations_exercises_them(void)
{
    g_autoptr(Study) study = study_load("mitigations", &(StudyOverrides){ 0 }, NULL);
    mitigation_foreach(row)
        if (row->switches && !(study_exercises(study, row->exercised_by) &&
                               study_exercises(study, row->exercised_by_guests)))
            g_error("nothing exercises %s", row->name);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/exercise/a-mitigation-needs-its-kind-of-work",
                    test_a_mitigation_needs_its_kind_of_work);
    g_test_add_func("/exercise/a-difference-that-was-measured-stands",
                    test_a_difference_that_was_measured_stands);
    g_test_add_func("/exercise/a-users-workload-may-exercise-anything",
                    test_a_users_workload_may_exercise_anything);
    g_test_add_func("/exercise/the-rows-name-real-workloads", test_the_rows_name_real_workloads);
    g_test_add_func("/exercise/the-study-of-all-mitigations-exercises-them",
                    test_the_study_of_all_mitigations_exercises_them);
    return g_test_run();
}
