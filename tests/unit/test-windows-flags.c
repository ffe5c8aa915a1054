/* Windows' registry values and kernel flags, by Microsoft's public descriptions of them. */
#include "base/error.h"
#include "base/json.h"
#include "guest/windows.h"

#include <string.h>

#define INVALID_INFO_CLASS 0xC0000003
#define NOT_IMPLEMENTED 0xC0000002

/* An affected CPU with PCID and INVPCID, and the L1TF fields of class 196 filled in. */
#define SHADOW_ON 0x3B7D
#define SHADOW_OFF 0x1030
#define SHADOW_NEEDLESS 0x1020

static WindowsFacts facts_of(uint32_t shadow, uint32_t first, uint32_t second)
{
    return (WindowsFacts){ .product = "Windows Server 2016 Standard",
                           .release = "10.0.14393.2007",
                           .kva_shadow.words = { shadow },
                           .speculation.words = { first, second },
                           .override = -1,
                           .override_mask = -1 };
}

static void assert_overrides(Switch shadow, Switch spectre, const WindowsFacts *facts,
                             uint32_t value, uint32_t mask)
{
    Overrides overrides = windows_overrides(&(WindowsSetting){ shadow, spectre }, facts);
    g_assert_cmphex(overrides.value, ==, value);
    g_assert_cmphex(overrides.mask, ==, mask);
}

static void test_each_setting_has_its_documented_override(void)
{
    const WindowsFacts facts = facts_of(SHADOW_ON, 0x1, 0);
    assert_overrides(SWITCH_ON, SWITCH_ON, &facts, 0, 3);
    assert_overrides(SWITCH_ON, SWITCH_OFF, &facts, 1, 3);
    assert_overrides(SWITCH_OFF, SWITCH_ON, &facts, 2, 3);
    assert_overrides(SWITCH_OFF, SWITCH_OFF, &facts, 3, 3);
}

static void test_what_is_not_named_stays_as_it_is(void)
{
    WindowsFacts server = facts_of(SHADOW_OFF, 0x2, 0);
    assert_overrides(SWITCH_ON, SWITCH_AS_FOUND, &server, 1, 3);
    assert_overrides(SWITCH_AS_FOUND, SWITCH_ON, &server, 2, 3);
    WindowsFacts hardened = facts_of(SHADOW_ON, 0x1, 0);
    hardened.override = 72;
    hardened.override_mask = 3;
    assert_overrides(SWITCH_OFF, SWITCH_AS_FOUND, &hardened, 74, 3);
}

static void assert_checked(Switch shadow, Switch spectre, WindowsFacts facts, const char *reason)
{
    g_autoptr(GError) error = NULL;
    bool holds = windows_check_setting(&(WindowsSetting){ shadow, spectre }, &facts, &error);
    if (holds != !reason || (reason && !strstr(error->message, reason)))
        g_error("expected '%s', got '%s'", reason ? reason : "", holds ? "" : error->message);
    g_assert_true(holds || error_is(error, ERROR_REFUSED));
}

static void test_only_the_kernels_word_counts(void)
{
    assert_checked(SWITCH_ON, SWITCH_ON, facts_of(SHADOW_ON, 0x1, 0), NULL);
    assert_checked(SWITCH_OFF, SWITCH_OFF, facts_of(SHADOW_OFF, 0x2, 0), NULL);
    WindowsFacts stubborn = facts_of(SHADOW_ON, 0x1, 0);
    stubborn.override = stubborn.override_mask = 3;
    assert_checked(SWITCH_OFF, 0, stubborn, "does not have Kernel VA Shadow off");
    assert_checked(0, SWITCH_OFF, stubborn, "does not have the Spectre v2 mitigation off");
    assert_checked(SWITCH_ON, 0, facts_of(SHADOW_OFF, 0, 0), "does not have Kernel VA Shadow on");
}

static void test_a_cpu_with_one_state_is_refused_for_either(void)
{
    for (Switch wanted = SWITCH_ON; wanted <= SWITCH_OFF; wanted++) {
        assert_checked(wanted, 0, facts_of(SHADOW_NEEDLESS, 0, 0), "both states are the same");
        assert_checked(wanted, 0, facts_of(0, 0, 0x1800), "not affected by Meltdown");
        assert_checked(0, wanted, facts_of(SHADOW_ON, 0x4, 0), "no speculation control");
    }
    /* Each of these bits means nothing without its neighbour. */
    assert_checked(SWITCH_OFF, 0, facts_of(0, 0, 0x1000), NULL);
    assert_checked(SWITCH_OFF, 0, facts_of(SHADOW_OFF, 0, 0x1800), NULL);
}

static void test_a_kernel_that_cannot_tell_confirms_nothing(void)
{
    WindowsFacts old = facts_of(0, 0, 0);
    old.kva_shadow.status = INVALID_INFO_CLASS;
    old.speculation.status = NOT_IMPLEMENTED;
    assert_checked(SWITCH_OFF, 0, old, "(status 0xC0000003): install the Windows updates");
    assert_checked(0, SWITCH_OFF, old, "(status 0xC0000002)");
    assert_checked(SWITCH_AS_FOUND, SWITCH_AS_FOUND, old, NULL);
}

static void test_no_flags_confirm_both_states(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(196);
    for (int i = 0; i < 10000; i++) {
        WindowsFacts facts = facts_of(g_rand_int(random), g_rand_int(random), g_rand_int(random));
        facts.kva_shadow.status = g_rand_boolean(random) ? 0 : INVALID_INFO_CLASS;
        int confirmed =
            windows_check_setting(&(WindowsSetting){ .kva_shadow = SWITCH_ON }, &facts, NULL) +
            windows_check_setting(&(WindowsSetting){ .kva_shadow = SWITCH_OFF }, &facts, NULL);
        g_assert_cmpint(confirmed, <=, facts.kva_shadow.status == 0);
    }
}

static void assert_described(WindowsFacts facts, const char *name, const char *line)
{
    g_autoptr(json_t) state = windows_describe(&facts);
    const json_t *lines = json_object_get(state, "vulnerabilities");
    g_assert_cmpstr(
        json_string_value(json_object_get(name ? lines : state, name ? name : "kernel")), ==, line);
}

static void test_the_state_is_put_in_words(void)
{
    assert_described(facts_of(0, 0, 0), NULL, "Windows Server 2016 Standard 10.0.14393.2007");
    assert_described((WindowsFacts){ .wine = "8.0" }, NULL, "Wine 8.0, not Windows");
    assert_described(facts_of(SHADOW_ON, 0, 0), "meltdown",
                     "Mitigation: Kernel VA Shadow, with PCID");
    assert_described(facts_of(0x35, 0, 0), "meltdown",
                     "Mitigation: Kernel VA Shadow, without PCID");
    assert_described(facts_of(SHADOW_OFF, 0, 0), "meltdown", "Vulnerable");
    assert_described(facts_of(SHADOW_NEEDLESS, 0, 0), "meltdown", "Not affected");
    assert_described(facts_of(0, 0x4001, 0), "spectre_v2", "Mitigation: retpoline");
    assert_described(facts_of(0, 0x10001, 0), "spectre_v2", "Mitigation: enhanced IBRS");
    assert_described(facts_of(0, 0x2, 0), "spectre_v2", "Vulnerable");
    assert_described(facts_of(0, 0x6000000, 0), "mds", "Mitigation: Clear CPU buffers");
    assert_described(facts_of(0, 0x4000000, 0), "mds", "Vulnerable");
    assert_described(facts_of(0, 0, 0), "mds", "Unknown");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/windows-flags/each-setting-has-its-documented-override",
                    test_each_setting_has_its_documented_override);
    g_test_add_func("/windows-flags/what-is-not-named-stays-as-it-is",
                    test_what_is_not_named_stays_as_it_is);
    g_test_add_func("/windows-flags/only-the-kernels-word-counts",
                    test_only_the_kernels_word_counts);
    g_test_add_func("/windows-flags/a-cpu-with-one-state-is-refused-for-either",
                    test_a_cpu_with_one_state_is_refused_for_either);
    g_test_add_func("/windows-flags/a-kernel-that-cannot-tell-confirms-nothing",
                    test_a_kernel_that_cannot_tell_confirms_nothing);
    g_test_add_func("/windows-flags/no-flags-confirm-both-states",
                    test_no_flags_confirm_both_states);
    g_test_add_func("/windows-flags/the-state-is-put-in-words", test_the_state_is_put_in_words);
    return g_test_run();
}
