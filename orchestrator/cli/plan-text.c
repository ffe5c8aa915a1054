#include "cli/plan-text.h"

#include "base/base.h"
#include "cli/terminal.h"
#include "host/boot-line.h"
#include "host/warnings.h"
#include "image/source.h"
#include "plan/schedule.h"
#include "run/sharing.h"
#include "wire/wire.h"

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

char *plan_text_trial_line(const Plan *plan, const Facts *found, const Configuration *configuration,
                           GError **error)
{
    const NormalBoot normal = boot_line_normal_of(found);
    return boot_line_for(&normal, plan->study, configuration, WIRE_TRIAL_MARKER "RUN-N", error);
}

/* The words that every trial boot gets. Those that it loses are among the host's changes. */
static bool print_trial_boots(const Plan *plan, const Facts *found, GError **error)
{
    const Configuration *baseline = plan->study->baseline;
    g_autofree char *line = plan_text_trial_line(plan, found, baseline, error);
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

bool plan_text_print(const Plan *plan, const Facts *found, const Recipe *recipe,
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
