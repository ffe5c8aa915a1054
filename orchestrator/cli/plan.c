/* `plan`: what a study comes to on a host, and what to warn of beforehand. */
#include "run/plan.h"
#include "base/base.h"
#include "cli/commands.h"
#include "cli/plan-json.h"
#include "cli/plan-text.h"
#include "host/read-back.h"
#include "host/setting.h"
#include "host/snapshot.h"
#include "image/source.h"
#include "run/estimate.h"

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
        return plan_text_print(plan, host.found, recipe, &estimate, seed, warnings, error);
    return plan_json_print(plan, host.found, basis, warnings, error);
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
