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

void topology_clear(Topology *topology)
{
    g_clear_pointer(&topology->cores, g_array_unref);
    g_clear_pointer(&topology->nodes, g_array_unref);
    topology->online = (CpuSet){ 0 };
}
