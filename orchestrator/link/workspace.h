/* A private directory on an agent's machine, which goes away however the run ends. */
#pragma once

#include "link/link.h"

typedef struct {
    Link *owner; /* NULL to leave its removal to the closing of that link */
    char *path;
} Workspace;

/* Made under `parent`, where what dead runs left is cleared away first. */
Workspace *workspace_new(Link *owner, const char *parent, GError **error);
void workspace_free(Workspace *workspace);
/* Removes dead runs' workspaces under `parents`, and their QEMUs. Returns the paths. */
GStrv workspace_sweep(Link *link, const char *const *parents, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)
