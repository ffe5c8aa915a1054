#include "support/simulated-rounds.h"

#include "support/sample-run.h"

static bool runs_in(const Rounds *rounds, guint workload, guint configuration)
{
    const SimulatedRounds *simulation = (const SimulatedRounds *)rounds;
    return !simulation->runs_in || simulation->runs_in(simulation, workload, configuration);
}

/* As in a real run, the sums get one round at a time. */
static bool look_ahead(Rounds *rounds, RoundBudget *outlook, double *sample_s, GError **error)
{
    (void)error;
    SimulatedRounds *simulation = (SimulatedRounds *)rounds;
    if (simulation->round)
        sums_add(rounds->sums, simulation->round);
    run_data_free(simulation->round);
    simulation->round = sample_run_new(simulation->configurations);
    simulation->configuration = -1;
    outlook->boots_s = 1;
    outlook->left_s = simulation->budget_s - simulation->spent_s;
    for (guint i = 0; i < rounds->workload_count; i++)
        sample_s[i] = 1;
    return true;
}

static bool visit(Rounds *rounds, guint configuration, const GArray *workloads, GError **error)
{
    (void)error;
    SimulatedRounds *simulation = (SimulatedRounds *)rounds;
    simulation->spent_s += (simulation->progress.visits == 0) + workloads->len;
    if (workloads->len == 0)
        return true;
    int previous = simulation->configuration;
    const guint *boots = simulation->boots;
    bool is_booted = boots && previous >= 0 && boots[previous] == boots[configuration];
    simulation->previous_in_boot = is_booted ? previous : -1;
    simulation->configuration = (int)configuration;
    int round = simulation->progress.rounds + 1;
    const char *name = simulation->configurations[configuration];
    RunVisit *of_run = sample_run_visit(simulation->run, round, name, NULL);
    RunVisit *of_round = sample_run_visit(simulation->round, round, name, NULL);
    if (simulation->begin_visit)
        simulation->begin_visit(simulation);
    for (guint i = 0; i < workloads->len; i++) {
        guint workload = g_array_index(workloads, guint, i);
        double value = simulation->draw(simulation, workload, configuration);
        sample_run_add(simulation->run, of_run, rounds->candidates[workload].name, value);
        sample_run_add(simulation->round, of_round, rounds->candidates[workload].name, value);
    }
    return true;
}

RunData *simulated_rounds_make(SimulatedRounds *simulation, const char *const *configurations,
                               guint workloads, uint32_t seed)
{
    static const RoundOperations operations = { runs_in, look_ahead, visit, NULL };
    static const Method method = { .precision = 0.02 };
    simulation->configurations = configurations;
    simulation->run = sample_run_new(configurations);
    g_autofree RoundCandidate *candidates = g_new(RoundCandidate, workloads);
    for (guint i = 0; i < workloads; i++) {
        g_autofree char *name = g_strdup_printf("w%u", i);
        candidates[i] = (RoundCandidate){ run_data_add_workload(simulation->run, name)->name,
                                          .is_wanted = true };
    }
    g_autoptr(Sums) sums = sums_new();
    simulation->loop = (Rounds){
        .operations = &operations,
        .method = &method,
        .seed = seed,
        .configuration_count = simulation->run->configurations->len,
        .workload_count = workloads,
        .boots = simulation->boots,
        .closes_configurations = !simulation->keeps_configurations,
        .candidates = candidates,
        .sums = sums,
        .progress = &simulation->progress,
    };
    RoundChoice ending = ROUNDS_DONE;
    g_assert_true(rounds_make(&simulation->loop, &ending, NULL));
    simulation->loop = (Rounds){ 0 };
    g_clear_pointer(&simulation->round, run_data_free);
    return g_steal_pointer(&simulation->run);
}
