#include "base/error.h"
#include "host/feasibility.h"
#include "host/setting.h"
#include "host/warnings.h"
#include "support/host-files.h"
#include "support/host-study.h"

#include <string.h>

#define QUICK "off:as-found:as-found:pti=off on:as-found:as-found:pti=on"

static Facts *altered(const char *name, const char *path, const char *content)
{
    g_autoptr(GHashTable) files = host_files_load(name);
    if (content)
        host_files_set(files, path, content);
    else if (path)
        g_hash_table_remove(files, path);
    return host_facts(files);
}

static void assert_sentences(GStrv sentences, const char *const *parts)
{
    g_assert_cmpuint(g_strv_length(sentences), ==, g_strv_length((char **)parts));
    for (int i = 0; parts[i]; i++)
        if (!strstr(sentences[i], parts[i]))
            g_error("'%s' is not in '%s'", parts[i], sentences[i]);
    g_strfreev(sentences);
}

#define SENTENCES(...) ((const char *[]){ __VA_ARGS__, NULL })
#define NO_SENTENCES ((const char *[]){ NULL })

static void test_each_refusal_has_its_own_words(void)
{
    const struct {
        const char *host, *path, *content, *reason, *way_out;
    } cases[] = {
        { "not-affected", NULL, NULL, "does not affect this CPU (AMD EPYC", "vmtax run quick" },
        { "not-affected", "/proc/cpuinfo", "flags : fpu", "does not affect", "vmtax run quick" },
        { "default", CPU_DIRECTORY "/vulnerabilities/l1tf", NULL, "does not report", "4.19" },
        { "no-vmx", NULL, NULL, "does not offer VMX", "firmware" },
        { "no-vmx", "/proc/cpuinfo", "flags : hypervisor", "does not offer VMX", "on its host" },
        { "nomodule", NULL, NULL, "not loaded", "modprobe kvm_intel" },
        { "ept0", NULL, NULL, "ept=0", "ept=1" },
        { "default", FLUSH_MODE_PATH, "not required", "itself a guest", "outer host" },
        { "default", FLUSH_MODE_PATH, "auto", "reads 'auto'", "dmesg" },
        { "l1tf-full-force", NULL, NULL, "booted with l1tf=full,force", "reboot with l1tf=full," },
        { "no-smt", NULL, NULL, "only root", "sudo" },
        { "l1tf-full", SMT_CONTROL_PATH, "forceoff", "forced off", "--configuration" },
        { "default", SMT_CONTROL_PATH, "1", "partly switched", "write 'on'" },
        { "default", SMT_CONTROL_PATH, "notimplemented", "cannot switch", "--configuration" },
        { "default", NULL, NULL, "only root", "sudo" },
    };
    g_autoptr(SettingsStudy) l1tf = settings_study_new(L1TF_CONFIGURATIONS);
    g_autoptr(SettingsStudy) quick = settings_study_new(QUICK);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) found = altered(cases[i].host, cases[i].path, cases[i].content);
        GError *error = NULL;
        g_assert_false(feasibility_check(l1tf, found, false, &error));
        g_assert_nonnull(strstr(error->message, cases[i].way_out));
        assert_error_says(&error, ERROR_REFUSED, cases[i].reason);
        g_assert_cmpint(feasibility_check(l1tf, found, true, NULL), ==,
                        g_str_equal(cases[i].reason, "only root"));
        g_assert_true(feasibility_check(quick, found, false, NULL));
        g_assert_false(setting_changes_host(quick, found));
    }
}

static void test_what_changes_nothing_needs_no_root(void)
{
    const char *cases[][2] = { { "default", "a:cond:on" },
                               { "l1tf-full-force", "a:always:off" },
                               { "no-smt", "a:cond:on b:cond:off" } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) found = host_facts_load(cases[i][0]);
        g_autoptr(SettingsStudy) study = settings_study_new(cases[i][1]);
        g_assert_false(setting_changes_host(study, found));
        g_assert_true(feasibility_check(study, found, false, NULL));
    }
}

static void test_smt_alone_needs_no_l1tf(void)
{
    g_autoptr(Facts) found =
        altered("no-vmx", CPU_DIRECTORY "/vulnerabilities/l1tf", "Not affected");
    g_autoptr(SettingsStudy) study = settings_study_new("on:as-found:on off:as-found:off");
    g_assert_true(setting_changes_host(study, found));
    g_assert_true(feasibility_check(study, found, true, NULL));
}

static void test_overridden_full_force_locks_nothing(void)
{
    g_autoptr(Facts) found = altered("l1tf-full", "/proc/cmdline", "l1tf=full,force l1tf=full");
    g_autoptr(SettingsStudy) study = settings_study_new(L1TF_CONFIGURATIONS);
    g_assert_true(feasibility_check(study, found, true, NULL));
}

static void test_as_found_is_resolved_where_there_is_a_knob(void)
{
    const struct {
        const char *host;
        Setting expected;
    } cases[] = { { "default", { { FLUSH_COND, SMT_ON } } },
                  { "l1tf-full", { { FLUSH_ALWAYS, SMT_OFF } } },
                  { "ept0", { { FLUSH_AS_FOUND, SMT_ON } } },
                  { "not-affected", { { FLUSH_AS_FOUND, SMT_AS_FOUND } } } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) found = host_facts_load(cases[i].host);
        Setting resolved = setting_resolve(&(Setting){ 0 }, found);
        g_assert_cmpint(resolved.values[KNOB_FLUSH], ==, cases[i].expected.values[KNOB_FLUSH]);
        g_assert_cmpint(resolved.values[KNOB_SMT], ==, cases[i].expected.values[KNOB_SMT]);
    }
}

static void test_duplicates_are_named(void)
{
    g_autoptr(Facts) usual = host_facts_load("default");
    g_autoptr(Facts) no_smt = host_facts_load("no-smt");
    g_autoptr(SettingsStudy) l1tf = settings_study_new(L1TF_CONFIGURATIONS);
    g_autoptr(SettingsStudy) quick = settings_study_new(QUICK);
    g_autoptr(SettingsStudy) three =
        settings_study_new("a:cond:on b:never:on c:as-found:on d:cond:as-found");
    assert_sentences(warnings_of_duplicates(l1tf, usual), NO_SENTENCES);
    assert_sentences(warnings_of_duplicates(quick, usual), NO_SENTENCES);
    assert_sentences(
        warnings_of_duplicates(l1tf, no_smt),
        SENTENCES("'always-flush' and 'full' are the same on this host, which has no SMT."));
    assert_sentences(warnings_of_duplicates(three, usual),
                     SENTENCES("'a', 'c' and 'd' are the same on this host."));
}

static void test_only_protections_that_the_host_has_are_lost(void)
{
    g_autoptr(SettingsStudy) l1tf = settings_study_new(L1TF_CONFIGURATIONS);
    g_autoptr(Facts) usual = host_facts_load("default");
    g_autoptr(Facts) full = host_facts_load("l1tf-full");
    g_autoptr(Facts) off = host_facts_load("mitigations-off");
    assert_sentences(warnings_of_changes(l1tf, usual),
                     SENTENCES("Under 'unmitigated', KVM stops flushing"));
    assert_sentences(warnings_of_changes(l1tf, full),
                     SENTENCES("'unmitigated', KVM stops", "'default', KVM flushes",
                               "'unmitigated', 'default' and 'always-flush', SMT is turned on"));
    assert_sentences(warnings_of_changes(l1tf, off), NO_SENTENCES);
}

static void test_weaknesses_are_named(void)
{
    g_autoptr(Facts) usual = host_facts_load("default");
    g_autoptr(Facts) off = host_facts_load("mitigations-off");
    g_autoptr(Facts) amd = altered("not-affected", "/proc/cmdline",
                                   "nopti retbleed=off -- tsa=off "
                                   "mitigations=off");
    assert_sentences(warnings_of_weaknesses(usual), NO_SENTENCES);
    assert_sentences(warnings_of_weaknesses(off),
                     SENTENCES("'never'", "nx_huge_pages", "mitigations=off"));
    assert_sentences(warnings_of_weaknesses(amd), SENTENCES("retbleed=off"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/setting-reach/each-refusal-has-its-own-words",
                    test_each_refusal_has_its_own_words);
    g_test_add_func("/setting-reach/what-changes-nothing-needs-no-root",
                    test_what_changes_nothing_needs_no_root);
    g_test_add_func("/setting-reach/smt-alone-needs-no-l1tf", test_smt_alone_needs_no_l1tf);
    g_test_add_func("/setting-reach/overridden-full-force-locks-nothing",
                    test_overridden_full_force_locks_nothing);
    g_test_add_func("/setting-reach/as-found-is-resolved-where-there-is-a-knob",
                    test_as_found_is_resolved_where_there_is_a_knob);
    g_test_add_func("/setting-reach/duplicates-are-named", test_duplicates_are_named);
    g_test_add_func("/setting-reach/only-protections-that-the-host-has-are-lost",
                    test_only_protections_that_the_host_has_are_lost);
    g_test_add_func("/setting-reach/weaknesses-are-named", test_weaknesses_are_named);
    return g_test_run();
}
