#include "run/rounds.h"

#include "base/base.h"
#include "base/progress.h"
#include "run/boots.h"
#include "run/estimate.h"
#include "run/record.h"
#include "run/sharing.h"
#include "run/visit.h"
#include "stats/rounds.h"

#include <math.h>

typedef struct {
    double seconds; /* of one sample: a guess until `rounds` have measured it */
    int rounds;
} SampleTime;

/* Its times start as guesses from the study's last run on this host. It keeps no sample. */
typedef struct {
    Rounds loop;
    Run *run;
    bool is_in_next_boot; /* an earlier process has rebooted the host for the next visit */
    Forecast forecast;
    SampleTime *samples; /* in the order of the study's workloads */
    double visit_s;      /* without its samples: a guess until `has_visit_time` */
    bool has_visit_time;
    VisitTimes times;
    int rounds_seen;
    RunProgress start; /* where this process took the run up */
    Sharing sharing;
    Company *waiting; /* guests between two visits that share their boot; else NULL */
    guint waiting_boot;
} LiveRounds;

static double elapsed_s(const Run *run)
{
    return (double)run->study->method.budget_s - run_time_left_s(run);
}

static bool runs_in(const Rounds *rounds, guint workload, guint position)
{
    const Run *run = ((const LiveRounds *)rounds)->run;
    return tally_allows(&run->tally, run->study->configurations->pdata[position],
                        run->study->workloads->pdata[workload]);
}

static bool add_rounds_done(LiveRounds *live, GError **error)
{
    const Rounds *rounds = &live->loop;
    const Run *run = live->run;
    while (live->rounds_seen < run->progress.rounds) {
        g_autoptr(RunData) round =
            store_load_round(run->store, run->number, ++live->rounds_seen, error);
        if (!round)
            return false;
        sums_add(rounds->sums, round);
        visit_times_add(&live->times, round);
        for (guint i = 0; i < rounds->workload_count; i++) {
            SampleTime *time = &live->samples[i];
            double seconds = estimate_sample_s(run->study->workloads->pdata[i], round);
            if (seconds >= 0)
                time->seconds += (seconds - time->seconds) / ++time->rounds;
        }
    }
    return true;
}

static bool look_ahead(Rounds *rounds, RoundBudget *outlook, double *sample_s, GError **error)
{
    LiveRounds *live = (LiveRounds *)rounds;
    const Run *run = live->run;
    if (!add_rounds_done(live, error))
        return false;
    live->has_visit_time = live->times.visits > 0;
    if (live->has_visit_time)
        live->visit_s = visit_times_rest_s(&live->times, run->progress.spent_s);
    outlook->left_s = run_time_left_s(run);
    outlook->boots_s = live->visit_s * rounds->configuration_count;
    for (guint i = 0; i < rounds->workload_count; i++)
        sample_s[i] = live->samples[i].seconds;
    return true;
}

/* Counts only the rounds that are certain to come: nobody knows when precision will be reached. */
static void tell_time_left(const LiveRounds *live, int certain_rounds)
{
    const Run *run = live->run;
    int per_round = (int)live->loop.configuration_count;
    int made = run->progress.rounds * per_round + run->progress.visits;
    double left_s = (double)live->forecast.shortest_s;
    /* The pace is this process's own once it has one, since an extension may measure less. */
    int made_here = made - live->start.rounds * per_round - live->start.visits;
    int to_make = certain_rounds * per_round - made;
    if (made_here > 0)
        left_s = (elapsed_s(run) - (double)live->start.spent_s) * to_make / made_here;
    else if (made > 0)
        left_s = elapsed_s(run) * to_make / made;
    progress_set_remaining((int64_t)CLAMP(run_time_left_s(run), 0, left_s));
}

/* The candidates' own certainty is not set in a process that joins in mid-round. */
static Standing find_standing(const Rounds *rounds)
{
    Standing standing = { .width = INFINITY, .workloads = (int)rounds->workload_count };
    if (!rounds->method->rounds)
        standing.precision = rounds->method->precision;
    g_autofree bool *runs = g_new(bool, rounds->configuration_count);
    for (guint i = 0; i < rounds->workload_count; i++) {
        bool runs_anywhere = false;
        for (guint j = 0; j < rounds->configuration_count; j++)
            runs_anywhere |= runs[j] = runs_in(rounds, i, j);
        Certainty certainty = sums_certainty(rounds->sums, rounds->candidates[i].name, runs);
        standing.workloads -= !runs_anywhere;
        standing.precise += runs_anywhere && certainty.rounds >= MINIMUM_ROUNDS &&
                            certainty.width <= standing.precision;
        if (isfinite(certainty.width) &&
            (isinf(standing.width) || certainty.width > standing.width))
            standing.width = certainty.width;
    }
    return standing;
}

static bool visit_in_own_boot(LiveRounds *live, const VisitOrder *order, GError **error)
{
    Run *run = live->run;
    if (!live->is_in_next_boot) {
        /* The process that carries the round on after a reboot has these from the store. */
        run->progress.spent_s = (int64_t)elapsed_s(run);
        g_autofree const char **chosen = g_new0(const char *, live->loop.workload_count + 1);
        for (guint i = 0, count = 0; i < live->loop.workload_count; i++)
            if (live->loop.candidates[i].is_chosen)
                chosen[count++] = live->loop.candidates[i].name;
        if (!boots_reboot(run, order->configuration, order->label, chosen, error))
            return false;
    }
    live->is_in_next_boot = false;
    live->loop.is_suspended = run->rebooting_for != NULL;
    if (live->loop.is_suspended)
        return true;
    g_autoptr(GError) failure = NULL;
    if (!boots_verify(run, order->configuration, &failure, error))
        return false;
    return failure ? visit_record_unreachable(run, order, failure->message, error)
                   : visit_make(run, order, error);
}

static bool shares_boot(const LiveRounds *live, guint position)
{
    for (guint i = 0; i < live->loop.configuration_count; i++)
        if (i != position && live->sharing.boots[i] == live->sharing.boots[position])
            return true;
    return false;
}

static bool visit(Rounds *rounds, guint position, const GArray *workloads, GError **error)
{
    LiveRounds *live = (LiveRounds *)rounds;
    Run *run = live->run;
    int round = run->progress.rounds + 1;
    int certain_rounds = MAX(round, live->forecast.fewest_rounds);
    tell_time_left(live, certain_rounds);
    if (!add_rounds_done(live, error))
        return false;
    run->standing = find_standing(rounds);
    if (workloads->len == 0)
        return true;
    if (live->waiting_boot != live->sharing.boots[position] &&
        !visit_end_boot(&live->waiting, error))
        return false;
    live->waiting_boot = live->sharing.boots[position];
    double least_s = live->has_visit_time ? live->visit_s : 0;
    run->is_out_of_time |= !live->is_in_next_boot && run_time_left_s(run) <= least_s;

    const Configuration *configuration = run->study->configurations->pdata[position];
    g_autofree char *label =
        g_strdup_printf("round %d/%d%s, %s", round, certain_rounds,
                        run->study->method.rounds ? "" : "+", configuration->name);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for_each_struct(const guint, index, workloads)
        g_ptr_array_add(chosen, run->study->workloads->pdata[*index]);
    const VisitOrder order = { round,
                               configuration,
                               label,
                               chosen,
                               .is_uneven = rounds->is_uneven,
                               .waiting = shares_boot(live, position) ? &live->waiting : NULL };
    bool goes_on = true;
    if (!run->is_out_of_time)
        goes_on = run->plan->boot_method ? visit_in_own_boot(live, &order, error)
                                         : visit_make(run, &order, error);
    rounds->is_out_of_time = run->is_out_of_time;
    return goes_on;
}

static bool end_round(Rounds *rounds, GError **error)
{
    LiveRounds *live = (LiveRounds *)rounds;
    Run *run = live->run;
    if (!visit_end_boot(&live->waiting, error))
        return false;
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
    if (ending == BUDGET_SPENT)
        return record_warn(
                   run, error,
                   "The time budget ended the run after %d round%s; --budget gives it more.",
                   run->progress.rounds, text_plural(run->progress.rounds)) &&
               find_unmeasured(live, error);
    return ending != ROUNDS_DONE || !live->loop.was_short ||
           record_warn(run, error,
                       "The time budget kept some workloads out of some rounds; --budget gives it "
                       "more.");
}

bool rounds_run(Run *run, GError **error)
{
    const Study *study = run->study;
    bool is_after_boot = run->request.is_after_boot;
    RunData *basis = estimate_find_basis(run->store, study, run->host.found, run->is_emulated);
    g_autoptr(Sums) sums = sums_new();
    g_autofree RoundCandidate *candidates = g_new(RoundCandidate, study->workloads->len);
    g_autofree SampleTime *samples = g_new0(SampleTime, study->workloads->len);
    const char *const *only =
        run->request.earlier ? run->request.earlier->extension.workloads : NULL;
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *workload = study->workloads->pdata[i];
        const RunWorkload *stored =
            is_after_boot ? run_data_workload(run->request.earlier, workload->name) : NULL;
        candidates[i] =
            (RoundCandidate){ workload->name,
                              .is_wanted = !only || g_strv_contains(only, workload->name),
                              .is_chosen = stored && stored->is_in_round };
        double seconds = estimate_sample_s(workload, basis);
        samples[i].seconds = seconds < 0 ? (double)workload->typical_s : seconds;
    }
    g_auto(Sharing) sharing = sharing_plan(run->plan, run->host.found);
    run->resets_guests = sharing.has_any;
    LiveRounds live = {
        .loop = {
            .operations = &live_operations,
            .method = &study->method,
            .seed = run->request.seed,
            .configuration_count = study->configurations->len,
            .workload_count = study->workloads->len,
            .boots = sharing.boots,
            .closes_configurations = sharing_allows_uneven_rounds(run->plan),
            .candidates = candidates,
            .sums = sums,
            .progress = &run->progress,
            .is_in_round = is_after_boot,
        },
        .run = run,
        .start = run->progress,
        .sharing = sharing,
        .is_in_next_boot = is_after_boot,
        .forecast = estimate_study(run->plan, run->host.found, basis),
        .samples = samples,
        .visit_s = estimate_visit_s(run->plan, run->host.found, basis),
    };
    g_clear_pointer(&basis, run_data_free);
    run->deadline_us =
        g_get_monotonic_time() + (study->method.budget_s - run->progress.spent_s) * G_USEC_PER_SEC;
    RoundChoice ending = ROUNDS_DONE;
    run->is_in_rounds = true;
    bool ok = rounds_make(&live.loop, &ending, error) && note_budget(&live, ending, error);
    run->is_in_rounds = false;
    company_free(live.waiting);
    return ok;
}
