#include "run/plan.h"

#include "base/base.h"
#include "host/boot-line.h"
#include "host/capacity.h"
#include "host/core-scheduling.h"
#include "host/feasibility.h"
#include "host/knob-fit.h"
#include "host/mitigations.h"
#include "host/setting.h"
#include "host/snapshot.h"
#include "host/survey.h"
#include "link/lab.h"
#include "run/hardware.h"
#include "run/takeover.h"
#include "study/study.h"

/* No machine type takes fewer. RHEL's pc takes this many, and Debian 12's q35 288. */
#define LOWEST_VCPU_LIMIT 240

static Plan *begin(const Study *study)
{
    Plan *plan = g_new0(Plan, 1);
    plan->study = study;
    plan->sources = sources_of_study(study);
    plan->layouts = g_ptr_array_new_with_free_func((GDestroyNotify)layout_free);
    plan->omissions = texts_new();
    return plan;
}

/* Takes the plan, and gives it back only if it was made whole. */
static const Plan *finish(Plan *plan, const Facts *found, bool is_whole)
{
    if (!is_whole) {
        plan_free(plan);
        return NULL;
    }
    plan->is_emulated = found->is_emulated || (study_has_place(plan->study, PLACE_GUEST) &&
                                               hypervisor_why_emulated(found));
    return plan;
}

void plan_free(const Plan *plan)
{
    if (!plan)
        return;
    Plan *own = (Plan *)plan;
    g_strfreev(own->exclusions);
    topology_clear(&own->usable);
    g_ptr_array_unref(own->layouts);
    g_ptr_array_unref(own->omissions);
    g_free(own->why_limits_unknown);
    g_free(own->why_no_boots);
    g_free(own);
}

/* `format` has a "%s" for the list of CPUs. */
static void exclude(Plan *plan, GPtrArray *clauses, CpuSet cpus, const char *format)
{
    g_autofree char *list = cpuset_format(&cpus);
    if (*list)
        g_ptr_array_add(clauses, g_strdup_printf(format, list));
    plan->excluded = cpuset_union(&plan->excluded, &cpus);
}

static void find_exclusions(Plan *plan, const Facts *found)
{
    const char *driver = survey_get(found, SURVEY_DRIVER);
    bool has_host_place = study_has_place(plan->study, PLACE_HOST);
    CpuSet not_libvirts = { 0 };
    if (study_has_place(plan->study, PLACE_GUEST) && (!driver || g_str_equal(driver, "system")))
        not_libvirts = survey_outside_libvirt_cpuset(found);
    GPtrArray *clauses = texts_new();
    plan->excluded = (CpuSet){ 0 };
    /* A host that sets CPUs aside for its VMs commonly keeps all else, us too, off those. */
    if (has_host_place || cpuset_count(&not_libvirts) == 0)
        exclude(plan, clauses, survey_outside_own_cpuset(found),
                "vmtax runs in a cpuset without CPUs %s");
    exclude(plan, clauses, not_libvirts, "libvirt's guests have a cpuset without CPUs %s");
    /* A pinned vCPU does well on an isolated CPU. A workload's threads would all stay on one. */
    CpuSet isolated =
        cpuset_intersection(&found->topology.isolated, &facts_full_topology(found)->online);
    if (has_host_place)
        exclude(plan, clauses, isolated,
                "CPUs %s are isolated, where place host would run all its threads on one");
    else if (study_has_floating_vcpus(plan->study))
        exclude(plan, clauses, isolated, "CPUs %s are isolated, where no vCPU could float");
    g_strfreev(plan->exclusions);
    plan->exclusions = texts_end(clauses);
}

/* Refuses a study for which cpusets and isolation leave no core at all. */
static bool find_usable_cores(Plan *plan, const Facts *found, GError **error)
{
    find_exclusions(plan, found);
    const Topology *full = facts_full_topology(found);
    CpuSet survivors = topology_expect_online(full, SMT_OFF);
    CpuSet lost = cpuset_intersection(&survivors, &plan->excluded);
    CpuSet lost_cores = topology_whole_cores(full, &lost);
    CpuSet unusable = plan->excluded;
    /* A core is of no use if the one thread that it keeps without SMT is not. */
    for_each(const Configuration, configuration, plan->study->configurations)
        if (configuration->setting.values[KNOB_SMT] == SMT_OFF)
            unusable = cpuset_union(&unusable, &lost_cores);
    topology_clear(&plan->usable);
    plan->usable = topology_without(full, &unusable);
    g_autofree char *causes = g_strjoinv("; ", plan->exclusions);
    return plan->usable.cores->len > 0 ||
           refuse(error,
                  "no core is left to run on (%s); choose one place with --place, or start vmtax "
                  "where the guests' CPUs are, as with 'systemd-run --scope --slice=machine.slice "
                  "vmtax ...'",
                  causes);
}

/* A snapshot knows only the two families. 0 if it is unknown. */
static int find_most_vcpus(HostSession *host, const char *machine)
{
    if (host->hypervisor &&
        cpuset_count(&facts_full_topology(host->found)->online) > LOWEST_VCPU_LIMIT)
        hypervisor_survey_machine(host->hypervisor, machine, host->found);
    const char *const choices[] = { machine, original_machine_is_q35(machine) ? NULL : "pc", NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autofree char *name = survey_name_vcpu_limit(choices[i]);
        const char *text = survey_get(host->found, name);
        guint64 limit = 0;
        if (text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &limit, NULL))
            return (int)limit;
    }
    return 0;
}

/* Only q35 under KVM can have an IOMMU that is of use. */
static GuestLimits find_limits(const Plan *plan, HostSession *host)
{
    GuestLimits limits = { 0 };
    for_each(const Configuration, configuration, plan->study->configurations) {
        if (configuration->place != PLACE_GUEST)
            continue;
        const char *machine = hardware_machine(plan, configuration);
        const char *qemu = host->claim && host->hypervisor ? configuration->guest.qemu : NULL;
        int most =
            qemu ? hypervisor_ask_most_vcpus(host->hypervisor, qemu, text_or(machine, "q35"), NULL)
                 : find_most_vcpus(host, machine);
        if (most > 0 && (limits.most_vcpus == 0 || most < limits.most_vcpus))
            limits.most_vcpus = most;
        limits.lacks_iommu |=
            hypervisor_why_emulated(host->found) || !original_machine_is_q35(machine);
    }
    return limits;
}

/* Takes the next configuration's layout, which is NULL if it was refused. */
static bool add_layout(Plan *plan, const Facts *found, Layout *layout, GError **error)
{
    const Configuration *configuration = plan->study->configurations->pdata[plan->layouts->len];
    if (layout)
        g_ptr_array_add(plan->layouts, layout);
    if (layout && capacity_check_huge_pages(found, layout, error))
        return true;
    if (!guests_are_alike(&configuration->guest, &plan->study->guest))
        fail_prefix(error, "'%s'", configuration->name);
    return false;
}

static bool place(Plan *plan, HostSession *host, GError **error)
{
    if (!find_usable_cores(plan, host->found, error))
        return false;
    plan->limits = find_limits(plan, host);
    g_ptr_array_set_size(plan->layouts, 0);
    for_each(const Configuration, configuration, plan->study->configurations) {
        Layout *layout = layout_new(&plan->usable, &configuration->guest, &plan->limits, error);
        if (!add_layout(plan, host->found, layout, error))
            return false;
    }
    return true;
}

/* Refuses a study that needs that place. */
static bool go_without_host_place(Plan *plan, Study *study, const char *obstacle, GError **error)
{
    g_autofree char *dropped = study_drop_optional_host(study);
    if (!dropped)
        return refuse(error, "%s", obstacle);
    texts_add(plan->omissions, "The study goes without %s: %s.", dropped, obstacle);
    return study_settle_systems(study, error);
}

static bool fit_and_place(Plan *plan, Study *study, HostSession *host, GError **error)
{
    g_autoptr(GError) no_cores = NULL;
    if (!find_usable_cores(plan, host->found, &no_cores) &&
        !go_without_host_place(plan, study, no_cores->message, error))
        return false;
    return place(plan, host, error);
}

static bool check_sandbox(Plan *plan, Study *study, HostSession *host, GError **error)
{
    if (!study_has_place(study, PLACE_HOST))
        return true;
    const char *obstacle = sources_find(&plan->sources, SYSTEM_DEFAULT)->kind->why_no_sandbox;
    if (!obstacle) {
        if (host->link && !session_survey_sandbox(host, error))
            return false;
        obstacle = survey_get(host->found, SURVEY_SANDBOX);
    }
    return !obstacle || g_str_equal(obstacle, SURVEY_YES) ||
           go_without_host_place(plan, study, obstacle, error);
}

static bool check_study(Plan *plan, Study *study, HostSession *host, GError **error)
{
    /* Anyone may plan what only root can run. */
    bool is_privileged = !host->claim || link_uid(host->link) == 0;
    if (!feasibility_drop_unused_mitigations(study, host->found, error) ||
        !core_scheduling_fit(study, host->link, host->found, plan->omissions, error) ||
        !knob_fit_drop_configurations(study, host->found, hypervisor_why_emulated(host->found),
                                      plan->omissions, error) ||
        !feasibility_check(study, host->found, is_privileged, error) ||
        !check_sandbox(plan, study, host, error) || !sources_check_named(&plan->sources, error))
        return false;
    plan->changes_host = setting_changes_host(study, host->found);
    return true;
}

/* Whether the host is so large, or libvirt so confined, that libvirt must be asked first. */
static bool placement_needs_libvirt(const Study *study, const Facts *found)
{
    CpuSet outside = survey_outside_libvirt_cpuset(found);
    return study_has_place(study, PLACE_GUEST) &&
           (cpuset_count(&found->topology.online) > LOWEST_VCPU_LIMIT ||
            cpuset_count(&outside) > 0);
}

static bool connect_for_run(Plan *plan, HostSession *host, GError **error)
{
    if (!study_has_place(plan->study, PLACE_GUEST))
        return true;
    if (!session_connect(host, error))
        return false;
    const char *why_emulated = host->hypervisor->why_emulated;
    knob_foreach(id)
        if (why_emulated && knob_table[id].is_for_guests && study_sets_knob(plan->study, id))
            return refuse(error, "%s acts only on KVM guests, and %s", knob_title(id),
                          why_emulated);
    return takeover_clear_guests(host->hypervisor, error) &&
           sources_survey(&plan->sources, host->hypervisor, error) &&
           hardware_survey_qemus(plan, host->hypervisor, error);
}

/* What can be refused without libvirt is refused before libvirt is started. */
static bool place_for_run(Plan *plan, Study *study, HostSession *host, GError **error)
{
    return (placement_needs_libvirt(study, host->found) ||
            fit_and_place(plan, study, host, error)) &&
           connect_for_run(plan, host, error) && fit_and_place(plan, study, host, error);
}

/* Connecting can take seconds, so a plan that is only shown does it where the answer matters. */
static bool place_to_show(Plan *plan, Study *study, HostSession *host, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (host->link && !host->hypervisor && placement_needs_libvirt(study, host->found) &&
        session_connect(host, &problem))
        sources_survey(&plan->sources, host->hypervisor, NULL);
    if (problem)
        plan->why_limits_unknown =
            g_strdup_printf("libvirt's limits are unknown, so a run may have a smaller guest: %s.",
                            problem->message);
    return fit_and_place(plan, study, host, error);
}

/* Chooses the method, and tries the making of each configuration's boot entry. */
static bool check_boots(Plan *plan, const HostSession *host, const char *name, GError **error)
{
    if (host->is_lab && host->claim && !lab_check_unattended(link_lab(host->link), error))
        return false;
    g_autoptr(BootFacts) facts = boot_facts_read(host->link, error);
    plan->boot_method =
        facts ? boot_method_for_study(name, facts, plan->study, host->found, error) : NULL;
    if (!plan->boot_method)
        return false;
    const NormalBoot normal = boot_line_normal_of(host->found);
    for_each(const Configuration, configuration, plan->study->configurations) {
        const char *kernel = boot_line_kernel_for(&normal, configuration);
        g_autofree char *line = boot_line_for(&normal, plan->study, configuration, "", error);
        g_auto(BootOrder) order = { 0 };
        if (!line || !plan->boot_method->describe(facts, kernel, line, &order, error))
            return false;
    }
    return boot_facts_check_no_autostart(facts, error);
}

/*
 * As boot_method_for_study(), by what a survey knows. Refuses a study that each boot method, or
 * `only` that one, is known to fail.
 */
static const BootMethod *choose_surveyed_boots(const Facts *survey, const Study *study,
                                               const char *only, GError **error)
{
    const BootMethod *last_resort = NULL;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (const BootMethod *const *method = boot_methods; *method; method++) {
        if (only && !g_str_equal(only, (*method)->name))
            continue;
        g_autofree char *name = g_strconcat(SURVEY_BOOT_PREFIX, (*method)->name, NULL);
        const char *verdict = text_or(survey_get(survey, name), SURVEY_YES);
        g_autoptr(GError) reason = NULL;
        if (!g_str_has_prefix(verdict, SURVEY_YES))
            g_string_append_printf(reasons, "; %s: %s", (*method)->name, verdict);
        else if ((*method)->check_study && !(*method)->check_study(study, survey, &reason))
            g_string_append_printf(reasons, "; %s: %s", (*method)->name, reason->message);
        else if (g_str_equal(verdict, SURVEY_YES))
            return *method;
        else if (!last_resort)
            last_resort = *method;
    }
    if (!last_resort)
        refuse(error, "The study needs other boots of the host, and could not have them%s",
               reasons->str);
    return last_resort;
}

/* Only root can read how the host boots, so for anyone else who plans an obstacle is a warning. */
static bool plan_boots(Plan *plan, const HostSession *host, const char *name, GError **error)
{
    if (!study_reboots(plan->study))
        return !name || boot_method_find(name, error);
    if (host->link && link_uid(host->link) == 0)
        return check_boots(plan, host, name, error);
    g_autoptr(GError) obstacle = NULL;
    if (host->link)
        check_boots(plan, host, name, &obstacle);
    else
        plan->likely_boot_method = choose_surveyed_boots(host->found, plan->study, name, &obstacle);
    if (!plan->likely_boot_method)
        plan->likely_boot_method = name ? boot_method_find(name, NULL) : boot_methods[0];
    plan->why_no_boots = obstacle ? text_one_line(obstacle->message) : NULL;
    return true;
}

const Plan *plan_new(Study *study, HostSession *host, const char *boot_method, GError **error)
{
    Plan *plan = begin(study);
    bool is_whole = check_study(plan, study, host, error) &&
                    (host->claim ? place_for_run(plan, study, host, error)
                                 : place_to_show(plan, study, host, error)) &&
                    hardware_check(plan, host, error) && plan_boots(plan, host, boot_method, error);
    return finish(plan, host->found, is_whole);
}

const Plan *plan_for_survey(Study *study, const Facts *survey, const char *boot_method,
                            GError **error)
{
    /* A session without a link adds nothing to its survey. */
    const Plan *plan =
        plan_new(study, &(HostSession){ .found = (Facts *)survey }, boot_method, error);
    if (!plan)
        snapshot_explain_refusal(survey, error);
    return plan;
}

const Plan *plan_revise(const Plan *plan, HostSession *host, GError **error)
{
    Plan *revised = begin(plan->study);
    revised->sources = plan->sources;
    revised->changes_host = plan->changes_host;
    revised->boot_method = plan->boot_method;
    for_each(const char, sentence, plan->omissions)
        texts_add_once(revised->omissions, sentence);
    return finish(revised, host->found, place(revised, host, error));
}

/* The caller frees the guest's `cell_mib`. */
static void keep_memory(const ConfigurationSpec *recorded, GuestSpec *guest)
{
    guest->memory_mib = (uint64_t)recorded->memory_mib;
    guest->cell_mib = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < recorded->cell_count; i++)
        g_array_append_vals(guest->cell_mib, &recorded->cells[i].memory_mib, 1);
}

void plan_keep_memory(const RunSpec *spec, Study *study)
{
    for (guint i = 0; i < MIN(study->configurations->len, spec->configuration_count); i++)
        keep_memory(&spec->configurations[i],
                    &((Configuration *)study->configurations->pdata[i])->guest);
}

/* A trial boot may show fewer CPUs, so the cores are the normal boot's. The nodes are its own. */
static Topology recall_topology(const RunSpec *spec, const Topology *now)
{
    Topology topology = { .isolated = now->isolated,
                          .cores = g_array_new(false, false, sizeof(Core)),
                          .nodes = g_array_copy(now->nodes) };
    for (guint i = 0; i < spec->host_core_count; i++) {
        const CoreRecord *recorded = &spec->host_cores[i];
        Core core = { .node = recorded->node, .package = recorded->package };
        cpuset_parse(text_or(recorded->threads, ""), &core.threads, NULL);
        for_each_struct(const Core, seen, now->cores)
            core.is_efficient |=
                seen->is_efficient && cpuset_overlap(&seen->threads, &core.threads);
        topology.online = cpuset_union(&topology.online, &core.threads);
        g_array_append_val(topology.cores, core);
    }
    return topology;
}

/* An array of Core, or NULL if any is missing. */
static GArray *recall_cores(const char *const *lists, const Topology *topology)
{
    g_autoptr(GArray) cores = g_array_new(false, false, sizeof(Core));
    guint count = 0;
    for (; lists && lists[count]; count++) {
        CpuSet threads = { 0 };
        cpuset_parse(lists[count], &threads, NULL);
        for_each_struct(const Core, core, topology->cores)
            if (cpuset_equal(&core->threads, &threads))
                g_array_append_vals(cores, core, 1);
    }
    return count > 0 && cores->len == count ? g_steal_pointer(&cores) : NULL;
}

static bool place_as_recorded(Plan *plan, const Facts *found, const RunSpec *spec, GError **error)
{
    find_exclusions(plan, found);
    plan->usable = recall_topology(spec, &found->topology);
    for (guint i = 0; i < plan->study->configurations->len; i++) {
        g_autoptr(GArray) cores = i < spec->configuration_count
                                      ? recall_cores(spec->configurations[i].cores, &plan->usable)
                                      : NULL;
        if (!cores)
            return fail(error, "the run did not record which cores its guest had");
        GuestSpec guest = ((const Configuration *)plan->study->configurations->pdata[i])->guest;
        keep_memory(&spec->configurations[i], &guest);
        int count = MAX(spec->configurations[i].guests, 1);
        Layout *layout = layout_on_cores(&plan->usable, &guest, cores, count, error);
        g_array_unref(guest.cell_mib);
        if (!add_layout(plan, found, layout, error))
            return false;
    }
    return true;
}

const Plan *plan_for_boot(const Study *study, HostSession *host, const RunSpec *spec,
                          GError **error)
{
    Plan *plan = begin(study);
    plan->changes_host = true;
    plan->boot_method = boot_method_find(text_or(spec->boot_method, ""), error);
    bool is_whole = plan->boot_method && connect_for_run(plan, host, error) &&
                    setting_survey_smt(host->link, host->guardian, study, host->found, error) &&
                    place_as_recorded(plan, host->found, spec, error);
    return finish(plan, host->found, is_whole);
}

const Layout *plan_layout(const Plan *plan, const Configuration *configuration)
{
    guint position = 0;
    g_ptr_array_find(plan->study->configurations, configuration, &position);
    return plan->layouts->pdata[position];
}

GPtrArray *plan_pin_all(const Plan *plan, const Configuration *configuration, const CpuSet *online,
                        GError **error)
{
    CpuSet usable = cpuset_difference(online, &plan->excluded);
    return layout_pin(plan_layout(plan, configuration), &usable, error);
}

GPtrArray *plan_expect_pinnings(const Plan *plan, const Configuration *configuration,
                                const Facts *found, GError **error)
{
    Setting setting = setting_effective(&configuration->setting, found);
    CpuSet online = topology_expect_online(facts_full_topology(found), setting.values[KNOB_SMT]);
    return plan_pin_all(plan, configuration, &online, error);
}

const Placement *plan_placement(const Plan *plan, const Configuration *configuration)
{
    return plan_layout(plan, configuration)->guests->pdata[0];
}

Pinning *plan_pin(const Plan *plan, const Configuration *configuration, const CpuSet *online,
                  GError **error)
{
    g_autoptr(GPtrArray) all = plan_pin_all(plan, configuration, online, error);
    return all ? g_ptr_array_steal_index(all, 0) : NULL;
}

Pinning *plan_expect_pinning(const Plan *plan, const Configuration *configuration,
                             const Facts *found, GError **error)
{
    g_autoptr(GPtrArray) all = plan_expect_pinnings(plan, configuration, found, error);
    return all ? g_ptr_array_steal_index(all, 0) : NULL;
}
