/* Drives the round loop with real visits, and keeps the run within its time budget. */
#include "run/state.h"

#include "base/progress.h"
#include "run/boots.h"
#include "run/cpu-flags.h"
#include "run/pace.h"
#include "run/places.h"
#include "stats/rounds.h"
#include "store/run-data.h"

typedef struct {
    Rounds loop;
    Run *run;
    Pace *pace;
} LiveRounds;

static double elapsed_s(const Run *run)
{
    return (double)(g_get_monotonic_time() - run->started_us) / G_USEC_PER_SEC;
}

double run_time_left_s(const Run *run)
{
    return (double)run->study->method.budget_s - elapsed_s(run);
}

/* Counts only the rounds that are certain to come: nobody knows when precision will be reached. */
static void forecast(const Run *run, const Pace *pace, int round)
{
    int per_round = (int)run->study->configurations->len;
    int made = run->progress.rounds * per_round + run->progress.visits;
    int visits_left = MAX(round, pace->estimate.fewest_rounds) * per_round - made;
    double left_s =
        made > 0 ? elapsed_s(run) * visits_left / made : (double)pace->estimate.shortest_s;
    progress_set_remaining((int64_t)CLAMP(run_time_left_s(run), 0, left_s));
}

static bool runs_in(const Rounds *rounds, guint workload, guint position)
{
    const Run *run = ((const LiveRounds *)rounds)->run;
    const ScheduledWorkload *entry = &run->workloads[workload];
    const Configuration *configuration = run->study->configurations->pdata[position];
    return entry->scheduled && !places_find(run, configuration)->failures[workload].is_dropped &&
           configuration_can_run(configuration, entry->workload) &&
           cpu_flags_allow(run, configuration, entry->workload) &&
           !run->configurations[position].is_dropped;
}

static bool look_ahead(Rounds *rounds, Outlook *outlook, double *sample_s, GError **error)
{
    const LiveRounds *live = (LiveRounds *)rounds;
    if (!pace_catch_up(live->pace, live->run, error))
        return false;
    outlook->left_s = run_time_left_s(live->run);
    outlook->boots_s = live->pace->visit_s * rounds->configuration_count;
    for (guint i = 0; i < rounds->workload_count; i++)
        sample_s[i] = live->pace->samples[i].seconds;
    return true;
}

static bool make_visit(const LiveRounds *live, const VisitOrder *visit, GError **error)
{
    Run *run = live->run;
    if (!run->preflight->boot_method)
        return run_visit(run, visit, error);
    /* The process that carries the round on after the reboot has these from the store. */
    run->progress.spent_s = (int64_t)elapsed_s(run);
    for (guint i = 0; i < live->loop.workload_count; i++)
        run->workloads[i].is_in_round = live->loop.contenders[i].is_chosen;
    g_autoptr(GError) failure = NULL;
    if (!boots_enter(run, visit->configuration, visit->label, &failure, error))
        return false;
    return failure ? run_drop_configuration(run, visit, failure->message, error)
                   : run_visit(run, visit, error);
}

static bool visit(Rounds *rounds, guint position, const GArray *workloads, GError **error)
{
    const LiveRounds *live = (LiveRounds *)rounds;
    Run *run = live->run;
    const Pace *pace = live->pace;
    int round = run->progress.rounds + 1;
    forecast(run, pace, round);
    if (workloads->len == 0)
        return true;
    double least_s = pace->times.visits > 0 ? pace->visit_s : 0;
    run->is_out_of_time |= !run->has_just_arrived && run_time_left_s(run) <= least_s;

    const Configuration *configuration = run->study->configurations->pdata[position];
    g_autofree char *label =
        g_strdup_printf("round %d/%d%s, %s", round, MAX(round, pace->estimate.fewest_rounds),
                        run->study->method.rounds ? "" : "+", configuration->name);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (guint i = 0; i < workloads->len; i++)
        g_ptr_array_add(entries, &run->workloads[g_array_index(workloads, guint, i)]);
    const VisitOrder order = { round, configuration, label, entries };
    if (!run->is_out_of_time && !make_visit(live, &order, error))
        return false;
    rounds->is_out_of_time = run->is_out_of_time;
    return true;
}

static bool end_round(Rounds *rounds, GError **error)
{
    Run *run = ((LiveRounds *)rounds)->run;
    run->progress.spent_s = (int64_t)(elapsed_s(run) + 0.5);
    return store_set_progress(run->store, run->number, &run->progress, error);
}

static const RoundOperations live_operations = { runs_in, look_ahead, visit, end_round };

/* Fewer rounds only widen the intervals, but a configuration without a sample has no result. */
static bool find_unmeasured(const LiveRounds *live, GError **error)
{
    Run *run = live->run;
    g_autoptr(RunData) data = store_load_figures(run->store, run->number, error);
    for (guint i = 0; data && i < live->loop.configuration_count; i++) {
        bool was_to_run = false;
        for (guint j = 0; j < live->loop.workload_count; j++)
            was_to_run |= runs_in(&live->loop, j, i);
        if (was_to_run && !run->unmeasured && !run_data_has_sample(data, i))
            run->unmeasured = run->study->configurations->pdata[i];
    }
    return data != NULL;
}

static bool note_budget(const LiveRounds *live, RoundChoice ending, GError **error)
{
    const Run *run = live->run;
    if (ending == ROUNDS_DONE)
        return !live->loop.was_short || run_warn(run,
                                                 "The time budget kept some workloads out of some "
                                                 "rounds; --budget gives it more.",
                                                 error);
    g_autofree char *warning =
        g_strdup_printf("The time budget ended the run after %d %s; --budget gives it more.",
                        run->progress.rounds, run->progress.rounds == 1 ? "round" : "rounds");
    return run_warn(run, warning, error) && find_unmeasured(live, error);
}

bool run_rounds(Run *run, GError **error)
{
    const Study *study = run->study;
    g_auto(Pace) pace = pace_begin(run);
    g_autofree Contender *contenders = g_new(Contender, study->workloads->len);
    for (guint i = 0; i < study->workloads->len; i++)
        contenders[i] = (Contender){ run->workloads[i].workload->name, .is_wanted = true,
                                     .is_chosen = run->workloads[i].is_in_round };
    LiveRounds live = {
        .loop = {
            .operations = &live_operations,
            .method = &study->method,
            .seed = run->seed,
            .configuration_count = study->configurations->len,
            .workload_count = study->workloads->len,
            .contenders = contenders,
            .sums = pace.sums,
            .progress = &run->progress,
            .is_in_round = run->has_just_arrived,
        },
        .run = run,
        .pace = &pace,
    };
    run->started_us = g_get_monotonic_time() - run->progress.spent_s * G_USEC_PER_SEC;
    RoundChoice ending = ROUNDS_DONE;
    return rounds_make(&live.loop, &ending, error) && note_budget(&live, ending, error);
}
