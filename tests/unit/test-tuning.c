/*
 * The real table's knobs on a server's files, with the real guardian. No emulator has a governor,
 * turbo or idle states, so this is where those run. The files are plain ones, and the tests do what
 * the kernel would do by itself.
 */
#include "base/base.h"
#include "host/setting.h"
#include "host/survey.h"
#include "run/closing-check.h"
#include "support/private-guardian.h"

#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GOVERNOR(policy) CPU_DIRECTORY "/cpufreq/policy" #policy "/scaling_governor"
#define PREFERENCE(policy) CPU_DIRECTORY "/cpufreq/policy" #policy "/energy_performance_preference"
#define IDLE_LIMIT(cpu) CPU_DIRECTORY "/cpu" #cpu "/power/pm_qos_resume_latency_us"
#define NO_TURBO CPU_DIRECTORY "/intel_pstate/no_turbo"
#define BOOST CPU_DIRECTORY "/cpufreq/boost"
#define KSM "/sys/kernel/mm/ksm/run"
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define ALL_SET                                                                                    \
    LIST("governor", "performance", "no_turbo", "1", "boost", "0", "idle_latency_us", "2", "ksm",  \
         "1")

static void put_numbered(const char *directory, int number, const char *name, const char *text)
{
    g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/%s%d/%s", directory, number, name);
    put(path, text);
}

/* The first two CPUs share a policy, and the one after the last has a policy that is not in use. */
static Facts *furnish_host(int cpus)
{
    g_assert_cmpint(mount(NULL, "/sys", NULL, MS_REMOUNT, "size=64m"), ==, 0);
    g_autofree char *online = g_strdup_printf("0-%d", cpus - 1);
    put(ONLINE, online);
    put(CPU_DIRECTORY "/smt/active", "1");
    for (int cpu = 0; cpu <= cpus; cpu++) {
        put_numbered("cpu", cpu, "power/pm_qos_resume_latency_us", cpu == 1 ? "n/a" : "0");
        if (cpu == 1)
            continue;
        put_numbered("cpufreq/policy", cpu, "affected_cpus", cpu < cpus ? "0 1\n" : "\n");
        put_numbered("cpufreq/policy", cpu, "scaling_governor", cpu ? "powersave" : "schedutil");
        put_numbered("cpufreq/policy", cpu, "energy_performance_preference", "balance_power");
    }
    put(NO_TURBO, "0");
    put(BOOST, "1");
    put(KSM, "2");
    return facts_read(host, NULL);
}

/* `pairs` has each knob's name and then its value. */
static void apply(Guardian *guardian, const char *const *pairs, const Facts *found)
{
    Setting setting = { 0 };
    for (; pairs && *pairs; pairs += 2)
        setting.values[knob_by_name(pairs[0])] = knob_parse(knob_by_name(pairs[0]), pairs[1]);
    g_autoptr(GError) error = NULL;
    g_autoptr(Facts) now = setting_apply(host, guardian, &setting, found, &error);
    g_assert_no_error(error);
}

static void assert_all_set(void)
{
    g_assert_true(holds(GOVERNOR(0), "performance") && holds(GOVERNOR(2), "performance"));
    g_assert_true(holds(IDLE_LIMIT(0), "2") && holds(IDLE_LIMIT(1), "2"));
    g_assert_true(holds(NO_TURBO, "1") && holds(BOOST, "0") && holds(KSM, "1"));
}

static void assert_none_set(void)
{
    g_assert_true(holds(GOVERNOR(0), "schedutil") && holds(GOVERNOR(2), "powersave"));
    g_assert_true(holds(PREFERENCE(0), "balance_power") && holds(PREFERENCE(2), "balance_power"));
    g_assert_true(holds(IDLE_LIMIT(0), "0") && holds(IDLE_LIMIT(1), "n/a"));
    g_assert_true(holds(NO_TURBO, "0") && holds(BOOST, "1") && holds(KSM, "2"));
}

static void test_each_cpu_gets_its_own_value_back(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    Guardian *guardian = try_start(600, NULL);
    for (int round = 0; round < 2; round++) {
        apply(guardian, NULL, found);
        assert_none_set();
        apply(guardian, ALL_SET, found);
        assert_all_set();
        g_assert_true(holds(GOVERNOR(3), "powersave") && holds(IDLE_LIMIT(3), "0"));
        /* As amd-pstate does. The setting holds all the same. */
        put_as_kernel(PREFERENCE(2), "performance");
        apply(NULL, ALL_SET, found);
    }
    release(guardian);
    assert_none_set();
    g_assert_cmpuint(kept->len, ==, 0);
}

/* The journal's file has only the first change of each CPU's knob, and this run dies in a later. */
static void test_a_dead_runs_knobs_are_restored(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    pid_t run = fork();
    if (run == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        Guardian *guardian = try_start(600, NULL);
        apply(guardian, ALL_SET, found);
        apply(guardian, NULL, found);
        apply(guardian, ALL_SET, found);
        raise(SIGSTOP);
    }
    g_assert_cmpint(waitpid(run, NULL, WUNTRACED), ==, run);
    kill(guardian_pid(), SIGKILL);
    end_process(run);
    EVENTUALLY(state_now() == GUARDIAN_ABANDONED);
    put_as_kernel(PREFERENCE(2), "performance");
    assert_all_set();
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_none_set();
}

static size_t measure_journal(void)
{
    g_autofree char *text = get(MEMORY_JOURNAL);
    return strlen(text);
}

static void test_the_journal_of_512_cpus_stops_growing(void)
{
    g_autoptr(Facts) found = furnish_host(512);
    Guardian *guardian = try_start(600, NULL);
    size_t sizes[2];
    for (int round = 0; round < 2; round++) {
        g_test_timer_start();
        apply(guardian, LIST("governor", "performance", "idle_latency_us", "2"), found);
        g_test_message("setting two knobs of 512 CPUs took %.2f s", g_test_timer_elapsed());
        g_assert_true(holds(GOVERNOR(511), "performance") && holds(IDLE_LIMIT(511), "2"));
        apply(guardian, NULL, found);
        sizes[round] = measure_journal();
    }
    g_test_message("the journal has %zu bytes", sizes[1]);
    g_assert_cmpuint(sizes[1], ==, sizes[0]);
    release(guardian);
    g_assert_true(closing_check(host, found, kept, NULL));
}

static void test_a_daemon_may_write_what_the_run_leaves_alone(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    Guardian *guardian = try_start(600, NULL);
    g_assert_true(guardian_write(guardian, FLUSH, "never", NULL));
    put(KSM, "2");
    put(GOVERNOR(0), "performance");
    put(GOVERNOR(2), "performance");
    g_assert_true(guardian_write(guardian, FLUSH, "always", NULL));
    g_assert_true(guardian_check(guardian, NULL));
    /* The run itself still sees that its samples could no longer be compared. */
    GError *error = NULL;
    g_assert_null(
        setting_apply(host, NULL, &(Setting){ .values[KNOB_FLUSH] = FLUSH_ALWAYS }, found, &error));
    take_error(&error, ERROR_FAILED, GOVERNOR(0) " reads 'performance'");

    release(guardian);
    g_assert_true(holds(GOVERNOR(0), "performance") && holds(FLUSH, "cond"));
    g_assert_true(closing_check(host, found, kept, NULL));
    guint remarks = 0;
    for_each(const char, note, notes)
        remarks += strstr(note, "is kept, as are their changes to 1 more") != NULL;
    g_assert_cmpuint(remarks, ==, 1);
}

static void test_ksmtuned_may_switch_ksm(void)
{
    g_autoptr(Facts) without = furnish_host(3);
    put("/sys/fs/cgroup/system.slice/ksmtuned.service/cgroup.type", "domain");
    g_autoptr(Facts) found = survey_read(host, NULL);
    put(KSM, "1");
    apply(NULL, NULL, found);
    g_assert_null(setting_apply(host, NULL, &(Setting){ 0 }, without, NULL));
}

static void test_someone_elses_value_for_a_knob_in_use_ends_the_lease(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    Guardian *guardian = try_start(600, NULL);
    apply(guardian, ALL_SET, found);
    put(GOVERNOR(2), "ondemand");
    put_as_kernel(PREFERENCE(0), "performance");
    put_as_kernel(PREFERENCE(2), "performance");
    GError *error = NULL;
    g_assert_false(guardian_write(guardian, BOOST, "1", &error));
    g_assert_nonnull(strstr(error->message, "someone else wrote to " GOVERNOR(2)));
    g_clear_error(&error);
    release(guardian);
    g_assert_true(holds(GOVERNOR(2), "ondemand") && holds(GOVERNOR(0), "schedutil"));
    g_assert_true(holds(PREFERENCE(2), "performance") && holds(PREFERENCE(0), "balance_power"));
}

static void test_a_cpu_that_was_found_offline_gets_its_preference_back(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    g_assert_cmpint(unlink(GOVERNOR(3)) + unlink(PREFERENCE(3)), ==, 0);
    Guardian *guardian = try_start(600, NULL);
    put_as_kernel(GOVERNOR(3), "powersave");
    put_as_kernel(PREFERENCE(3), "power");
    g_assert_true(guardian_write(guardian, CPU3, "1", NULL));
    g_assert_true(guardian_write(guardian, GOVERNOR(3), "performance", NULL));
    put_as_kernel(PREFERENCE(3), "performance");
    release(guardian);
    g_assert_true(holds(GOVERNOR(3), "powersave") && holds(PREFERENCE(3), "power"));
}

/* These files do not switch any CPU, so the setting fails, but only after its first steps. */
static void test_cpus_have_their_own_knobs_back_before_they_go(void)
{
    g_autoptr(Facts) found = furnish_host(3);
    Guardian *guardian = try_start(600, NULL);
    apply(guardian, ALL_SET, found);
    Setting setting = { .values[KNOB_SMT] = SMT_OFF };
    KnobId governor = knob_by_name("governor");
    setting.values[governor] = knob_parse(governor, "performance");
    g_assert_null(setting_apply(host, guardian, &setting, found, NULL));
    g_autofree char *journal = get(MEMORY_JOURNAL);
    const char *back = strstr(journal, "trying powersave " GOVERNOR(2));
    g_assert_nonnull(back);
    g_assert_true(back < strstr(journal, "trying off " SMT));
    release(guardian);
    assert_none_set();
}

static void test_a_request_with_one_bad_write_changes_nothing(void)
{
    static const char *const writes[][3] = {
        { GOVERNOR(2), "userspace", "never writes" },
        { IDLE_LIMIT(2), "2147483647", "never writes" },
        { CPU_DIRECTORY "/cpufreq/policy2/scaling_max_freq", "1", "malformed" },
        { SMT, "off", "malformed" },
        { GOVERNOR(9), "powersave", "cannot read" },
    };
    g_autoptr(Facts) found = furnish_host(3);
    Guardian *guardian = try_start(600, NULL);
    for_each_row(write, writes) {
        GError *error = NULL;
        g_assert_false(guardian_write_several(
            guardian, LIST((IDLE_LIMIT(0)), "2", (*write)[0], (*write)[1]), &error));
        take_error(&error, ERROR_FAILED, (*write)[2]);
    }
    assert_none_set();
    release(guardian);
}

static void test_a_visit_watches_a_retuned_knob_only_if_it_sets_it(void)
{
    Setting setting = { 0 };
    g_auto(GStrv) usual = setting_list_watched(&setting);
    g_assert_true(g_strv_contains(TEXTS(usual), SMT));
    g_assert_false(g_strv_contains(TEXTS(usual), KSM));
    setting.values[knob_by_name("ksm")] = knob_parse(knob_by_name("ksm"), "1");
    g_auto(GStrv) merging = setting_list_watched(&setting);
    g_assert_true(g_strv_contains(TEXTS(merging), KSM));
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/tuning/each-cpu-gets-its-own-value-back", test_each_cpu_gets_its_own_value_back },
        { "/tuning/a-dead-runs-knobs-are-restored", test_a_dead_runs_knobs_are_restored },
        { "/tuning/the-journal-of-512-cpus-stops-growing",
          test_the_journal_of_512_cpus_stops_growing },
        { "/tuning/a-daemon-may-write-what-the-run-leaves-alone",
          test_a_daemon_may_write_what_the_run_leaves_alone },
        { "/tuning/ksmtuned-may-switch-ksm", test_ksmtuned_may_switch_ksm },
        { "/tuning/someone-elses-value-for-a-knob-in-use-ends-the-lease",
          test_someone_elses_value_for_a_knob_in_use_ends_the_lease },
        { "/tuning/a-cpu-that-was-found-offline-gets-its-preference-back",
          test_a_cpu_that_was_found_offline_gets_its_preference_back },
        { "/tuning/cpus-have-their-own-knobs-back-before-they-go",
          test_cpus_have_their_own_knobs_back_before_they_go },
        { "/tuning/a-request-with-one-bad-write-changes-nothing",
          test_a_request_with_one_bad_write_changes_nothing },
        { "/tuning/a-visit-watches-a-retuned-knob-only-if-it-sets-it",
          test_a_visit_watches_a_retuned_knob_only_if_it_sets_it },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
