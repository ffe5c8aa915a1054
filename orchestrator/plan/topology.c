/* Questions about a Topology. Reading one from a host is the job of host/. */
#include "plan/topology.h"

#include "base/base.h"

const Node *topology_find_node(const Topology *topology, int id)
{
    for_each_struct(const Node, node, topology->nodes)
        if (node->id == id)
            return node;
    return NULL;
}

Topology topology_without(const Topology *topology, const CpuSet *cpus)
{
    Topology rest = {
        .online = cpuset_difference(&topology->online, cpus),
        .isolated = topology->isolated,
        .cores = g_array_new(false, false, sizeof(Core)),
        .nodes = g_array_copy(topology->nodes),
    };
    for (guint i = 0; i < topology->cores->len; i++) {
        Core core = g_array_index(topology->cores, Core, i);
        core.threads = cpuset_difference(&core.threads, cpus);
        if (cpuset_count(&core.threads) > 0)
            g_array_append_val(rest.cores, core);
    }
    return rest;
}

CpuSet topology_whole_cores(const Topology *topology, const CpuSet *cpus)
{
    CpuSet whole = { 0 };
    for_each_struct(const Core, core, topology->cores)
        if (cpuset_overlap(&core->threads, cpus))
            whole = cpuset_union(&whole, &core->threads);
    return whole;
}

void topology_clear(Topology *topology)
{
    g_clear_pointer(&topology->cores, g_array_unref);
    g_clear_pointer(&topology->nodes, g_array_unref);
    topology->online = (CpuSet){ 0 };
}
