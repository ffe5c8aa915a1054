/*
 * The built-in studies and workloads are the files of configs/, which are linked into the program.
 * They are read by the same code as a user's files, and no file in the working directory affects
 * them.
 */
#include "study/catalog.h"

#include "base/resource.h"
#include "study/workload-file.h"

#define STUDIES "configs/studies/"
#define WORKLOADS "configs/workloads/"
#define EXTENSION ".xml"

static bool is_in(const Resource *resource, const char *directory)
{
    return g_str_has_prefix(resource->name, directory) &&
           g_str_has_suffix(resource->name, EXTENSION);
}

static GStrv names_in(const char *directory)
{
    GPtrArray *names = g_ptr_array_new();
    for (const Resource *resource = resources; resource->name; resource++) {
        if (!is_in(resource, directory))
            continue;
        const char *file = resource->name + strlen(directory);
        g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(EXTENSION)));
    }
    return texts_end_sorted(names);
}

static const char *source_in(const char *directory, const char *name)
{
    g_autofree char *path = g_strconcat(directory, name, EXTENSION, NULL);
    const Resource *resource = resource_find(path);
    return resource ? resource->data : NULL;
}

GStrv catalog_study_names(void)
{
    return names_in(STUDIES);
}

const char *catalog_study_source(const char *name)
{
    return source_in(STUDIES, name);
}

bool catalog_is_study(const char *name, const char *text)
{
    return g_strcmp0(catalog_study_source(name), text) == 0;
}

static int compare_workloads(const void *first, const void *second)
{
    return strcmp((*(Workload *const *)first)->name, (*(Workload *const *)second)->name);
}

GPtrArray *catalog_workloads(WorkloadSize size, GError **error)
{
    g_autoptr(GPtrArray) workloads = workload_list_new();
    for (const Resource *resource = resources; resource->name; resource++) {
        if (!is_in(resource, WORKLOADS))
            continue;
        g_autoptr(Document) document =
            document_load_text(resource->name, resource->data, "workload", error);
        GPtrArray *variants = document ? workload_file_read(document, size, error) : NULL;
        if (!variants)
            return NULL;
        g_ptr_array_extend_and_steal(workloads, variants);
    }
    g_ptr_array_sort(workloads, compare_workloads);
    return g_steal_pointer(&workloads);
}

const char *catalog_source(const char *name, GError **error)
{
    const char *source = catalog_study_source(name);
    if (source)
        return source;
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_STANDARD, error);
    if (!workloads)
        return NULL;

    g_auto(GStrv) studies = names_in(STUDIES);
    g_auto(GStrv) families = names_in(WORKLOADS);
    g_autoptr(GPtrArray) names = texts_new();
    for_each_text(study, studies)
        texts_add(names, "%s", study);
    for_each_text(family, families)
        texts_add(names, "%s", family);
    for_each(const Workload, workload, workloads) {
        if (g_str_equal(name, workload->name) || g_str_equal(name, workload->family))
            return source_in(WORKLOADS, workload->family);
        /* A variant is in its family's file, so it is named only if it may have been meant. */
        if (text_nearest(name, (const char *[]){ workload->name, NULL }))
            texts_add_once(names, workload->name);
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = text_suggest(name, TEXTS(names->pdata));
    refuse(error, "no built-in study or workload is named '%.60s'; %s", name, hint);
    return NULL;
}

GPtrArray *catalog_matching_workloads(const char *const *globs, WorkloadSize size, GError **error)
{
    g_autoptr(GPtrArray) workloads = catalog_workloads(size, error);
    const char *unmatched =
        workloads && globs ? workload_list_keep_matching(workloads, globs) : NULL;
    if (!unmatched)
        return g_steal_pointer(&workloads);
    g_autofree char *hint = workload_suggest(unmatched, workloads);
    return null_after(refuse(error, "no built-in workload matches '%s'; %s", unmatched, hint));
}
