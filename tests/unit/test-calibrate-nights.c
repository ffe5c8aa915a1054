/* Simulated nights through the real gate. docs/evidence.md has their figures. */
#include "stats/history.h"
#include "support/sample-run.h"
#include "support/simulation.h"

#include <math.h>

#define FIGURES 100
#define NIGHTS 30

typedef struct {
    double spread;
    double wild_share; /* of nights, which are off by a factor of 1.05 to 3, either way */
    bool has_costs;    /* two configurations that do not differ, so that both sides of 0 count */
} Noise;

typedef struct {
    const Noise *noise;
    GRand *random;
    RunData *shape;
    History *history;
} Gate;

static double draw(const Gate *gate)
{
    double logarithm = gate->noise->spread * draw_normal(gate->random);
    if (gate->noise->wild_share > 0 && g_rand_double(gate->random) < gate->noise->wild_share)
        logarithm += (g_rand_boolean(gate->random) ? 1 : -1) *
                     g_rand_double_range(gate->random, log(1.05), log(3));
    return exp(logarithm);
}

/* The first workload has the loss. */
static RunData *make_night(const Gate *gate, int figures, double loss)
{
    const char *const names[] = { "a", gate->noise->has_costs ? "b" : NULL, NULL };
    RunData *run = sample_run_new(names);
    for (const char *const *configuration = names; *configuration; configuration++) {
        RunVisit *visit = sample_run_visit(run, 1, *configuration, NULL);
        for (int i = 0; i < (gate->noise->has_costs ? figures / 3 : figures); i++) {
            char name[16];
            g_snprintf(name, sizeof name, "w%d", i);
            sample_run_add(run, visit, name, (i ? 1 : 1 - loss) * draw(gate));
        }
    }
    return run;
}

static Watched *first_figure(const Gate *gate)
{
    return &g_array_index(gate->history->watched, Watched, 0);
}

/* Returns whether the first figure fails. */
static bool add_night(const Gate *gate, double loss)
{
    g_autoptr(RunData) run = make_night(gate, (int)gate->history->watched->len, loss);
    history_add(gate->history, run);
    return first_figure(gate)->nights.trend == TREND_REGRESSED;
}

/* Figures are judged apart, so a test of one leaves out the others and keeps their thresholds. */
static Gate open_gate(const Noise *noise, GRand *random, int figures, int nights)
{
    Gate gate = { noise, random, NULL, NULL };
    gate.shape = make_night(&gate, figures, 0);
    gate.history = history_new(gate.shape);
    if (figures == 1)
        first_figure(&gate)->nights.rules.figures = FIGURES;
    for (int night = 0; night < nights; night++)
        add_night(&gate, 0);
    return gate;
}

static void close_gate(Gate *gate)
{
    history_free(gate->history);
    run_data_free(gate->shape);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gate, close_gate)

static int count_trials(void)
{
    return simulation_is_full() ? 10000 : 100;
}

/* The short form is allowed its own sampling error. */
static void assert_mostly(Tally tally)
{
    g_assert_cmpfloat(tally_share(tally), >=, simulation_is_full() ? 0.95 : 0.9);
}

static void test_the_gate_seldom_cries_wolf(gconstpointer data)
{
    const Noise *noise = data;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    Tally months = { 0 };
    Tally suspects = { 0 };
    for (int month = 0; month < (simulation_is_full() ? 2000 : 12); month++) {
        g_auto(Gate) gate = open_gate(noise, random, FIGURES, NIGHTS);
        bool has_failed = false;
        for (int night = 0; night < NIGHTS && !has_failed; night++) {
            add_night(&gate, 0);
            has_failed = history_count(gate.history, TREND_REGRESSED) > 0;
            tally_add(&suspects, history_count(gate.history, TREND_SUSPECT) > 0);
        }
        tally_add(&months, has_failed);
    }
    simulation_tell("at %g%% noise%s, months with a false regression %.1f%%, nights with a suspect "
                    "%.1f%%",
                    100 * noise->spread, noise->has_costs ? " with costs" : "",
                    100 * tally_share(months), 100 * tally_share(suspects));
    g_assert_cmpfloat(tally_share(months), <=, simulation_is_full() ? 0.05 : 0.25);
}

/* The second night is 30% down, and after the sixth the figure loses a fifth. */
static void test_a_bad_night_in_a_short_history_hides_no_lasting_loss(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    const Noise noise = { .spread = 0.02 };
    Tally caught = { 0 };
    for (int trial = 0; trial < count_trials(); trial++) {
        g_auto(Gate) gate = open_gate(&noise, random, 1, 1);
        bool fails = false;
        for (int night = 2; night <= 16; night++)
            fails = add_night(&gate, night == 2 ? 0.3 : 0.2 * (night > 6));
        tally_add(&caught, fails);
    }
    simulation_tell("20%% steps after six nights, one of them wild, failing on their tenth %.1f%%",
                    100 * tally_share(caught));
    g_assert_cmpfloat(tally_share(caught), >=, 0.85);
}

static Tally try_steps(const Noise *noise, int history, double step, int nights)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    Tally caught = { 0 };
    for (int trial = 0; trial < count_trials(); trial++) {
        g_auto(Gate) gate = open_gate(noise, random, 1, history);
        bool has_failed = false;
        for (int night = 0; night < nights; night++)
            has_failed |= add_night(&gate, step);
        tally_add(&caught, has_failed);
    }
    return caught;
}

static void test_steps_are_caught(void)
{
    const Tally large = try_steps(&(Noise){ .spread = 0.01 }, NIGHTS, 0.08, 1);
    const Tally small = try_steps(&(Noise){ .spread = 0.01 }, NIGHTS, 0.06, 2);
    const Tally wild = try_steps(&(Noise){ .spread = 0.01, .wild_share = 0.05 }, NIGHTS, 0.08, 2);
    simulation_tell("8%% steps failing on their first night %.1f%%, 6%% steps by their second "
                    "%.1f%%, 8%% steps among wild nights by their second %.1f%%",
                    100 * tally_share(large), 100 * tally_share(small), 100 * tally_share(wild));
    assert_mostly(large);
    assert_mostly(small);
    assert_mostly(wild);
}

static void try_drifts(double spread, double each_night, Tally *caught, Tally *forgiven)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    const Noise noise = { .spread = spread };
    for (int trial = 0; trial < count_trials() / 5; trial++) {
        g_auto(Gate) gate = open_gate(&noise, random, 1, NIGHTS);
        int nights = (int)lround(0.1 / each_night);
        for (int night = 1; night < nights; night++)
            add_night(&gate, night * each_night);
        tally_add(caught, add_night(&gate, 0.1));
        tally_add(forgiven, !add_night(&gate, 0));
    }
}

static void test_drifts_are_caught_and_repairs_pass(void)
{
    const double spreads[] = { 0.005, 0.01, 0.02 };
    const double paces[] = { 0.001, 0.003, 0.01 };
    for (size_t i = 0; i < G_N_ELEMENTS(spreads); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(paces); j++) {
            Tally caught = { 0 };
            Tally forgiven = { 0 };
            try_drifts(spreads[i], paces[j], &caught, &forgiven);
            simulation_tell("at %g%% noise, drifts of %g%% a night failing on the night that they "
                            "reach 10%%: %.1f%%; passing on the night of the repair: %.1f%%",
                            100 * spreads[i], 100 * paces[j], 100 * tally_share(caught),
                            100 * tally_share(forgiven));
            assert_mostly(caught);
            g_assert_cmpfloat(tally_share(forgiven), >=, 0.9);
        }
    }
}

int main(int argc, char **argv)
{
    static const Noise plain = { .spread = 0.01 };
    static const Noise noisy = { .spread = 0.04 };
    static const Noise with_costs = { .spread = 0.01, .has_costs = true };
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibrate-nights/steps-are-caught", test_steps_are_caught);
    g_test_add_func("/calibrate-nights/a-bad-night-in-a-short-history-hides-no-lasting-loss",
                    test_a_bad_night_in_a_short_history_hides_no_lasting_loss);
    g_test_add_func("/calibrate-nights/drifts-are-caught-and-repairs-pass",
                    test_drifts_are_caught_and_repairs_pass);
    g_test_add_data_func("/calibrate-nights/the-gate-seldom-cries-wolf/plain", &plain,
                         test_the_gate_seldom_cries_wolf);
    g_test_add_data_func("/calibrate-nights/the-gate-seldom-cries-wolf/noisy", &noisy,
                         test_the_gate_seldom_cries_wolf);
    g_test_add_data_func("/calibrate-nights/the-gate-seldom-cries-wolf/with-costs", &with_costs,
                         test_the_gate_seldom_cries_wolf);
    return g_test_run();
}
