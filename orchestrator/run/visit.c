/*
 * A visit: apply the setting, verify, start the guests or sandboxes, run the workloads, verify
 * again, destroy. Its samples are pending until the second verification has spoken. Each attempt at
 * a visit ends in a VisitResult, and the tally says what follows from that.
 *
 * Where visits share a boot, one that was verified and had no failure leaves its guests paused in
 * place of destroying them. The next one applies its setting, pins them anew, resets them, and is
 * verified like any other. Whatever goes wrong with that only costs it a boot of its own.
 */
#include "run/visit.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/setting.h"
#include "run/position.h"
#include "run/record.h"
#include "run/sample.h"

typedef struct {
    Run *run;
    const VisitOrder *order;
    Company *company;
    bool is_booted; /* its guests are those of an earlier visit */
    bool has_failed_sample;
    Facts *host_facts;
    guint workloads_reached;
} Visit;

static Visit visit_new(Run *run, const VisitOrder *order)
{
    return (Visit){ run, order, .company = company_new(run, order->configuration, order->label) };
}

static void visit_clear(Visit *visit)
{
    company_free(visit->company);
    facts_free(visit->host_facts);
}

/* Also reconnects to a libvirt that was restarted. */
static bool check_run_unchanged(const Run *run, const Facts *now, GError **error)
{
    const HostSession *host = &run->host;
    if (!session_check_held(host, error) ||
        (host->hypervisor && !hypervisor_revive(host->hypervisor, error)))
        return false;
    return (sources_check_unchanged(&run->plan->sources, run->image, host->link, error) &&
            session_check_software(host, now, error)) ||
           fail_prefix(error, "later samples could not be compared with earlier ones");
}

/* A knob that is changed and put back within the visit shows only in the writes to its file. */
static bool watch_knobs(const Run *run, const Setting *setting, GError **error)
{
    g_auto(GStrv) knobs = setting_list_watched(setting);
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) earlier = link_watch_writes(run->host.link, TEXTS(knobs), &problem);
    if (earlier)
        return true;
    if (link_is_broken(run->host.link) || error_is(problem, ERROR_INTERRUPTED))
        return fail_with(error, &problem);
    g_autofree char *warning = g_strdup_printf(
        "A setting that was changed and put back within a visit would have gone unseen: %s.",
        problem->message);
    return store_add_warning(run->store, run->number, warning, error);
}

static bool check_knobs_unwritten(const Run *run, GError **error)
{
    g_auto(GStrv) written = link_watch_writes(run->host.link, (const char *[]){ NULL }, error);
    return written && (!*written || fail(error, "someone else wrote to %s meanwhile", *written));
}

/* Where no guardian keeps other VMs away, the report must say that there were some. */
static bool note_other_vms(const Run *run, GError **error)
{
    g_autofree char *others =
        run->host.guardian ? g_strdup("") : session_other_vms(&run->host, error);
    if (!others || !*others)
        return others != NULL;
    return store_add_warning(run->store, run->number,
                             "Other VMs ran on the host, and may have disturbed the samples.",
                             error);
}

/*
 * The host's line on iTLB multihit changes whenever a VM exists. All visits record it as it was
 * before their guest, or the first of each boot would seem to have had another setting.
 */
static void keep_multihit_line(const Visit *visit, TextMap lines)
{
    static const char file[] = "itlb_multihit";
    Company *company = visit->company;
    if (!visit->is_booted)
        company->multihit_line = g_strdup(text_map_get(lines, file));
    else if (company->multihit_line)
        text_map_set(lines, file, company->multihit_line);
}

/* What was seen is stored even where it is the reason to fail. */
static bool check_opening(Visit *visit, GError **error)
{
    const Configuration *configuration = visit->order->configuration;
    g_auto(Arena) arena = { 0 };
    const VisitState host = {
        .system = configuration->system->name,
        .facts[PLACE_HOST] = facts_describe(visit->host_facts, &arena),
        .parameters[PLACE_HOST] = TEXTS(configuration->host_parameters),
    };
    keep_multihit_line(visit, host.facts[PLACE_HOST].vulnerabilities);
    g_autoptr(json_t) state = json_object();
    visit_state_write(&host, state);
    VisitState inside = { 0 };
    bool holds = company_check_opening(visit->company, &inside, &arena, error);
    visit_state_write(&inside, state);
    g_autoptr(VisitState) seen = visit_state_read(state);
    tally_add_state(&visit->run->tally, configuration, seen);
    return store_set_visit_state(visit->run->store, visit->company->visit_id, state,
                                 holds ? error : NULL) &&
           holds;
}

static bool boot(const Visit *visit, GError **error)
{
    if (!company_start(visit->company, &visit->host_facts->topology.online, false, error))
        return false;
    /* Samples of smoke size only show that things work, and are not worth the warming. */
    bool is_smoke = visit->run->study->method.size == SIZE_SMOKE;
    return !visit->run->resets_guests ||
           company_reset(visit->company, is_smoke ? RESET_BEFORE_VISIT : RESET_AFTER_BOOT, error);
}

/* VISIT_VERIFIED, here and in take_samples(), means that nothing has gone wrong yet. */
static VisitResult open_visit(Visit *visit, GError **error)
{
    const Hypervisor *hypervisor = visit->run->host.hypervisor;
    int revivals = hypervisor ? hypervisor->revivals : 0;
    if (!watch_knobs(visit->run, &visit->order->configuration->setting, error))
        return VISIT_ABORTED;
    if ((visit->is_booted || boot(visit, error)) && check_opening(visit, error))
        return VISIT_VERIFIED;
    if (hypervisor && (hypervisor->revivals > revivals || !hypervisor_is_alive(hypervisor)))
        return VISIT_LOST_LIBVIRT_AT_START;
    return company_was_ignored(visit->company) ? VISIT_IGNORED : VISIT_NOT_STARTED;
}

/* A sample that failed may have left anything behind, so it is the visit's last. */
static VisitResult take_samples(Visit *visit, GError **error)
{
    Run *run = visit->run;
    const VisitOrder *order = visit->order;
    SampleResult sample = SAMPLE_TAKEN;
    while (visit->workloads_reached < order->workloads->len && sample == SAMPLE_TAKEN) {
        run->is_out_of_time = run_time_left_s(run) <= 0;
        if (run->is_out_of_time)
            break;
        const Workload *workload = order->workloads->pdata[visit->workloads_reached++];
        if (tally_lacks_cpu_flag(&run->tally, order->configuration, workload)) {
            if (!record_warn(run, error, "%s is left out where the CPU lacks the flag %s.",
                             workload->name, workload->cpu_flag))
                return VISIT_ABORTED;
            continue;
        }
        position_tell_step(run, order->label, workload->name);
        if (!claim_check(run->host.claim, error))
            return VISIT_ABORTED;
        /* One workload warms the caches for the next, and its pair may not have had that one. */
        if (order->is_uneven && !company_reset(visit->company, RESET_BEFORE_SAMPLE, error))
            return VISIT_NOT_STARTED;
        sample = sample_take(visit->company, workload, error);
        visit->has_failed_sample = sample != SAMPLE_TAKEN;
        if (sample == SAMPLE_ABORTED)
            return VISIT_ABORTED;
        if (sample == SAMPLE_LOST_LIBVIRT)
            return VISIT_LOST_LIBVIRT;
        if (company_find_lost(visit->company))
            return VISIT_LOST_IN_WORKLOAD;
        /* The closing check will void the visit, so further samples would be wasted. */
        if (!company_check_neighbours(visit->company, NULL))
            break;
    }
    return VISIT_VERIFIED;
}

static VisitResult verify_closing(const Visit *visit, VisitResult so_far, const Facts *now,
                                  GError **doubt)
{
    if (so_far == VISIT_LOST_IN_WORKLOAD) {
        const Workload *last = visit->order->workloads->pdata[visit->workloads_reached - 1];
        const PlaceOperations *place = visit->company->place->operations;
        const Machine *lost = company_find_lost(visit->company);
        fail(doubt, "the %s was lost during %s", place->noun, last->name);
        if (place->explain)
            place->explain(lost, doubt);
        company_blame(visit->company, lost, doubt);
        return so_far;
    }
    const Run *run = visit->run;
    if (setting_verify(&visit->order->configuration->setting, run->host.found, now, doubt) &&
        check_knobs_unwritten(run, doubt) && company_check_closing(visit->company, doubt))
        return VISIT_VERIFIED;
    return VISIT_VOID;
}

static bool leave_guests(Visit *visit, VisitResult result, GError **error)
{
    Company **waiting = visit->order->waiting;
    if (!waiting || result != VISIT_VERIFIED || visit->has_failed_sample ||
        !company_suspend(visit->company, NULL))
        return company_stop(visit->company, error);
    *waiting = g_steal_pointer(&visit->company);
    return true;
}

static VisitResult close_visit(Visit *visit, VisitResult so_far, GError **error)
{
    const Run *run = visit->run;
    g_autoptr(Facts) now = facts_read(run->host.link, error);
    if (!now)
        return VISIT_ABORTED;
    g_autoptr(GError) doubt = NULL;
    VisitResult result = verify_closing(visit, so_far, now, &doubt);
    if (!interrupt_check(error) || !check_run_unchanged(run, now, error))
        return VISIT_ABORTED;
    if (doubt)
        progress_tell(PROGRESS_WARNING, "%s is void: %s", visit->order->label, doubt->message);
    Company *company = visit->company;
    if (store_end_visit(run->store, company->visit_id, doubt ? SAMPLE_VOID : SAMPLE_OK,
                        doubt ? doubt->message : company->disturbance, error) &&
        note_other_vms(run, error) && leave_guests(visit, result, error))
        return result;
    return VISIT_ABORTED;
}

/*
 * Stores why the visit failed. A signal, a lost lease or a full disk is the cause of whatever it
 * led to, so it takes the place of `problem` and aborts the visit.
 */
static VisitResult record_failure(const Visit *visit, VisitResult result, GError **problem)
{
    const Run *run = visit->run;
    GError *cause = NULL;
    bool is_interrupted = !interrupt_check(&cause);
    if (is_interrupted || !session_check_held(&run->host, &cause) ||
        !places_check_room(visit->company->place, true, &cause)) {
        g_error_free(*problem);
        *problem = cause;
    }
    bool is_stored =
        store_end_visit(run->store, visit->company->visit_id,
                        is_interrupted ? SAMPLE_VOID : SAMPLE_FAILED, (*problem)->message, NULL);
    return is_stored && !cause ? result : VISIT_ABORTED;
}

/* Sets `problem` unless the visit came to its closing check. */
static VisitResult measure(Visit *visit, GError **problem)
{
    VisitResult result = open_visit(visit, problem);
    if (!*problem)
        result = take_samples(visit, problem);
    if (!*problem)
        result = close_visit(visit, result, problem);
    return *problem ? record_failure(visit, result, problem) : result;
}

bool visit_end_boot(Company **waiting, GError **error)
{
    g_autoptr(Company) company = g_steal_pointer(waiting);
    return !company || company_stop(company, error);
}

static bool take_waiting_guests(Visit *visit, GError **error)
{
    const Run *run = visit->run;
    const VisitOrder *order = visit->order;
    g_autoptr(GError) problem = NULL;
    visit->is_booted = company_wake(*order->waiting, order->configuration, order->label,
                                    &visit->host_facts->topology.online, &problem);
    if (visit->is_booted) {
        company_free(visit->company);
        visit->company = g_steal_pointer(order->waiting);
        return true;
    }
    if (!interrupt_check(error) || !session_check_held(&run->host, error) ||
        !visit_end_boot(order->waiting, error))
        return false;
    g_autofree char *reason = text_one_line(problem->message);
    if (!record_warn(run, error, "Some visits could not share a boot of the guest: %s.", reason))
        return false;
    position_tell_step(run, order->label, visit->company->place->starting);
    return places_clear_up(run, error);
}

static bool begin(Visit *visit, int attempt, GError **error)
{
    Run *run = visit->run;
    const VisitOrder *order = visit->order;
    bool are_waiting = order->waiting && *order->waiting;
    position_tell_step(run, order->label,
                       are_waiting ? "resetting the guest" : visit->company->place->starting);
    if (!places_check_room(visit->company->place, are_waiting, error))
        return false;
    visit->host_facts = session_apply(&run->host, run->study, order->configuration, error);
    if (!visit->host_facts || !check_run_unchanged(run, visit->host_facts, error) ||
        (are_waiting && !take_waiting_guests(visit, error)))
        return false;
    const VisitRecord record = { order->round, order->configuration->name, attempt,
                                 visit->host_facts->boot_id };
    return store_begin_visit(run->store, run->number, &record, &visit->company->visit_id, error);
}

/* Counts the result, and does what the tally says. It leaves in the order what is still to do. */
static bool act_on(Run *run, const VisitOrder *order, VisitResult result, guint workloads_reached,
                   const char *problem, GError **error)
{
    const char *name = order->configuration->name;
    VisitHistory history = tally_add_visit(&run->tally, order->configuration, result);
    if (problem && (history.next == NEXT_REPEAT || history.next == NEXT_END_RUN_FOR_VOIDS))
        progress_tell(PROGRESS_WARNING, "%s failed: %s", order->label, problem);
    switch (history.next) {
    case NEXT_GO_ON:
        g_ptr_array_remove_range(order->workloads, 0, workloads_reached);
        return true;
    case NEXT_REPEAT_WITHOUT_WORKLOAD:
        g_ptr_array_remove_index(order->workloads, workloads_reached - 1);
        return places_clear_up(run, error);
    case NEXT_REPEAT:
        return places_clear_up(run, error);
    case NEXT_DROP_CONFIGURATION:
        g_ptr_array_set_size(order->workloads, 0);
        return store_drop_configuration(run->store, run->number, name, error) &&
               record_warn(run, error, "'%s' failed, and the run went on without it: %s.", name,
                           problem);
    case NEXT_END_RUN_FOR_VOIDS:
        return fail(error, "%s: its last %d visits were void, so more would not help", order->label,
                    history.void_streak);
    case NEXT_END_RUN:
        break;
    }
    return interrupt_check(error) && fail(error, "%s: %s", order->label, problem);
}

bool visit_make(Run *run, const VisitOrder *order, GError **error)
{
    for (int attempt = 1; order->workloads->len > 0 && !run->is_out_of_time; attempt++) {
        Visit visit = visit_new(run, order);
        g_autoptr(GError) problem = NULL;
        bool has_begun = begin(&visit, attempt, error);
        VisitResult result = has_begun ? measure(&visit, &problem) : VISIT_ABORTED;
        visit_clear(&visit);
        if (!has_begun || !act_on(run, order, result, visit.workloads_reached,
                                  problem ? problem->message : NULL, error))
            return false;
    }
    return true;
}

bool visit_record_unreachable(Run *run, const VisitOrder *order, const char *reason, GError **error)
{
    const Facts *found = run->host.found;
    const VisitRecord record = { order->round, order->configuration->name, 1, found->boot_id };
    g_auto(Arena) arena = { 0 };
    g_autoptr(json_t) state = json_object();
    visit_state_write(&(VisitState){ .facts[PLACE_HOST] = facts_describe(found, &arena) }, state);
    int64_t id = 0;
    return store_begin_visit(run->store, run->number, &record, &id, error) &&
           store_set_visit_state(run->store, id, state, error) &&
           store_end_visit(run->store, id, SAMPLE_FAILED, reason, error) &&
           act_on(run, order, VISIT_UNREACHABLE, 0, reason, error);
}

bool visit_open_shell(Run *run, const Workload *workload, const UserTerminal *terminal,
                      GError **error)
{
    const Configuration *configuration = run->study->baseline;
    const VisitOrder order = { .configuration = configuration, .label = configuration->name };
    Visit visit = visit_new(run, &order);
    progress_tell(PROGRESS_STEP, "%s", visit.company->place->starting);
    visit.host_facts = session_apply(&run->host, run->study, configuration, error);
    bool is_done = visit.host_facts &&
                   company_start(visit.company, &visit.host_facts->topology.online, true, error);
    if (is_done) {
        const ExecutionSite site = sample_site(visit.company->machines->pdata[0]);
        is_done = workload_open_shell(workload, &site, terminal, error) &&
                  company_stop(visit.company, error);
    }
    visit_clear(&visit);
    return is_done;
}
