/* What the files of the sandbox share among themselves. */
#pragma once

#include "platform/sandbox.h"

/* Of the sandbox's first process, until it becomes the agent: where it says why it failed. */
#define SANDBOX_REPORT_FD 3

/* Unless `succeeded`, reports the action with errno and ends that process. */
void sandbox_require(bool succeeded, const char *action, const char *object);
/* Builds the file tree in our own mount namespace, and makes it the root. */
void sandbox_enter_tree(const SandboxSpec *spec, const char *scratch);
/* Read-only, and showing the network namespace that we are in. */
void sandbox_mount_sysfs(const char *target);

/* Moves the process to a new cgroup with that limit, or else leaves `cgroup` empty. */
void sandbox_limit_memory(int pid, int64_t memory_mib, Buffer *cgroup);
