/* Questions about a Topology. Reading one from a host is the job of host/. */
#include "plan/topology.h"

const Node *topology_find_node(const Topology *topology, int id)
{
    for (guint i = 0; i < topology->nodes->len; i++) {
        const Node *node = &g_array_index(topology->nodes, Node, i);
        if (node->id == id)
            return node;
    }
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
    for (guint i = 0; i < topology->cores->len; i++) {
        const CpuSet *threads = &g_array_index(topology->cores, Core, i).threads;
        if (cpuset_overlap(threads, cpus))
            whole = cpuset_union(&whole, threads);
    }
    return whole;
}

void topology_clear(Topology *topology)
{
    g_clear_pointer(&topology->cores, g_array_unref);
    g_clear_pointer(&topology->nodes, g_array_unref);
    topology->online = (CpuSet){ 0 };
}
