/*
 * The order of writes, and faults that no emulator can be made to have. This file stands in for the
 * link and the guardian with a model of Linux 6.12 on four cores, whose siblings are n and n + 4.
 */
#include "base/error.h"
#include "host/setting.h"
#include "support/host-files.h"
#include "support/host-study.h"

#include <string.h>

struct Guardian {
    FlushMode flush;
    const char *control;
    CpuSet offline;
    int switches_to_fail; /* each half-way */
    bool ignores_flush;
    bool lost_lease;
    char writes[512];
};

static Guardian kernel;

Facts *facts_read(Link *link G_GNUC_UNUSED, GError **error)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    g_autofree char *offline = cpuset_format(&kernel.offline);
    host_files_shape(files, &(HostShape){ 1, 4, .threads = 2, .offline = offline });
    host_files_set(files, FLUSH_MODE_PATH, knob_format(KNOB_FLUSH, kernel.flush).text);
    host_files_set(files, SMT_CONTROL_PATH, kernel.control);
    host_files_set(files, CPU_DIRECTORY "/vulnerabilities/l1tf", "Vulnerable");
    return facts_from_files(files, error);
}

bool guardian_check(Guardian *guardian, GError **error)
{
    return !guardian->lost_lease || fail(error, "the lease is lost");
}

static bool write_smt(bool on, GError **error)
{
    if (on == g_str_equal(kernel.control, "on"))
        return true;
    bool fails = kernel.switches_to_fail-- > 0;
    for (int cpu = on ? 0 : 4; cpu < (fails ? 6 : 8); cpu++)
        (on ? cpuset_remove : cpuset_add)(&kernel.offline, cpu);
    kernel.control = on ? "on" : fails ? "1" : "off";
    return !fails || fail(error, "Device or resource busy");
}

bool guardian_write(Guardian *guardian, const char *path, const char *value, GError **error)
{
    if (!guardian_check(guardian, error))
        return false;
    char *end = strchr(kernel.writes, '\0');
    size_t room = kernel.writes + sizeof kernel.writes - end;
    if (g_str_has_suffix(path, "/online")) {
        int cpu = path[strlen(CPU_DIRECTORY "/cpu")] - '0';
        g_snprintf(end, room, "cpu%d=%s ", cpu, value);
        if (*value == '1' && cpu >= 4 && !g_str_equal(kernel.control, "on"))
            return fail(error, "Operation not permitted");
        (*value == '1' ? cpuset_remove : cpuset_add)(&kernel.offline, cpu);
        return true;
    }
    g_snprintf(end, room, "%s ", value);
    if (g_str_equal(path, SMT_CONTROL_PATH))
        return write_smt(g_str_equal(value, "on"), error);
    g_assert_cmpstr(path, ==, FLUSH_MODE_PATH);
    for (FlushMode mode = FLUSH_NEVER; mode <= FLUSH_ALWAYS; mode++)
        if (g_str_equal(value, knob_format(KNOB_FLUSH, mode).text) && !kernel.ignores_flush)
            kernel.flush = mode;
    return true;
}

bool guardian_write_several(Guardian *guardian, const char *const *writes, GError **error)
{
    for (; *writes; writes += 2)
        if (!guardian_write(guardian, writes[0], writes[1], error))
            return false;
    return true;
}

static Facts *boot(FlushMode flush, const char *control, const char *offline)
{
    kernel = (Guardian){ .flush = flush, .control = control };
    g_assert_true(cpuset_parse(offline, &kernel.offline, NULL));
    return facts_read(NULL, NULL);
}

static void assert_applies(const Facts *found, Setting setting, const char *writes,
                           const char *online)
{
    g_autoptr(GError) error = NULL;
    *kernel.writes = '\0';
    g_autoptr(Facts) now = setting_apply(NULL, &kernel, &setting, found, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(g_strchomp(kernel.writes), ==, writes);
    assert_cpus(&now->topology.online, online);
}

static void assert_fails(const Facts *found, Guardian *guardian, Setting setting, const char *part)
{
    GError *error = NULL;
    g_assert_null(setting_apply(NULL, guardian, &setting, found, &error));
    assert_error_says(&error, ERROR_FAILED, part);
}

static void test_only_differences_are_written_safest_first(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "");
    assert_applies(found, (Setting){ { FLUSH_COND, SMT_ON } }, "", "0-7");
    assert_applies(found, (Setting){ { FLUSH_NEVER, SMT_OFF } }, "off never", "0-3");
    assert_applies(found, (Setting){ { FLUSH_ALWAYS, SMT_ON } }, "always on", "0-7");
    assert_applies(found, (Setting){ { FLUSH_ALWAYS, SMT_OFF } }, "off", "0-3");
    assert_applies(found, (Setting){ 0 }, "on cond", "0-7");
}

static void test_offline_cpus_stay_offline(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "2,6-7");
    assert_applies(found, (Setting){ .values[KNOB_SMT] = SMT_OFF }, "off", "0-1,3");
    assert_applies(found, (Setting){ .values[KNOB_SMT] = SMT_ON }, "on cpu2=0 cpu6=0 cpu7=0",
                   "0-1,3-5");
}

static void test_siblings_offlined_by_hand_mean_no_smt(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "4-7");
    assert_applies(found, (Setting){ .values[KNOB_SMT] = SMT_OFF }, "", "0-3");
    assert_applies(found, (Setting){ .values[KNOB_SMT] = SMT_ON }, "", "0-3");
}

static void test_half_failed_switch_is_repeated(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "");
    kernel.switches_to_fail = 1;
    assert_applies(found, (Setting){ { FLUSH_NEVER, SMT_OFF } }, "off on off never", "0-3");
    kernel.switches_to_fail = 1;
    assert_applies(found, (Setting){ { FLUSH_NEVER, SMT_ON } }, "on off on", "0-7");
}

static void test_failed_switch_weakens_nothing(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "");
    kernel.switches_to_fail = 100;
    assert_fails(found, &kernel, (Setting){ { FLUSH_NEVER, SMT_OFF } }, "resource busy");
    g_assert_cmpint(kernel.flush, ==, FLUSH_COND);
}

static void test_write_that_succeeds_proves_nothing(void)
{
    g_autoptr(Facts) found = boot(FLUSH_ALWAYS, "on", "");
    kernel.ignores_flush = true;
    assert_fails(found, &kernel, (Setting){ .values[KNOB_FLUSH] = FLUSH_NEVER },
                 "reads 'always' and should read 'never'");
}

static void test_nothing_is_written_without_a_lease(void)
{
    g_autoptr(Facts) found = boot(FLUSH_COND, "on", "");
    g_autoptr(Facts) now = setting_apply(NULL, NULL, &(Setting){ 0 }, found, NULL);
    g_assert_nonnull(now);
    assert_fails(found, NULL, (Setting){ .values[KNOB_SMT] = SMT_OFF }, "smt/control reads 'on'");
    kernel.lost_lease = true;
    assert_fails(found, &kernel, (Setting){ .values[KNOB_SMT] = SMT_OFF }, "lease is lost");
    g_assert_cmpstr(kernel.writes, ==, "");
}

static void test_host_found_with_smt_off_is_surveyed(void)
{
    g_autoptr(SettingsStudy) l1tf = settings_study_new(L1TF_CONFIGURATIONS);
    g_autoptr(SettingsStudy) off_only = settings_study_new("a:never:off b:cond:as-found");
    g_autoptr(Facts) found = boot(FLUSH_ALWAYS, "off", "2,4-7");
    g_assert_true(setting_survey_smt(NULL, &kernel, off_only, found, NULL));
    assert_cpus(&facts_full_topology(found)->online, "0-1,3");

    kernel.switches_to_fail = 1;
    g_assert_true(setting_survey_smt(NULL, &kernel, l1tf, found, NULL));
    g_assert_cmpstr(kernel.writes, ==, "on off on cpu2=0 cpu6=0 off ");
    assert_cpus(&facts_full_topology(found)->online, "0-1,3-5,7");
    assert_applies(found, (Setting){ { FLUSH_COND, SMT_ON } }, "on cond cpu2=0 cpu6=0",
                   "0-1,3-5,7");
    cpuset_add(&kernel.offline, 7);
    assert_applies(found, (Setting){ { FLUSH_COND, SMT_ON } }, "cpu7=1", "0-1,3-5,7");
    assert_applies(found, (Setting){ 0 }, "always off", "0-1,3");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/setting-apply/only-differences-are-written-safest-first",
                    test_only_differences_are_written_safest_first);
    g_test_add_func("/setting-apply/offline-cpus-stay-offline", test_offline_cpus_stay_offline);
    g_test_add_func("/setting-apply/siblings-offlined-by-hand-mean-no-smt",
                    test_siblings_offlined_by_hand_mean_no_smt);
    g_test_add_func("/setting-apply/half-failed-switch-is-repeated",
                    test_half_failed_switch_is_repeated);
    g_test_add_func("/setting-apply/failed-switch-weakens-nothing",
                    test_failed_switch_weakens_nothing);
    g_test_add_func("/setting-apply/write-that-succeeds-proves-nothing",
                    test_write_that_succeeds_proves_nothing);
    g_test_add_func("/setting-apply/nothing-is-written-without-a-lease",
                    test_nothing_is_written_without_a_lease);
    g_test_add_func("/setting-apply/host-found-with-smt-off-is-surveyed",
                    test_host_found_with_smt_off_is_surveyed);
    return g_test_run();
}
