#include "run/run.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/consent.h"
#include "cli/host-advice.h"
#include "cli/results.h"
#include "cli/terminal.h"

#include <inttypes.h>

static void print_epilogue(const Preflight *preflight, int64_t number, const char *store_path,
                           bool restored)
{
    terminal_say("%s", "");
    if (preflight->changes_host && restored) {
        terminal_say("The host is back as it was found.");
        advise_of_weaknesses(preflight->found);
    }
    terminal_say("This is run %" PRId64 " in %s.", number, store_path);
    if (g_str_equal(preflight->study->name, "quick")) {
        terminal_say("Which larger studies this host can run:");
        advise_of_studies(stderr, preflight->host, preflight->found, "quick");
    }
}

/* Whatever was measured is reported, however the run ended. */
static bool run_and_report(const RunRequest *request, const Options *options,
                           const char *store_path, GError **error)
{
    int64_t number = 0;
    bool complete = run_study(request, &number, error);
    if (!number)
        return false;
    const ReportOptions choices = { .format = options->format };
    g_autoptr(GError) unprinted = NULL;
    results_print(request->store, number, &choices, options->output, &unprinted);
    print_epilogue(request->preflight, number, store_path,
                   complete || !error_is(*error, ERROR_NOT_RESTORED));
    if (complete && unprinted)
        return fail(error, "%s; 'vmtax report' will print the result", unprinted->message);
    return complete;
}

static bool run(const Options *options, GError **error)
{
    g_autofree char *store_path = options_store_path(options);
    g_autoptr(Study) study = options_load_study(options, options->arguments[0], error);
    uint32_t seed = 0;
    if (!study || !options_seed(options, &seed, error) ||
        !output_check(options->output, store_path, error) ||
        !hypervisor_check_uri(options->connect, error))
        return false;
    g_autoptr(Recipe) recipe = recipe_new(study->guest.suite, study->workloads, error);
    if (!recipe)
        return false;

    interrupt_install();
    g_autoptr(Preflight) preflight = preflight_for_run(study, error);
    if (!preflight)
        return false;
    bool has_guests = study_has_place(study, PLACE_GUEST);
    g_autoptr(Hypervisor) hypervisor =
        has_guests ? hypervisor_open(options->connect, preflight->host, preflight->found, error)
                   : NULL;
    if ((has_guests && !hypervisor) || !preflight_check_hypervisor(preflight, hypervisor, error) ||
        !image_check_obtainable(recipe, error) ||
        !consent_obtain(preflight, hypervisor, options->yes, error))
        return false;
    g_autoptr(Store) store = store_open_for_writing(store_path, error);
    if (!store)
        return false;

    g_autoptr(Image) image = image_ensure(recipe, error);
    if (!image)
        return false;
    terminal_say("Running %s on %s, with seed %" PRIu32 ".", study->name,
                 hypervisor ? hypervisor->uri : "the host", seed);
    const RunRequest request = { preflight, hypervisor, image, store, seed };
    return run_and_report(&request, options, store_path, error);
}

const Subcommand run_command = {
    .name = "run",
    .arguments = "STUDY",
    .summary = "Run a study, a file or a built-in one, and report the result",
    .examples = "  vmtax run quick\n"
                "  sudo vmtax run l1tf --place guest --place host\n"
                "  sudo vmtax run l1tf --workload 'redis*' --rounds 5\n"
                "  sudo vmtax run my-study.xml --yes --budget 6h --format json -o night.json\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_COLUMNS |
              TAKES_PLACE | TAKES_WORKLOAD | TAKES_SIZE | TAKES_METHOD | TAKES_YES,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
