/* Rounds: every configuration once, in a shuffled order, until there is reason to stop. */
#include "run/state.h"

#include "base/progress.h"
#include "plan/schedule.h"
#include "run/boots.h"
#include "run/cpu-flags.h"
#include "run/pace.h"
#include "stats/stopping.h"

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
    int made = pace->visits_made;
    int visits_left = MAX(round, pace->estimate.fewest_rounds) * per_round - made;
    double left_s =
        made > 0 ? elapsed_s(run) * visits_left / made : (double)pace->estimate.shortest_s;
    progress_set_remaining((int64_t)CLAMP(run_time_left_s(run), 0, left_s));
}

static bool runs_in(const Run *run, const ScheduledWorkload *entry,
                    const Configuration *configuration)
{
    return entry->scheduled && !entry->dropped_from[site_of(configuration)] &&
           configuration_can_run(configuration, entry->workload) &&
           cpu_flags_allow(run, configuration, entry->workload) &&
           !run_state_of(run, configuration)->is_dropped;
}

static GPtrArray *workloads_of_visit(const Run *run, int round, const Configuration *configuration)
{
    guint count = run->study->workloads->len;
    g_autofree guint *order = schedule_workloads(run->seed, round, count);
    GPtrArray *workloads = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        ScheduledWorkload *entry = &run->workloads[order[i]];
        if (entry->is_in_round && runs_in(run, entry, configuration))
            g_ptr_array_add(workloads, entry);
    }
    return workloads;
}

static bool make_visit(Run *run, const VisitOrder *visit, GError **error)
{
    if (!run->preflight->boot_method)
        return run_visit(run, visit, error);
    g_autoptr(GError) failure = NULL;
    run->progress.spent_s = (int64_t)elapsed_s(run);
    if (!boots_enter(run, visit->configuration, visit->label, &failure, error))
        return false;
    return failure ? run_drop_configuration(run, visit, failure->message, error)
                   : run_visit(run, visit, error);
}

static bool run_round(Run *run, Pace *pace, int round, GError **error)
{
    const GPtrArray *configurations = run->study->configurations;
    g_autofree guint *order = schedule_configurations(run->seed, round, configurations->len);
    double least_s = pace->times.visits > 0 ? pace->visit_s : 0;
    for (int *made = &run->progress.visits; *made < (int)configurations->len; ++*made) {
        const Configuration *configuration = configurations->pdata[order[*made]];
        g_autoptr(GPtrArray) workloads = workloads_of_visit(run, round, configuration);
        g_autofree char *label =
            g_strdup_printf("round %d/%d%s, %s", round, MAX(round, pace->estimate.fewest_rounds),
                            run->study->method.rounds ? "" : "+", configuration->name);
        const VisitOrder visit = { round, configuration, label, workloads };
        forecast(run, pace, round);
        if (workloads->len > 0 && !run->has_just_arrived && run_time_left_s(run) <= least_s)
            run->is_out_of_time = true;
        if (workloads->len > 0 && !run->is_out_of_time && !make_visit(run, &visit, error))
            return false;
        pace->visits_made++;
    }
    return true;
}

static Contender contend(const Run *run, const Pace *pace, guint index)
{
    const ScheduledWorkload *entry = &run->workloads[index];
    int samples = 0;
    for (guint i = 0; i < run->study->configurations->len; i++)
        samples += runs_in(run, entry, run->study->configurations->pdata[i]);
    return (Contender){ entry->workload->name, samples * pace->samples[index].seconds,
                        .is_wanted = samples > 0 };
}

static bool choose_round(Run *run, Pace *pace, RoundChoice *choice, GError **error)
{
    const Study *study = run->study;
    if (!pace_catch_up(pace, run, error))
        return false;
    g_autofree Contender *contenders = g_new(Contender, study->workloads->len);
    for (guint i = 0; i < study->workloads->len; i++)
        contenders[i] = contend(run, pace, i);
    const Outlook outlook = { &study->method, run->progress.rounds, run_time_left_s(run),
                              pace->visit_s * study->configurations->len };
    *choice = stopping_choose(pace->sums, &outlook, contenders, study->workloads->len);
    for (guint i = 0; i < study->workloads->len; i++) {
        run->workloads[i].scheduled = contenders[i].is_wanted;
        run->workloads[i].is_in_round = contenders[i].is_chosen;
        pace->was_short |=
            *choice != ROUNDS_DONE && contenders[i].is_wanted && !contenders[i].is_chosen;
    }
    return true;
}

static bool note_budget(const Run *run, const Pace *pace, bool is_spent, GError **error)
{
    if (!is_spent)
        return !pace->was_short || run_warn(run,
                                            "The time budget kept some workloads out of some "
                                            "rounds; --budget gives it more.",
                                            error);
    g_autofree char *warning =
        g_strdup_printf("The time budget ended the run after %d round(s); --budget gives it more.",
                        run->progress.rounds);
    return run_warn(run, warning, error);
}

static bool make_rounds(Run *run, Pace *pace, GError **error)
{
    RunProgress *done = &run->progress;
    while (!run->is_out_of_time) {
        RoundChoice choice = ROUND_FOLLOWS;
        /* A process that carries a round on has its workloads from the store. */
        if (!run->has_just_arrived && !choose_round(run, pace, &choice, error))
            return false;
        if (choice != ROUND_FOLLOWS)
            return note_budget(run, pace, choice == BUDGET_SPENT, error);
        if (!run_round(run, pace, done->rounds + 1, error))
            return false;
        *done = (RunProgress){ done->rounds + 1, (int64_t)(elapsed_s(run) + 0.5),
                               .host_boots = done->host_boots };
        if (!store_set_progress(run->store, run->number, done, error))
            return false;
    }
    return note_budget(run, pace, true, error);
}

bool run_rounds(Run *run, GError **error)
{
    g_auto(Pace) pace = pace_begin(run);
    run->started_us = g_get_monotonic_time() - run->progress.spent_s * G_USEC_PER_SEC;
    return make_rounds(run, &pace, error);
}
