#include "guest/workspace.h"

#include "base/error.h"
#include "base/files.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "vmtax-run-"
#define JUST_MADE_S 2 /* its maker may not have locked it yet */

/* A recorded id may have been reused since, so the process must still name the workspace. */
static void kill_orphan(const char *pid_file, const char *workspace)
{
    g_autofree char *recorded = NULL;
    gint64 pid = 0;
    if (!g_file_get_contents(pid_file, &recorded, NULL, NULL) ||
        !g_ascii_string_to_signed(g_strstrip(recorded), 10, 2, G_MAXINT, &pid, NULL))
        return;
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", (int)pid);
    g_autofree char *arguments = NULL;
    gsize length = 0;
    if (g_file_get_contents(path, &arguments, &length, NULL) &&
        memmem(arguments, length, workspace, strlen(workspace)))
        kill((pid_t)pid, SIGKILL);
}

/* An embedded libvirt driver keeps its QEMU's id in run/qemu/. */
static void clear_workspace(const char *workspace)
{
    g_autofree char *state = g_build_filename(workspace, "run", "qemu", NULL);
    g_auto(GStrv) names = files_list(state);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(state, *name, NULL);
        if (g_str_has_prefix(*name, "vmtax-") && g_str_has_suffix(*name, ".pid"))
            kill_orphan(path, workspace);
    }
    files_remove_tree(workspace, NULL);
}

static void clear_dead_workspaces(const char *parent)
{
    g_auto(GStrv) names = files_list(parent);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(parent, *name, NULL);
        struct stat status;
        if (!g_str_has_prefix(*name, PREFIX) || lstat(path, &status) != 0 ||
            !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
            time(NULL) - status.st_mtime < JUST_MADE_S)
            continue;
        int lock = files_try_lock(path);
        if (lock >= 0) {
            clear_workspace(path);
            close(lock);
        }
    }
}

Workspace *workspace_new(Link *host, const char *parent, GError **error)
{
    if (!files_make_directory(parent, 0755, error))
        return NULL;
    clear_dead_workspaces(parent);
    g_autofree char *path = g_build_filename(parent, PREFIX "XXXXXX", NULL);
    if (!g_mkdtemp(path)) {
        fail_errno(error, "cannot make a directory in %s", parent);
        return NULL;
    }
    g_autoptr(Workspace) workspace = g_new0(Workspace, 1);
    workspace->path = g_steal_pointer(&path);
    workspace->lock = files_try_lock(workspace->path);
    return link_own_directory(host, workspace->path, error) ? g_steal_pointer(&workspace) : NULL;
}

void workspace_free(Workspace *workspace)
{
    if (!workspace)
        return;
    clear_workspace(workspace->path);
    if (workspace->lock >= 0)
        close(workspace->lock);
    g_free(workspace->path);
    g_free(workspace);
}
