/*
 * A study's <workload>, <own-workload> and <profile> elements, which give built-in workloads, those
 * of a file or of the study itself, and those that a profile gives. The study has them in the order
 * in which it names them, each once. They are all read at the study's size first, and then those
 * with a size of their own are exchanged, so such a size holds wherever else the workload is named.
 */
#include "study/study-file.h"

#include "base/source.h"
#include "study/catalog.h"
#include "study/profile/profile.h"
#include "study/workload-file.h"

/* Globs may overlap, but one name cannot mean two things. */
static bool take_workload(Study *study, Workload *workload, const xmlNode *node, GError **error)
{
    for_each(const Workload, other, study->workloads)
        if (g_str_equal(other->name, workload->name))
            return g_str_equal(other->hash, workload->hash) ||
                   node_refuse(node, NULL, error,
                               "the study has two different workloads named '%s'; rename one",
                               workload->name);
    if (study->workloads->len == STUDY_MOST_WORKLOADS)
        return node_refuse(node, NULL, error, "too many workloads; expected at most %d",
                           STUDY_MOST_WORKLOADS);
    g_ptr_array_add(study->workloads, workload_ref(workload));
    return true;
}

/* Takes `list`, which is NULL after an error. A profile does the same work at every size. */
static bool take_all(Study *study, GPtrArray *list, const xmlNode *node, GError **error)
{
    g_autoptr(GPtrArray) workloads = list;
    if (!workloads)
        return false;
    for_each(Workload, workload, workloads) {
        workload->size = study->method.size;
        if (!take_workload(study, workload, node, error))
            return false;
    }
    return true;
}

/* A study of Linux alone is not missing the reference's Windows programs. */
static bool is_of_reference(const Study *study, const Workload *workload, const char *name)
{
    for_each(const Reference, reference, workload->references)
        if (g_str_equal(reference->study, name))
            return workload->system->is_implied || study_has_system(study, workload->system);
    return false;
}

static bool is_chosen_by(const xmlNode *node, const Study *study, const Workload *workload)
{
    const char *reference = node_attribute(node, "reference");
    return workload_matches(workload, text_or(node_attribute(node, "name"), "*")) &&
           (!reference || is_of_reference(study, workload, reference));
}

/* A <workload>, which chooses among those of its file, or else among those of the catalogue. */
static bool take_matching(Study *study, GPtrArray *catalog, const Document *document,
                          const xmlNode *node, GError **error)
{
    const char *glob = node_attribute(node, "name");
    const char *file = node_attribute(node, "file");
    const char *reference = node_attribute(node, "reference");
    if (!glob && !file && !reference)
        return node_refuse(node, NULL, error,
                           "<workload> needs the attribute 'name', 'file' or 'reference'");
    g_autofree char *path = file ? source_resolve(document->name, file) : NULL;
    if (path && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return node_refuse(node, "file", error,
                           "there is no file %s; expected a path from the study's directory", path);
    g_autoptr(GPtrArray) candidates =
        path ? workload_file_load(path, study->method.size, &study->quota, error)
             : g_ptr_array_ref(catalog);
    if (!candidates)
        return false;

    /* A stand-in that the user asked for by name is what the user gets. */
    bool prefers_originals =
        study->profiles && (reference || node_flag(document->root, "originals", false) ||
                            catalog_is_study(document->name, document->text));
    glob = text_or(glob, "*");
    bool matched = false;
    for_each(Workload, workload, candidates) {
        if (!is_chosen_by(node, study, workload))
            continue;
        matched = true;
        GPtrArray *originals = prefers_originals && workload->original
                                   ? profile_workloads_of_original(study, workload)
                                   : NULL;
        if (originals ? !take_all(study, originals, node, error)
                      : !take_workload(study, workload, node, error))
            return false;
    }
    if (matched)
        return true;
    if (reference)
        return node_refuse(node, "reference", error, "no workload of the %s study matches '%.60s'",
                           reference, glob);
    if (!file && (strchr(glob, '/') || g_str_has_suffix(glob, ".xml")))
        return node_refuse(node, "name", error, "'%.60s' looks like a file; write file=\"%.60s\"",
                           glob, glob);
    g_autofree char *hint = workload_suggest(glob, candidates);
    return node_refuse(node, "name", error, "no %s%s matches '%.60s'; %s",
                       file ? "workload of " : "built-in workload", text_or(file, ""), glob, hint);
}

bool study_workloads_read(const Document *document, Study *study, GError **error)
{
    study->workloads = workload_list_new();
    study->quota.paths = texts_new();
    g_autoptr(GPtrArray) catalog = catalog_workloads(study->method.size, error);
    if (!catalog)
        return false;
    node_foreach(node, document->root, NULL) {
        bool taken = true;
        if (g_str_equal(node_name(node), "profile"))
            taken = take_all(study, profile_workloads_of_element(study, document, node, error),
                             node, error);
        else if (g_str_equal(node_name(node), "own-workload"))
            taken = take_all(
                study,
                workload_file_read_inside(document, node, study->method.size, &study->quota, error),
                node, error);
        else if (g_str_equal(node_name(node), "workload"))
            taken = take_matching(study, catalog, document, node, error);
        if (!taken)
            return false;
    }
    return study->workloads->len > 0 ||
           node_refuse(document->root, NULL, error, "expected at least one <workload>");
}

/* A stand-in whose place a profile has taken is not in the study, and stays out. */
static void exchange(Study *study, Workload *resized)
{
    for (guint i = 0; i < study->workloads->len; i++) {
        Workload *present = study->workloads->pdata[i];
        if (g_str_equal(present->name, resized->name) && !present->guest_install) {
            study->workloads->pdata[i] = workload_ref(resized);
            workload_unref(present);
        }
    }
}

/* The catalogue is read at most once for each size, however many elements name that. */
static GPtrArray *share_catalog(GHashTable *catalogs, WorkloadSize size, GError **error)
{
    GPtrArray *catalog = g_hash_table_lookup(catalogs, workload_size_names[size]);
    if (catalog)
        return g_ptr_array_ref(catalog);
    catalog = catalog_workloads(size, error);
    if (catalog)
        g_hash_table_insert(catalogs, (char *)workload_size_names[size], g_ptr_array_ref(catalog));
    return catalog;
}

bool study_workloads_resize(const Document *document, Study *study, GError **error)
{
    g_autoptr(GHashTable) catalogs =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    node_foreach(node, document->root, "workload") {
        if (!node_attribute(node, "size"))
            continue;
        WorkloadSize size = node_choice(node, "size", workload_size_names, SIZE_STANDARD);
        const char *file = node_attribute(node, "file");
        g_autofree char *path = file ? source_resolve(document->name, file) : NULL;
        g_autoptr(GPtrArray) candidates = path
                                              ? workload_file_load(path, size, &study->quota, error)
                                              : share_catalog(catalogs, size, error);
        if (!candidates)
            return false;
        for_each(Workload, workload, candidates)
            if (is_chosen_by(node, study, workload))
                exchange(study, workload);
    }
    return true;
}
