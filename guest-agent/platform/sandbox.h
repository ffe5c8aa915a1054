/* A confined second agent on a Linux host, for place `host`. docs/host-place.md has the promises.
 */
#pragma once

#include "platform/platform.h"

typedef struct {
    const char *root;      /* the image's files; "" for a trial with none */
    const char *workspace; /* an empty directory for the scratch files, removed at the end */
    int64_t id;            /* the user and group that root becomes; others stay who they are */
    int64_t memory_mib;    /* 0 for no limit */
} SandboxSpec;

typedef struct {
    int pid; /* of its process 1; 0 while there is no sandbox */
    Buffer workspace;
    Buffer cgroup; /* empty where memory is not limited */
} Sandbox;

/* Its agent then reads our standard input, so we must not. On failure, `reason` says why. */
bool platform_sandbox_start(const SandboxSpec *spec, Sandbox *sandbox, Buffer *reason);
/* Waits until it ends or its link closes. Then leaves none of its processes or files. */
void platform_sandbox_supervise(Sandbox *sandbox);
/* Removes the cgroups of supervisors that were killed. */
void platform_sandbox_sweep(void);
