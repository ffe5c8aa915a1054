/* Apart from facts.c, so that a test can stand in for a whole host by defining this function. */
#include "host/facts.h"

#include "base/base.h"

Facts *facts_read(Link *link, GError **error)
{
    g_auto(GStrv) patterns = facts_list_patterns();
    g_autoptr(GHashTable) files = link_read_files(link, TEXTS(patterns), error);
    Facts *facts = files ? facts_from_files(files, error) : NULL;
    if (!facts)
        fail_prefix(error, "cannot read the kernel's state");
    return facts;
}
