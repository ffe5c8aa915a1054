/* Cores and NUMA nodes from the files of /sys and /proc, which may be a guest's and so hostile. */
#pragma once

#include "plan/topology.h"

#define NODE_DIRECTORY "/sys/devices/system/node"
#define ISOLATED_CPUS_PATH "/sys/devices/system/cpu/isolated"
#define EFFICIENT_CPUS_PATH "/sys/devices/cpu_atom/cpus"
#define LOW_POWER_CPUS_PATH "/sys/devices/cpu_lowpower/cpus"

/* `files` is path -> content. The caller clears `topology`, after a failure too. */
bool sysfs_read_topology(GHashTable *files, Topology *topology, GError **error);
/* The list in one of the files. An absent file is an empty list. */
bool sysfs_read_cpus(GHashTable *files, const char *path, CpuSet *cpus, GError **error);
