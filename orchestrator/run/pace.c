#include "run/pace.h"

Pace pace_begin(const Run *run)
{
    const Study *study = run->study;
    g_autoptr(RunData) basis =
        estimate_find_basis(run->store, study, run->preflight->found, run->emulated);
    Pace pace = {
        .estimate = estimate_study(study, run->emulated, basis),
        .sums = sums_new(),
        .samples = g_new0(SampleTime, study->workloads->len),
        .visit_s = estimate_visit_s(study, run->emulated, basis),
    };
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *workload = study->workloads->pdata[i];
        double seconds = estimate_sample_s(workload, basis);
        pace.samples[i].seconds = seconds < 0 ? (double)workload->typical_s : seconds;
    }
    return pace;
}

static void add_round(Pace *pace, const Study *study, const RunData *round)
{
    sums_add(pace->sums, round);
    visit_times_add(&pace->times, round);
    for (guint i = 0; i < study->workloads->len; i++) {
        SampleTime *time = &pace->samples[i];
        double seconds = estimate_sample_s(study->workloads->pdata[i], round);
        if (seconds >= 0)
            time->seconds += (seconds - time->seconds) / ++time->rounds;
    }
}

bool pace_catch_up(Pace *pace, const Run *run, GError **error)
{
    while (pace->rounds_seen < run->progress.rounds) {
        g_autoptr(RunData) round =
            store_load_round(run->store, run->number, ++pace->rounds_seen, error);
        if (!round)
            return false;
        add_round(pace, run->study, round);
    }
    if (pace->times.visits > 0)
        pace->visit_s = visit_times_rest_s(&pace->times, run->progress.spent_s);
    return true;
}

void pace_clear(Pace *pace)
{
    sums_free(pace->sums);
    g_free(pace->samples);
}
