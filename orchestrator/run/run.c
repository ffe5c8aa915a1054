/*
 * How a run goes. run_open() opens the session, which claims the host, and makes the plan. After
 * consent, run_execute() obtains the image, lays it out in each place, starts the guardian, and
 * enters the run in the store. rounds.c then decides what to measure, visit.c measures it, and
 * tally.c says what follows from each visit's result. Whatever ends the rounds, the host is
 * restored before the store or the user hears of it.
 *
 * `resume` takes the same path with the stored run as `earlier`. So does the process that carries a
 * run on after it has rebooted its own machine, but that one joins the session in mid-round.
 */
#include "run/run.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/boot-line.h"
#include "host/capacity.h"
#include "run/boots.h"
#include "run/places.h"
#include "run/record.h"
#include "run/resume.h"
#include "run/rounds.h"
#include "run/visit.h"
#include "store/manage.h"

#define READER_PATIENCE_S 120

/* A run that goes on is locked first, since its session clears away what it takes for leftovers. */
static bool open_store(Run *run, GError **error)
{
    const RunData *earlier = run->request.earlier;
    run->store = store_open_for_run(run->request.store_path, error);
    return run->store && (!earlier || store_lock_run(run->store, earlier->number, error));
}

static ImageRequest describe_image(const Run *run, const Pinning *pinning)
{
    const HostSession *host = &run->host;
    return (ImageRequest){ run->study,       run->recipe,      host->link, host->found,
                           host->hypervisor, run->request.uri, pinning,    run->request.downloads };
}

static bool check_image(const Run *run, GError **error)
{
    const ImageSource *source = sources_find_cached(&run->plan->sources);
    const ImageRequest wanted = describe_image(run, NULL);
    if (source && wanted.downloads && !g_file_test(wanted.downloads, G_FILE_TEST_IS_DIR))
        return refuse(error, "--downloads: there is no directory %s", wanted.downloads);
    return !source || source->kind->check(source, &wanted, error);
}

static bool obtain_image(Run *run, GError **error)
{
    const ImageSource *source = sources_find_cached(&run->plan->sources);
    if (!source)
        return true;
    g_autoptr(Pinning) pinning =
        plan_pin(run->plan, run->study->baseline, &run->host.found->topology.online, error);
    const ImageRequest wanted = describe_image(run, pinning);
    run->image = pinning ? source->kind->obtain(source, &wanted, error) : NULL;
    return run->image != NULL;
}

static bool open_after_boot(Run *run, GError **error)
{
    const RunData *earlier = run->request.earlier;
    if (earlier->status != RUN_RUNNING || earlier->progress.host_boots == 0 ||
        g_strcmp0(g_getenv(AFTER_BOOT_VARIABLE), earlier->record.uuid) != 0)
        return refuse(error, "--after-boot is for vmtax's own unit; leave it out");
    if (!open_store(run, error))
        return false;
    interrupt_install();
    run->is_emulated = earlier->record.emulated;
    return resume_open_image(run, error);
}

static bool open_on_host(Run *run, GError **error)
{
    const RunRequest *request = &run->request;
    run->recipe = recipe_for_study(run->study, NULL, error);
    /* A bad store is refused before any question. A new one is made only after them. */
    const char *path = request->store_path;
    if (!run->recipe || (path && g_file_test(path, G_FILE_TEST_EXISTS) && !open_store(run, error)))
        return false;
    interrupt_install();
    if (!session_open(&run->host, error))
        return false;
    run->plan = plan_new(request->study, &run->host, request->boot_method, error);
    if (!run->plan || !boots_check_files(run, error))
        return false;
    run->is_emulated = run->plan->is_emulated;
    if (!run->host.hypervisor && !run->host.is_lab)
        g_clear_pointer(&run->host.uri, g_free);
    if (request->earlier ? !resume_open_image(run, error) || !resume_check(run, error)
                         : !check_image(run, error))
        return false;
    return !path || capacity_check_store(path, error) || fail_recode(error, ERROR_REFUSED);
}

Run *run_open(const RunRequest *request, GError **error)
{
    g_autoptr(Run) run = g_new0(Run, 1);
    run->request = *request;
    run->study = request->study;
    run->host = session_new(request->uri, request->study, request->lease_s);
    run->uuid = request->earlier ? g_strdup(request->earlier->record.uuid) : g_uuid_string_random();
    run->guest_name_prefix = g_strdup_printf(GUEST_NAME_PREFIX "%.8s-", run->uuid);
    if (request->is_after_boot ? !open_after_boot(run, error) : !open_on_host(run, error))
        return NULL;
    return g_steal_pointer(&run);
}

void run_free(Run *run)
{
    if (!run)
        return;
    places_clear(run);
    session_close(&run->host);
    g_clear_pointer(&run->store, store_close);
    g_clear_pointer(&run->image, image_free);
    g_clear_pointer(&run->recipe, recipe_free);
    plan_free(run->plan);
    tally_clear(&run->tally);
    exit_budget_clear(&run->exit_budget);
    run_spec_unref(run->spec);
    g_free(run->rebooting_for);
    g_free(run->guest_name_prefix);
    g_free(run->uuid);
    g_free(run);
}

static bool take_host(Run *run, GError **error)
{
    if (!run->plan->changes_host)
        return true;
    const Plan *revised = session_guard(&run->host, run->study, error)
                              ? plan_revise(run->plan, &run->host, error)
                              : NULL;
    if (!revised)
        return false;
    plan_free(run->plan);
    run->plan = revised;
    return true;
}

/* Everything up to the rounds. */
static bool begin(Run *run, GError **error)
{
    const RunRequest *request = &run->request;
    if (request->is_after_boot) {
        resume_recall(run);
        /* The boot's time counts against the budget, as far as this clock has seen it. */
        run->progress.spent_s += g_get_monotonic_time() / G_USEC_PER_SEC;
        return boots_arrive(run, error);
    }
    if (!places_prepare(run, error) || (!request->earlier && !places_try_out(run, error)))
        return error_is(*error, ERROR_INTERRUPTED) ? false : fail_recode(error, ERROR_REFUSED);
    if (!take_host(run, error))
        return false;
    return request->earlier ? resume_take_up(run, error) : record_start(run, error);
}

static RunStatus judge(const Run *run, GError **problem)
{
    const Tally *tally = &run->tally;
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
    if (tally->failed_samples == 0 && tally->void_visits == 0)
        return RUN_COMPLETE;
    fail(problem, "the run is incomplete: %d failed sample%s and %d void visit%s",
         tally->failed_samples, text_plural(tally->failed_samples), tally->void_visits,
         text_plural(tally->void_visits));
    return RUN_INCOMPLETE;
}

/* Sets `not_restored` unless the host is as it was found, or is booting back to that. */
static void give_host_back(Run *run, const GError *problem, RunOutcome *outcome,
                           GError **not_restored)
{
    HostSession *host = &run->host;
    session_restore(host, not_restored);
    if (!host->has_rebooted) {
        if (problem && claim_check(host->claim, NULL))
            places_clear_up(run, NULL);
    } else if (host->is_lab) {
        /* The link may have gone with a reset. What the host shows once it is back settles it. */
        g_clear_error(not_restored);
        boots_return(run, not_restored);
    } else if (!*not_restored && error_is(problem, ERROR_NOT_RESTORED)) {
        *not_restored = g_error_copy(problem);
    } else if (!*not_restored) {
        outcome->is_returning = !host->found || boot_line_is_trial(host->found->command_line);
    }
}

/*
 * Only libvirt can remove the volumes of its pool, so they outlast a link that was cut, and a reset
 * of a lab host. This frees the places, since those use the connections that it may replace.
 */
static void leave_places(Run *run, bool has_failed)
{
    HostSession *host = &run->host;
    places_clear(run);
    if (!host->is_lab || !study_has_place(run->study, PLACE_GUEST))
        return;
    bool may_have_left_files = host->has_rebooted ? has_failed : !session_is_connected(host);
    g_autoptr(GError) problem = NULL;
    if (may_have_left_files && !session_clear_up_anew(host, &problem))
        progress_tell(PROGRESS_WARNING,
                      "a guest's files may be left on the host until the next run or 'vmtax "
                      "restore': %s",
                      problem->message);
}

/* Takes `problem`, which is what ended the rounds, or NULL. */
static bool end(Run *run, GError *problem, RunOutcome *outcome, GError **error)
{
    /* The host comes first: the store may be what is broken. */
    GError *not_restored = NULL;
    give_host_back(run, problem, outcome, &not_restored);
    RunStatus status = judge(run, &problem);
    outcome->reached_end = status == RUN_COMPLETE || status == RUN_INCOMPLETE;
    const char *reason = problem && !outcome->reached_end ? problem->message : NULL;
    if (run->number && not_restored) {
        store_add_warning(run->store, run->number, not_restored->message, NULL);
        store_mark_unrestored(run->store, run->number, not_restored->message, NULL);
    }
    if (run->number &&
        !store_end_run(run->store, run->number, status, reason, problem ? NULL : &problem))
        fail_recode(&problem, ERROR_FAILED);
    /* A host that is not restored may be out of reach, and its message already leads further. */
    if (not_restored)
        places_clear(run);
    else
        leave_places(run, problem != NULL);
    if (!problem && !not_restored)
        return true;
    if (not_restored && problem && !g_str_equal(problem->message, not_restored->message))
        progress_tell(PROGRESS_WARNING, "%s", problem->message);
    if (not_restored)
        g_clear_error(&problem);
    g_propagate_error(error, not_restored ? not_restored : problem);
    return false;
}

static const char *name_action(const RunData *earlier)
{
    if (!earlier)
        return "Running";
    return earlier->extension.is_new ? "Extending" : "Resuming";
}

bool run_execute(Run *run, RunOutcome *outcome, GError **error)
{
    const RunRequest *request = &run->request;
    if ((!run->store && !open_store(run, error)) ||
        (!request->earlier && !obtain_image(run, error)) ||
        !store_start_log(run->store, READER_PATIENCE_S, error))
        return false;
    progress_tell(PROGRESS_NOTE, "%s %s on %s, with seed %" PRIu32 ".",
                  name_action(request->earlier), run->study->name,
                  text_or(run->host.uri, "the host"), request->seed);
    run->tally = tally_new(run->study);
    session_set_terms(&run->host, run->guest_name_prefix, run->is_emulated);
    GError *problem = NULL;
    if (begin(run, &problem))
        rounds_run(run, &problem);
    /* A signal ends the lease, which may be what the run noticed first. */
    if (problem && !interrupt_check(NULL)) {
        g_clear_error(&problem);
        interrupt_check(&problem);
    }
    progress_set_remaining(-1);
    interrupt_clear();
    if (!run->rebooting_for)
        return end(run, problem, outcome, error);
    store_keep_log(run->store);
    return true;
}

bool run_open_shell(Run *run, const Workload *workload, const UserTerminal *terminal,
                    GError **error)
{
    g_assert(!run->plan->changes_host);
    run->tally = tally_new(run->study);
    session_set_terms(&run->host, run->guest_name_prefix, run->is_emulated);
    bool is_done = obtain_image(run, error) && places_prepare(run, error) &&
                   visit_open_shell(run, workload, terminal, error);
    interrupt_clear();
    if (!is_done && run->places)
        places_clear_up(run, NULL);
    leave_places(run, !is_done);
    return is_done;
}
