#include "cli/launch.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/texts.h"
#include "cli/consent.h"
#include "cli/host-advice.h"
#include "cli/reboot-files.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "host/room.h"
#include "run/host-survey.h"
#include "run/resume.h"

#include <inttypes.h>

#define READER_PATIENCE_S 120

static void print_epilogue(const RunRequest *request, const RunOutcome *outcome, bool restored)
{
    const Preflight *preflight = request->preflight;
    const char *path = store_path(request->store);
    terminal_say("%s", "");
    if (outcome->is_returning) {
        terminal_say("The host reboots now, to its normal command line.");
    } else if (restored && outcome->has_kept_others_changes) {
        terminal_say("vmtax has undone its own changes to the host, and kept someone else's.");
    } else if (preflight->changes_host && restored && preflight->found) {
        terminal_say("The host is back as it was found.");
        advise_of_weaknesses(preflight->found);
    }
    if (!store_check_in_place(request->store, NULL)) {
        results_rescue(request->store, outcome->number);
        return;
    }
    terminal_say("This is run %" PRId64 " in %s.", outcome->number, path);
    if (!outcome->reached_end) {
        g_autofree char *quoted = g_shell_quote(path);
        terminal_say("To go on with it: vmtax resume %" PRId64 " --store %s%s", outcome->number,
                     quoted, preflight->boot_method ? " --reboot" : "");
    } else if (preflight->host && g_str_equal(preflight->study->name, "quick") &&
               host_survey_complete(preflight->host, NULL, preflight->found, NULL)) {
        terminal_say("Which larger studies this host can run:");
        advise_of_studies(stderr, preflight->found, "quick");
    }
}

/* Whatever was measured is reported, however the run ended. */
static bool run_and_report(const RunRequest *request, const Options *options, GError **error)
{
    if (!store_start_log(request->store, READER_PATIENCE_S, error))
        return false;
    terminal_say("%s %s on %s, with seed %" PRIu32 ".", request->earlier ? "Resuming" : "Running",
                 request->preflight->study->name, request->uri ? request->uri : "the host",
                 request->seed);
    RunOutcome outcome = { 0 };
    bool complete = run_study(request, &outcome, error);
    if (!outcome.number)
        return false;
    if (error_is(*error, ERROR_REBOOTING)) {
        store_keep_log(request->store);
        return fail_prefix(error,
                           "run %" PRId64 " in %s goes on by itself; follow it with 'journalctl -f "
                           "-u vmtax-boot', and see its result with 'vmtax report'",
                           outcome.number, store_path(request->store));
    }
    const ReportOptions choices = { .format = options->format,
                                    .colour = output_takes_colour(options->output) };
    g_autoptr(GError) unprinted = NULL;
    results_print(request->store, outcome.number, &choices, options->output, &unprinted);
    print_epilogue(request, &outcome, complete || !error_is(*error, ERROR_NOT_RESTORED));
    if (complete && unprinted)
        return fail(error, "%s; 'vmtax report' will print the result", unprinted->message);
    return complete;
}

/* A run that goes on is locked first, since a preflight clears away what it takes for leftovers. */
static Store *open_store(const char *path, const RunData *earlier, GError **error)
{
    g_autoptr(Store) store = store_open_for_run(path, error);
    if (!store || (earlier && !store_lock_run(store, earlier->number, error)))
        return NULL;
    return g_steal_pointer(&store);
}

static ImageRequest describe_image(const Preflight *preflight, const Recipe *recipe,
                                   const Options *options)
{
    return (ImageRequest){ preflight->study,
                           recipe,
                           preflight->host,
                           preflight->found,
                           preflight->hypervisor,
                           options->connect,
                           .downloads = options->downloads };
}

static bool check_image(const ImageSource *source, const ImageRequest *wanted, GError **error)
{
    if (wanted->downloads && !g_file_test(wanted->downloads, G_FILE_TEST_IS_DIR))
        return refuse(error, "--downloads: there is no directory %s", wanted->downloads);
    return source->kind->check(source, wanted, error);
}

static Image *obtain_image(const ImageSource *source, const Preflight *preflight,
                           ImageRequest wanted, GError **error)
{
    g_autoptr(Pinning) pinning =
        preflight_pin(preflight, wanted.study->baseline, &wanted.found->topology.online, error);
    wanted.pinning = pinning;
    return pinning ? source->kind->obtain(source, &wanted, error) : NULL;
}

static bool obtain_and_run(RunRequest request, const Recipe *recipe, const Options *options,
                           GError **error)
{
    g_autofree char *path = options_store_path(options);
    const ImageSource *source = sources_find_cached(&request.preflight->sources);
    g_autoptr(Image) image =
        request.earlier && source ? resume_open_image(request.earlier, error) : NULL;
    request.image = image;
    const ImageRequest wanted = describe_image(request.preflight, recipe, options);
    bool possible = request.earlier ? (image || !source) && resume_check(&request, error)
                                    : !source || check_image(source, &wanted, error);
    if (!possible)
        return false;
    if (!room_check_store(path, error))
        return fail_recode(error, ERROR_REFUSED);
    if (!consent_obtain(request.preflight, options, error))
        return false;
    g_autoptr(Store) made = request.store ? NULL : open_store(path, request.earlier, error);
    request.store = made ? made : request.store;
    if (request.store && source && !image)
        image = obtain_image(source, request.preflight, wanted, error);
    request.image = image;
    return request.store && (image || !source) && run_and_report(&request, options, error);
}

static GStrv list_report_options(const Options *options)
{
    GPtrArray *words = g_ptr_array_new();
    g_autofree char *output =
        options->output ? g_canonicalize_filename(options->output, NULL) : NULL;
    if (output)
        g_ptr_array_add(words, g_strconcat("--output=", output, NULL));
    if (options->format)
        g_ptr_array_add(words, g_strconcat("--format=", options->format, NULL));
    return texts_end(words);
}

static bool check_is_expected(const RunData *earlier, GError **error)
{
    return (earlier->status == RUN_RUNNING && earlier->progress.host_boots > 0 &&
            g_strcmp0(g_getenv("VMTAX_AFTER_BOOT"), earlier->record.uuid) == 0) ||
           refuse(error, "--after-boot is for vmtax's own unit; leave it out");
}

bool launch_after_boot(const Options *options, Study *study, const RunData *earlier, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_auto(GStrv) report_options = list_report_options(options);
    RunRequest request = {
        .uri = resume_uri(earlier),
        .seed = earlier->record.seed,
        .earlier = earlier,
        .is_after_boot = true,
        .report_options = (const char *const *)report_options,
    };
    if (!check_is_expected(earlier, error) || !options_lease(options, &request.lease_s, error))
        return false;
    g_autoptr(Store) store = open_store(path, earlier, error);
    if (!store)
        return false;
    interrupt_install();
    g_autoptr(Preflight) preflight =
        preflight_for_continuation(study, resume_boot_method(earlier), error);
    g_autoptr(Image) image = NULL;
    bool is_ready = preflight && (!sources_find_cached(&preflight->sources) ||
                                  (image = resume_open_image(earlier, error)));
    request.preflight = preflight;
    request.image = image;
    request.store = store;
    return is_ready && run_and_report(&request, options, error);
}

bool launch(const Options *options, Study *study, const RunData *earlier, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_auto(GStrv) report_options = list_report_options(options);
    RunRequest request = { .earlier = earlier,
                           .downloads = options->downloads,
                           .report_options = (const char *const *)report_options };
    const char *uri = earlier && !options->connect ? resume_uri(earlier) : options->connect;
    if (!options_seed(options, &request.seed, error) ||
        !options_lease(options, &request.lease_s, error) ||
        !output_check(options->output, path, error) || !hypervisor_check_uri(uri, error))
        return false;
    if (earlier)
        request.seed = earlier->record.seed;
    g_autoptr(Recipe) recipe = recipe_for_study(study, NULL, error);
    if (!recipe)
        return false;
    /* A bad store is refused before any question. A new one is made only after them. */
    bool has_store = g_file_test(path, G_FILE_TEST_EXISTS);
    g_autoptr(Store) store = has_store ? open_store(path, earlier, error) : NULL;
    if (has_store && !store)
        return false;
    request.store = store;

    interrupt_install();
    g_autoptr(Preflight) preflight = preflight_for_run(study, uri, request.lease_s, error);
    const char *method = earlier ? resume_boot_method(earlier) : options->boot_method;
    if (!preflight || !preflight_check_boots(preflight, method, error) ||
        !reboot_files_check(options, preflight, error))
        return false;
    request.preflight = preflight;
    /* A copy, since the hypervisor is closed at each reboot. */
    g_autofree char *lasting_uri = g_strdup(preflight->hypervisor       ? preflight->hypervisor->uri
                                            : link_lab(preflight->host) ? uri
                                                                        : NULL);
    request.uri = lasting_uri;
    return obtain_and_run(request, recipe, options, error);
}
