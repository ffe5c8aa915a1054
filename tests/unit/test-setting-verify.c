#include "base/error.h"
#include "host/mitigations.h"
#include "host/setting.h"
#include "support/host-files.h"

#define L1TF_PATH CPU_DIRECTORY "/vulnerabilities/l1tf"
#define HALT_POLL_PATH "/sys/module/kvm/parameters/halt_poll_ns"
#define VMX "Mitigation: PTE Inversion; VMX: "

/* As a real kernel showed them. */
static const struct {
    Setting setting;
    const char *line;
} states[] = {
    { { { FLUSH_NEVER, SMT_ON } }, VMX "vulnerable" },
    { { { FLUSH_NEVER, SMT_OFF } }, VMX "vulnerable, SMT disabled" },
    { { { FLUSH_COND, SMT_ON } }, VMX "conditional cache flushes, SMT vulnerable" },
    { { { FLUSH_COND, SMT_OFF } }, VMX "conditional cache flushes, SMT disabled" },
    { { { FLUSH_ALWAYS, SMT_ON } }, VMX "cache flushes, SMT vulnerable" },
    { { { FLUSH_ALWAYS, SMT_OFF } }, VMX "cache flushes, SMT disabled" },
};

static Facts *host_in(Setting setting, const char *line)
{
    g_autoptr(GHashTable) files =
        host_files_load(setting.values[KNOB_SMT] == SMT_ON ? "default" : "l1tf-full");
    host_files_set(files, FLUSH_MODE_PATH,
                   knob_format(KNOB_FLUSH, setting.values[KNOB_FLUSH]).text);
    host_files_set(files, L1TF_PATH, line);
    return host_facts(files);
}

static void test_knobs_and_whole_line_must_agree(void)
{
    g_autoptr(Facts) found = host_facts_load("default");
    for (size_t knobs = 0; knobs < G_N_ELEMENTS(states); knobs++) {
        for (size_t line = 0; line < G_N_ELEMENTS(states); line++) {
            g_autoptr(Facts) now = host_in(states[knobs].setting, states[line].line);
            for (size_t asked = 0; asked < G_N_ELEMENTS(states); asked++)
                g_assert_cmpint(setting_verify(&states[asked].setting, found, now, NULL), ==,
                                asked == knobs && asked == line);
        }
    }
}

static void test_bare_vulnerable_leaves_it_to_the_knobs(void)
{
    Setting full = { { FLUSH_ALWAYS, SMT_OFF } };
    g_autoptr(Facts) usual = host_facts_load("default");
    g_autoptr(Facts) found = host_in((Setting){ { FLUSH_COND, SMT_ON } }, "Vulnerable");
    g_autoptr(Facts) now = host_in(full, "Vulnerable");
    g_assert_true(setting_verify(&full, found, now, NULL));
    g_assert_false(setting_verify(&full, found, found, NULL));
    g_assert_false(setting_verify(&full, usual, now, NULL));
}

static void test_every_untouched_host_is_as_found(void)
{
    const char *names[] = { "default",   "ept0",   "nomodule", "not-affected",   "l1tf-full-force",
                            "l1tf-full", "no-smt", "no-vmx",   "mitigations-off" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Facts) found = host_facts_load(names[i]);
        Setting resolved = setting_resolve(&(Setting){ 0 }, found);
        g_assert_true(setting_verify(&(Setting){ 0 }, found, found, NULL));
        g_assert_true(setting_verify(&resolved, found, found, NULL));
    }
}

static void test_drift_from_as_found_is_seen(void)
{
    const char *cases[][3] = {
        { FLUSH_MODE_PATH, "never", "flush mode reads 'never' and should read 'cond'" },
        { SMT_CONTROL_PATH, "off", "smt/control reads 'off'" },
        { CPU_DIRECTORY "/smt/active", "0", "smt/active reads '0'" },
        { CPU_DIRECTORY "/online", "0", "CPUs 1 are offline" },
        { CPU_DIRECTORY "/online", "0-3", "CPUs 2-3 are online" },
        { L1TF_PATH, VMX "vulnerable", "l1tf line" },
    };
    g_autoptr(Facts) found = host_facts_load("default");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GHashTable) files = host_files_load("default");
        host_files_set(files, cases[i][0], cases[i][1]);
        g_autoptr(Facts) now = host_facts(files);
        GError *error = NULL;
        g_assert_false(setting_verify(&(Setting){ 0 }, found, now, &error));
        assert_error_says(&error, ERROR_FAILED, cases[i][2]);
    }
}

static void test_a_late_kvm_module_is_no_drift_on_a_large_host(void)
{
    static const char *const paths[] = { NX_HUGE_PAGES_PATH, HALT_POLL_PATH };
    g_autoptr(GHashTable) before = host_files_load("not-affected");
    g_autoptr(GHashTable) after = host_files_load("not-affected");
    host_files_shape(before, &(HostShape){ 2, 128, .threads = 2 });
    host_files_shape(after, &(HostShape){ 2, 128, .threads = 2 });
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        g_hash_table_remove(before, paths[i]);
    host_files_set(after, NX_HUGE_PAGES_PATH, "N");
    host_files_set(after, HALT_POLL_PATH, "200000");
    g_autoptr(Facts) unloaded = host_facts(before);
    g_autoptr(Facts) loaded = host_facts(after);
    assert_cpus(&loaded->topology.online, "0-511");
    g_assert_true(setting_verify(&(Setting){ 0 }, unloaded, loaded, NULL));

    GError *error = NULL;
    g_assert_false(setting_verify(&(Setting){ 0 }, loaded, unloaded, &error));
    assert_error_says(&error, ERROR_FAILED, "nx_huge_pages reads '' and should read 'N'");
}

static void test_host_without_smt_is_both_on_and_off(void)
{
    g_autoptr(Facts) found = host_facts_load("no-smt");
    g_assert_true(setting_verify(&(Setting){ { FLUSH_COND, SMT_ON } }, found, found, NULL));
    g_assert_true(setting_verify(&(Setting){ { FLUSH_COND, SMT_OFF } }, found, found, NULL));
}

static void test_counters_witness_the_flush_mode(void)
{
    const struct {
        int64_t exits, flushes;
        FlushMode flush;
        bool agrees;
    } cases[] = {
        { 1000, 0, FLUSH_NEVER, true },       { 1000, 1, FLUSH_NEVER, false },
        { -1, 1, FLUSH_NEVER, false },        { -1, -1, FLUSH_NEVER, true },
        { 1003, 175, FLUSH_COND, true },      { 1000, 1001, FLUSH_COND, true },
        { 1000, 3000, FLUSH_COND, false },    { -1, 3000, FLUSH_COND, true },
        { 983, 972, FLUSH_ALWAYS, true },     { 1003, 175, FLUSH_ALWAYS, false },
        { 20, 10, FLUSH_ALWAYS, true },       { 1000, 900000, FLUSH_ALWAYS, true },
        { 1000000, -1, FLUSH_ALWAYS, true },  { INT64_MAX, 0, FLUSH_ALWAYS, false },
        { 1000000, 0, FLUSH_AS_FOUND, true },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(
            setting_verify_counters(cases[i].flush, cases[i].exits, cases[i].flushes, NULL), ==,
            cases[i].agrees);
}

static void test_guest_parameters_must_arrive_and_act(void)
{
    const char *cases[][4] = {
        { "pti=on", "quiet pti=on", "flags : fpu pti", NULL },
        { "pti=off nosmt", "pti=off nosmt", "flags : fpu", NULL },
        { "pti=off pti=on", "pti=off pti=on", "flags : fpu pti", NULL },
        { "pti=on", "pti=on", "flags : fpu", "ignored pti=on" },
        { "nopti", "nopti", "flags : fpu pti", "ignored nopti" },
        { "pti=off", "pti=off", "", "no CPU flags" },
        { "nosmt", "nosmt=force", "flags : fpu", "did not reach" },
        { "nosmt", "quiet -- nosmt", "flags : fpu", "did not reach" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GHashTable) files = host_files_load("no-vmx");
        host_files_set(files, "/proc/cmdline", cases[i][1]);
        host_files_set(files, "/proc/cpuinfo", cases[i][2]);
        host_files_set(files, CPU_DIRECTORY "/vulnerabilities/meltdown", "Not affected");
        host_files_set(files, SMT_CONTROL_PATH, "off");
        g_autoptr(Facts) guest = host_facts(files);
        g_auto(GStrv) parameters = g_strsplit(cases[i][0], " ", -1);
        GError *error = NULL;
        g_assert_cmpint(
            mitigations_verify_parameters((const char *const *)parameters, guest, "guest", &error),
            ==, !cases[i][3]);
        if (cases[i][3])
            assert_error_says(&error, ERROR_FAILED, cases[i][3]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/setting-verify/knobs-and-whole-line-must-agree",
                    test_knobs_and_whole_line_must_agree);
    g_test_add_func("/setting-verify/bare-vulnerable-leaves-it-to-the-knobs",
                    test_bare_vulnerable_leaves_it_to_the_knobs);
    g_test_add_func("/setting-verify/every-untouched-host-is-as-found",
                    test_every_untouched_host_is_as_found);
    g_test_add_func("/setting-verify/drift-from-as-found-is-seen",
                    test_drift_from_as_found_is_seen);
    g_test_add_func("/setting-verify/a-late-kvm-module-is-no-drift-on-a-large-host",
                    test_a_late_kvm_module_is_no_drift_on_a_large_host);
    g_test_add_func("/setting-verify/host-without-smt-is-both-on-and-off",
                    test_host_without_smt_is_both_on_and_off);
    g_test_add_func("/setting-verify/counters-witness-the-flush-mode",
                    test_counters_witness_the_flush_mode);
    g_test_add_func("/setting-verify/guest-parameters-must-arrive-and-act",
                    test_guest_parameters_must_arrive_and_act);
    return g_test_run();
}
