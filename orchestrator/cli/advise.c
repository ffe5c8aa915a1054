/* `advise`: what a trust model needs of this host. It changes nothing, and takes no claim. */
#include "advice/page.h"
#include "base/base.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "host/boot-line.h"
#include "host/snapshot.h"
#include "link/guardian.h"

/* The advice stands without the guests and without the store, so their failures are warnings. */
static GPtrArray *look_at_guests(const Options *options, Link *host, const Facts *facts,
                                 GPtrArray *warnings)
{
    g_autoptr(Viewer) viewer = NULL;
    g_autoptr(GError) problem = NULL;
    GPtrArray *guests = NULL;
    if (host && viewer_open(options->connect, host, &viewer, &problem) && viewer)
        guests = guests_examine(viewer, facts, &problem);
    const char *absence = host ? "no libvirt daemon listens" : "a snapshot has none";
    if (!guests)
        texts_add(warnings, "The guests' CPU models were not looked at: %s.",
                  problem ? problem->message : absence);
    return guests;
}

static bool find_gain(const Options *options, const Advice *advice, MeasuredGain *gain,
                      GPtrArray *warnings, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Store) store = store_open_for_reading(path, &problem);
    if (!store && options->store)
        return fail_with(error, &problem);
    if (store && !advice->facts->is_snapshot)
        pricing_find_gain(store, advice, gain, &problem);
    if (problem && !error_is(problem, ERROR_NOT_FOUND))
        texts_add(warnings, "No measured gain was looked up: %s.", problem->message);
    return true;
}

static void warn_of_source(Link *host, const Facts *facts, GPtrArray *warnings)
{
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (host)
        guardian_inspect(host, &state, &holder, NULL);
    if (state != GUARDIAN_IDLE || boot_line_is_trial(facts->command_line))
        texts_add(warnings, "A run of vmtax has changed the host, so this is not its usual state.");
    if (!g_hash_table_contains(facts->files, "/proc/cmdline"))
        texts_add(warnings, "The kernel's command line is unknown, so any word of it that switches "
                            "a mitigation may have to go too.");
}

static bool advise(const Options *options, GError **error)
{
    Trust trust;
    bool as_json = false;
    g_autofree char *store = options_store_path(options);
    if (!options_trust(options, &trust, error) || !options_wants_json(options, &as_json, error) ||
        !hypervisor_check_uri(options->connect, error) ||
        !output_check(options->output, store, error))
        return false;
    interrupt_install();
    g_autoptr(Link) host = options->snapshot ? NULL : link_open_host(options->connect, error);
    if (!host && !options->snapshot)
        return false;
    g_autoptr(Facts) facts =
        host ? facts_read(host, error) : snapshot_load(options->snapshot, error);
    if (!facts)
        return false;
    g_autoptr(Advice) advice = advice_new(facts, trust);
    if (options->print_study) {
        g_autoptr(GString) study = pricing_write_study(advice);
        return output_write(options->output, study, error);
    }

    g_autoptr(GPtrArray) warnings = texts_new();
    g_auto(MeasuredGain) gain = { 0 };
    warn_of_source(host, facts, warnings);
    if (!find_gain(options, advice, &gain, warnings, error))
        return false;
    g_autoptr(GPtrArray) guests = look_at_guests(options, host, facts, warnings);
    const AdvicePage page = { advice, &gain, guests, warnings };
    g_autoptr(GString) text = g_string_new(NULL);
    if (as_json)
        advice_write_json(&page, text);
    else
        advice_write_text(&page, text);
    g_autofree char *model = trust_describe(trust);
    return interrupt_check(error) && output_write(options->output, text, error) &&
           (advice_is_safe_now(advice) ||
            fail_as(error, ERROR_NOT_SAFE, "the host is not known to be safe for %s", model));
}

const Subcommand advise_command = {
    .name = "advise",
    .arguments = "",
    .summary = "Say what is open on this host, and the cheapest setting that is safe",
    .examples = "  vmtax advise\n"
                "  vmtax advise --guests trusted --snapshot server.txt\n"
                "  vmtax advise --host-users trusted --print-study -o advice.xml\n",
    .groups = TAKES_CONNECT | TAKES_SNAPSHOT | TAKES_STORE | TAKES_OUTPUT | TAKES_PLAN_FORMAT |
              TAKES_TRUST | TAKES_ADVICE,
    .run = advise,
};
