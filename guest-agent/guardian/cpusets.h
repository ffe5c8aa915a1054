/*
 * The host's cpusets. Cgroup v1 takes a CPU that goes offline out of each cpuset, and never gives
 * it back. A child cpuset that is made meanwhile copies its parent's shrunken list. Such a child is
 * in no journal, and is known by that equal list.
 */
#pragma once

#include "guardian/kernel-files.h"

/* Where the cpusets are, and what their files are called. */
typedef struct {
    char top[256];
    bool is_v1;
    const char *list_name;
    const char *effective_name;
} CpusetFiles;

CpusetFiles cpusets_find(void);
/* Appends, as wire texts, the list of CPUs of each cgroup v1 cpuset but the top, parents first. */
void cpusets_list(Buffer *paths);
/* Whether the cpuset at `path` has CPUs, and the same ones as its parent. */
bool cpusets_match_parent(const char *path);
/* Gives each of these its parent's list, with lines of a report. False if one differs. */
bool cpusets_widen(const Buffer *child_cpusets, Buffer *changes, Buffer *findings);
