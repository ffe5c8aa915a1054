/* The online CPUs of a machine, grouped into cores and NUMA nodes. */
#pragma once

#include "base/cpuset.h"

typedef struct {
    int node;
    int package;
    CpuSet threads; /* the online ones */
} Core;

typedef struct {
    int id;
    uint64_t available_mib;
} Node;

typedef struct {
    CpuSet online;
    GArray *cores; /* Core, by lowest thread */
    GArray *nodes; /* Node, by id; at least one */
} Topology;

void topology_clear(Topology *topology);
