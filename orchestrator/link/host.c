/* What differs between this machine and a lab host, for those who need not care. */
#include "base/files.h"
#include "link/lab-address.h"
#include "link/lab.h"

Link *link_open_host(const char *uri, GError **error)
{
    return lab_is_named_by(uri) ? lab_open(uri, error) : link_open_local(error);
}

char *link_cache_path(const Link *host, const char *name)
{
    const Lab *lab = link_lab(host);
    return lab ? g_build_filename(lab_agent(lab)->cache, name, NULL) : files_cache_path(name);
}
