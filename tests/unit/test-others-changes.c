/* What the real guardian does when someone else changes its private host. */
#include "support/private-guardian.h"

#include <unistd.h>

static void assert_only_kept(const char *path)
{
    g_assert_cmpuint(kept->len, ==, 1);
    g_assert_cmpstr(kept->pdata[0], ==, path);
    g_assert_cmpuint(notes->len, ==, 1);
    g_assert_nonnull(strstr(notes->pdata[0], "someone else"));
    g_ptr_array_set_size(kept, 0);
    g_ptr_array_set_size(notes, 0);
}

static void test_someone_elses_setting_is_kept_and_ends_the_lease(void)
{
    Guardian *guardian = start_and_change(600);
    put(FLUSH, "always");
    await_ending(guardian, "someone else wrote to " FLUSH ", which reads 'always'");
    release(guardian);
    g_assert_true(holds(FLUSH, "always") && holds(SMT, "on") && holds(CPU1, "1"));
    assert_only_kept(FLUSH);

    /* A weaker one too, of a setting that the run has not touched. */
    guardian = try_start(600, NULL);
    put(HUGE_PAGES, "N");
    await_ending(guardian, "someone else wrote to " HUGE_PAGES);
    release(guardian);
    g_assert_true(holds(HUGE_PAGES, "N"));
    assert_only_kept(HUGE_PAGES);
}

static void test_a_write_of_the_same_value_is_kept_only_if_safer(void)
{
    Guardian *guardian = start_and_change(600);
    put(FLUSH, "never");
    await_loss(guardian, "someone else wrote to " FLUSH);
    g_assert_cmpuint(kept->len, ==, 0);

    guardian = start_and_change(600);
    put(SMT, "off");
    await_ending(guardian, "someone else wrote to " SMT);
    release(guardian);
    g_assert_true(holds(SMT, "off") && holds(CPU1, "0") && holds(FLUSH, "cond"));
    assert_only_kept(SMT);
}

static void test_a_cpu_that_someone_took_offline_stays_offline(void)
{
    Guardian *guardian = try_start(600, NULL);
    g_assert_true(guardian_write(guardian, FLUSH, "never", NULL));
    put(CPU1, "0");
    await_ending(guardian, "someone else wrote to " CPU1);
    release(guardian);
    g_assert_true(holds(CPU1, "0") && holds(FLUSH, "cond"));
    assert_only_kept(CPU1);
}

static void test_a_change_after_the_guardians_death_is_kept(void)
{
    abandon_changed_host();
    put(FLUSH, "always");
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_true(holds(FLUSH, "always") && holds(SMT, "on") && holds(CPU1, "1"));
}

/* The kernel would have given it both of the CPUs that are left. */
static void test_a_moved_interrupt_is_kept_and_the_lease_goes_on(void)
{
    if (getppid() != 1) {
        g_test_skip("the guardian would look at this machine's own threads");
        return;
    }
    put(ONLINE, "0-2");
    Guardian *guardian = start_and_change(600);
    put(ONLINE, "0,2");
    put(IRQ, "2");
    g_assert_true(guardian_check(guardian, NULL));
    release(guardian);
    g_assert_true(holds(IRQ, "2") && holds(PARENT_SET, "0-2") && holds(CHILD_SET, "1"));
    assert_only_kept(IRQ);
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/others-changes/setting", test_someone_elses_setting_is_kept_and_ends_the_lease },
        { "/others-changes/same-value", test_a_write_of_the_same_value_is_kept_only_if_safer },
        { "/others-changes/cpu", test_a_cpu_that_someone_took_offline_stays_offline },
        { "/others-changes/after-death", test_a_change_after_the_guardians_death_is_kept },
        { "/others-changes/interrupt", test_a_moved_interrupt_is_kept_and_the_lease_goes_on },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
