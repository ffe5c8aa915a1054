/* The plan of a trial boot, which is made from the run's record rather than by the rule. */
#include "run/record.h"
#include "support/host-files.h"

static const char study_text[] = "<study name='s'><configuration name='a' place='host' "
                                 "parameters='nopti'/><workload name='syscall'/></study>";

static Facts *two_node_host(int second_nodes_mib)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ 2, 20, 2, .free_mib_per_node = 190000 });
    host_files_set_node(files, 1, "20-39,60-79", second_nodes_mib);
    return host_facts(files);
}

static RunSpec *record(Plan plan, Facts *found)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "store.db", NULL);
    g_autoptr(Store) store = store_open_for_writing(path, &error);
    plan.boot_method = boot_method_find("kexec", &error);
    Run run = {
        .study = plan.study, .host.found = found, .plan = &plan, .store = store, .uuid = "u"
    };
    record_start(&run, &error);
    g_assert_no_error(error);
    return run.spec;
}

static void test_a_trial_boot_keeps_the_cores_and_the_memory(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Study) study = study_load_text("s", study_text, &(StudyOverrides){ 0 }, &error);
    g_assert_no_error(error);
    g_autoptr(Facts) short_of_memory = two_node_host(10003);
    g_autoptr(ConstPlan) first = plan_for_survey(study, short_of_memory, NULL, &error);
    g_assert_no_error(error);
    RunSpec *spec = record(*first, short_of_memory);

    g_auto(HostSession) rebooted = { .found = two_node_host(190000) };
    g_autoptr(ConstPlan) later = plan_for_boot(study, &rebooted, spec, &error);
    run_spec_unref(spec);
    g_assert_no_error(error);
    const Placement *before = plan_placement(first, study->baseline);
    const Placement *after = plan_placement(later, study->baseline);
    g_assert_cmpint(after->vcpus, ==, 64);
    g_assert_cmpuint(g_array_index(after->cells, GuestCell, 0).memory_mib, ==, 32768);
    g_assert_cmpuint(g_array_index(after->cells, GuestCell, 1).memory_mib, ==, 5000);
    for (guint i = 0; i < before->cores->len; i++)
        g_assert_true(cpuset_equal(&g_array_index(before->cores, Core, i).threads,
                                   &g_array_index(after->cores, Core, i).threads));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
    g_test_add_func("/plan/trial-boot", test_a_trial_boot_keeps_the_cores_and_the_memory);
    return g_test_run();
}
