#include "cli/launch.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "cli/consent.h"
#include "cli/host-advice.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "host/room.h"
#include "run/resume.h"

#include <inttypes.h>

static void print_epilogue(const RunRequest *request, const RunOutcome *outcome, bool restored)
{
    const Preflight *preflight = request->preflight;
    const char *path = store_path(request->store);
    terminal_say("%s", "");
    if (preflight->changes_host && restored) {
        terminal_say("The host is back as it was found.");
        advise_of_weaknesses(preflight->found);
    }
    terminal_say("This is run %" PRId64 " in %s.", outcome->number, path);
    if (!outcome->reached_end) {
        g_autofree char *quoted = g_shell_quote(path);
        terminal_say("To go on with it: vmtax resume %" PRId64 " --store %s", outcome->number,
                     quoted);
    } else if (g_str_equal(preflight->study->name, "quick")) {
        terminal_say("Which larger studies this host can run:");
        advise_of_studies(stderr, preflight->host, preflight->found, "quick");
    }
}

/* Whatever was measured is reported, however the run ended. */
static bool run_and_report(const RunRequest *request, const Options *options, GError **error)
{
    terminal_say("%s %s on %s, with seed %" PRIu32 ".", request->earlier ? "Resuming" : "Running",
                 request->preflight->study->name, request->uri ? request->uri : "the host",
                 request->seed);
    RunOutcome outcome = { 0 };
    bool complete = run_study(request, &outcome, error);
    if (!outcome.number)
        return false;
    const ReportOptions choices = { .format = options->format };
    g_autoptr(GError) unprinted = NULL;
    results_print(request->store, outcome.number, &choices, options->output, &unprinted);
    print_epilogue(request, &outcome, complete || !error_is(*error, ERROR_NOT_RESTORED));
    if (complete && unprinted)
        return fail(error, "%s; 'vmtax report' will print the result", unprinted->message);
    return complete;
}

static bool obtain_and_run(RunRequest request, const Recipe *recipe, const Options *options,
                           GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(Image) image = request.earlier ? resume_open_image(request.earlier, error) : NULL;
    request.image = image;
    bool possible = request.earlier ? image && resume_check(&request, error)
                                    : image_check_obtainable(recipe, error);
    if (!possible)
        return false;
    if (!room_check_store(path, error))
        return fail_recode(error, ERROR_REFUSED);
    if (!consent_obtain(request.preflight, request.hypervisor, options->yes, error))
        return false;
    g_autoptr(Store) store = store_open_for_writing(path, error);
    if (store && !image)
        image = image_ensure(recipe, error);
    request.store = store;
    request.image = image;
    return store && image && run_and_report(&request, options, error);
}

bool launch(const Options *options, Study *study, const RunData *earlier, GError **error)
{
    g_autofree char *path = options_store_path(options);
    RunRequest request = { .earlier = earlier };
    const char *uri = earlier && !options->connect ? resume_uri(earlier) : options->connect;
    if (!options_seed(options, &request.seed, error) ||
        !options_lease(options, &request.lease_s, error) ||
        !output_check(options->output, path, error) || !hypervisor_check_uri(uri, error))
        return false;
    if (earlier)
        request.seed = earlier->record.seed;
    g_autoptr(Recipe) recipe = recipe_new(study->guest.suite, study->workloads, error);
    if (!recipe)
        return false;

    interrupt_install();
    g_autoptr(Preflight) preflight = preflight_for_run(study, uri, request.lease_s, error);
    if (!preflight)
        return false;
    request.preflight = preflight;
    request.hypervisor = preflight->hypervisor;
    request.uri = preflight->hypervisor       ? preflight->hypervisor->uri
                  : link_lab(preflight->host) ? uri
                                              : NULL;
    return obtain_and_run(request, recipe, options, error);
}
