#include "host/disturbance.h"
#include "host/noise.h"
#include "support/host-files.h"

#include <math.h>

#define THROTTLES CPU_DIRECTORY "/cpu1/thermal_throttle/core_throttle_count"

/* Two vCPUs on CPU 1. CPU 0 is always busy, and is none of theirs. */
static LoadReading reading_at(int seconds, int busy_ticks, double ran_s, double waited_s,
                              const char *throttles)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *stat =
        g_strdup_printf("cpu  9 9 9 9 9 9 9 9\ncpu0 %d 0 0 0 0 0 0 0\n"
                        "cpu1 %d 0 0 5 0 7 7 0 0 0\ncpu10 1 1 1 1 1 1 1 1\nintr 1",
                        100 * seconds, busy_ticks);
    g_autofree char *times = g_strdup_printf("%.0f %.0f 3", ran_s * 5e8, waited_s * 5e8);
    const char *entries[][2] = {
        { "/proc/stat", stat },
        { "/proc/7/task/7/comm", "qemu-system-x86" },
        { "/proc/7/task/7/schedstat", times },
        { "/proc/7/task/8/comm", "CPU 0/KVM" },
        { "/proc/7/task/8/schedstat", times },
        { "/proc/7/task/9/comm", "CPU 1/KVM" },
        { "/proc/7/task/9/schedstat", times },
        { CPU_DIRECTORY "/cpu1/cpufreq/scaling_cur_freq", "2400000" },
        { THROTTLES, throttles },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        host_files_set(files, entries[i][0], entries[i][1]);
    return (LoadReading){ .host = files, .taken_us = (int64_t)seconds * G_USEC_PER_SEC };
}

static void test_only_others_work_or_heat_disturbs(void)
{
    const struct {
        int busy_ticks;
        double ran_s;
        double waited_s;
        const char *throttles;
        const char *reason;
    } cases[] = {
        { 1000, 9.99, 0.01, "4", NULL },
        { 1000, 9.98, 10, "4", NULL }, /* overcommitted, as asked */
        { 200, 1.99, 0.6, "4", NULL }, /* woken often */
        { 1000, 7, 3, "4", "other work took 30% of the workload's CPUs" },
        { 1000, 9.3, 0.7, "4", "the vCPUs waited 700 ms behind other work" },
        { 1000, 10, 0, "5", "the CPUs were throttled for heat" },
    };
    CpuSet cpus = { 0 };
    cpuset_add(&cpus, 1);
    const Surroundings surroundings = { &cpus, .qemu_pid = 7 };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        LoadReading before = reading_at(0, 0, 0, 0, "4");
        LoadReading after = reading_at(10, cases[i].busy_ticks, cases[i].ran_s, cases[i].waited_s,
                                       cases[i].throttles);
        Disturbance seen = disturbance_between(&before, &after, &surroundings);
        g_autofree char *reason = disturbance_judge(&seen);
        g_assert_cmpstr(reason, ==, cases[i].reason);
        g_assert_cmpfloat_with_epsilon(seen.delay_s, cases[i].waited_s, 1e-6);
        g_assert_cmpfloat(seen.mhz, ==, 2400);
        load_reading_clear(&before);
        load_reading_clear(&after);
    }
}

static void test_what_the_host_does_not_show_is_unknown_and_no_disturbance(void)
{
    CpuSet cpus = { 0 };
    cpuset_add(&cpus, 2);
    LoadReading before = reading_at(0, 0, 0, 0, "0");
    LoadReading after = reading_at(10, 1000, 1, 9, "1");
    Disturbance seen =
        disturbance_between(&before, &after, &(Surroundings){ &cpus, .qemu_pid = 7 });
    g_assert_true(isnan(seen.other_s) && isnan(seen.mhz) && seen.throttles < 0);
    g_assert_null(disturbance_judge(&seen));
    load_reading_clear(&before);
    load_reading_clear(&after);
}

static void test_sources_of_noise_are_named(void)
{
    g_autoptr(Facts) facts = host_facts_shaped(&(HostShape){ 1, 4, .threads = 2 });
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    host_files_set(files, CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor", "performance");
    host_files_set(files, CPU_DIRECTORY "/intel_pstate/no_turbo", "1");
    host_files_set(files, "/proc/loadavg", "0.08 0.90 1.00 1/200 7");
    g_auto(GStrv) quiet = noise_name_sources(files, facts);
    g_assert_null(quiet[0]);
    host_files_set(files, CPU_DIRECTORY "/cpu1/cpufreq/scaling_governor", "powersave");
    host_files_set(files, "/sys/kernel/mm/ksm/run", "1");
    g_auto(GStrv) noisy = noise_name_sources(files, facts);
    g_assert_cmpuint(g_strv_length(noisy), ==, 2);
    g_assert_nonnull(strstr(noisy[0], "cpupower"));
    g_assert_nonnull(strstr(noisy[1], "KSM"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/disturbance/only-others-work-or-heat-disturbs",
                    test_only_others_work_or_heat_disturbs);
    g_test_add_func("/disturbance/what-the-host-does-not-show-is-unknown-and-no-disturbance",
                    test_what_the_host_does_not_show_is_unknown_and_no_disturbance);
    g_test_add_func("/disturbance/sources-of-noise-are-named", test_sources_of_noise_are_named);
    return g_test_run();
}
