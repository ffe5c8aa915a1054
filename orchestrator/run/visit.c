/*
 * A visit: apply the setting, verify, start a guest or a sandbox, run the workloads, verify again,
 * destroy. Its samples are pending until the second verification has spoken.
 */
#include "run/visit.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/setting.h"
#include "run/cpu-flags.h"
#include "run/host-setup.h"
#include "run/places.h"
#include "run/sample.h"

#define MOST_VOIDS_IN_A_ROW 3

static Machine *machine_new(RunPlace *place, const VisitOrder *order)
{
    Guardian *guardian = place->run->guardian;
    Machine *machine = g_malloc0(place->operations->machine_size);
    *machine = (Machine){ place, order->configuration, order->label,
                          .abort_fd = guardian ? guardian_lost_fd(guardian) : -1 };
    return machine;
}

static void clear_visit(Visit *visit)
{
    g_clear_pointer(&visit->disturbance, g_free);
    visit->place->operations->clear(visit->machine);
    g_clear_pointer(&visit->machine->pinning, pinning_free);
    g_clear_pointer(&visit->machine, g_free);
    g_clear_pointer(&visit->host_facts, facts_free);
}

static bool start(Visit *visit, GError **error)
{
    Run *run = visit->run;
    Machine *machine = visit->machine;
    machine->pinning = preflight_pin(run->preflight, visit->order->configuration,
                                     &visit->host_facts->topology.online, error);
    if (!machine->pinning)
        return false;
    machine->threads = machine->pinning->vcpus;
    return host_setup_step_aside(run, &machine->pinning->housekeeping, error) &&
           visit->place->operations->start(machine, error);
}

static PinningRecord describe_pinning(const Pinning *pinning, Arena *arena)
{
    return (PinningRecord){
        .vcpus = pinning->vcpus,
        .host_cpus = pinning->host_cpu,
        .host_cpu_count = (guint)pinning->vcpus,
        .housekeeping = arena_keep(arena, cpuset_format(&pinning->housekeeping)),
        .overcommit = pinning->overcommit,
        .memory_mib = (int64_t)pinning->memory_mib,
    };
}

/* What was seen is stored even where it is the reason to fail. */
static bool check_opening(Visit *visit, GError **error)
{
    const Configuration *configuration = visit->order->configuration;
    g_auto(Arena) arena = { 0 };
    const VisitState host = {
        .system = configuration->system->name,
        .facts[PLACE_HOST] = facts_describe(visit->host_facts, &arena),
        .parameters[PLACE_HOST] = (const char *const *)configuration->host_parameters,
    };
    g_autoptr(json_t) state = json_object();
    visit_state_write(&host, state);
    VisitState inside = { 0 };
    const PinningRecord pinning = describe_pinning(visit->machine->pinning, &arena);
    bool holds =
        visit->place->operations->check_opening(visit->machine, pinning, &inside, &arena, error);
    visit_state_write(&inside, state);
    g_autoptr(VisitState) seen = visit_state_read(state);
    cpu_flags_note(visit->run, configuration, seen);
    return store_set_visit_state(visit->run->store, visit->id, state, holds ? error : NULL) &&
           holds;
}

static bool warn_of_cpu_flag(const Visit *visit, const Workload *workload, GError **error)
{
    g_autofree char *warning = g_strdup_printf("%s is left out where the CPU lacks the flag %s.",
                                               workload->name, workload->cpu_flag);
    return run_warn(visit->run, warning, error);
}

static bool take_samples(Visit *visit, GError **error)
{
    const GPtrArray *workloads = visit->order->workloads;
    while (visit->samples_taken < workloads->len && !visit->has_failed_sample &&
           !visit->fatal_workload) {
        if (run_time_left_s(visit->run) <= 0) {
            visit->run->is_out_of_time = true;
            break;
        }
        if (!claim_check(visit->run->preflight->claim, error))
            return false;
        ScheduledWorkload *entry = workloads->pdata[visit->samples_taken++];
        if (!cpu_flags_allow(visit->run, visit->order->configuration, entry->workload)) {
            if (!warn_of_cpu_flag(visit, entry->workload, error))
                return false;
            continue;
        }
        progress_tell(PROGRESS_STEP, "%s: %s", visit->order->label, entry->workload->name);
        if (!sample_take(visit, entry, error))
            return false;
        if (link_is_broken(visit->machine->link))
            visit->fatal_workload = entry;
    }
    return true;
}

/* An error here is a reason to void the visit. */
static bool check_closing(const Visit *visit, const Facts *host_now, GError **error)
{
    if (visit->fatal_workload) {
        fail(error, "the %s was lost during %s", visit->place->operations->noun,
             visit->fatal_workload->workload->name);
        if (visit->place->operations->explain)
            visit->place->operations->explain(visit->machine, error);
        return false;
    }
    const Setting *setting = &visit->order->configuration->setting;
    return setting_verify(setting, visit->run->preflight->found, host_now, error) &&
           host_setup_check_unwritten(visit->run, error) &&
           visit->place->operations->check_closing(visit->machine, error);
}

ConfigurationState *run_state_of(const Run *run, const Configuration *configuration)
{
    guint index = 0;
    g_ptr_array_find(run->study->configurations, configuration, &index);
    return &run->configurations[index];
}

static ConfigurationState *state_of(const Visit *visit)
{
    return run_state_of(visit->run, visit->order->configuration);
}

/* A cause that voids every visit would keep the host exposed all night, for nothing. */
static bool check_void_streak(const Visit *visit, bool is_void, GError **error)
{
    int *streak = &state_of(visit)->void_streak;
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
                           doubt ? doubt->message : visit->disturbance, error) &&
           visit->place->operations->stop(visit->machine, error) &&
           host_setup_note_other_vms(run, error) && check_void_streak(visit, doubt != NULL, error);
}

static bool open_place(Visit *visit, GError **error)
{
    if (!host_setup_watch(visit->run, error))
        return false;
    ConfigurationState *state = state_of(visit);
    const Hypervisor *hypervisor = visit->run->hypervisor;
    int revivals = hypervisor ? hypervisor->revivals : 0;
    bool opened = start(visit, error) && check_opening(visit, error);
    bool lost_libvirt = !opened && hypervisor &&
                        (hypervisor->revivals > revivals || !hypervisor_is_alive(hypervisor));
    visit->is_worth_repeating = lost_libvirt || (!opened && state->has_opened);
    state->has_opened |= opened;
    return opened;
}

static bool go_on_without(Run *run, const Configuration *configuration, const char *reason,
                          GError **error)
{
    g_autofree char *warning = g_strdup_printf("'%s' failed, and the run went on without it: %s.",
                                               configuration->name, reason);
    run->void_visits++;
    run_state_of(run, configuration)->is_dropped = true;
    return store_drop_configuration(run->store, run->number, configuration->name, error) &&
           run_warn(run, warning, error);
}

/* Stores why the visit failed. Fails too unless another attempt is to follow. */
static bool give_up(Visit *visit, const GError *problem, GError **error)
{
    Run *run = visit->run;
    g_autoptr(GError) signal = NULL;
    if (!interrupt_check(&signal)) {
        store_end_visit(run->store, visit->id, SAMPLE_VOID, signal->message, NULL);
        return fail_as(error, ERROR_INTERRUPTED, "%s", signal->message);
    }
    /* A lost lease cuts the link, and like a full disk is the cause of whatever that led to. */
    g_autoptr(GError) host_lost = NULL;
    bool is_own = host_setup_check_held(run, &host_lost) &&
                  places_check_room(run, visit->order->configuration, true, &host_lost);
    const char *cause = is_own ? problem->message : host_lost->message;
    bool stored = store_end_visit(run->store, visit->id, SAMPLE_FAILED, cause, NULL);
    if (is_own && stored && visit->machine->was_ignored && !visit->is_worth_repeating)
        return go_on_without(run, visit->order->configuration, cause, error);
    if (host_lost || !stored || !visit->is_worth_repeating)
        return fail(error, "%s: %s", visit->order->label, cause);
    run->void_visits++;
    progress_tell(PROGRESS_WARNING, "%s failed: %s", visit->order->label, cause);
    return check_void_streak(visit, true, error) || fail_prefix(error, "%s", visit->order->label);
}

static bool attempt_visit(Visit *visit, int attempt, GError **error)
{
    Run *run = visit->run;
    const VisitOrder *order = visit->order;
    progress_tell(PROGRESS_STEP, "%s: %s", order->label, visit->place->starting);
    if (!places_check_room(run, order->configuration, false, error))
        return false;
    visit->host_facts = host_setup_apply(run, order->configuration, error);
    if (!visit->host_facts)
        return false;
    const VisitRecord record = { order->round, order->configuration->name, attempt,
                                 visit->host_facts->boot_id };
    if (!store_begin_visit(run->store, run->number, &record, &visit->id, error))
        return false;

    g_autoptr(GError) problem = NULL;
    return (open_place(visit, &problem) && take_samples(visit, &problem) &&
            close_visit(visit, &problem)) ||
           give_up(visit, problem, error);
}

bool run_drop_configuration(Run *run, const VisitOrder *order, const char *reason, GError **error)
{
    const Facts *found = run->preflight->found;
    const char *name = order->configuration->name;
    const VisitRecord record = { order->round, name, 1, found->boot_id };
    g_auto(Arena) arena = { 0 };
    g_autoptr(json_t) state = json_object();
    visit_state_write(&(VisitState){ .facts[PLACE_HOST] = facts_describe(found, &arena) }, state);
    int64_t id = 0;
    return store_begin_visit(run->store, run->number, &record, &id, error) &&
           store_set_visit_state(run->store, id, state, error) &&
           store_end_visit(run->store, id, SAMPLE_FAILED, reason, error) &&
           go_on_without(run, order->configuration, reason, error);
}

bool run_visit(Run *run, const VisitOrder *order, GError **error)
{
    RunPlace *place = places_find(run, order->configuration);
    bool emulated =
        place->operations->uses_libvirt ? run->emulated : run->preflight->found->is_emulated;
    for (int attempt = 1; order->workloads->len > 0 && !run->is_out_of_time; attempt++) {
        Visit visit = {
            .run = run,
            .order = order,
            .place = place,
            .machine = machine_new(place, order),
            .patience = emulated ? EMULATED_PATIENCE : 1,
        };
        bool goes_on = attempt_visit(&visit, attempt, error);
        clear_visit(&visit);
        if (!goes_on || state_of(&visit)->is_dropped)
            return goes_on;
        if (visit.fatal_workload)
            g_ptr_array_remove(order->workloads, visit.fatal_workload);
        else if (!visit.is_worth_repeating)
            g_ptr_array_remove_range(order->workloads, 0, visit.samples_taken);
        if ((visit.fatal_workload || visit.is_worth_repeating) && !places_clear_up(run, error))
            return false;
    }
    return true;
}
