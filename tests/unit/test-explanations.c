/* From the host's readings and KVM's counts to the words under a loss. */
#include "guest/counters.h"
#include "host/usage.h"
#include "report/backtest.h"
#include "report/why.h"
#include "run/exit-budget.h"
#include "support/sample-run.h"

#include <math.h>

#define SECOND_NS 1000000000
#define ZONE POWER_ZONES

/* Pairs of a path and its content, which end with NULL. */
static GHashTable *files_of(const char *const *pairs)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (; *pairs; pairs += 2)
        g_hash_table_insert(files, g_strdup(pairs[0]), g_strdup(pairs[1]));
    return files;
}

#define FILES(...) files_of((const char *[]){ __VA_ARGS__, NULL })
#define STAT(name, user, system) "7 (" name ") S 1 1 1 0 -1 0 0 0 0 0 " user " " system " 0 0 20"

static void test_cpu_time_is_split_among_vcpus_qemu_and_vhost(void)
{
    g_autoptr(GArray) workers = g_array_new(false, false, sizeof(int));
    g_array_append_val(workers, (int){ 30 });
    const LoadOwner owners[] = { { 10, 1, .workers = workers }, { .qemu_pid = 20, .vcpus = 1 } };
    const LoadScope scope = { .owners = owners, .owner_count = 2 };
    g_auto(LoadReading) before = {
        .qemu = FILES("/proc/10/stat", STAT("qemu) 1", "100", "0"), "/proc/10/task/11/stat",
                      STAT("CPU 0/KVM", "0", "0"), "/proc/10/task/11/schedstat", "500000000 7 1",
                      "/proc/10/task/12/stat", STAT("vhost-10", "0", "0"),
                      "/proc/10/task/12/schedstat", "0 0 1", "/proc/30/task/30/stat",
                      STAT("vhost-10", "0", "0"), "/proc/30/task/30/schedstat", "5 0 1",
                      "/proc/20/stat", STAT("neighbour", "0", "0")),
    };
    g_auto(LoadReading) after = {
        .qemu = FILES("/proc/10/stat", STAT("qemu) 1", "350", "50"), "/proc/10/task/11/stat",
                      STAT("CPU 0/KVM", "0", "0"), "/proc/10/task/11/schedstat", "2500000000 47 9",
                      "/proc/10/task/12/stat", STAT("vhost-10", "0", "0"),
                      "/proc/10/task/12/schedstat", "250000000 0 1", "/proc/30/task/30/stat",
                      STAT("vhost-10", "0", "0"), "/proc/30/task/30/schedstat", "105 0 1",
                      "/proc/20/stat", STAT("neighbour", "900", "0")),
    };
    const Usage usage = usage_between(&before, &after, &scope, 1);
    g_assert_cmpfloat(usage.vcpu_ns, ==, 2e9);
    g_assert_cmpfloat(usage.vcpu_wait_ns, ==, 40);
    g_assert_cmpfloat(usage.qemu_ns, ==, 0.75e9);
    g_assert_cmpfloat(usage.vhost_ns, ==, 250000100);
    g_assert_true(isnan(usage.package_uj));
    /* The second guest's vCPU is missing, and a sum without it would be wrong. */
    g_assert_true(isnan(usage_between(&before, &after, &scope, 2).vcpu_ns));
}

static GHashTable *zones_at(const char *first, const char *second, const char *memory)
{
    return FILES(ZONE "0/name", "package-0", ZONE "0/energy_uj", first,
                 ZONE "0/max_energy_range_uj", "262143328850", ZONE "1/name", "package-1",
                 ZONE "1/energy_uj", second, ZONE "1/max_energy_range_uj", "262143328850",
                 ZONE "0:0/name", "dram", ZONE "0:0/energy_uj", memory,
                 ZONE "0:0/max_energy_range_uj", "65712999613", ZONE "0:1/name", "core",
                 ZONE "0:1/energy_uj", first);
}

static void test_energy_is_summed_over_packages_and_survives_one_wrap(void)
{
    const LoadScope scope = { .owners = &(LoadOwner){ 0 }, .owner_count = 1 };
    g_auto(LoadReading) before = { .cpus = zones_at("1000", "262143328800", "5") };
    g_auto(LoadReading) after = { .cpus = zones_at("3000", "150", "12"), .ended_us = 5000000 };
    Usage usage = usage_between(&before, &after, &scope, 1);
    g_assert_cmpfloat(usage.package_uj, ==, 2200);
    g_assert_cmpfloat(usage.dram_uj, ==, 7);
    after.ended_us = (int64_t)3600 * G_USEC_PER_SEC;
    g_assert_true(isnan(usage_between(&before, &after, &scope, 1).package_uj));
}

static void test_reasons_get_the_same_names_on_both_vendors(void)
{
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(ExitCount));
    const ExitCount seen[] = {
        { 10, 1 }, { 12, 20 }, { 0x72, 300 }, { 0x400, 4000 }, { 65535, 5 }
    };
    g_array_append_vals(counts, seen, G_N_ELEMENTS(seen));
    Counters intel = { 0 };
    Counters amd = { 0 };
    counters_put_reasons(&intel, counts, false);
    counters_put_reasons(&amd, counts, true);
    g_assert_cmpint(counter_value(counters_list(&intel), "exit_cpuid"), ==, 1);
    g_assert_cmpint(counter_value(counters_list(&intel), "exit_halt"), ==, 20);
    g_assert_cmpint(counter_value(counters_list(&intel), "exit_other"), ==, 4305);
    g_assert_cmpint(counter_value(counters_list(&amd), "exit_cpuid"), ==, 300);
    g_assert_cmpint(counter_value(counters_list(&amd), "exit_memory"), ==, 4000);
    g_assert_cmpint(counter_value(counters_list(&amd), "exit_register"), ==, 21);
    g_assert_cmpint(counter_value(counters_list(&amd), "exit_other"), ==, 5);
}

static void test_reasons_are_counted_where_that_is_negligible_and_alike_in_a_round(void)
{
    ExitBudget budget = { .cost_ns = 200 };
    exit_budget_add(&budget, "quiet", 1, 2000);
    exit_budget_add(&budget, "busy", 1, 2000);
    exit_budget_add(&budget, "busy", 1, 11000);
    exit_budget_add(&budget, "blind", 1, NAN);
    g_assert_false(exit_budget_allows(&budget, "quiet", 1));
    g_assert_true(exit_budget_allows(&budget, "quiet", 2));
    g_assert_false(exit_budget_allows(&budget, "busy", 2));
    g_assert_false(exit_budget_allows(&budget, "blind", 2));
    g_assert_false(exit_budget_allows(&budget, "new", 2));
    exit_budget_add(&budget, "quiet", 2, 50000);
    g_assert_true(exit_budget_allows(&budget, "quiet", 2));
    g_assert_false(exit_budget_allows(&budget, "quiet", 3));
    exit_budget_clear(&budget);
}

/* Each sample lasts a second. `counters` ends with a row that has no name. */
static void add_sample(RunData *run, RunVisit *visit, const char *workload, double ns,
                       const Counter *counters)
{
    size_t count = 0;
    while (counters[count].name)
        count++;
    const ExecutionRecord execution = {
        .workload = workload,
        .counters = { counters, count },
        .duration_ns = SECOND_NS,
        .values = &(ValueRecord){ "time", "ns", BETTER_LOWER, .value = ns },
        .value_count = 1,
    };
    run_data_add_execution(run, visit, &execution, SAMPLE_OK);
}

#define COUNTS(...) ((const Counter[]){ __VA_ARGS__, { NULL, 0 } })
#define BUSY                                                                                       \
    {                                                                                              \
        COUNTER_VCPU_NS, SECOND_NS                                                                 \
    }

/* A flush takes 1.2 us in this run. */
static RunData *flushing_run(void)
{
    RunData *run = sample_run_new((const char *[]){ "never", "always", NULL });
    for (int round = 1; round <= 4; round++) {
        double noise = 1 + 0.0001 * round;
        RunVisit *never =
            sample_run_visit(run, round, "never", "{\"host\":{\"flush_mode\":\"never\"}}");
        RunVisit *always =
            sample_run_visit(run, round, "always", "{\"host\":{\"flush_mode\":\"always\"}}");
        add_sample(run, never, "vm-exit", 1000,
                   COUNTS({ "exits", 1000000 }, { "flushes", 0 }, BUSY));
        add_sample(run, always, "vm-exit", 2200 * noise,
                   COUNTS({ "exits", 454545 }, { "flushes", 454545 }, BUSY));
        add_sample(run, never, "halting", 939, COUNTS({ "exits", 43663 }, { "flushes", 0 }, BUSY));
        add_sample(run, always, "halting", 1000 / noise,
                   COUNTS({ "exits", 41000 }, { "flushes", 41000 }, { "halt_exits", 32800 }, BUSY));
        add_sample(run, never, "quiet", 500,
                   COUNTS({ "exits", 100 }, { "flushes", 0 }, { "qemu_ns", 10000000 }, BUSY));
        add_sample(run, always, "quiet", 1000 * noise,
                   COUNTS({ "exits", 100 }, { "flushes", 100 }, { "qemu_ns", 310000000 }, BUSY));
        add_sample(run, never, "waiting", 500,
                   COUNTS({ "exits", 100 }, { "flushes", 0 }, { "vcpu_wait_ns", 0 }, BUSY));
        add_sample(run, always, "waiting", 1000 * noise,
                   COUNTS({ "exits", 50 }, { "flushes", 50 }, { "vcpu_wait_ns", SECOND_NS }, BUSY));
    }
    return run;
}

static void test_a_loss_is_put_down_to_flushes_or_waits_or_left_open(void)
{
    g_autoptr(RunData) run = flushing_run();
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    g_autoptr(GArray) all = why_explain(report);
    g_assert_cmpuint(all->len, ==, 4);
    const Explanation *halting = &g_array_index(all, Explanation, 1);
    g_assert_cmpstr(halting->text, ==,
                    "41k exits a second, 80% of them halts. It has 41k more flushes a second; at "
                    "1.2 to 4.8 us a flush, that explains 4.9 to 6.1 of the 6.1 points.");
    g_assert_false(halting->explains_little);
    const Explanation *quiet = &g_array_index(all, Explanation, 2);
    g_assert_cmpstr(quiet->text, ==,
                    "100 exits a second. These rose: QEMU's other threads, from 0.01 to 0.31 CPUs. "
                    "The counters explain little of the loss.");
    g_assert_true(quiet->explains_little);
    g_assert_cmpstr(g_array_index(all, Explanation, 3).text, ==,
                    "50 exits a second. The vCPUs waited for a CPU for 50% of their time, which "
                    "explains 50.0 of the 50.0 points.");

    static const char *const formats[] = { "text", "markdown", "html", "json" };
    for_each_row(format, formats) {
        const ReportOptions options = { .format = *format,
                                        .workload_globs = (const char *[]){ "halting", NULL } };
        g_autoptr(GString) text = report_render((const RunData *[]){ run }, 1, &options, NULL);
        g_assert_nonnull(strstr(text->str, "80% of them halts"));
        g_assert_nonnull(strstr(text->str, "4.9 to 6.1"));
    }
}

static void test_a_study_tests_the_model_on_all_but_its_probe(void)
{
    g_autoptr(RunData) run = flushing_run();
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    g_autoptr(GPtrArray) lines = backtest_describe(report);
    g_assert_cmpuint(lines->len, ==, 3);
    g_assert_cmpstr(lines->pdata[1], ==, "always: 1 of 3 inside, 0 more within reach");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/usage/cpu-time", test_cpu_time_is_split_among_vcpus_qemu_and_vhost);
    g_test_add_func("/usage/energy", test_energy_is_summed_over_packages_and_survives_one_wrap);
    g_test_add_func("/reasons/names", test_reasons_get_the_same_names_on_both_vendors);
    g_test_add_func("/reasons/budget",
                    test_reasons_are_counted_where_that_is_negligible_and_alike_in_a_round);
    g_test_add_func("/why/causes", test_a_loss_is_put_down_to_flushes_or_waits_or_left_open);
    g_test_add_func("/why/backtest", test_a_study_tests_the_model_on_all_but_its_probe);
    return g_test_run();
}
