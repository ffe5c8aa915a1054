#include "run/estimate.h"

#include "base/base.h"
#include "image/source.h"
#include "stats/rounds.h"
#include "store/run-data.h"

#include <math.h>

#define HOST_BOOT_S 90

RunData *estimate_find_basis(Store *store, const Study *study, const Facts *found, bool emulated)
{
    const RunRecord record = { .host_uuid = found->machine_id,
                               .study = study->name,
                               .emulated = emulated };
    g_autoptr(GArray) numbers = store ? store_list_history(store, &record, 0, NULL) : NULL;
    if (!numbers || numbers->len == 0)
        return NULL;
    g_autoptr(RunData) run =
        store_load_run(store, g_array_index(numbers, int64_t, numbers->len - 1), NULL);
    return run && !run->record.imported ? g_steal_pointer(&run) : NULL;
}

/* Another definition, such as another size, takes another time. */
double estimate_sample_s(const Workload *workload, const RunData *basis)
{
    const RunWorkload *earlier = basis ? run_data_workload(basis, workload->name) : NULL;
    double total_ms = 0;
    int count = 0;
    for (guint i = 0; earlier && i < earlier->executions->len; i++) {
        const RunExecution *execution = earlier->executions->pdata[i];
        if (execution->elapsed_ms > 0 &&
            g_strcmp0(execution->invocation->definition_hash, workload->hash) == 0) {
            total_ms += (double)execution->elapsed_ms;
            count++;
        }
    }
    return count ? total_ms / count / 1000 : -1;
}

void visit_times_add(VisitTimes *times, const RunData *run)
{
    for_each(const RunVisit, visit, run->visits) {
        if (!visit_is_of_last_segment(visit) || visit->record.round > run->progress.rounds)
            continue;
        times->visits++;
        for_each(const RunExecution, execution, visit->executions)
            times->samples_s += (double)execution->elapsed_ms / 1000;
    }
}

double visit_times_rest_s(const VisitTimes *times, int64_t spent_s)
{
    return times->visits ? MAX((double)spent_s - times->samples_s, 0) / times->visits : -1;
}

double estimate_visit_s(const Study *study, bool emulated, const RunData *basis)
{
    VisitTimes times = { 0 };
    if (basis && (basis->progress.host_boots > 0) == study_reboots(study))
        visit_times_add(&times, basis);
    if (basis && times.visits > 0)
        return visit_times_rest_s(&times, basis->progress.spent_s);
    const ImageSources sources = sources_of_study(study);
    double boot_s = 0;
    for_each(const Configuration, configuration, study->configurations) {
        const ImageSource *source = sources_find(&sources, configuration->system);
        const GuestKind *kind = source->kind->guest;
        if (configuration->place == PLACE_GUEST)
            boot_s += (emulated ? kind->emulated_boot_s : kind->typical_boot_s) +
                      (double)source->spec->settle_s;
    }
    return boot_s / study->configurations->len + (study_reboots(study) ? HOST_BOOT_S : 0);
}

/* As many as it took the earlier run, where that too went on until this precision. 0 if unknown. */
static int expect_rounds(const Study *study, const Workload *workload, const RunData *basis)
{
    const RunWorkload *earlier = run_data_workload(basis, workload->name);
    if (study->method.rounds)
        return study->method.rounds;
    if (basis->spec->options.rounds != 0 || basis->record.precision != study->method.precision ||
        estimate_sample_s(workload, basis) < 0)
        return 0;
    const RunExecution *last = earlier->executions->pdata[earlier->executions->len - 1];
    return MAX(last->visit->record.round, MINIMUM_ROUNDS);
}

Forecast estimate_study(const Study *study, bool emulated, const RunData *basis)
{
    const Method *method = &study->method;
    Forecast estimate = {
        .fewest_rounds = method->rounds ? method->rounds : MINIMUM_ROUNDS,
        .most_rounds = method->rounds ? method->rounds : MAXIMUM_ROUNDS,
    };
    double visit_s = estimate_visit_s(study, emulated, basis);
    double work_s = 0;
    double expected_work_s = 0;
    int expected_rounds = 0;
    bool knows_rounds = basis != NULL;
    for_each(const Workload, workload, study->workloads) {
        double sample_s = estimate_sample_s(workload, basis);
        int rounds = basis ? expect_rounds(study, workload, basis) : 0;
        if (sample_s >= 0 && basis)
            estimate.basis = basis->number;
        else
            sample_s = (double)workload->typical_s;
        double runs_in = 0;
        for_each(const Configuration, configuration, study->configurations)
            runs_in += configuration_can_run(configuration, workload);
        sample_s *= runs_in / study->configurations->len;
        work_s += sample_s;
        expected_work_s += sample_s * rounds;
        expected_rounds = MAX(expected_rounds, rounds);
        knows_rounds &= rounds > 0;
    }
    double visits = study->configurations->len;
    double budget_s = (double)method->budget_s;
    estimate.least_s = llround(visits * (work_s + visit_s) * estimate.fewest_rounds);
    estimate.shortest_s = MIN(estimate.least_s, method->budget_s);
    estimate.longest_s =
        llround(fmin(visits * (work_s + visit_s) * estimate.most_rounds, budget_s));
    if (knows_rounds)
        estimate.shortest_s = estimate.longest_s =
            llround(fmin(visits * (expected_work_s + visit_s * expected_rounds), budget_s));
    return estimate;
}

Forecast estimate_from_store(const char *path, const Study *study, const Facts *found,
                             bool emulated)
{
    g_autoptr(Store) store = store_open_for_reading(path, NULL);
    g_autoptr(RunData) basis = estimate_find_basis(store, study, found, emulated);
    return estimate_study(study, emulated, basis);
}

char *estimate_describe_reboots(const Study *study, const Forecast *estimate)
{
    int per_round = (int)study->configurations->len;
    if (!study_reboots(study))
        return g_strdup("no reboot");
    if (estimate->fewest_rounds == estimate->most_rounds)
        return g_strdup_printf("%d reboots", estimate->fewest_rounds * per_round + 1);
    return g_strdup_printf("%d to %d reboots", estimate->fewest_rounds * per_round + 1,
                           estimate->most_rounds * per_round + 1);
}

char *estimate_describe(const Forecast *estimate)
{
    g_autofree char *shortest = text_format_duration(estimate->shortest_s);
    g_autofree char *longest = text_format_duration(estimate->longest_s);
    if (g_str_equal(shortest, longest))
        return g_strdup_printf("about %s", shortest);
    return g_strdup_printf("%s to %s", shortest, longest);
}
