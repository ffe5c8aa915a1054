#include "run/run.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "guest/guest.h"
#include "host/boot-line.h"
#include "host/setting.h"
#include "run/boots.h"
#include "run/closing-check.h"
#include "run/host-setup.h"
#include "run/places.h"
#include "run/record.h"
#include "run/resume.h"
#include "run/takeover.h"

#define LEASE_S 30
#define EMULATED_LEASE_S 120
#define LEASES_PER_HANG 10 /* libvirt can take minutes to give a guest its memory */

/* A host found with SMT off shows its siblings only once SMT is on, so it is placed again. */
static bool take_host(Run *run, GError **error)
{
    Preflight *preflight = run->preflight;
    if (!preflight->changes_host)
        return true;
    run->guardian = guardian_start(preflight->host, &run->terms, error);
    if (!run->guardian || !host_setup_check_as_found(run, true, error))
        return false;
    run->may_have_changed_host = true;
    return setting_survey_smt(preflight->host, run->guardian, run->study, preflight->found,
                              error) &&
           preflight_place(preflight, error);
}

/* A trial boot is given back by a reboot, and the host is read back after that. */
static bool give_host_back(Run *run, RunOutcome *outcome, GError **error)
{
    if (!run->guardian)
        return true;
    progress_tell(PROGRESS_STEP, "restoring the host");
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    bool restored = guardian_release(g_steal_pointer(&run->guardian), notes, kept, error);
    for (guint i = 0; i < notes->len; i++)
        progress_tell(PROGRESS_NOTE, "%s", (const char *)notes->pdata[i]);
    outcome->has_kept_others_changes = kept->len > 0;
    if (!restored)
        return fail_recode(error, ERROR_NOT_RESTORED);
    return !run->may_have_changed_host || run->has_rebooted ||
           closing_check(run->preflight->host, run->preflight->found, kept, error);
}

static bool enter_in_store(Run *run, GError **error)
{
    return run->earlier ? resume_check_cores(run, error) && resume_take_up(run, error)
                        : record_start(run, error);
}

static bool carry_on(Run *run, GError **error)
{
    resume_recall(run);
    run->has_rebooted = run->has_just_arrived = true;
    /* The boot's time counts against the budget, as far as this clock has seen it. */
    run->progress.spent_s += g_get_monotonic_time() / G_USEC_PER_SEC;
    Link *host = link_open_local(error);
    return host && boots_arrive(run, host, error) && run_rounds(run, error);
}

static bool measure(Run *run, GError **error)
{
    if (run->request->is_after_boot)
        return carry_on(run, error);
    if (!places_prepare(run, error) || (!run->earlier && !places_try_out(run, error)))
        return error_is(*error, ERROR_INTERRUPTED) ? false : fail_recode(error, ERROR_REFUSED);
    return take_host(run, error) && enter_in_store(run, error) && run_rounds(run, error);
}

static RunStatus judge(const Run *run, GError **problem)
{
    if (*problem) {
        if (error_is(*problem, ERROR_INTERRUPTED))
            return RUN_INTERRUPTED;
        /* The other codes promise that nothing was done. */
        if (run->number)
            fail_recode(problem, ERROR_FAILED);
        return RUN_FAILED;
    }
    if (run->unmeasured) {
        fail(problem,
             "the run is incomplete: the time budget ended before '%s' had a sample; --budget "
             "gives it more",
             run->unmeasured->name);
        return RUN_INCOMPLETE;
    }
    if (run->failed_samples == 0 && run->void_visits == 0)
        return RUN_COMPLETE;
    fail(problem, "the run is incomplete: %d failed %s and %d void %s", run->failed_samples,
         run->failed_samples == 1 ? "sample" : "samples", run->void_visits,
         run->void_visits == 1 ? "visit" : "visits");
    return RUN_INCOMPLETE;
}

static void clear_run(Run *run)
{
    g_ptr_array_unref(run->places);
    g_free(run->workloads);
    g_free(run->configurations);
    run_spec_unref(run->spec);
    g_free((char *)run->terms.holder);
    g_free(run->guest_name_prefix);
    g_free(run->uuid);
}

static Run make_run(const RunRequest *request)
{
    const Preflight *preflight = request->preflight;
    const Study *study = preflight->study;
    Run run = {
        .request = request,
        .earlier = request->earlier,
        .study = study,
        .preflight = request->preflight,
        .hypervisor = preflight->hypervisor,
        .image = request->image,
        .store = request->store,
        .seed = request->seed,
        .uuid = request->earlier ? g_strdup(request->earlier->record.uuid) : g_uuid_string_random(),
        .emulated = request->earlier && request->is_after_boot
                        ? request->earlier->record.emulated
                        : preflight_is_emulated(preflight, preflight->hypervisor),
        .is_on_lab = preflight->host && link_lab(preflight->host),
        .configurations = g_new0(ConfigurationState, study->configurations->len),
        .workloads = g_new0(ScheduledWorkload, study->workloads->len),
    };
    run.guest_name_prefix = g_strdup_printf(GUEST_NAME_PREFIX "%.8s-", run.uuid);
    g_autofree char *purpose = g_strconcat("study ", study->name, NULL);
    int usual_lease_s = run.emulated ? EMULATED_LEASE_S : LEASE_S;
    run.terms = (GuardianTerms){
        .holder = takeover_name_holder(preflight->host, purpose),
        .own_guest = run.guest_name_prefix,
        .lease_s = request->lease_s ? request->lease_s : usual_lease_s,
    };
    run.terms.longest_hang_s = LEASES_PER_HANG * MAX(run.terms.lease_s, usual_lease_s);
    for (guint i = 0; i < study->workloads->len; i++)
        run.workloads[i] = (ScheduledWorkload){ study->workloads->pdata[i], .scheduled = true };
    return run;
}

static void clear_up_after_failure(Run *run)
{
    if (run->preflight->claim && claim_check(run->preflight->claim, NULL))
        places_clear_up(run, NULL);
}

static void end_run(Run *run, RunOutcome *outcome, GError **problem, GError **not_restored)
{
    const Facts *found = run->preflight->found;
    /* The host comes first: the store may be what is broken. */
    give_host_back(run, outcome, not_restored);
    if (error_is(*problem, ERROR_NOT_RESTORED) && run->has_rebooted && !*not_restored)
        *not_restored = g_error_copy(*problem);
    if (*problem && !run->has_rebooted)
        clear_up_after_failure(run);
    outcome->is_returning = !run->is_on_lab && run->has_rebooted && !*not_restored &&
                            (!found || boot_line_is_trial(found->command_line));
    boots_return(run, not_restored);
    RunStatus status = judge(run, problem);
    outcome->reached_end = status == RUN_COMPLETE || status == RUN_INCOMPLETE;
    if (!run->number)
        return;
    const char *reason = *problem && status != RUN_INCOMPLETE ? (*problem)->message : NULL;
    if (*not_restored)
        store_add_warning(run->store, run->number, (*not_restored)->message, NULL);
    if (!store_end_run(run->store, run->number, status, reason, *problem ? NULL : problem))
        fail_recode(problem, ERROR_FAILED);
}

bool run_study(const RunRequest *request, RunOutcome *outcome, GError **error)
{
    Run run = make_run(request);
    run.places = places_new(&run);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GError) not_restored = NULL;
    measure(&run, &problem);
    /* A signal ends the lease, which may be what the run noticed first. */
    if (problem && !error_is(problem, ERROR_REBOOTING) && !interrupt_check(NULL)) {
        g_clear_error(&problem);
        interrupt_check(&problem);
    }
    progress_set_remaining(-1);
    interrupt_clear();
    *outcome = (RunOutcome){ .number = run.number };
    if (!error_is(problem, ERROR_REBOOTING))
        end_run(&run, outcome, &problem, &not_restored);
    clear_run(&run);

    if (not_restored && problem && !g_str_equal(problem->message, not_restored->message))
        progress_tell(PROGRESS_WARNING, "%s", problem->message);
    GError **worst = not_restored ? &not_restored : &problem;
    if (!*worst)
        return true;
    g_propagate_error(error, g_steal_pointer(worst));
    return false;
}
