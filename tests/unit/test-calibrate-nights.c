/* Simulated nights through the real gate. `make calibrate` gives the figures in docs/method.md. */
#include "stats/history.h"
#include "support/sample-run.h"
#include "support/simulation.h"

#include <math.h>

#define SERIES 100
#define NIGHTS 30
#define SPREAD 0.01

/* The first series has the step. */
static RunData *make_night(GRand *random, int series, double step)
{
    RunData *run = sample_run_new((const char *[]){ "a", NULL });
    RunVisit *visit = sample_run_visit(run, 1, "a", NULL);
    for (int i = 0; i < series; i++) {
        char name[16];
        g_snprintf(name, sizeof name, "w%d", i);
        sample_run_add(run, visit, name, (i ? 1 : 1 - step) * exp(SPREAD * draw_normal(random)));
    }
    return run;
}

/* After a history, how many nights passed before the gate first failed; `nights` if it never did.
 */
static int nights_passed(GRand *random, int nights, double step, Tally *suspects)
{
    g_autoptr(RunData) shape = make_night(random, SERIES, 0);
    g_autoptr(History) history = history_new(shape);
    for (int night = -NIGHTS; night < nights; night++) {
        g_autoptr(RunData) run = make_night(random, SERIES, night < 0 ? 0 : step);
        history_add(history, run);
        bool fails =
            step > 0 ? g_array_index(history->watched, Watched, 0).nights.trend == TREND_REGRESSED
                     : history_count(history, TREND_REGRESSED) > 0;
        if (night >= 0 && fails)
            return night;
        if (night >= 0 && suspects)
            tally_add(suspects, history_count(history, TREND_SUSPECT) > 0);
    }
    return nights;
}

static void test_the_gate_seldom_cries_wolf(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Tally months = { 0 };
    Tally suspects = { 0 };
    for (int month = 0; month < (simulation_is_full() ? 1000 : 30); month++)
        tally_add(&months, nights_passed(random, NIGHTS, 0, &suspects) < NIGHTS);
    simulation_tell("months with a false regression %.1f%%, nights with a suspect %.1f%%",
                    100 * tally_share(months), 100 * tally_share(suspects));
    g_assert_cmpfloat(tally_share(months), <=, simulation_is_full() ? 0.1 : 0.2);
}

static void test_steps_are_caught(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    Tally large = { 0 };
    Tally small = { 0 };
    for (int trial = 0; trial < (simulation_is_full() ? 1000 : 20); trial++) {
        tally_add(&large, nights_passed(random, 1, 0.08, NULL) < 1);
        tally_add(&small, nights_passed(random, 2, 0.06, NULL) < 2);
    }
    simulation_tell(
        "8%% steps failing on their first night %.1f%%, 6%% steps by their second %.1f%%",
        100 * tally_share(large), 100 * tally_share(small));
    g_assert_cmpfloat(tally_share(large), >=, simulation_is_full() ? 0.95 : 0.9);
    g_assert_cmpfloat(tally_share(small), >=, simulation_is_full() ? 0.95 : 0.9);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibrate-nights/the-gate-seldom-cries-wolf",
                    test_the_gate_seldom_cries_wolf);
    g_test_add_func("/calibrate-nights/steps-are-caught", test_steps_are_caught);
    return g_test_run();
}
