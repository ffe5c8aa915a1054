/*
 * An earlier run of the study on this host gives the times of samples and of the rest of a visit.
 * Without one, samples take what their files say, and a visit takes the sum of the rough figures
 * below. Those are guesses at real hardware, not measurements of this host.
 */
#include "run/estimate.h"

#include "base/base.h"
#include "host/setting.h"
#include "image/source.h"
#include "run/sharing.h"
#include "stats/rounds.h"
#include "store/run-data.h"

#include <math.h>

#define HOST_BOOT_S 90 /* down, up, and until the host is quiet */
#define SERVER_FIRMWARE_S 270
#define OTHER_FIRMWARE_S 60
#define LEAST_SERVER_THREADS 32
#define FURTHER_GUEST_S 2 /* they boot at once, and are made, checked and ended in turn */
#define GUEST_BOOT_S_PER_VCPU 0.1
#define GUEST_BOOT_S_PER_GIB 0.15 /* to touch its memory, and to free it again */
#define RESET_S 3                 /* of a guest whose boot is shared */
#define HOTPLUG_S_PER_CPU 0.1
/* A budget that is suggested leaves room for the estimate to be low. */
#define BUDGET_MARGIN 1.1
#define LONGEST_WORKLOADS_NAMED 3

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

RunData *estimate_load_basis(const char *path, const Plan *plan, const Facts *found)
{
    g_autoptr(Store) store = store_open_for_reading(path, NULL);
    return estimate_find_basis(store, plan->study, found, plan->is_emulated);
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

double estimate_workload_s(const Study *study, const Workload *workload, const RunData *basis)
{
    double sample_s = estimate_sample_s(workload, basis);
    int samples = 0;
    for_each(const Configuration, configuration, study->configurations)
        samples += configuration_can_run(configuration, workload);
    return samples * (sample_s < 0 ? (double)workload->typical_s : sample_s);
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

/* NULL unless the study reboots the host. */
static const BootMethod *expect_boot_method(const Plan *plan)
{
    return plan->boot_method ? plan->boot_method : plan->likely_boot_method;
}

static double reboot_s(const BootMethod *method, const Topology *host)
{
    if (!method->runs_firmware)
        return HOST_BOOT_S;
    bool is_server = host->nodes->len > 1 || cpuset_count(&host->online) >= LEAST_SERVER_THREADS;
    return HOST_BOOT_S + (is_server ? SERVER_FIRMWARE_S : OTHER_FIRMWARE_S);
}

static double guest_boot_s(const Plan *plan, const Configuration *configuration)
{
    const ImageSource *source = sources_find(&plan->sources, configuration->system);
    const GuestKind *kind = source->kind->guest;
    const Placement *placement = plan_placement(plan, configuration);
    double guests = plan_layout(plan, configuration)->guests->len;
    return (plan->is_emulated ? kind->emulated_boot_s : kind->typical_boot_s) +
           (double)source->spec->settle_s + FURTHER_GUEST_S * (guests - 1) +
           guests * (GUEST_BOOT_S_PER_VCPU * placement->vcpus +
                     GUEST_BOOT_S_PER_GIB * (double)placement->memory_mib / 1024);
}

/* For the average visit. The order is shuffled, so SMT changes as often as two visits differ. */
static double smt_change_s(const Study *study, const Facts *found)
{
    const Topology *host = facts_full_topology(found);
    double share_off = 0;
    for_each(const Configuration, configuration, study->configurations)
        if (setting_effective(&configuration->setting, found).values[KNOB_SMT] == SMT_OFF)
            share_off += 1.0 / study->configurations->len;
    int siblings = cpuset_count(&host->online) - (int)host->cores->len;
    return 2 * share_off * (1 - share_off) * siblings * HOTPLUG_S_PER_CPU;
}

double estimate_visit_s(const Plan *plan, const Facts *found, const RunData *basis)
{
    const Study *study = plan->study;
    const BootMethod *method = expect_boot_method(plan);
    VisitTimes times = { 0 };
    if (basis && g_strcmp0(basis->spec->boot_method, method ? method->name : NULL) == 0)
        visit_times_add(&times, basis);
    if (basis && times.visits > 0)
        return visit_times_rest_s(&times, basis->progress.spent_s);
    double boots_s = 0;
    g_auto(Sharing) sharing = sharing_plan(plan, found);
    for (guint i = 0, boots = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        bool is_first = sharing.boots[i] == boots;
        boots += is_first;
        if (configuration->place == PLACE_GUEST)
            boots_s += is_first ? guest_boot_s(plan, configuration) : RESET_S;
    }
    return boots_s / study->configurations->len + smt_change_s(study, found) +
           (method ? reboot_s(method, facts_full_topology(found)) : 0);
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

Forecast estimate_study(const Plan *plan, const Facts *found, const RunData *basis)
{
    const Study *study = plan->study;
    const Method *method = &study->method;
    Forecast estimate = {
        .fewest_rounds = method->rounds ? method->rounds : MINIMUM_ROUNDS,
        .most_rounds = method->rounds ? method->rounds : MAXIMUM_ROUNDS,
    };
    /* These two are of one round. */
    double visits_s = study->configurations->len * estimate_visit_s(plan, found, basis);
    double work_s = 0;
    double expected_work_s = 0;
    int expected_rounds = 0;
    bool knows_rounds = basis != NULL;
    for_each(const Workload, workload, study->workloads) {
        double samples_s = estimate_workload_s(study, workload, basis);
        int rounds = basis ? expect_rounds(study, workload, basis) : 0;
        if (basis && estimate_sample_s(workload, basis) >= 0)
            estimate.basis = basis->number;
        work_s += samples_s;
        expected_work_s += samples_s * rounds;
        expected_rounds = MAX(expected_rounds, rounds);
        knows_rounds &= rounds > 0;
    }
    estimate.least_s = llround((work_s + visits_s) * estimate.fewest_rounds);
    estimate.overhead_s = llround(visits_s * estimate.fewest_rounds);
    int64_t most_s = llround(knows_rounds ? expected_work_s + visits_s * expected_rounds
                                          : (work_s + visits_s) * estimate.most_rounds);
    most_s = MAX(most_s, estimate.least_s);
    estimate.longest_s = MIN(most_s, method->budget_s);
    estimate.shortest_s = MIN(knows_rounds ? most_s : estimate.least_s, method->budget_s);
    return estimate;
}

typedef struct {
    const char *name;
    double seconds;
} WorkloadTime;

static int compare_longest_first(const void *first, const void *second)
{
    double one = ((const WorkloadTime *)first)->seconds;
    double other = ((const WorkloadTime *)second)->seconds;
    return (one < other) - (one > other);
}

static char *name_longest_workloads(const Study *study, int rounds, const RunData *basis)
{
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(WorkloadTime));
    for_each(const Workload, workload, study->workloads) {
        WorkloadTime time = { workload->name,
                              rounds * estimate_workload_s(study, workload, basis) };
        g_array_append_val(times, time);
    }
    g_array_sort(times, compare_longest_first);
    g_array_set_size(times, MIN(times->len, LONGEST_WORKLOADS_NAMED));
    GString *names = g_string_new(NULL);
    for_each_struct(const WorkloadTime, time, times) {
        g_autofree char *duration = text_format_duration(llround(time->seconds));
        text_append_item(names, ", ", "%s (%s)", time->name, duration);
    }
    return g_string_free(names, false);
}

/* As --budget takes it. */
static char *suggest_budget(int64_t least_s)
{
    double minutes = ceil(BUDGET_MARGIN * (double)least_s / 60);
    if (minutes < 120)
        return g_strdup_printf("%.0fm", minutes);
    return g_strdup_printf("%.0fh", ceil(minutes / 60));
}

/* Less work is no way out where the boots alone spend the budget. */
static char *list_ways_out(const Study *study, const Forecast *estimate)
{
    g_autofree char *budget = suggest_budget(estimate->least_s);
    GPtrArray *ways = texts_new();
    texts_add(ways, "--budget %s", budget);
    if (estimate->overhead_s < study->method.budget_s) {
        for_each(const Workload, workload, study->workloads)
            if (workload->size != SIZE_SMOKE && !workload->guest_install)
                texts_add_once(ways, "a smaller --size");
        if (study->workloads->len > 1)
            texts_add(ways, "fewer workloads with --workload");
    }
    if (study->configurations->len > 2)
        texts_add(ways, "fewer configurations with --configuration");
    if (estimate->fewest_rounds > MINIMUM_ROUNDS)
        texts_add(ways, "fewer --rounds");
    return texts_join(ways, ", or ");
}

char *estimate_warn_of_budget(const Plan *plan, const Facts *found, const RunData *basis)
{
    const Study *study = plan->study;
    const Forecast estimate = estimate_study(plan, found, basis);
    if (!estimate_exceeds_budget(&estimate))
        return NULL;
    int rounds = estimate.fewest_rounds;
    g_autofree char *budget = text_format_duration(study->method.budget_s);
    g_autofree char *least = text_format_duration(estimate.least_s);
    g_autofree char *overhead = text_format_duration(estimate.overhead_s);
    g_autofree char *ways = list_ways_out(study, &estimate);
    g_autofree char *longest = name_longest_workloads(study, rounds, basis);
    return g_strdup_printf(
        "The budget of %s cannot hold %s%d round%s, estimated at %s, so results would have wider "
        "intervals or none. Choose %s. Boots and checks take %s, and these workloads take most: "
        "%s.",
        budget, study->method.rounds ? "" : "the minimum of ", rounds, text_plural(rounds), least,
        ways, overhead, longest);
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
    g_autofree char *least = text_format_duration(estimate->least_s);
    if (estimate_exceeds_budget(estimate))
        return g_strdup_printf("about %s for %d round%s, but the budget ends it after %s", least,
                               estimate->fewest_rounds, text_plural(estimate->fewest_rounds),
                               longest);
    if (g_str_equal(shortest, longest))
        return g_strdup_printf("about %s", shortest);
    return g_strdup_printf("%s to %s", shortest, longest);
}
