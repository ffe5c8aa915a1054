#include "base/error.h"
#include "base/text.h"
#include "base/texts.h"
#include "cli/commands.h"
#include "cli/layout.h"
#include "cli/plan-json.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "host/boot-line.h"
#include "host/read-back.h"
#include "host/setting.h"
#include "host/snapshot.h"
#include "host/warnings.h"
#include "image/source.h"
#include "plan/schedule.h"
#include "run/estimate.h"
#include "run/host-survey.h"
#include "run/preflight.h"
#include "wire/wire.h"

#include <inttypes.h>

#define ROUNDS_SHOWN 5

static char *describe_guest(const Preflight *preflight, const Configuration *configuration)
{
    const GuestSpec *guest = &configuration->guest;
    const Placement *placement = preflight_placement(preflight, configuration);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d vCPU(s) on %u core(s), %" PRIu64 " MiB", placement->vcpus,
                    placement->cores->len, placement->memory_mib);
    if (guest->huge_page_mib)
        g_string_append_printf(text, " in pages of %d MiB", guest->huge_page_mib);
    if (placement->binds_memory)
        g_string_append_printf(text, ", %u socket(s) each bound to a NUMA node",
                               placement->cells->len);
    g_string_append_printf(text, ", scratch disk with cache=%s and io=%s", guest->disk_cache,
                           guest->disk_io);
    const char *const named[][2] = { { "machine", guest->machine },
                                     { "CPU", guest->cpu_model },
                                     { "network", guest->network },
                                     { "bridge", guest->bridge } };
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i][1])
            g_string_append_printf(text, ", %s %s", named[i][0], named[i][1]);
    return g_string_free(text, false);
}

static void print_image(const ImageSource *source, const Recipe *recipe, bool is_snapshot)
{
    g_autofree char *text = source->kind->describe(source, recipe, is_snapshot);
    print_row(source->kind->heading, "%s", text);
    for (guint i = 0; source->system->has_packages && i < recipe->guest_installs->len; i++) {
        const GuestInstall *install = recipe->guest_installs->pdata[i];
        print_row(i ? "" : "Profiles", "%s: %u download(s), installed in a guest%s", install->name,
                  install->downloads->len, install->is_online ? " with a route out" : "");
    }
}

static void print_guest(const Preflight *preflight, const Recipe *recipe)
{
    const Study *study = preflight->study;
    const Placement *placement = preflight_placement(preflight, study->baseline);
    const Topology *topology = &preflight->found->topology;
    g_autofree char *guest = describe_guest(preflight, study->baseline);
    print_row("Host", "%s%s: %d threads on %u cores in %u NUMA node(s)", preflight->found->name,
              preflight->found->is_snapshot ? " (a snapshot)" : "", cpuset_count(&topology->online),
              topology->cores->len, topology->nodes->len);
    if (study_has_place(study, PLACE_GUEST))
        print_row("Guest", "%s", guest);
    if (study_has_place(study, PLACE_HOST))
        print_row("Sandbox", "%u core(s), %" PRIu64 " MiB where cgroups allow",
                  placement->cores->len, placement->memory_mib);
    sources_foreach(source, &preflight->sources)
        print_image(source, recipe, preflight->found->is_snapshot);
}

/* The line is not wrapped, so that it can be copied. */
static bool print_boot(const Preflight *preflight, const Configuration *configuration,
                       GError **error)
{
    const NormalBoot normal = normal_boot_of(preflight->found);
    g_autofree char *line =
        boot_line_for(&normal, preflight->study, configuration, WIRE_TRIAL_MARKER "RUN-N", error);
    if (!line)
        return false;
    print_row("", "the host boots %s with:", boot_kernel_for(&normal, configuration));
    printf("    %s\n", line);
    return true;
}

static bool print_configuration(const Preflight *preflight, const Configuration *configuration,
                                GError **error)
{
    g_autoptr(Pinning) pinning = preflight_pinning(preflight, configuration, error);
    if (!pinning)
        return false;
    g_autofree char *label = g_strconcat("  ", configuration->name, NULL);
    g_autofree char *cpus = cpuset_format(&pinning->guest_cpus);
    g_autofree char *housekeeping = cpuset_format(&pinning->housekeeping);
    g_autofree char *parameters = g_strjoinv(" ", configuration->guest_parameters);
    bool in_guest = configuration->place == PLACE_GUEST;
    const KnobValue *knobs = configuration->setting.values;
    print_row(label, "%s%s %s, SMT %s%s%s; %d %s on CPUs %s%s, the rest on %s",
              configuration == preflight->study->baseline ? "(baseline) " : "",
              in_guest ? "flush" : "place",
              in_guest ? knob_format(KNOB_FLUSH, knobs[KNOB_FLUSH]).text : place_names[PLACE_HOST],
              knob_format(KNOB_SMT, knobs[KNOB_SMT]).text, *parameters ? ", guest " : "",
              parameters, pinning->vcpus, in_guest ? "vCPU(s)" : "thread(s)", cpus,
              pinning->overcommit > 1 ? " (overcommitted)" : "", housekeeping);
    plain_knob_foreach(id)
        if (knobs[id] != KNOB_AS_FOUND)
            print_row("", "the host's %s is %s", knob_table[id].name,
                      knob_format(id, knobs[id]).text);
    g_autofree char *features = g_strjoinv(" ", configuration->guest_features);
    g_autofree char *guest = describe_guest(preflight, configuration);
    if (in_guest && !guests_are_alike(&configuration->guest, &preflight->study->baseline->guest))
        print_row("", "the guest has %s", guest);
    const GuestKind *kind = sources_find(&preflight->sources, configuration->system)->kind->guest;
    g_autofree char *sentence = kind->describe ? kind->describe(configuration) : NULL;
    if (sentence)
        print_row("", "%s", sentence);
    if (configuration->guest_kernel)
        print_row("", "the guest boots %s", configuration->guest_kernel);
    if (*features)
        print_row("", "the guest's CPU has %s", features);
    return !study_reboots(preflight->study) || print_boot(preflight, configuration, error);
}

static void print_schedule(const Study *study, const Forecast *estimate, uint32_t seed)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < study->workloads->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((const Workload *)study->workloads->pdata[i])->name);
    print_row("Workloads", "%u at size %s: %s", study->workloads->len,
              workload_size_names[study->method.size], names->str);
    if (study->method.rounds)
        print_row("Rounds", "%d; with --seed %" PRIu32 ":", study->method.rounds, seed);
    else
        print_row("Rounds", "%d to %d, until intervals are within %g%%; with --seed %" PRIu32 ":",
                  estimate->fewest_rounds, estimate->most_rounds, study->method.precision * 100,
                  seed);

    for (int round = 1; round <= MIN(estimate->fewest_rounds, ROUNDS_SHOWN); round++) {
        g_autofree guint *order = schedule_configurations(seed, round, study->configurations->len);
        g_string_truncate(names, 0);
        for (guint i = 0; i < study->configurations->len; i++)
            g_string_append_printf(
                names, "%s%s", i ? ", " : "",
                ((const Configuration *)study->configurations->pdata[order[i]])->name);
        g_autofree char *label = g_strdup_printf("  round %d", round);
        print_row(label, "%s", names->str);
    }
    g_autofree char *duration = estimate_describe(estimate);
    g_autofree char *budget = text_format_duration(study->method.budget_s);
    g_autofree char *basis = g_strdup_printf(", going by run %" PRId64, estimate->basis);
    print_row("Duration", "%s%s (the budget is %s)", duration, estimate->basis ? basis : "",
              budget);
}

static void print_changes(const Preflight *preflight, const Forecast *estimate)
{
    g_autofree char *reboots = estimate_describe_reboots(preflight->study, estimate);
    if (!preflight->changes_host)
        print_row("Host changes", "none");
    else if (!study_reboots(preflight->study))
        print_row("Host changes", "yes, so it needs root and consent; %s", reboots);
    else
        print_row("Host changes",
                  "yes, so it needs root, consent and --reboot; %s%s%s: one for each visit, and "
                  "one back to normal",
                  reboots, preflight->boot_method ? " by " : "",
                  preflight->boot_method ? preflight->boot_method->name : "");
}

static bool print_plan(const Preflight *preflight, const Recipe *recipe, const Forecast *estimate,
                       uint32_t seed, GStrv warnings, GError **error)
{
    const Study *study = preflight->study;
    print_row("Study", "%s%s%s", study->name, *study->title ? ": " : "", study->title);
    print_guest(preflight, recipe);
    puts("Configurations");
    for (guint i = 0; i < study->configurations->len; i++)
        if (!print_configuration(preflight, study->configurations->pdata[i], error))
            return false;
    print_schedule(study, estimate, seed);
    print_changes(preflight, estimate);
    g_auto(GStrv) losses = study_name_lost_protections(study, preflight->found);
    for (char **loss = losses; *loss; loss++)
        print_row("", "%s", *loss);
    for (char **warning = warnings; *warning; warning++)
        print_row("Warning", "%s", *warning);
    return true;
}

/* `no_boots` says why the host may not be able to reboot into the study, and may be NULL. */
static GStrv list_warnings(const Preflight *preflight, const GError *no_boots)
{
    const Facts *found = preflight->found;
    GPtrArray *warnings = texts_new();
    g_autofree char *gaps = snapshot_name_gaps(found);
    if (gaps)
        g_ptr_array_add(warnings,
                        g_strdup_printf("Unknown, since the snapshot lacks it: %s.", gaps));
    if (study_needs_smt_survey(preflight->study, found))
        texts_add_once(warnings,
                       "SMT is off now, so the guest will get more vCPUs than are shown here.");
    g_auto(GStrv) others = preflight_warnings(preflight, hypervisor_why_emulated(found));
    for (char **warning = others; *warning; warning++)
        texts_add_once(warnings, *warning);
    g_auto(GStrv) uncertain = study_name_uncertain(preflight->study);
    for (char **warning = uncertain; *warning; warning++)
        texts_add_once(warnings, *warning);
    if (no_boots)
        g_ptr_array_add(warnings, text_one_line(no_boots->message));
    return texts_end(warnings);
}

static Preflight *survey_snapshot(const Options *options, Study *study, GError **no_boots,
                                  GError **error)
{
    g_autoptr(Facts) snapshot = snapshot_load(options->snapshot, error);
    Preflight *preflight = snapshot ? preflight_for_survey(study, snapshot, error) : NULL;
    if (preflight && study_reboots(study) &&
        host_survey_check_boots(snapshot, study, options->boot_method, no_boots))
        refuse(no_boots, "A snapshot has no boot files and only part of the command line, so the "
                         "boot entries are not checked.");
    return preflight;
}

static Preflight *survey_host(const Options *options, Study *study, GError **no_boots,
                              GError **error)
{
    g_autoptr(Link) host = link_open_host(options->connect, error);
    g_autoptr(Preflight) preflight =
        host ? preflight_for_plan(study, host, options->connect, error) : NULL;
    if (!preflight)
        return NULL;
    /* Anyone may plan, though only root may be able to read how the host boots. */
    bool is_root = link_uid(host) == 0;
    if (!preflight_check_boots(preflight, options->boot_method, is_root ? error : no_boots) &&
        is_root)
        return NULL;
    return g_steal_pointer(&preflight);
}

static bool check_options(const Options *options, GError **error)
{
    static const char *const formats[] = { "text", "json", NULL };
    if (options->format && !g_strv_contains(formats, options->format))
        return refuse(error, "a plan has no format '%s'; expected text or json", options->format);
    return hypervisor_check_uri(options->connect, error) &&
           (!options->boot_method || boot_method_find(options->boot_method, error));
}

static bool plan(const Options *options, GError **error)
{
    g_autoptr(Study) study = options_load_study(options, options->arguments[0], error);
    uint32_t seed = 0;
    if (!study || !options_seed(options, &seed, error) || !check_options(options, error))
        return false;
    g_autoptr(Recipe) recipe = recipe_for_study(study, NULL, error);
    if (!recipe)
        return false;
    g_autoptr(GError) no_boots = NULL;
    g_autoptr(Preflight) preflight = options->snapshot
                                         ? survey_snapshot(options, study, &no_boots, error)
                                         : survey_host(options, study, &no_boots, error);
    if (!preflight)
        return false;
    sources_foreach(source, &preflight->sources)
        if (!options->snapshot && source->kind->check_plan &&
            !source->kind->check_plan(source, preflight->host, error))
            return false;

    const Facts *found = preflight->found;
    bool emulated = found->is_emulated ||
                    (hypervisor_why_emulated(found) && study_has_place(study, PLACE_GUEST));
    Forecast estimate = results_estimate(options, preflight, emulated);
    g_auto(GStrv) warnings = list_warnings(preflight, no_boots);
    if (g_strcmp0(options->format, "json") != 0)
        return print_plan(preflight, recipe, &estimate, seed, warnings, error);
    g_autoptr(GString) json =
        plan_to_json(preflight, &estimate, (const char *const *)warnings, error);
    return json && output_write(NULL, json, error);
}

const Subcommand plan_command = {
    .name = "plan",
    .arguments = "STUDY",
    .summary = "Check a study, and show its placement, schedule and duration",
    .examples = "  vmtax plan l1tf\n"
                "  vmtax plan my-study.xml --size full --rounds 10\n"
                "  vmtax plan l1tf --snapshot server.txt --format json\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_COLUMNS | TAKES_PLACE | TAKES_WORKLOAD |
              TAKES_SIZE | TAKES_METHOD | TAKES_PROFILES | TAKES_SNAPSHOT | TAKES_PLAN_FORMAT,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = plan,
};
