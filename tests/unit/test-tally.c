/* The policy on repeating and dropping, and that `resume` comes to the state of the live run. */
#include "run/tally.h"
#include "support/sample-run.h"

static const char study_text[] =
    "<study name='s'><configuration name='a'/><configuration name='b'/>"
    "<configuration name='h' place='host'/>"
    "<workload name='syscall'/><workload name='ebizzy'/></study>";

static Study *load_study(void)
{
    g_autoptr(GError) error = NULL;
    Study *study = study_load_text("s", study_text, &(StudyOverrides){ 0 }, &error);
    g_assert_no_error(error);
    return study;
}

static void test_each_result_has_the_step_that_the_manual_gives(void)
{
    static const struct {
        VisitResult result;
        NextStep at_first;
        NextStep after_a_good_visit;
        NextStep after_two_voids;
    } rows[] = {
        { VISIT_VERIFIED, NEXT_GO_ON, NEXT_GO_ON, NEXT_GO_ON },
        { VISIT_VOID, NEXT_GO_ON, NEXT_GO_ON, NEXT_END_RUN_FOR_VOIDS },
        { VISIT_LOST_IN_WORKLOAD, NEXT_REPEAT_WITHOUT_WORKLOAD, NEXT_REPEAT_WITHOUT_WORKLOAD,
          NEXT_REPEAT_WITHOUT_WORKLOAD },
        { VISIT_LOST_LIBVIRT, NEXT_REPEAT, NEXT_REPEAT, NEXT_END_RUN_FOR_VOIDS },
        { VISIT_LOST_LIBVIRT_AT_START, NEXT_REPEAT, NEXT_REPEAT, NEXT_END_RUN_FOR_VOIDS },
        { VISIT_NOT_STARTED, NEXT_END_RUN, NEXT_REPEAT, NEXT_END_RUN_FOR_VOIDS },
        { VISIT_IGNORED, NEXT_DROP_CONFIGURATION, NEXT_REPEAT, NEXT_END_RUN_FOR_VOIDS },
        { VISIT_UNREACHABLE, NEXT_DROP_CONFIGURATION, NEXT_DROP_CONFIGURATION,
          NEXT_DROP_CONFIGURATION },
        { VISIT_ABORTED, NEXT_END_RUN, NEXT_END_RUN, NEXT_END_RUN },
    };
    const VisitHistory none = { 0 };
    const VisitHistory good = tally_judge(none, VISIT_VERIFIED);
    const VisitHistory voids = tally_judge(tally_judge(none, VISIT_VOID), VISIT_VOID);
    g_assert_cmpuint(G_N_ELEMENTS(rows), ==, VISIT_ABORTED + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_cmpint(tally_judge(none, rows[i].result).next, ==, rows[i].at_first);
        g_assert_cmpint(tally_judge(good, rows[i].result).next, ==, rows[i].after_a_good_visit);
        g_assert_cmpint(tally_judge(voids, rows[i].result).next, ==, rows[i].after_two_voids);
    }
    g_assert_cmpint(tally_judge(voids, VISIT_VERIFIED).void_streak, ==, 0);
    g_assert_cmpint(tally_judge(voids, VISIT_LOST_IN_WORKLOAD).void_streak, ==, 2);
}

/* A repeat that drops no workload makes no progress, while the host stays exposed. */
static void test_no_sequence_of_results_repeats_a_visit_for_ever(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int trial = 0; trial < 2000; trial++) {
        VisitHistory history = { 0 };
        int repeats = 0;
        while (history.next <= NEXT_REPEAT_WITHOUT_WORKLOAD) {
            VisitResult result = g_rand_int_range(random, 0, VISIT_UNREACHABLE);
            history = tally_judge(history, result);
            repeats = result == VISIT_VERIFIED ? 0 : repeats + (history.next == NEXT_REPEAT);
            g_assert_cmpint(repeats, <=, 2);
        }
    }
}

static void test_a_workload_is_dropped_from_the_place_where_it_failed_alike_twice(void)
{
    g_autoptr(Study) study = load_study();
    g_auto(Tally) tally = tally_new(study);
    const Configuration *const *column = (const Configuration *const *)study->configurations->pdata;
    const Workload *workload = study->workloads->pdata[0];
    g_assert_false(tally_add_failure(&tally, column[0], workload, "one way"));
    g_assert_false(tally_add_failure(&tally, column[2], workload, "one way"));
    g_assert_false(tally_add_failure(&tally, column[0], workload, "another"));
    g_assert_true(tally_allows(&tally, column[0], workload));
    g_assert_true(tally_add_failure(&tally, column[1], workload, "another"));
    g_assert_false(tally_allows(&tally, column[0], workload));
    g_assert_false(tally_allows(&tally, column[1], workload));
    g_assert_true(tally_allows(&tally, column[2], workload));
    g_assert_true(tally_allows(&tally, column[0], study->workloads->pdata[1]));
    g_assert_cmpint(tally.failed_samples, ==, 4);
}

/* Gives the live tally a random visit, and the run the rows that such a visit stores. */
static void add_random_visit(Tally *live, RunData *run, GRand *random, int round)
{
    static const SampleStatus statuses[] = { [VISIT_VERIFIED] = SAMPLE_OK,
                                             [VISIT_VOID] = SAMPLE_VOID,
                                             [VISIT_LOST_IN_WORKLOAD] = SAMPLE_VOID,
                                             [VISIT_LOST_LIBVIRT] = SAMPLE_FAILED,
                                             [VISIT_LOST_LIBVIRT_AT_START] = SAMPLE_FAILED };
    const Study *study = live->study;
    const Configuration *configuration =
        study->configurations->pdata[g_rand_int_range(random, 0, 3)];
    const Workload *workload = study->workloads->pdata[g_rand_int_range(random, 0, 2)];
    VisitResult result = g_rand_int_range(random, 0, G_N_ELEMENTS(statuses));
    RunVisit *visit =
        run_data_add_visit(run, &(VisitRecord){ round, configuration->name, .attempt = 1 },
                           &(VisitOutcome){ statuses[result], .segment = 1 });
    if (result != VISIT_LOST_LIBVIRT_AT_START)
        run_data_add_execution(run, visit, &(ExecutionRecord){ .workload = workload->name },
                               result == VISIT_VERIFIED ? SAMPLE_OK : SAMPLE_VOID);
    if (result == VISIT_LOST_IN_WORKLOAD || (result == VISIT_VERIFIED && g_rand_boolean(random))) {
        const char *failure = g_rand_boolean(random) ? "one way" : "another";
        run_data_add_execution(run, visit, &(ExecutionRecord){ workload->name, .failure = failure },
                               SAMPLE_FAILED);
        tally_add_failure(live, configuration, workload, failure);
    }
    tally_add_visit(live, configuration, result);
}

static void test_a_stored_run_gives_the_tally_that_it_had(void)
{
    g_autoptr(Study) study = load_study();
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int trial = 0; trial < 300; trial++) {
        g_autoptr(RunData) run = sample_run_new((const char *[]){ "a", "b", "h", NULL });
        g_auto(Tally) live = tally_new(study);
        int rounds = g_rand_int_range(random, 1, 12);
        for (int round = 1; round <= rounds; round++)
            add_random_visit(&live, run, random, round);
        g_auto(Tally) unfinished = tally_new(study);
        add_random_visit(&unfinished, run, random, rounds + 1);

        g_auto(Tally) rebooted = tally_new(study);
        g_auto(Tally) resumed = tally_new(study);
        tally_add_run(&rebooted, run, rounds, true);
        tally_add_run(&resumed, run, rounds, false);
        g_assert_cmpint(rebooted.void_visits, ==, live.void_visits);
        g_assert_cmpint(resumed.failed_samples, ==, live.failed_samples);
        for (guint i = 0; i < 3; i++) {
            g_assert_cmpint(rebooted.histories[i].void_streak, ==, live.histories[i].void_streak);
            g_assert_cmpint(rebooted.histories[i].has_opened, ==, live.histories[i].has_opened);
            g_assert_cmpint(resumed.histories[i].void_streak, ==, 0);
        }
        for (guint i = 0; i < 3 * 2; i++)
            g_assert_cmpint(resumed.cells[i].is_dropped, ==, live.cells[i].is_dropped);
    }
}

static void test_a_dropped_configuration_stays_dropped_on_resume(void)
{
    g_autoptr(Study) study = load_study();
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "a", "b", "h", NULL });
    ((RunConfiguration *)run->configurations->pdata[1])->is_dropped = true;
    run_data_add_visit(run, &(VisitRecord){ 1, "b", .attempt = 1 },
                       &(VisitOutcome){ SAMPLE_FAILED, .segment = 1 });
    g_auto(Tally) tally = tally_new(study);
    tally_add_run(&tally, run, 0, false);
    const Workload *workload = study->workloads->pdata[0];
    g_assert_true(tally_allows(&tally, study->configurations->pdata[0], workload));
    g_assert_false(tally_allows(&tally, study->configurations->pdata[1], workload));
    g_assert_cmpint(tally.void_visits, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tally/policy", test_each_result_has_the_step_that_the_manual_gives);
    g_test_add_func("/tally/bounded", test_no_sequence_of_results_repeats_a_visit_for_ever);
    g_test_add_func("/tally/failures",
                    test_a_workload_is_dropped_from_the_place_where_it_failed_alike_twice);
    g_test_add_func("/tally/resume", test_a_stored_run_gives_the_tally_that_it_had);
    g_test_add_func("/tally/dropped", test_a_dropped_configuration_stays_dropped_on_resume);
    return g_test_run();
}
