#include "run/leftovers.h"

#include "base/progress.h"
#include "guest/storage.h"
#include "guest/sweep.h"

static bool tell(GStrv removed, const char *kind)
{
    g_auto(GStrv) names = removed;
    for (char **name = names; name && *name; name++)
        progress_tell(PROGRESS_NOTE, "Removed the %s %s, which a dead run left.", kind, *name);
    return names != NULL;
}

bool leftovers_clear_files(Link *host, GError **error)
{
    g_autofree char *runs = link_cache_path(host, "runs");
    const char *parents[] = { runs, "/tmp", STORAGE_POOL_PATH, NULL };
    return tell(workspace_sweep(host, parents, error), "directory");
}

bool leftovers_clear_guests(const Hypervisor *hypervisor, GError **error)
{
    if (!tell(sweep_guests(hypervisor, error), "guest"))
        return false;
    sweep_logs(hypervisor);
    return tell(storage_pool_sweep(hypervisor, true, error), "volume");
}

bool leftovers_clear_daemon(Link *host, const char *uri, GError **error)
{
    g_autoptr(Hypervisor) hypervisor = NULL;
    return hypervisor_open_daemon(uri, host, &hypervisor, error) &&
           (!hypervisor || leftovers_clear_guests(hypervisor, error));
}
