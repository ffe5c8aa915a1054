#include "study/built-in.h"

#include "base/error.h"
#include "study/catalog.h"
#include "study/study-file.h"

Study *study_load_built_in(const char *name, GError **error)
{
    g_autoptr(Document) document =
        document_load_text(name, catalog_study_source(name), "study", error);
    return document ? study_file_read(document, NULL, error) : NULL;
}

GStrv built_in_packages(const char *const *globs, GError **error)
{
    g_autoptr(GPtrArray) all = catalog_workloads(SIZE_STANDARD, error);
    if (!all)
        return NULL;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (const char *const *glob = globs; *glob; glob++) {
        guint before = chosen->len;
        for (guint i = 0; i < all->len; i++)
            if (workload_matches(all->pdata[i], *glob))
                g_ptr_array_add(chosen, all->pdata[i]);
        if (chosen->len == before) {
            refuse(error, "no workload matches '%s'; see 'vmtax list workloads'", *glob);
            return NULL;
        }
    }
    return study_packages(&(Study){ .workloads = chosen });
}
