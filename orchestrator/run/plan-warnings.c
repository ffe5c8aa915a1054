/* The ways in which a plan falls short of its study, each as a sentence for the reader. */
#include "run/plan.h"

#include "base/base.h"
#include "host/mitigations.h"
#include "host/read-back.h"
#include "host/survey.h"
#include "host/warnings.h"

G_GNUC_PRINTF(2, 3) static void add(GPtrArray *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    texts_add_once(warnings, warning);
}

/* Takes the list. */
static void add_all(GPtrArray *warnings, GStrv sentences)
{
    for (char **sentence = sentences; *sentence; sentence++)
        texts_add_once(warnings, *sentence);
    g_strfreev(sentences);
}

static void warn_of_size(const Plan *plan, const Placement *placement, GPtrArray *warnings)
{
    g_autofree char *limit =
        g_strdup_printf("the limit of this host's libvirt and QEMU is %d", plan->limits.most_vcpus);
    if (placement->vcpus != placement->unlimited_vcpus)
        add(warnings, "The guest has %d vCPUs rather than %d, since %s.", placement->vcpus,
            placement->unlimited_vcpus,
            plan->limits.lacks_iommu ? "only a q35 machine under KVM can number its CPUs beyond 254"
                                     : limit);
    /* The vCPUs of such a node work in the other nodes' memory, which is slower. */
    for_each_struct(const GuestCell, cell, placement->cells)
        if (2 * cell->memory_mib * placement->cells->len < placement->memory_mib)
            add(warnings,
                "NUMA node %d is short of free memory, so the guest has only %" PRIu64
                " of its %" PRIu64 " MiB there.",
                cell->host_node, cell->memory_mib, placement->memory_mib);
}

static void warn_of_placement(const Plan *plan, const Facts *found, GPtrArray *warnings)
{
    for (char **clause = plan->exclusions; *clause; clause++)
        add(warnings, "%s, so the guest has its share of the others.", *clause);
    CpuSet other_kinds = cores_of_other_kinds(&plan->usable);
    g_autofree char *others = cpuset_format(&other_kinds);
    if (*others)
        add(warnings,
            "CPUs %s are on cores of another kind (hybrid efficiency cores, or with another number "
            "of threads), so the guest has its share of the others.",
            others);
    for_each(const Configuration, configuration, plan->study->configurations) {
        warn_of_size(plan, plan_placement(plan, configuration), warnings);
        if (configuration->guest.core_scheduling == SWITCH_ON &&
            !survey_get(found, SURVEY_CORE_SCHEDULING))
            add(warnings, "It is unknown whether this host's kernel has core scheduling.");
        g_autoptr(Pinning) pinning = plan_expect_pinning(plan, configuration, found, NULL);
        if (pinning && pinning->housekeeping_is_shared && !pinning->is_floating)
            add(warnings, "No core is left over, so %s.",
                study_has_place(plan->study, PLACE_GUEST)
                    ? "QEMU's own threads and vmtax share the guest's cores"
                    : "vmtax shares the workloads' cores");
    }
}

static void warn_of_workloads(const Study *study, GPtrArray *warnings)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for_each(const Workload, workload, study->workloads)
        if (workload->guest_only)
            text_append_item(names, ", ", "%s", workload->name);
    if (names->len > 0 && study_has_place(study, PLACE_HOST))
        add(warnings, "These need a guest, and are left out on the host: %s.", names->str);
    if (study->left_out)
        add(warnings, "These do not run on the guests' system, and are left out: %s.",
            study->left_out);
}

GStrv plan_warnings(const Plan *plan, const Facts *found)
{
    const Study *study = plan->study;
    const char *why_emulated = hypervisor_why_emulated(found);
    GPtrArray *warnings = texts_new();
    for_each(const char, sentence, plan->omissions)
        texts_add_once(warnings, sentence);
    if (why_emulated && study_has_place(study, PLACE_GUEST))
        add(warnings, "QEMU emulates the guest in software, since %s.", why_emulated);
    if (found->is_emulated)
        add(warnings, "The host itself is emulated in software.");
    if (plan->why_limits_unknown)
        texts_add_once(warnings, plan->why_limits_unknown);
    warn_of_placement(plan, found, warnings);
    add_all(warnings, warnings_of_duplicates(study, found));
    add_all(warnings, mitigations_name_unknown_texts(found));
    add_all(warnings, warnings_of_caveats(study, found));
    add_all(warnings, read_back_name_unverifiable(study));
    warn_of_workloads(study, warnings);
    return texts_end(warnings);
}
