/*
 * A visit: apply the setting, verify, boot, run the workloads, verify again, destroy. Its samples
 * are pending until the second verification has spoken.
 */
#include "run/state.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/progress.h"
#include "guest/counters.h"
#include "host/setting.h"
#include "run/clock-check.h"
#include "run/host-setup.h"
#include "run/sample.h"

#define EMULATED_PATIENCE 10
#define CLOCK_TOLERANCE 0.01
#define EMULATED_CLOCK_TOLERANCE 0.1
#define LEAST_SCRATCH_MIB 32
#define MOST_VOIDS_IN_A_ROW 3

typedef struct {
    Run *run;
    const VisitOrder *order;
    int patience;
    int64_t id;
    Facts *host_facts;
    Pinning *pinning;
    Guest *guest;
    ClockReading opening_clock;
    Counters opening_counters;
    ScheduledWorkload *fatal_workload; /* the guest was lost while it ran */
} Visit;

static void clear_visit(Visit *visit)
{
    guest_destroy(visit->guest);
    g_clear_pointer(&visit->pinning, pinning_free);
    g_clear_pointer(&visit->host_facts, facts_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Visit, clear_visit)

/* The same for the whole run, with room for the file system's own needs. */
static uint64_t scratch_mib(const Study *study)
{
    uint64_t most = 0;
    for (guint i = 0; i < study->workloads->len; i++)
        most = MAX(most, ((const Workload *)study->workloads->pdata[i])->scratch_mib);
    return most + most / 8 + LEAST_SCRATCH_MIB;
}

static bool boot(Visit *visit, GError **error)
{
    Run *run = visit->run;
    const Configuration *configuration = visit->order->configuration;
    visit->pinning = preflight_pin(run->preflight, &visit->host_facts->topology.online, error);
    if (!visit->pinning || !host_setup_step_aside(run, &visit->pinning->housekeeping, error))
        return false;
    g_autofree char *name = g_strdup_printf("%s%d", run->guest_name_prefix, ++run->boots);
    const GuestRequest request = {
        .hypervisor = run->hypervisor,
        .host = run->preflight->host,
        .storage = run->storage,
        .image = run->image,
        .name = name,
        .pinning = visit->pinning,
        .parameters = (const char *const *)configuration->guest_parameters,
        .scratch_cache = run->study->guest.disk_cache,
        .scratch_mib = scratch_mib(run->study),
        .amd_host = facts_has_cpu_flag(visit->host_facts, "svm"),
        .patience = visit->patience,
        .abort_fd = run->guardian ? guardian_lost_fd(run->guardian) : -1,
    };
    visit->guest = guest_boot(&request, error);
    return visit->guest != NULL;
}

static json_t *describe_pinning(const Pinning *pinning)
{
    json_t *host_cpus = json_array();
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++)
        json_array_append_new(host_cpus, json_integer(pinning->host_cpu[vcpu]));
    g_autofree char *housekeeping = cpuset_format(&pinning->housekeeping);
    return json_pack("{s:i, s:o, s:s, s:f, s:I}", "vcpus", pinning->vcpus, "host_cpus", host_cpus,
                     "housekeeping", housekeeping, "overcommit", pinning->overcommit, "memory_mib",
                     (json_int_t)pinning->memory_mib);
}

static bool check_opening(Visit *visit, GError **error)
{
    const char *const *parameters =
        (const char *const *)visit->order->configuration->guest_parameters;
    g_autoptr(Facts) guest_facts = facts_read(visit->guest->link, error);
    if (!guest_facts)
        return guest_explain(visit->guest, error);
    g_autoptr(json_t) state =
        json_pack("{s:o, s:o, s:o, s:o}", "host", facts_to_json(visit->host_facts), "guest",
                  facts_to_json(guest_facts), "guest_parameters", json_text_array(parameters),
                  "pinning", describe_pinning(visit->pinning));
    if (!store_set_visit_state(visit->run->store, visit->id, state, error) ||
        !guest_parameters_verify(parameters, guest_facts, error))
        return false;
    int online = cpuset_count(&guest_facts->topology.online);
    if (online != visit->pinning->vcpus)
        return fail(error, "the guest has %d of its %d vCPUs online", online,
                    visit->pinning->vcpus);
    visit->opening_counters = counters_read(visit->guest);
    return clock_read(visit->guest->link, &visit->opening_clock, error);
}

static bool take_samples(Visit *visit, GError **error)
{
    const SampleSite site = { visit->run, visit->guest, visit->id, visit->patience };
    const GPtrArray *workloads = visit->order->workloads;
    for (guint i = 0; i < workloads->len && !visit->fatal_workload; i++) {
        ScheduledWorkload *entry = workloads->pdata[i];
        progress_tell(PROGRESS_STEP, "%s: %s", visit->order->label, entry->workload->name);
        if (!sample_take(&site, entry, error))
            return false;
        if (link_is_broken(visit->guest->link))
            visit->fatal_workload = entry;
    }
    return true;
}

/* An error here is a reason to void the visit. */
static bool check_closing(const Visit *visit, const Facts *host_now, GError **error)
{
    if (visit->fatal_workload) {
        fail(error, "the guest was lost during %s", visit->fatal_workload->workload->name);
        return guest_explain(visit->guest, error);
    }
    const Facts *found = visit->run->preflight->found;
    const Setting *setting = &visit->order->configuration->setting;
    Counters counters = counters_between(visit->opening_counters, counters_read(visit->guest));
    double tolerance = visit->run->emulated ? EMULATED_CLOCK_TOLERANCE : CLOCK_TOLERANCE;
    ClockReading closing_clock;
    return setting_verify(setting, found, host_now, error) &&
           guest_verify_pinning(visit->guest, error) &&
           setting_verify_counters(setting_resolve(setting, found).flush, counters.exits,
                                   counters.flushes, error) &&
           clock_read(visit->guest->link, &closing_clock, error) &&
           clock_verify(&visit->opening_clock, &closing_clock, tolerance, error);
}

/* A cause that voids every visit would keep the host exposed all night, for nothing. */
static bool check_void_streak(const Visit *visit, bool is_void, GError **error)
{
    guint index = 0;
    g_ptr_array_find(visit->run->study->configurations, visit->order->configuration, &index);
    int *streak = &visit->run->void_streaks[index];
    if (!visit->fatal_workload)
        *streak = is_void ? *streak + 1 : 0;
    return *streak < MOST_VOIDS_IN_A_ROW ||
           fail(error, "its last %d visits were void, so more would not help", *streak);
}

static bool close_visit(Visit *visit, GError **error)
{
    Run *run = visit->run;
    g_autoptr(Facts) host_now = facts_read(run->preflight->host, error);
    if (!host_now)
        return false;
    g_autoptr(GError) doubt = NULL;
    check_closing(visit, host_now, &doubt);
    if (!interrupt_check(error) || !host_setup_check_run(run, host_now, error))
        return false;
    if (doubt) {
        run->void_visits++;
        progress_tell(PROGRESS_WARNING, "%s is void: %s", visit->order->label, doubt->message);
    }
    return store_end_visit(run->store, visit->id, doubt ? SAMPLE_VOID : SAMPLE_OK,
                           doubt ? doubt->message : NULL, error) &&
           guest_stop(visit->guest, error) && host_setup_note_other_vms(run, error) &&
           check_void_streak(visit, doubt != NULL, error);
}

static bool attempt_visit(Visit *visit, int attempt, GError **error)
{
    Run *run = visit->run;
    const VisitOrder *order = visit->order;
    progress_tell(PROGRESS_STEP, "%s: booting", order->label);
    visit->host_facts = host_setup_apply(run, order->configuration, error);
    if (!visit->host_facts)
        return false;
    const VisitRecord record = { order->round, order->configuration->name, attempt,
                                 visit->host_facts->boot_id };
    if (!store_begin_visit(run->store, run->number, &record, &visit->id, error))
        return false;

    g_autoptr(GError) problem = NULL;
    if (boot(visit, &problem) && check_opening(visit, &problem) && take_samples(visit, &problem) &&
        close_visit(visit, &problem))
        return true;
    bool interrupted = error_is(problem, ERROR_INTERRUPTED);
    /* A lost lease cuts the link to the guest, and is the cause of whatever that led to. */
    g_autoptr(GError) lease_lost = NULL;
    if (!interrupted && run->guardian && !guardian_check(run->guardian, &lease_lost)) {
        g_error_free(problem);
        problem = g_steal_pointer(&lease_lost);
    }
    store_end_visit(run->store, visit->id, interrupted ? SAMPLE_VOID : SAMPLE_FAILED,
                    problem->message, NULL);
    g_propagate_error(error, g_steal_pointer(&problem));
    return interrupted ? false : fail_prefix(error, "%s", order->label);
}

bool run_visit(Run *run, const VisitOrder *order, GError **error)
{
    for (int attempt = 1; order->workloads->len > 0; attempt++) {
        g_auto(Visit) visit = { run, order, .patience = run->emulated ? EMULATED_PATIENCE : 1 };
        if (!attempt_visit(&visit, attempt, error))
            return false;
        if (!visit.fatal_workload)
            break;
        g_ptr_array_remove(order->workloads, visit.fatal_workload);
    }
    return true;
}
