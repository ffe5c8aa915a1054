#include "host/survey.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "host/environment.h"
#include "host/knob-fit.h"
#include "host/process.h"

#define PROCESS_NODES_PATTERN "^Mems_allowed_list:\t(.*)$"

/* Under cgroup v2 and v1, with systemd and without. */
static const struct {
    const char *cpus;
    const char *nodes;
} libvirt_cpusets[] = {
    { "/sys/fs/cgroup/machine.slice/cpuset.cpus.effective",
      "/sys/fs/cgroup/machine.slice/cpuset.mems.effective" },
    { "/sys/fs/cgroup/machine/cpuset.cpus.effective",
      "/sys/fs/cgroup/machine/cpuset.mems.effective" },
    { "/sys/fs/cgroup/cpuset/machine.slice/cpuset.cpus",
      "/sys/fs/cgroup/cpuset/machine.slice/cpuset.mems" },
    { "/sys/fs/cgroup/cpuset/machine/cpuset.cpus", "/sys/fs/cgroup/cpuset/machine/cpuset.mems" },
};

static const char *const huge_page_patterns[] = {
    (NODE_DIRECTORY "/node[0-9]*/hugepages/hugepages-*/nr_hugepages"),
    (NODE_DIRECTORY "/node[0-9]*/hugepages/hugepages-*/free_hugepages"),
    "/sys/kernel/mm/hugepages/hugepages-*/nr_hugepages",
    "/sys/kernel/mm/hugepages/hugepages-*/free_hugepages",
    NULL,
};

/* The kernel cuts a request for every CPU down to those that the agent's cpuset has. */
static bool read_own_cpuset(Link *host, Facts *found, GError **error)
{
    /* On a host that shows other CPUs than it has, none is known to be forbidden. */
    if (!link_set_cpus(host, &found->topology.online, NULL))
        return interrupt_check(error);
    g_autofree char *cpus = process_read_field(host, "self", "status", PROCESS_CPUS_PATTERN, error);
    if (!cpus)
        return false;
    survey_set(found, SURVEY_OWN_CPUS, cpus);
    /* A kernel without cpusets has no such line. */
    g_autofree char *nodes =
        process_read_field(host, "self", "status", PROCESS_NODES_PATTERN, NULL);
    if (nodes)
        survey_set(found, SURVEY_OWN_NODES, nodes);
    return true;
}

Facts *survey_read(Link *host, GError **error)
{
    g_auto(GStrv) facts = facts_list_patterns();
    const char *const *lists[] = { TEXTS(facts), environment_patterns, knob_fit_patterns,
                                   huge_page_patterns };
    GPtrArray *all = texts_new();
    for_each_row(list, lists)
        for_each_text(pattern, *list)
            texts_add_once(all, pattern);
    for_each_row(cpuset, libvirt_cpusets) {
        texts_add_once(all, cpuset->cpus);
        texts_add_once(all, cpuset->nodes);
    }
    texts_add_once(all, SURVEY_V1_CPUSET);
    g_auto(GStrv) patterns = texts_end(all);

    g_autoptr(GHashTable) files = link_read_files(host, TEXTS(patterns), error);
    g_autoptr(Facts) found = files ? facts_from_files(files, error) : NULL;
    if (found && read_own_cpuset(host, found, error))
        return g_steal_pointer(&found);
    return null_after(fail_prefix(error, "cannot read the kernel's state"));
}

const char *survey_get(const Facts *found, const char *name)
{
    return g_hash_table_lookup(found->files, name);
}

void survey_set(Facts *found, const char *name, const char *value)
{
    g_hash_table_insert(found->files, g_strdup(name), g_strdup(value));
}

/* A cpuset whose list is absent or empty forbids nothing. */
static CpuSet find_outside(const Facts *found, const char *cpus_name, const char *nodes_name)
{
    CpuSet cpus, nodes;
    CpuSet outside = { 0 };
    if (sysfs_read_cpus(found->files, cpus_name, &cpus, NULL) && cpuset_count(&cpus) > 0)
        outside = cpuset_difference(&found->topology.online, &cpus);

    /* A sibling that was offline is in no cpuset's list, and is taken to go with its core. */
    const Topology *full = facts_full_topology(found);
    CpuSet cores = topology_whole_cores(full, &outside);
    CpuSet siblings = cpuset_difference(&cores, &found->topology.online);
    outside = cpuset_union(&outside, &siblings);

    if (!sysfs_read_cpus(found->files, nodes_name, &nodes, NULL) || cpuset_count(&nodes) == 0)
        return outside;
    for_each_struct(const Core, core, full->cores)
        if (full->nodes->len > 1 && !cpuset_has(&nodes, core->node))
            outside = cpuset_union(&outside, &core->threads);
    return outside;
}

CpuSet survey_outside_own_cpuset(const Facts *found)
{
    return find_outside(found, SURVEY_OWN_CPUS, SURVEY_OWN_NODES);
}

CpuSet survey_outside_libvirt_cpuset(const Facts *found)
{
    for_each_row(cpuset, libvirt_cpusets)
        if (survey_get(found, cpuset->cpus))
            return find_outside(found, cpuset->cpus, cpuset->nodes);
    return (CpuSet){ 0 };
}

char *survey_name_vcpu_limit(const char *machine)
{
    if (!machine || g_str_equal(machine, "q35"))
        return g_strdup(SURVEY_MOST_VCPUS);
    return g_strconcat(SURVEY_MOST_VCPUS ".", machine, NULL);
}
