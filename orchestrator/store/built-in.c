/*
 * A user's workload may have a built-in one's name, and a definition's hash changes from release to
 * release. So a measured run is asked for its study's text, which shows what it took from the
 * catalogue. Samples from CSV have only their names to go by. The names in a file of PTS are PTS's.
 */
#include "store/built-in.h"

#include "study/catalog.h"
#include "study/document.h"

/* Reading it is slow, and one import may ask for each of thousands of runs. */
static const GPtrArray *read_catalog(void)
{
    static GPtrArray *catalog;
    if (!catalog)
        catalog = catalog_workloads(SIZE_STANDARD, NULL);
    g_assert(catalog);
    return catalog;
}

static bool is_of_reference(const Workload *workload, const char *study)
{
    for_each(const Reference, reference, workload->references)
        if (g_str_equal(reference->study, study))
            return true;
    return false;
}

/* A study cannot have two different workloads of one name, so one element settles it. */
static bool is_taken_from_catalog(const Document *study, const Workload *workload)
{
    node_foreach(node, study->root, "workload") {
        const char *reference = node_attribute(node, "reference");
        if (!node_attribute(node, "file") &&
            workload_matches(workload, text_or(node_attribute(node, "name"), "*")) &&
            (!reference || is_of_reference(workload, reference)))
            return true;
    }
    return false;
}

GHashTable *built_in_workloads(const RunData *run)
{
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);
    if (run_data_is_from_pts(run))
        return found;
    const char *source = run->spec->source;
    g_autoptr(Document) study = source ? document_parse("the study", source, NULL) : NULL;
    for_each(Workload, workload, read_catalog())
        if (run_data_workload(run, workload->name) &&
            (!study || is_taken_from_catalog(study, workload)))
            g_hash_table_insert(found, workload->name, workload);
    return found;
}

/* vmtax's own CSV has a uuid and the host's kernel. Any other import keeps its figures. */
static bool was_measured_by_vmtax(const RunData *run)
{
    return !run->record.imported ||
           (run_data_has_own_id(run) && !run->record.label && run->spec->software.kernel);
}

void built_in_lend_classes(RunData *run)
{
    g_autoptr(GHashTable) built_in = NULL;
    for_each(RunWorkload, workload, run->workloads) {
        if (workload->is_classified || !was_measured_by_vmtax(run))
            continue;
        if (!built_in)
            built_in = built_in_workloads(run);
        const Workload *original = g_hash_table_lookup(built_in, workload->name);
        if (original)
            workload->work_class = original->work_class;
    }
}
