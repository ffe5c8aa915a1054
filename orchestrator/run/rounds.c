/* Rounds: every configuration once, in a shuffled order, until there is reason to stop. */
#include "run/state.h"

#include "base/progress.h"
#include "plan/schedule.h"
#include "run/boots.h"
#include "run/estimate.h"
#include "stats/stopping.h"

typedef struct {
    Estimate estimate;
    int64_t started_us; /* as if all earlier stretches had been one with this */
    int visits_made;
} Pace;

static int64_t elapsed_s(const Pace *pace)
{
    return (g_get_monotonic_time() - pace->started_us) / G_USEC_PER_SEC;
}

/* Counts only the rounds that are certain to come: nobody knows when precision will be reached. */
static void forecast(const Run *run, const Pace *pace, int round)
{
    int per_round = (int)run->study->configurations->len;
    int visits_left = MAX(round, pace->estimate.fewest_rounds) * per_round - pace->visits_made;
    int made = pace->visits_made;
    int64_t left_s = made > 0 ? elapsed_s(pace) * visits_left / made : pace->estimate.shortest_s;
    int64_t budget_left_s = run->study->method.budget_s - elapsed_s(pace);
    progress_set_remaining(budget_left_s > 0 ? MIN(left_s, budget_left_s) : left_s);
}

static GPtrArray *workloads_of_round(const Run *run, int round, Place place)
{
    guint count = run->study->workloads->len;
    g_autofree guint *order = schedule_workloads(run->seed, round, count);
    GPtrArray *workloads = g_ptr_array_new();
    for (guint i = 0; i < count; i++)
        if (run->workloads[order[i]].scheduled && !run->workloads[order[i]].dropped_from[place] &&
            !(place == PLACE_HOST && run->workloads[order[i]].workload->guest_only))
            g_ptr_array_add(workloads, &run->workloads[order[i]]);
    return workloads;
}

static bool any_scheduled(const Run *run)
{
    for (guint i = 0; i < run->study->workloads->len; i++)
        if (run->workloads[i].scheduled)
            return true;
    return false;
}

static bool make_visit(Run *run, const Pace *pace, const VisitOrder *visit, GError **error)
{
    if (!run->preflight->boot_method)
        return run_visit(run, visit, error);
    g_autoptr(GError) failure = NULL;
    run->progress.spent_s = elapsed_s(pace);
    if (!boots_enter(run, visit->configuration, visit->label, &failure, error))
        return false;
    return failure ? run_drop_configuration(run, visit, failure->message, error)
                   : run_visit(run, visit, error);
}

static bool run_round(Run *run, Pace *pace, int round, GError **error)
{
    const GPtrArray *configurations = run->study->configurations;
    g_autofree guint *order = schedule_configurations(run->seed, round, configurations->len);
    for (int *made = &run->progress.visits; *made < (int)configurations->len; ++*made) {
        const Configuration *configuration = configurations->pdata[order[*made]];
        g_autoptr(GPtrArray) workloads = workloads_of_round(run, round, configuration->place);
        g_autofree char *label =
            g_strdup_printf("round %d/%d%s, %s", round, MAX(round, pace->estimate.fewest_rounds),
                            run->study->method.rounds ? "" : "+", configuration->name);
        const VisitOrder visit = { round, configuration, label, workloads };
        forecast(run, pace, round);
        if (workloads->len > 0 && !run_state_of(run, configuration)->is_dropped &&
            !make_visit(run, pace, &visit, error))
            return false;
        pace->visits_made++;
    }
    return true;
}

static bool retire_precise_workloads(Run *run, int round, GError **error)
{
    if (run->study->method.rounds || round < MINIMUM_ROUNDS)
        return true;
    g_autoptr(RunData) data = store_load_run(run->store, run->number, error);
    for (guint i = 0; data && i < run->study->workloads->len; i++) {
        ScheduledWorkload *entry = &run->workloads[i];
        if (entry->scheduled &&
            stopping_is_precise(data, entry->workload->name, run->study->method.precision))
            entry->scheduled = false;
    }
    return data != NULL;
}

static bool note_spent_budget(const Run *run, int rounds, GError **error)
{
    g_autofree char *warning = g_strdup_printf(
        "The time budget ended the run after %d round(s); --budget gives it more.", rounds);
    return run_warn(run, warning, error);
}

bool run_rounds(Run *run, GError **error)
{
    RunProgress *done = &run->progress;
    Pace pace = {
        .estimate = estimate_study(run->study, run->emulated),
        .started_us = g_get_monotonic_time() - done->spent_s * G_USEC_PER_SEC,
        .visits_made = done->rounds * (int)run->study->configurations->len + done->visits,
    };
    int64_t last_round_s = done->rounds ? done->spent_s / done->rounds : 0;
    while (retire_precise_workloads(run, done->rounds, error)) {
        if (done->rounds >= pace.estimate.most_rounds || !any_scheduled(run))
            return true;
        int64_t start_s = elapsed_s(&pace);
        if (done->rounds > 0 && !run->has_just_arrived &&
            start_s + last_round_s > run->study->method.budget_s)
            return note_spent_budget(run, done->rounds, error);
        if (!run_round(run, &pace, done->rounds + 1, error))
            return false;
        *done = (RunProgress){ done->rounds + 1, elapsed_s(&pace), .host_boots = done->host_boots };
        last_round_s = done->spent_s - start_s;
        if (!store_set_progress(run->store, run->number, done, error))
            return false;
    }
    return false;
}
