/* The online CPUs of a machine, grouped into cores and NUMA nodes. */
#pragma once

#include "base/cpuset.h"

/* A core whose node has no memory counts as part of one that has, in its package if possible. */
typedef struct {
    int node;
    int package;
    CpuSet threads;    /* the online ones */
    int cache;         /* the lowest CPU that shares its L3 cache; 0 where that is unknown */
    bool is_efficient; /* it is of the slower kind in a hybrid CPU */
} Core;

typedef struct {
    int id;
    uint64_t available_mib;
} Node;

typedef struct {
    CpuSet online;
    CpuSet isolated; /* by isolcpus=: the kernel moves no thread to or from these by itself */
    GArray *cores;   /* Core, by lowest thread */
    GArray *nodes;   /* Node, by id; at least one */
} Topology;

/* NULL if there is no such node. */
const Node *topology_find_node(const Topology *topology, int id);
/* A copy that lacks these CPUs. */
Topology topology_without(const Topology *topology, const CpuSet *cpus);
/* All threads of the cores that have any of these CPUs. */
CpuSet topology_whole_cores(const Topology *topology, const CpuSet *cpus);
void topology_clear(Topology *topology);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Topology, topology_clear)
