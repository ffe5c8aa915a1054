/* A study's workloads: built-in ones, those of files, and profiles. */
#include "study/study-file.h"

#include "base/texts.h"
#include "study/catalog.h"
#include "study/profile/workloads.h"
#include "study/source.h"
#include "study/workload-file.h"

#include <string.h>

/* Workloads to choose from. */
typedef struct {
    GPtrArray *all;  /* borrowed from `left` or from the study */
    GPtrArray *left; /* owns those that the study has not taken */
} Offer;

static bool offer_init(Offer *offer, GPtrArray *workloads)
{
    if (!workloads)
        return false;
    *offer = (Offer){ g_ptr_array_new(), workloads };
    g_ptr_array_extend(offer->all, workloads, NULL, NULL);
    return true;
}

static void offer_clear(Offer *offer)
{
    g_clear_pointer(&offer->all, g_ptr_array_unref);
    g_clear_pointer(&offer->left, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Offer, offer_clear)

/* Globs may overlap, but one name cannot mean two things. */
static bool take_workload(Study *study, Offer *offer, const Workload *workload, const xmlNode *node,
                          GError **error)
{
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *other = study->workloads->pdata[i];
        if (g_str_equal(other->name, workload->name))
            return g_str_equal(other->hash, workload->hash) ||
                   node_refuse(node, NULL, error,
                               "the study has two different workloads named '%s'; rename one",
                               workload->name);
    }
    if (study->workloads->len == STUDY_MOST_WORKLOADS)
        return node_refuse(node, NULL, error, "too many workloads; expected at most %d",
                           STUDY_MOST_WORKLOADS);
    guint index = 0;
    g_ptr_array_find(offer->left, workload, &index);
    g_ptr_array_add(study->workloads, g_ptr_array_steal_index(offer->left, index));
    return true;
}

/* Takes `workloads`, which is NULL after an error. */
static bool take_all(Study *study, GPtrArray *workloads, const xmlNode *node, GError **error)
{
    g_auto(Offer) offer = { 0 };
    bool taken = offer_init(&offer, workloads);
    for (guint i = 0; taken && i < offer.all->len; i++)
        taken = take_workload(study, &offer, offer.all->pdata[i], node, error);
    return taken;
}

/* A stand-in that the user asked for by name is what the user gets. */
static bool take_or_its_original(Study *study, Offer *offer, const Workload *workload,
                                 const Document *document, const xmlNode *node, GError **error)
{
    bool is_replaced = study->profiles && workload->original &&
                       (node_attribute(node, "reference") || study_file_is_built_in(document));
    GPtrArray *originals = is_replaced ? profile_workloads_of_original(study, workload) : NULL;
    return originals ? take_all(study, originals, node, error)
                     : take_workload(study, offer, workload, node, error);
}

/* A study of Linux alone is not missing the reference's Windows programs. */
static bool is_of_reference(const Study *study, const Workload *workload, const char *reference)
{
    return workload_has_reference(workload, reference) &&
           (workload->system == SYSTEM_LINUX || study_has_system(study, SYSTEM_WINDOWS));
}

static bool take_matching(Study *study, Offer *offer, const Document *document, const xmlNode *node,
                          GError **error)
{
    const char *glob = node_attribute(node, "name");
    const char *file = node_attribute(node, "file");
    const char *reference = node_attribute(node, "reference");
    if (!glob && !file && !reference)
        return node_refuse(node, NULL, error,
                           "<workload> needs the attribute 'name', 'file' or 'reference'");
    glob = glob ? glob : "*";
    bool matched = false;
    for (guint i = 0; i < offer->all->len; i++) {
        if (!workload_matches(offer->all->pdata[i], glob) ||
            (reference && !is_of_reference(study, offer->all->pdata[i], reference)))
            continue;
        matched = true;
        if (!take_or_its_original(study, offer, offer->all->pdata[i], document, node, error))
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
    g_autofree char *hint = workload_suggest(glob, offer->all);
    return node_refuse(node, "name", error, "no %s%s matches '%.60s'; %s",
                       file ? "workload of " : "built-in workload", file ? file : "", glob, hint);
}

static bool take_from_file(Study *study, const Document *document, const xmlNode *node,
                           GError **error)
{
    g_autofree char *path = source_resolve(document->name, node_attribute(node, "file"));
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return node_refuse(node, "file", error,
                           "there is no file %s; expected a path from the study's directory", path);
    g_auto(Offer) offer = { 0 };
    return offer_init(&offer, workload_file_load(path, study->method.size, &study->spent, error)) &&
           take_matching(study, &offer, document, node, error);
}

bool study_read_workloads(const Document *document, Study *study, GError **error)
{
    study->workloads = workload_list_new();
    study->spent.paths = texts_new();
    g_auto(Offer) catalog = { 0 };
    if (!offer_init(&catalog, catalog_workloads(study->method.size, error)))
        return false;
    for (const xmlNode *node = node_child(document->root, NULL); node;
         node = node_next(node, NULL)) {
        bool taken = true;
        if (g_str_equal(node_name(node), "profile"))
            taken = take_all(study, profile_workloads_of_element(study, document, node, error),
                             node, error);
        else if (g_str_equal(node_name(node), "workload"))
            taken = node_attribute(node, "file")
                        ? take_from_file(study, document, node, error)
                        : take_matching(study, &catalog, document, node, error);
        if (!taken)
            return false;
    }
    return study->workloads->len > 0 ||
           node_refuse(document->root, NULL, error, "expected at least one <workload>");
}
