/* Cores and NUMA nodes from the files of /sys and /proc, which may be a guest's and so hostile. */
#pragma once

#include "plan/topology.h"

#define NODE_DIRECTORY "/sys/devices/system/node"

/* `files` is path -> content. The caller clears `topology`, after a failure too. */
bool topology_from_files(GHashTable *files, Topology *topology, GError **error);
