#include "run/run.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "guest/guest.h"
#include "host/setting.h"
#include "run/host-setup.h"
#include "run/peer.h"
#include "sandbox/sandbox.h"

#include <unistd.h>

#define LEASE_S 30
#define EMULATED_LEASE_S 120

/* A host found with SMT off shows its siblings only once SMT is on, so it is placed again. */
static bool take_host(Run *run, GError **error)
{
    Preflight *preflight = run->preflight;
    if (!preflight->changes_host)
        return true;
    g_autofree char *holder = g_strdup_printf("study %s, process %d", run->study->name, getpid());
    const GuardianTerms terms = {
        .holder = holder,
        .own_guest = run->guest_name_prefix,
        .lease_s = run->emulated ? EMULATED_LEASE_S : LEASE_S,
    };
    run->guardian = guardian_start(preflight->host, &terms, error);
    return run->guardian && host_setup_check_as_found(run, true, error) &&
           setting_survey_smt(preflight->host, run->guardian, run->study, preflight->found,
                              error) &&
           preflight_place(preflight, error);
}

static bool give_host_back(Run *run, GError **error)
{
    if (!run->guardian)
        return true;
    progress_tell(PROGRESS_STEP, "restoring the host");
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    bool restored = guardian_release(g_steal_pointer(&run->guardian), notes, error);
    for (guint i = 0; i < notes->len; i++)
        progress_tell(PROGRESS_NOTE, "%s", (const char *)notes->pdata[i]);
    return restored || fail_recode(error, ERROR_NOT_RESTORED);
}

static bool settle_peer(Run *run, GError **error)
{
    guint count = run->study->workloads->len;
    guint crossing = 0;
    for (guint i = 0; run->hypervisor && i < count; i++)
        crossing += workload_needs_peer(run->workloads[i].workload);
    if (crossing == 0)
        return true;
    run->why_no_peer = peer_why_not(run->preflight->host, run->hypervisor);
    run->has_peer = !run->why_no_peer;
    for (guint i = 0; !run->has_peer && i < count; i++)
        run->workloads[i].scheduled = !workload_needs_peer(run->workloads[i].workload);
    return run->has_peer || crossing < count ||
           refuse(error, "all the workloads cross virtio-net, and %s", run->why_no_peer);
}

static bool prepare_places(Run *run, GError **error)
{
    if (!settle_peer(run, error))
        return false;
    if ((run->has_peer || study_has_place(run->study, PLACE_HOST)) &&
        !sandbox_prepare(run->image, error))
        return false;
    if (run->hypervisor)
        run->storage = storage_open(run->hypervisor, run->preflight->host, run->image, error);
    return run->storage || !run->hypervisor;
}

static bool measure(Run *run, GError **error)
{
    if (!prepare_places(run, error))
        return error_is(*error, ERROR_INTERRUPTED) ? false : fail_recode(error, ERROR_REFUSED);
    return take_host(run, error) && run_record_start(run, error) && run_rounds(run, error);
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
    if (run->failed_samples == 0 && run->void_visits == 0)
        return RUN_COMPLETE;
    fail(problem, "the run is incomplete: %d failed sample(s) and %d void visit(s)",
         run->failed_samples, run->void_visits);
    return RUN_INCOMPLETE;
}

static void clear_run(Run *run)
{
    storage_close(run->storage);
    for (guint i = 0; i < run->study->workloads->len; i++)
        for (Place place = PLACE_GUEST; place <= PLACE_HOST; place++)
            g_free(run->workloads[i].last_failure[place]);
    g_free(run->workloads);
    g_free(run->void_streaks);
    g_free(run->guest_name_prefix);
    g_free(run->uuid);
}

static Run make_run(const RunRequest *request)
{
    const Study *study = request->preflight->study;
    Run run = {
        .study = study,
        .preflight = request->preflight,
        .hypervisor = request->hypervisor,
        .image = request->image,
        .store = request->store,
        .seed = request->seed,
        .uuid = g_uuid_string_random(),
        .emulated = preflight_is_emulated(request->preflight, request->hypervisor),
        .void_streaks = g_new0(int, study->configurations->len),
        .workloads = g_new0(ScheduledWorkload, study->workloads->len),
    };
    run.guest_name_prefix = g_strdup_printf(GUEST_NAME_PREFIX "%.8s-", run.uuid);
    for (guint i = 0; i < study->workloads->len; i++)
        run.workloads[i] = (ScheduledWorkload){ study->workloads->pdata[i], .scheduled = true };
    return run;
}

bool run_study(const RunRequest *request, int64_t *number, GError **error)
{
    Run run = make_run(request);
    g_autoptr(GError) problem = NULL;
    measure(&run, &problem);
    progress_set_remaining(-1);
    interrupt_clear();

    /* The host comes first: the store may be what is broken. */
    g_autoptr(GError) not_restored = NULL;
    give_host_back(&run, &not_restored);
    RunStatus status = judge(&run, &problem);
    if (run.number) {
        const char *reason = problem && status != RUN_INCOMPLETE ? problem->message : NULL;
        if (not_restored)
            store_add_warning(run.store, run.number, not_restored->message, NULL);
        if (!store_end_run(run.store, run.number, status, reason, problem ? NULL : &problem))
            fail_recode(&problem, ERROR_FAILED);
    }
    *number = run.number;
    clear_run(&run);

    if (not_restored && problem)
        progress_tell(PROGRESS_WARNING, "%s", problem->message);
    GError **worst = not_restored ? &not_restored : &problem;
    if (!*worst)
        return true;
    g_propagate_error(error, g_steal_pointer(worst));
    return false;
}
