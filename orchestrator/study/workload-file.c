/*
 * A workload is built from layers of its file, from the general to the particular: <workload>, the
 * <variant>, the former's <system> and the latter's. Each is followed by its own <size>.
 */
#include "study/workload-file.h"

#define DEFAULT_TIME_LIMIT_S 600
#define DEFAULT_TYPICAL_S 10

static bool read_attributes(Workload *workload, const xmlNode *const *layers, GError **error)
{
    workload->time_limit_s = DEFAULT_TIME_LIMIT_S;
    workload->typical_s = DEFAULT_TYPICAL_S;
    for (int i = 0; i < WORKLOAD_LAYERS; i++) {
        const char *title = node_attribute(layers[i], "title");
        if (title) {
            g_autofree char *start = workload->title;
            workload->title = start ? g_strjoin(", ", start, title, NULL) : g_strdup(title);
        }
        workload->origin =
            node_choice(layers[i], "origin", workload_origin_names, workload->origin);
        workload->work_class =
            node_choice(layers[i], "class", work_class_names, workload->work_class);
        const char *places = node_attribute(layers[i], "places");
        if (places)
            workload->guest_only = g_str_equal(places, "guest");
        const char *cpu_flag = node_attribute(layers[i], "cpu-flag");
        if (cpu_flag) {
            g_free(workload->cpu_flag);
            workload->cpu_flag = g_strdup(cpu_flag);
        }
        if (!node_duration(layers[i], "time-limit", &workload->time_limit_s, error) ||
            !node_duration(layers[i], "typical", &workload->typical_s, error) ||
            !node_mib(layers[i], "scratch", &workload->scratch_mib, error))
            return false;
    }
    if (!workload->title)
        workload->title = g_strdup(workload->name);
    return true;
}

static bool read_layers(WorkloadReader *reader, const xmlNode *variant, GError **error)
{
    Workload *workload = reader->workload;
    const xmlNode *root = reader->document->root;
    const char *system = workload->system->name;
    const xmlNode *layers[WORKLOAD_LAYERS] = { [0] = root,
                                               [2] = variant,
                                               [4] = node_find_named(root, "system", system),
                                               [6] = node_find_named(variant, "system", system) };
    for (int i = 0; i < WORKLOAD_LAYERS; i += 2)
        layers[i + 1] = node_find_named(layers[i], "size", workload_size_names[workload->size]);
    if (!read_attributes(workload, layers, error) || !workload_parts_read(reader, layers, error))
        return false;
    for_each(const WorkloadFile, file, workload->files)
        workload->scratch_mib += file->tree ? file->tree->disk_mib : 0;
    if (!workload->command || workload->metrics->len == 0)
        return node_refuse(variant ? variant : root, NULL, error, "expected a <%s>",
                           workload->command ? "metric" : "command");
    return true;
}

/* The attribute `systems` decides. Without it a workload is for Linux, and for any <system>. */
static bool is_written_for(const xmlNode *root, const xmlNode *variant, const System *system)
{
    const char *name = system->name;
    const char *listed =
        node_attribute(node_attribute(variant, "systems") ? variant : root, "systems");
    if (listed)
        return strstr(listed, name);
    return system->is_implied || node_find_named(root, "system", name) ||
           node_find_named(variant, "system", name);
}

static bool have_same_metrics(const Workload *first, const Workload *second)
{
    bool same = first->metrics->len == second->metrics->len;
    for (guint i = 0; same && i < first->metrics->len; i++) {
        const Metric *one = first->metrics->pdata[i];
        const Metric *other = second->metrics->pdata[i];
        same = g_str_equal(one->name, other->name) && g_str_equal(one->unit, other->unit) &&
               one->better == other->better && one->is_aside == other->is_aside &&
               one->may_be_zero == other->may_be_zero;
    }
    return same;
}

static Workload *read_variant(WorkloadReader *reader, const char *family, const xmlNode *variant,
                              WorkloadSize size, GError **error)
{
    const xmlNode *root = reader->document->root;
    g_autoptr(Workload) first = NULL;
    Workload **end = &first;
    system_foreach(system) {
        if (!is_written_for(root, variant, system))
            continue;
        Workload *workload = *end = reader->workload = workload_new();
        workload->family = g_strdup(family);
        workload->name = g_strjoin("-", family, node_attribute(variant, "name"), NULL);
        workload->size = size;
        workload->system = system;
        workload->packages = g_new0(char *, 1);
        g_autoptr(GError) cause = NULL;
        if (!read_layers(reader, variant, &cause)) {
            if (!variant && !node_child(root, "size") && system->is_implied)
                return null_after(fail_with(error, &cause));
            /* Shared lines can be wrong for just one variant or size, so the message says which. */
            return null_after(refuse(error, "%s (for %s at size %s%s%s)", cause->message,
                                     workload->name, workload_size_names[size],
                                     system->is_implied ? "" : " on ",
                                     system->is_implied ? "" : system->title));
        }
        if (!have_same_metrics(first, workload))
            return null_after(
                node_refuse(variant ? variant : root, NULL, error,
                            "the systems share a row of the result, so their metrics need the same "
                            "names, units, 'better', 'summary', 'may-be-zero' and order"));
        end = &workload->next;
    }
    return g_steal_pointer(&first);
}

static void collect_variables(const xmlNode *parent, GPtrArray *found)
{
    node_foreach(node, parent, NULL) {
        if (g_str_equal(node_name(node), "variable"))
            g_ptr_array_add(found, (gpointer)node);
        collect_variables(node, found);
    }
}

/* A misspelt variable would otherwise leave in force the value that it was meant to replace. */
static bool check_variables_used(const WorkloadReader *reader, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    collect_variables(reader->document->root, nodes);
    g_autofree const char **used = g_new0(const char *, nodes->len + 1);
    const xmlNode *unused = NULL;
    for (guint i = 0, count = 0; i < nodes->len; i++) {
        const char *name = node_attribute(nodes->pdata[i], "name");
        if (g_hash_table_contains(reader->used, name))
            used[count++] = name;
        else if (!unused)
            unused = nodes->pdata[i];
    }
    if (!unused)
        return true;
    const char *name = node_attribute(unused, "name");
    g_autofree char *hint =
        text_nearest(name, used)
            ? text_suggest(name, used)
            : g_strdup_printf("write ${%s} where it belongs, or remove it", name);
    return node_refuse(unused, "name", error, "nothing uses the variable '%s'; %s", name, hint);
}

static void free_bytes(gpointer bytes)
{
    g_bytes_unref(bytes);
}

static void free_tree(gpointer tree)
{
    tree_unref(tree);
}

static GPtrArray *read_variants(const Document *document, WorkloadSize size, WorkloadQuota *quota,
                                GError **error)
{
    g_autofree char *family = document_given_name(document, error);
    if (!family || !workload_parts_check_counts(document->root, error))
        return NULL;

    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_bytes);
    g_autoptr(GHashTable) trees = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_tree);
    WorkloadReader reader = {
        .document = document, .used = used, .copies = copies, .trees = trees, .quota = quota
    };
    g_autoptr(GPtrArray) workloads = workload_list_new();
    const xmlNode *variant = node_child(document->root, "variant");
    do {
        for (WorkloadSize each = SIZE_SMOKE; each <= SIZE_FULL; each++) {
            g_autoptr(Workload) workload = read_variant(&reader, family, variant, each, error);
            if (!workload)
                return NULL;
            if (each != size)
                continue;
            /* The files that variants share are hashed for each of them. */
            for (const Workload *part = workload; part; part = part->next)
                if (!workload_quota_charge_file(quota, workload_files_size(part->files), error))
                    return null_after(node_blame(document->root, NULL, error));
            workload->hash = workload_compute_hash(workload);
            g_ptr_array_add(workloads, g_steal_pointer(&workload));
        }
        variant = variant ? node_next(variant, "variant") : NULL;
    } while (variant);
    return check_variables_used(&reader, error) ? g_steal_pointer(&workloads) : NULL;
}

GPtrArray *workload_file_read(const Document *document, WorkloadSize size, GError **error)
{
    return read_variants(document, size, &(WorkloadQuota){ 0 }, error);
}

GPtrArray *workload_file_read_inside(const Document *study, const xmlNode *node, WorkloadSize size,
                                     WorkloadQuota *quota, GError **error)
{
    g_autoptr(Document) document = document_extract(study, node, "workload", error);
    return document ? read_variants(document, size, quota, error) : NULL;
}

GPtrArray *workload_file_load(const char *path, WorkloadSize size, WorkloadQuota *quota,
                              GError **error)
{
    workload_quota_note_path(quota, path);
    g_autoptr(Document) document = document_load_file(path, "workload", error);
    if (document && !workload_quota_charge_text(quota, strlen(document->text), error))
        return null_after(node_blame(document->root, NULL, error));
    return document ? read_variants(document, size, quota, error) : NULL;
}
