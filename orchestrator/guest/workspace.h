/* A private directory for one run, which goes away however the run ends. */
#pragma once

#include "link/link.h"

typedef struct {
    char *path;
    int lock; /* held while the run lives, which tells its workspace from a dead run's */
} Workspace;

/* Made under `parent`, where what dead runs left is cleared away first. */
Workspace *workspace_new(Link *host, const char *parent, GError **error);
void workspace_free(Workspace *workspace);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)
