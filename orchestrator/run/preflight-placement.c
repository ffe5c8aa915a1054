/*
 * Where each configuration's guest goes on the host that was found. All configurations choose from
 * the same CPUs and under the same limits, so that those of one size get the same cores, in a guest
 * and on the host alike.
 */
#include "run/preflight.h"

#include "base/error.h"
#include "base/texts.h"
#include "host/huge-pages.h"
#include "host/setting.h"
#include "host/survey.h"

#include <inttypes.h>

/* No machine type takes fewer. RHEL's pc takes this many, and Debian 12's q35 288. */
#define LOWEST_VCPU_LIMIT 240

/* The CPUs that are online and of no use to the study, by cause. */
typedef struct {
    CpuSet own_cpuset;
    CpuSet libvirt_cpuset;
    CpuSet isolated;
} Exclusions;

static bool may_use_system_daemon(const Facts *found)
{
    const char *driver = survey_get(found, SURVEY_DRIVER);
    return !driver || g_str_equal(driver, "system");
}

static Exclusions find_exclusions(const Preflight *preflight)
{
    const Facts *found = preflight->found;
    bool has_host_place = study_has_place(preflight->study, PLACE_HOST);
    Exclusions excluded = { 0 };
    if (study_has_place(preflight->study, PLACE_GUEST) && may_use_system_daemon(found))
        excluded.libvirt_cpuset = survey_outside_libvirt_cpuset(found);
    /* A host that sets CPUs aside for its VMs commonly keeps all else, us too, off those. */
    if (has_host_place || cpuset_count(&excluded.libvirt_cpuset) == 0)
        excluded.own_cpuset = survey_outside_own_cpuset(found);
    /* A pinned vCPU does well on an isolated CPU. A workload's threads would all stay on one. */
    if (has_host_place)
        excluded.isolated =
            cpuset_intersection(&found->topology.isolated, &facts_full_topology(found)->online);
    return excluded;
}

static CpuSet unite(const Exclusions *excluded)
{
    CpuSet cpusets = cpuset_union(&excluded->own_cpuset, &excluded->libvirt_cpuset);
    return cpuset_union(&cpusets, &excluded->isolated);
}

/* Adds a clause for each cause. */
static void name_exclusions(const Preflight *preflight, GPtrArray *clauses)
{
    Exclusions excluded = find_exclusions(preflight);
    g_autofree char *own = cpuset_format(&excluded.own_cpuset);
    g_autofree char *libvirt = cpuset_format(&excluded.libvirt_cpuset);
    g_autofree char *isolated = cpuset_format(&excluded.isolated);
    if (*own)
        g_ptr_array_add(clauses, g_strdup_printf("vmtax runs in a cpuset without CPUs %s", own));
    if (*libvirt)
        g_ptr_array_add(clauses,
                        g_strdup_printf("libvirt's guests have a cpuset without CPUs %s", libvirt));
    if (*isolated)
        g_ptr_array_add(clauses,
                        g_strdup_printf("CPUs %s are isolated, where place host would run all its "
                                        "threads on one",
                                        isolated));
}

static bool turns_smt_off(const Study *study)
{
    for (guint i = 0; i < study->configurations->len; i++)
        if (((const Configuration *)study->configurations->pdata[i])->setting.values[KNOB_SMT] ==
            SMT_OFF)
            return true;
    return false;
}

Topology preflight_usable_topology(const Preflight *preflight)
{
    const Topology *full = facts_full_topology(preflight->found);
    Exclusions exclusions = find_exclusions(preflight);
    CpuSet excluded = unite(&exclusions);
    /* A core is of no use if the one thread that it keeps without SMT is not. */
    if (turns_smt_off(preflight->study)) {
        CpuSet survivors = topology_expect_online(full, SMT_OFF);
        CpuSet lost = cpuset_intersection(&survivors, &excluded);
        CpuSet cores = topology_whole_cores(full, &lost);
        excluded = cpuset_union(&excluded, &cores);
    }
    return topology_without(full, &excluded);
}

bool preflight_placement_needs_libvirt(const Preflight *preflight)
{
    CpuSet outside = survey_outside_libvirt_cpuset(preflight->found);
    return study_has_place(preflight->study, PLACE_GUEST) &&
           (cpuset_count(&preflight->found->topology.online) > LOWEST_VCPU_LIMIT ||
            cpuset_count(&outside) > 0);
}

/* A snapshot knows only the two families. 0 if it is unknown. */
static int find_most_vcpus(const Preflight *preflight, const char *machine)
{
    if (preflight->hypervisor &&
        cpuset_count(&facts_full_topology(preflight->found)->online) > LOWEST_VCPU_LIMIT)
        hypervisor_survey_machine(preflight->hypervisor, machine, preflight->found);
    const char *const choices[] = { machine, machine_is_q35(machine) ? NULL : "pc", NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autofree char *name = survey_name_vcpu_limit(choices[i]);
        const char *text = survey_get(preflight->found, name);
        guint64 limit = 0;
        if (text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &limit, NULL))
            return (int)limit;
    }
    return 0;
}

/* The tightest among the study's guests. Only q35 under KVM can have an IOMMU that is of use. */
static GuestLimits find_limits(const Preflight *preflight)
{
    const GPtrArray *configurations = preflight->study->configurations;
    bool is_emulated = hypervisor_why_emulated(preflight->found) != NULL;
    GuestLimits limits = { 0 };
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        if (configuration->place != PLACE_GUEST)
            continue;
        const char *machine = configuration->guest.machine;
        if (!machine)
            machine =
                sources_find(&preflight->sources, configuration->system)->original.chassis.machine;
        int most = find_most_vcpus(preflight, machine);
        if (most > 0 && (limits.most_vcpus == 0 || most < limits.most_vcpus))
            limits.most_vcpus = most;
        limits.lacks_iommu |= is_emulated || !machine_is_q35(machine);
    }
    return limits;
}

static GPtrArray *new_placements(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)placement_free);
}

/* Takes the next configuration's placement, which is NULL if it was refused. */
static bool add_placement(const Preflight *preflight, GPtrArray *placements, Placement *placement,
                          GError **error)
{
    const Configuration *configuration = preflight->study->configurations->pdata[placements->len];
    if (placement)
        g_ptr_array_add(placements, placement);
    if (placement && huge_pages_check(preflight->found, placement, error))
        return true;
    if (!guests_are_alike(&configuration->guest, &preflight->study->guest))
        fail_prefix(error, "'%s'", configuration->name);
    return false;
}

static void set_placements(Preflight *preflight, GPtrArray *placements)
{
    g_clear_pointer(&preflight->placements, g_ptr_array_unref);
    preflight->placements = g_ptr_array_ref(placements);
}

char *preflight_why_no_cores(const Preflight *preflight)
{
    g_auto(Topology) usable = preflight_usable_topology(preflight);
    if (usable.cores->len > 0)
        return NULL;
    GPtrArray *list = texts_new();
    name_exclusions(preflight, list);
    g_auto(GStrv) clauses = texts_end(list);
    g_autofree char *causes = g_strjoinv("; ", clauses);
    return g_strdup_printf(
        "no core is left to run on (%s); choose one place with --place, or start "
        "vmtax where the guests' CPUs are, as with 'systemd-run --scope "
        "--slice=machine.slice vmtax ...'",
        causes);
}

bool preflight_place(Preflight *preflight, GError **error)
{
    g_autofree char *obstacle = preflight_why_no_cores(preflight);
    if (obstacle)
        return refuse(error, "%s", obstacle);
    g_auto(Topology) usable = preflight_usable_topology(preflight);
    const GuestLimits limits = find_limits(preflight);
    const GPtrArray *configurations = preflight->study->configurations;
    g_autoptr(GPtrArray) placements = new_placements();
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        Placement *placement = placement_new(&usable, &configuration->guest, &limits, error);
        if (!add_placement(preflight, placements, placement, error))
            return false;
    }
    set_placements(preflight, placements);
    return true;
}

bool preflight_place_again(Preflight *preflight, const Topology *first, const GPtrArray *cores,
                           GError **error)
{
    const Topology *now = &preflight->found->topology;
    const Topology usable = { first->online, now->isolated, first->cores, now->nodes };
    const GPtrArray *configurations = preflight->study->configurations;
    g_autoptr(GPtrArray) placements = new_placements();
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        GuestSpec guest = configuration->guest;
        /* By the rule it would follow the memory that is available in this boot. */
        g_autoptr(GArray) cell_mib = NULL;
        if (preflight->placements) {
            const Placement *before = preflight_placement(preflight, configuration);
            guest.memory_mib = before->memory_mib;
            guest.cell_mib = cell_mib = placement_list_cell_memory(before);
        }
        Placement *placement = placement_on_cores(&usable, &guest, cores->pdata[i], error);
        if (!add_placement(preflight, placements, placement, error))
            return false;
    }
    set_placements(preflight, placements);
    return true;
}

const Placement *preflight_placement(const Preflight *preflight, const Configuration *configuration)
{
    guint index = 0;
    g_ptr_array_find(preflight->study->configurations, configuration, &index);
    return preflight->placements->pdata[index];
}

int preflight_most_vcpus(const Preflight *preflight)
{
    int most = 0;
    for (guint i = 0; i < preflight->placements->len; i++)
        most = MAX(most, ((const Placement *)preflight->placements->pdata[i])->vcpus);
    return most;
}

Pinning *preflight_pin(const Preflight *preflight, const Configuration *configuration,
                       const CpuSet *online, GError **error)
{
    Exclusions exclusions = find_exclusions(preflight);
    CpuSet excluded = unite(&exclusions);
    CpuSet usable = cpuset_difference(online, &excluded);
    return pinning_new(preflight_placement(preflight, configuration), &usable, error);
}

Pinning *preflight_pinning(const Preflight *preflight, const Configuration *configuration,
                           GError **error)
{
    Setting setting = setting_effective(&configuration->setting, preflight->found);
    CpuSet online =
        topology_expect_online(facts_full_topology(preflight->found), setting.values[KNOB_SMT]);
    return preflight_pin(preflight, configuration, &online, error);
}

CpuSet preflight_own_cpus(const Preflight *preflight, const CpuSet *housekeeping)
{
    CpuSet outside = survey_outside_own_cpuset(preflight->found);
    CpuSet beside_qemu = cpuset_difference(housekeeping, &outside);
    if (cpuset_count(&beside_qemu) > 0)
        return beside_qemu;
    CpuSet own = cpuset_difference(&preflight->found->topology.online, &outside);
    CpuSet without_guests = survey_outside_libvirt_cpuset(preflight->found);
    CpuSet apart = cpuset_intersection(&own, &without_guests);
    return cpuset_count(&apart) > 0 ? apart : own;
}

static void warn_of_size(const Preflight *preflight, const Placement *placement,
                         GPtrArray *warnings)
{
    if (placement->vcpus == placement->unlimited_vcpus)
        return;
    GuestLimits limits = find_limits(preflight);
    g_autofree char *cause =
        limits.lacks_iommu
            ? g_strdup("only a q35 machine under KVM can number its CPUs beyond 254")
            : g_strdup_printf("the limit of this host's libvirt and QEMU is %d", limits.most_vcpus);
    g_autofree char *warning = g_strdup_printf("The guest has %d vCPUs rather than %d, since %s.",
                                               placement->vcpus, placement->unlimited_vcpus, cause);
    texts_add_once(warnings, warning);
}

/* Its vCPUs then work in the other nodes' memory, which is slower. */
static void warn_of_full_nodes(const Placement *placement, GPtrArray *warnings)
{
    for (guint i = 0; i < placement->cells->len; i++) {
        const GuestCell *cell = &g_array_index(placement->cells, GuestCell, i);
        if (2 * cell->memory_mib * placement->cells->len >= placement->memory_mib)
            continue;
        g_autofree char *warning =
            g_strdup_printf("NUMA node %d is short of free memory, so the guest has only %" PRIu64
                            " of its %" PRIu64 " MiB there.",
                            cell->host_node, cell->memory_mib, placement->memory_mib);
        texts_add_once(warnings, warning);
    }
}

static void warn_of_sharing(const Preflight *preflight, const Configuration *configuration,
                            GPtrArray *warnings)
{
    g_autoptr(Pinning) pinning = preflight_pinning(preflight, configuration, NULL);
    if (!pinning || !pinning->housekeeping_is_shared)
        return;
    if (study_has_place(preflight->study, PLACE_GUEST))
        texts_add_once(
            warnings,
            "No core is left over, so QEMU's own threads and vmtax share the guest's cores.");
    else
        texts_add_once(warnings, "No core is left over, so vmtax shares the workloads' cores.");
}

void preflight_warn_of_placement(const Preflight *preflight, GPtrArray *warnings)
{
    g_autoptr(GPtrArray) clauses = texts_new();
    name_exclusions(preflight, clauses);
    g_auto(Topology) usable = preflight_usable_topology(preflight);
    CpuSet other_kinds = cores_of_other_kinds(&usable);
    g_autofree char *others = cpuset_format(&other_kinds);
    if (*others)
        g_ptr_array_add(clauses,
                        g_strdup_printf("CPUs %s are on cores of another kind (hybrid efficiency "
                                        "cores, or with another number of threads)",
                                        others));
    for (guint i = 0; i < clauses->len; i++)
        g_ptr_array_add(warnings, g_strdup_printf("%s, so the guest has its share of the others.",
                                                  (const char *)clauses->pdata[i]));

    const GPtrArray *configurations = preflight->study->configurations;
    for (guint i = 0; i < configurations->len; i++) {
        warn_of_size(preflight, preflight->placements->pdata[i], warnings);
        warn_of_full_nodes(preflight->placements->pdata[i], warnings);
        warn_of_sharing(preflight, configurations->pdata[i], warnings);
    }
}
