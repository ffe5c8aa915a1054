#include "link/workspace.h"

#include "link/transport.h"

GStrv workspace_sweep(Link *link, const char *const *parents, GError **error)
{
    return link_call_with_texts(link, WIRE_SWEEP, parents, error);
}

Workspace *workspace_new(Link *owner, const char *parent, GError **error)
{
    g_auto(GStrv) swept = workspace_sweep(owner, (const char *[]){ parent, NULL }, error);
    g_autofree char *path =
        g_strdup_printf("%s/" WIRE_WORKSPACE_PREFIX "%06x", parent, g_random_int() >> 8);
    if (!swept || !link_own_directory(owner, path, error))
        return NULL;
    Workspace *workspace = g_new(Workspace, 1);
    *workspace = (Workspace){ owner, g_steal_pointer(&path) };
    return workspace;
}

void workspace_free(Workspace *workspace)
{
    if (!workspace)
        return;
    if (workspace->owner)
        g_strfreev(link_call_with_texts(workspace->owner, WIRE_REMOVE_DIRECTORY,
                                        (const char *[]){ workspace->path, NULL }, NULL));
    g_free(workspace->path);
    g_free(workspace);
}
