/* `plan`: what a study comes to on a host, as text or as a document for programs. */
#include "run/plan.h"
#include "base/base.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "host/boot-line.h"
#include "host/read-back.h"
#include "host/setting.h"
#include "host/snapshot.h"
#include "host/warnings.h"
#include "image/source.h"
#include "plan/schedule.h"
#include "run/estimate.h"
#include "run/sharing.h"
#include "wire/wire.h"

#include <math.h>

#define ROUNDS_SHOWN 5

static void append_backends(GString *text, const GuestSpec *guest)
{
    int threads = guest->io_threads == IO_THREADS_AUTO ? 1 : guest->io_threads;
    g_string_append_printf(text, ", %d I/O thread(s)", threads);
    if (guest->disk_queues)
        g_string_append_printf(text, ", %d disk queue(s)", guest->disk_queues);
    if (guest->net_queues)
        g_string_append_printf(text, ", %d network queue(s)", guest->net_queues);
    if (guest->vhost != SWITCH_AS_FOUND)
        g_string_append_printf(text, ", vhost %s", switch_names[guest->vhost]);
}

static char *describe_guest(const Plan *plan, const Configuration *configuration)
{
    const GuestSpec *guest = &configuration->guest;
    const Placement *placement = plan_placement(plan, configuration);
    const Layout *layout = plan_layout(plan, configuration);
    GString *text = g_string_new(NULL);
    if (guest_spec_has_several(guest))
        g_string_printf(text, "%d guest(s)", layout->measured);
    if (guest->neighbours)
        g_string_append_printf(text, " and %d neighbour(s) with %s load", guest->neighbours,
                               neighbour_load_names[guest->load]);
    if (text->len)
        g_string_append(text, ", each with ");
    if (placement->is_floating)
        g_string_append_printf(text, "%d %s vCPU(s)", placement->vcpus,
                               vcpu_placement_names[guest->placement]);
    else
        g_string_append_printf(text, "%d vCPU(s) on %u core(s)", placement->vcpus,
                               placement->cores->len);
    g_string_append_printf(text, ", %" PRIu64 " MiB", placement->memory_mib);
    if (guest->huge_page_mib)
        g_string_append_printf(text, " in pages of %d MiB", guest->huge_page_mib);
    if (placement->binds_memory && !placement->is_unpinned)
        g_string_append_printf(text, ", %u socket(s) each bound to a NUMA node",
                               placement->cells->len);
    g_string_append_printf(text, ", scratch disk with cache=%s and io=%s", guest->disk_cache,
                           guest->disk_io);
    append_backends(text, guest);
    const char *const named[][2] = { { "QEMU", guest->qemu },
                                     { "machine", guest->machine },
                                     { "CPU", guest->cpu_model },
                                     { "network", guest->network },
                                     { "bridge", guest->bridge } };
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (named[i][1])
            g_string_append_printf(text, ", %s %s", named[i][0], named[i][1]);
    return g_string_free(text, false);
}

static void print_guest(const Plan *plan, const Facts *found, const Recipe *recipe)
{
    const Study *study = plan->study;
    const Placement *placement = plan_placement(plan, study->baseline);
    const Topology *topology = &found->topology;
    g_autofree char *guest = describe_guest(plan, study->baseline);
    print_row("Host", "%s%s: %d threads on %u cores in %u NUMA node(s)", found->name,
              found->is_snapshot ? " (a snapshot)" : "", cpuset_count(&topology->online),
              topology->cores->len, topology->nodes->len);
    if (study_has_place(study, PLACE_GUEST))
        print_row("Guest", "%s", guest);
    g_autofree char *cores = placement->is_floating
                                 ? g_strdup("all cores of its nodes")
                                 : g_strdup_printf("%u core(s)", placement->cores->len);
    if (study_has_place(study, PLACE_HOST))
        print_row("Sandbox", "%s, %" PRIu64 " MiB where cgroups allow", cores,
                  placement->memory_mib);
    sources_foreach(source, &plan->sources) {
        g_autofree char *text = source->kind->describe(source, recipe, found->is_snapshot);
        print_row(source->kind->heading, "%s", text);
        for (guint i = 0; source->system->has_packages && i < recipe->guest_installs->len; i++) {
            const GuestInstall *install = recipe->guest_installs->pdata[i];
            print_row(i ? "" : "Profiles", "%s: %u download(s), installed in a guest%s",
                      install->name, install->downloads->len,
                      install->is_online ? " with a route out" : "");
        }
    }
}

static char *describe_cpus_of(const Plan *plan, const Facts *found,
                              const Configuration *configuration, GError **error)
{
    g_autoptr(GPtrArray) pinnings = plan_expect_pinnings(plan, configuration, found, error);
    if (!pinnings)
        return NULL;
    const Pinning *pinning = pinnings->pdata[0];
    const CpuSet taken = pinnings_cpus(pinnings);
    g_autofree char *cpus = cpuset_format(&taken);
    g_autofree char *housekeeping = cpuset_format(&pinning->housekeeping);
    return g_strdup_printf("%d %s %son CPUs %s%s, the rest on %s",
                           pinning->vcpus * (int)pinnings->len,
                           configuration->place == PLACE_GUEST ? "vCPU(s)" : "thread(s)",
                           pinning->is_floating ? "floating " : "", cpus,
                           pinning->overcommit > 1 ? " (overcommitted)" : "", housekeeping);
}

static void append_words(GString *text, const char *label, GStrv words)
{
    g_autofree char *joined = g_strjoinv(" ", words);
    if (*joined)
        text_append_item(text, ", ", "%s %s", label, joined);
}

/* What it sets, and nothing that it leaves as found. */
static GString *describe_setting(const Configuration *configuration)
{
    GString *text = g_string_new(NULL);
    const KnobValue *knobs = configuration->setting.values;
    if (configuration->place == PLACE_HOST)
        g_string_append(text, "place host");
    else if (knobs[KNOB_FLUSH] != KNOB_AS_FOUND)
        g_string_append_printf(text, "flush %s", knob_format(KNOB_FLUSH, knobs[KNOB_FLUSH]).text);
    if (knobs[KNOB_SMT] != KNOB_AS_FOUND)
        text_append_item(text, ", ", "SMT %s", knob_format(KNOB_SMT, knobs[KNOB_SMT]).text);
    plain_knob_foreach(id)
        if (knobs[id] != KNOB_AS_FOUND)
            text_append_item(text, ", ", "%s %s", knob_table[id].name,
                             knob_format(id, knobs[id]).text);
    if (configuration->host_kernel)
        text_append_item(text, ", ", "host kernel %s", configuration->host_kernel);
    append_words(text, "host", configuration->host_parameters);
    if (configuration->guest_kernel)
        text_append_item(text, ", ", "guest kernel %s", configuration->guest_kernel);
    append_words(text, "guest", configuration->guest_parameters);
    append_words(text, "guest CPU", configuration->guest_features);
    if (configuration->guest.core_scheduling != SWITCH_AS_FOUND)
        text_append_item(text, ", ", "core scheduling %s",
                         switch_names[configuration->guest.core_scheduling]);
    if (!text->len)
        g_string_append(text, "the host as found");
    return text;
}

/* Its CPUs and its guest are shown only where they are not the baseline's. */
static bool print_configuration(const Plan *plan, const Facts *found,
                                const Configuration *configuration, int width, GError **error)
{
    const Configuration *baseline = plan->study->baseline;
    g_autofree char *usual_cpus = describe_cpus_of(plan, found, baseline, error);
    g_autofree char *cpus = usual_cpus ? describe_cpus_of(plan, found, configuration, error) : NULL;
    if (!cpus)
        return false;
    g_autoptr(GString) text = describe_setting(configuration);
    if (configuration == baseline)
        g_string_prepend(text, "(baseline) ");
    if (configuration == baseline || !g_str_equal(cpus, usual_cpus))
        text_append_item(text, "; ", "%s", cpus);
    g_autofree char *guest = describe_guest(plan, configuration);
    g_autofree char *usual_guest = describe_guest(plan, baseline);
    if (configuration->place == PLACE_GUEST && !g_str_equal(guest, usual_guest))
        text_append_item(text, "; ", "%s", guest);
    const GuestKind *kind = sources_find(&plan->sources, configuration->system)->kind->guest;
    g_autofree char *sentence = kind->describe ? kind->describe(configuration) : NULL;
    if (sentence)
        text_append_item(text, "; ", "%s", sentence);
    g_autofree char *label = g_strdup_printf("  %-*s", width, configuration->name);
    print_row(label, "%s", text->str);
    return true;
}

static bool print_configurations(const Plan *plan, const Facts *found, GError **error)
{
    int width = 0;
    for_each(const Configuration, configuration, plan->study->configurations)
        width = MAX(width, (int)strlen(configuration->name));
    puts("Configurations");
    for_each(const Configuration, configuration, plan->study->configurations)
        if (!print_configuration(plan, found, configuration, width, error))
            return false;
    return true;
}

static char *trial_line(const Plan *plan, const Facts *found, const Configuration *configuration,
                        GError **error)
{
    const NormalBoot normal = boot_line_normal_of(found);
    return boot_line_for(&normal, plan->study, configuration, WIRE_TRIAL_MARKER "RUN-N", error);
}

/* The words that every trial boot gets. Those that it loses are among the host's changes. */
static bool print_trial_boots(const Plan *plan, const Facts *found, GError **error)
{
    const Configuration *baseline = plan->study->baseline;
    g_autofree char *line = trial_line(plan, found, baseline, error);
    if (!line)
        return false;
    g_auto(GStrv) words = boot_line_split(line);
    g_auto(GStrv) own = boot_line_split(found->command_line);
    g_autoptr(GString) added = g_string_new(NULL);
    for_each_text(word, words)
        if (!g_strv_contains(TEXTS(own), word) &&
            !g_strv_contains(TEXTS(baseline->host_parameters), word))
            text_append_item(added, " ", "%s", word);
    print_row("Trial boots",
              "have the host's own command line, the configuration's words, and %s; --format json "
              "has each line",
              added->str);
    return true;
}

static void print_shared_boots(const Study *study, const Sharing *sharing)
{
    guint count = study->configurations->len;
    for (guint boot = 0; boot < count; boot++) {
        g_autoptr(GString) names = g_string_new(NULL);
        int members = 0;
        for (guint i = 0; i < count; i++) {
            const Configuration *configuration = study->configurations->pdata[i];
            if (sharing->boots[i] == boot) {
                text_append_item(names, ", ", "%s", configuration->name);
                members++;
            }
        }
        if (members > 1)
            print_row("Shared boot", "of the guest, in each round: %s", names->str);
    }
}

static void print_schedule(const Study *study, const Sharing *sharing, const Forecast *estimate,
                           uint32_t seed)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for_each(const Workload, workload, study->workloads) {
        text_append_item(names, ", ", "%s", workload->name);
        if (workload->size != study->method.size)
            g_string_append_printf(names, " (at size %s)", workload_size_names[workload->size]);
    }
    print_row("Workloads", "%u at size %s: %s", study->workloads->len,
              workload_size_names[study->method.size], names->str);
    if (study->method.rounds)
        print_row("Rounds", "%d; with --seed %" PRIu32 ":", study->method.rounds, seed);
    else
        print_row("Rounds", "%d to %d, until intervals are within %g%%; with --seed %" PRIu32 ":",
                  estimate->fewest_rounds, estimate->most_rounds, study->method.precision * 100,
                  seed);

    for (int round = 1; round <= MIN(estimate->fewest_rounds, ROUNDS_SHOWN); round++) {
        g_autofree guint *order =
            schedule_visits(seed, round, sharing->boots, study->configurations->len);
        g_string_truncate(names, 0);
        for (guint i = 0; i < study->configurations->len; i++)
            text_append_item(names, ", ", "%s",
                             ((const Configuration *)study->configurations->pdata[order[i]])->name);
        g_autofree char *label = g_strdup_printf("  round %d", round);
        print_row(label, "%s", names->str);
    }
}

static void print_duration(const Plan *plan, const Forecast *estimate)
{
    g_autofree char *duration = estimate_describe(estimate);
    g_autofree char *budget = text_format_duration(plan->study->method.budget_s);
    g_autoptr(GString) text = g_string_new(duration);
    if (estimate->basis)
        g_string_append_printf(text, ", going by run %" PRId64, estimate->basis);
    if (!plan->boot_method && plan->likely_boot_method)
        g_string_append_printf(text, ", if it reboots by %s", plan->likely_boot_method->name);
    if (!estimate_exceeds_budget(estimate))
        g_string_append_printf(text, " (the budget is %s)", budget);
    print_row("Duration", "%s", text->str);
}

static bool print_plan(const Plan *plan, const Facts *found, const Recipe *recipe,
                       const Forecast *estimate, uint32_t seed, GStrv warnings, GError **error)
{
    const Study *study = plan->study;
    print_row("Study", "%s%s%s", study->name, *study->title ? ": " : "", study->title);
    print_guest(plan, found, recipe);
    if (!print_configurations(plan, found, error) ||
        (study_reboots(study) && !print_trial_boots(plan, found, error)))
        return false;
    g_auto(Sharing) sharing = sharing_plan(plan, found);
    print_shared_boots(study, &sharing);
    print_schedule(study, &sharing, estimate, seed);
    print_duration(plan, estimate);
    g_autofree char *reboots = estimate_describe_reboots(study, estimate);
    if (!plan->changes_host)
        print_row("Host changes", "none");
    else if (!study_reboots(study))
        print_row("Host changes", "yes, so it needs root and consent; %s", reboots);
    else
        print_row("Host changes",
                  "yes, so it needs root, consent and --reboot; %s%s%s: one for each visit, and "
                  "one back to normal",
                  reboots, plan->boot_method ? " by " : "",
                  plan->boot_method ? plan->boot_method->name : "");
    g_auto(GStrv) losses = warnings_of_changes(study, found);
    for (char **loss = losses; *loss; loss++)
        print_row("", "%s", *loss);
    for (char **warning = warnings; *warning; warning++)
        print_row("Warning", "%s", *warning);
    return true;
}

static json_t *describe_cpus(const CpuSet *cpus)
{
    json_t *list = json_array();
    cpuset_foreach(cpu, cpus)
        json_array_append_new(list, json_integer(cpu));
    return list;
}

static json_t *describe_cell(const GuestCell *cell, const Pinning *pinning)
{
    CpuSet allowed = cpuset_intersection(&cell->node_cpus, &pinning->guest_cpus);
    return json_pack("{s:i, s:i, s:I, s:o}", "node", cell->host_node, "vcpus", cell->vcpus,
                     "memory_mib", (json_int_t)cell->memory_mib, "allowed_cpus",
                     describe_cpus(&allowed));
}

static json_t *describe_configuration(const Configuration *configuration, const GPtrArray *pinnings)
{
    json_t *host_cpus = json_array();
    json_t *cells = json_array();
    for_each(const Pinning, each, pinnings) {
        for (int vcpu = 0; vcpu < each->vcpus; vcpu++)
            json_array_append_new(host_cpus, json_integer(each->host_cpu[vcpu]));
        for_each_struct(const GuestCell, cell, each->cells)
            if (!each->is_unpinned)
                json_array_append_new(cells, describe_cell(cell, each));
    }
    const Pinning *pinning = pinnings->pdata[0];
    int neighbours = configuration->guest.neighbours;
    int guests = configuration->place == PLACE_GUEST ? (int)pinnings->len - neighbours : 0;
    return json_pack("{s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:I, s:s, s:f, s:o, s:o, s:o}", "name",
                     json_text(configuration->name), "place", place_names[configuration->place],
                     "guests", guests, "neighbours", neighbours, "vcpus", pinning->vcpus, "sockets",
                     pinning->sockets, "threads_per_core", pinning->threads_per_core, "memory_mib",
                     (json_int_t)pinning->memory_mib, "placement",
                     vcpu_placement_names[configuration->guest.placement], "overcommit",
                     pinning->overcommit, "host_cpus", host_cpus, "housekeeping_cpus",
                     describe_cpus(&pinning->housekeeping), "cells", cells);
}

static json_t *describe_workloads(const Study *study, const RunData *basis)
{
    json_t *list = json_array();
    for_each(const Workload, workload, study->workloads) {
        json_int_t round_s = llround(estimate_workload_s(study, workload, basis));
        json_array_append_new(list, json_pack("{s:s, s:s, s:I}", "name", workload->name, "size",
                                              workload_size_names[workload->size], "round_seconds",
                                              round_s));
    }
    return list;
}

static bool print_json(const Plan *plan, const Facts *found, const RunData *basis, GStrv warnings,
                       GError **error)
{
    const Study *study = plan->study;
    g_autoptr(json_t) configurations = json_array();
    for_each(const Configuration, configuration, study->configurations) {
        g_autoptr(GPtrArray) pinnings = plan_expect_pinnings(plan, configuration, found, error);
        if (!pinnings)
            return false;
        json_t *description = describe_configuration(configuration, pinnings);
        json_array_append_new(configurations, description);
        if (!study_reboots(study))
            continue;
        g_autofree char *line = trial_line(plan, found, configuration, error);
        if (!line)
            return false;
        json_object_set_new(description, "host_command_line", json_text(line));
    }
    const Forecast estimate = estimate_study(plan, found, basis);
    g_auto(GStrv) losses = warnings_of_changes(study, found);
    g_autoptr(json_t) document = json_pack(
        "{s:i, s:o, s:b, s:I, s:i, s:I, s:b, s:o, s:o, s:O, s:o}", "schema", 1, "study",
        json_text(study->name), "from_snapshot", found->is_snapshot, "least_seconds",
        (json_int_t)estimate.least_s, "least_rounds", estimate.fewest_rounds, "budget_seconds",
        (json_int_t)study->method.budget_s, "changes_host", plan->changes_host, "lost_protections",
        json_text_array(TEXTS(losses)), "warnings", json_text_array(TEXTS(warnings)),
        "configurations", configurations, "workloads", describe_workloads(study, basis));
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
    return true;
}

/* The reference's figures for SMT off are what users compare with, and it did not pin. */
static void warn_of_pinning(const Plan *plan, const Facts *found, GPtrArray *warnings)
{
    for_each(const Configuration, configuration, plan->study->configurations) {
        g_autoptr(Pinning) pinning = plan_expect_pinning(plan, configuration, found, NULL);
        if (!pinning || configuration->place != PLACE_GUEST || pinning->overcommit <= 1 ||
            guest_spec_has_several(&configuration->guest))
            continue;
        CpuSet on_nodes = pinning_node_cpus(pinning);
        if (cpuset_equal(&on_nodes, &pinning->guest_cpus))
            continue;
        texts_add(
            warnings,
            "With SMT off, the %d vCPUs stay pinned to %d of the %d cores of their NUMA nodes. "
            "The reference L1TF study's 64 had all its 40 cores, where SMT off may cost less; "
            "to measure that, add placement=\"floating\" to the study's <guest>.",
            pinning->vcpus, cpuset_count(&pinning->guest_cpus), cpuset_count(&on_nodes));
        return;
    }
}

static GStrv list_warnings(const Plan *plan, const Facts *found, const RunData *basis)
{
    GPtrArray *warnings = texts_new();
    g_autofree char *shortfall = estimate_warn_of_budget(plan, found, basis);
    if (shortfall)
        texts_add_once(warnings, shortfall);
    g_autofree char *gaps = snapshot_name_gaps(found);
    if (gaps)
        texts_add(warnings, "Unknown, since the snapshot lacks it: %s.", gaps);
    if (setting_needs_smt_survey(plan->study, found))
        texts_add_once(warnings,
                       "SMT is off now, so the guest will get more vCPUs than are shown here.");
    g_auto(GStrv) others = plan_warnings(plan, found);
    for (char **warning = others; *warning; warning++)
        texts_add_once(warnings, *warning);
    if (study_sets_knob(plan->study, KNOB_FLUSH))
        warn_of_pinning(plan, found, warnings);
    for_each(const Configuration, configuration, plan->study->configurations) {
        if (!configuration->guest.qemu || configuration->place != PLACE_GUEST)
            continue;
        g_autofree char *warning =
            g_strdup_printf("A run executes %s on the host, with your rights. A plan does not, so "
                            "it knows neither its machine types nor its limit on vCPUs.",
                            configuration->guest.qemu);
        texts_add_once(warnings, warning);
    }
    g_auto(GStrv) uncertain = read_back_name_uncertain(plan->study);
    for (char **warning = uncertain; *warning; warning++)
        texts_add_once(warnings, *warning);
    if (plan->why_no_boots)
        texts_add_once(warnings, plan->why_no_boots);
    else if (found->is_snapshot && study_reboots(plan->study))
        texts_add_once(warnings, "A snapshot has no boot files and only part of the command line, "
                                 "so the boot entries are not checked.");
    return texts_end(warnings);
}

static const Plan *plan_on_host(const Options *options, Study *study, HostSession *host,
                                GError **error)
{
    if (options->snapshot) {
        host->found = snapshot_load(options->snapshot, error);
        return host->found ? plan_for_survey(study, host->found, options->boot_method, error)
                           : NULL;
    }
    g_autoptr(ConstPlan) plan =
        session_open(host, error) ? plan_new(study, host, options->boot_method, error) : NULL;
    if (!plan)
        return NULL;
    sources_foreach(source, &plan->sources)
        if (source->kind->check_plan && !source->kind->check_plan(source, host->link, error))
            return NULL;
    return g_steal_pointer(&plan);
}

static bool show_plan(const Options *options, GError **error)
{
    g_autoptr(Study) study = options_load_study(options, options->arguments[0], error);
    uint32_t seed = 0;
    if (!study || !options_seed(options, &seed, error))
        return false;
    bool is_json = g_strcmp0(options->format, "json") == 0;
    if (options->format && !is_json && !g_str_equal(options->format, "text"))
        return refuse(error, "a plan has no format '%s'; expected text or json", options->format);
    if (!hypervisor_check_uri(options->connect, error) ||
        (options->boot_method && !boot_method_find(options->boot_method, error)))
        return false;
    g_autoptr(Recipe) recipe = recipe_for_study(study, NULL, error);
    g_auto(HostSession) host = session_new(options->connect, NULL, 0);
    g_autoptr(ConstPlan) plan = recipe ? plan_on_host(options, study, &host, error) : NULL;
    if (!plan)
        return false;
    g_autofree char *store = options_store_path(options);
    g_autoptr(RunData) basis = estimate_load_basis(store, plan, host.found);
    Forecast estimate = estimate_study(plan, host.found, basis);
    g_auto(GStrv) warnings = list_warnings(plan, host.found, basis);
    if (!is_json)
        return print_plan(plan, host.found, recipe, &estimate, seed, warnings, error);
    return print_json(plan, host.found, basis, warnings, error);
}

const Subcommand plan_command = {
    .name = "plan",
    .arguments = "STUDY",
    .summary = "Check a study, and show its placement, schedule and duration",
    .examples = "  vmtax plan l1tf\n"
                "  vmtax plan my-study.xml --size full --rounds 10\n"
                "  vmtax plan l1tf --snapshot server.txt --format json\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_COLUMNS | TAKES_PLACE | TAKES_WORKLOAD |
              TAKES_SIZE | TAKES_METHOD | TAKES_PROFILES | TAKES_SNAPSHOT | TAKES_PLAN_FORMAT |
              TAKES_ADDITIONS,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = show_plan,
};
