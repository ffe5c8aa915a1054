/*
 * A workload is built from layers of its file, from the general to the particular: <workload>, the
 * <variant>, the former's <system> and the latter's. Each is followed by its own <size>.
 */
#include "study/workload-file.h"

#include "base/text.h"
#include "study/workload-parts.h"

#include <string.h>

#define LAYERS 8
#define MOST_VARIANTS 64
#define NODE_BYTES 32
#define DEFAULT_TIME_LIMIT_S 600
#define DEFAULT_TYPICAL_S 10

typedef struct {
    const char *element;
    PartReader *read;
    int most;      /* in one layer */
    bool named;    /* no two in a layer may share a name */
    bool replaces; /* only the last layer that has any counts; otherwise all layers add up */
    bool is_for_linux;
} Part;

/* Variables come first, since the other parts use them. */
static const Part parts[] = {
    { "variable", read_variable, .most = 64, .named = true },
    { "environment", read_environment, .most = 64, .named = true },
    { "packages", read_packages, .most = 16, .is_for_linux = true },
    { "install", read_install, .most = 8, .named = true, .is_for_linux = true },
    { "file", read_file, .most = 32, .named = true },
    { "setup", read_setup, .most = 16, .replaces = true },
    { "server", read_server, .most = 4, .replaces = true },
    { "prepare", read_prepare, .most = 16, .replaces = true },
    { "command", read_command, .most = 1, .replaces = true },
    { "check", read_check, .most = 16, .replaces = true },
    { "version", read_version, .most = 1, .replaces = true },
    { "fail-on", read_fail_on, .most = 32 },
    { "require", read_require, .most = 32 },
    { "metric", read_metric, .most = 64, .named = true, .replaces = true },
    { "reference", read_reference, .most = 64 },
    { "original", read_original, .most = 1, .replaces = true, .is_for_linux = true },
};

static bool check_counts(const xmlNode *layer, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!node_limit_children(layer, parts[i].element, parts[i].most, error) ||
            (parts[i].named && !node_check_distinct(layer, parts[i].element, error)))
            return false;
    }
    if (!node_limit_children(layer, "variant", MOST_VARIANTS, error) ||
        !node_check_distinct(layer, "variant", error) ||
        !node_check_distinct(layer, "size", error) || !node_check_distinct(layer, "system", error))
        return false;
    for (const xmlNode *node = node_child(layer, NULL); node; node = node_next(node, NULL)) {
        if (!check_counts(node, error))
            return false;
    }
    return true;
}

static const xmlNode *find_layer(const xmlNode *parent, const char *element, const char *name)
{
    const xmlNode *node = node_child(parent, element);
    while (node && !g_str_equal(node_attribute(node, "name"), name))
        node = node_next(node, element);
    return node;
}

/* About as many bytes as the node takes in its file. */
static size_t weigh(const xmlNode *node)
{
    size_t bytes = NODE_BYTES + (size_t)xmlStrlen(node->content);
    for (const xmlAttr *attribute = node->type == XML_ELEMENT_NODE ? node->properties : NULL;
         attribute; attribute = attribute->next)
        bytes += attribute->children ? weigh(attribute->children) : 0;
    for (const xmlNode *child = node->children; child; child = child->next)
        bytes += weigh(child);
    return bytes;
}

static bool read_part(WorkloadReader *reader, const Part *part, const xmlNode *const *layers,
                      GError **error)
{
    int first = 0;
    for (int i = 0; part->replaces && i < LAYERS; i++)
        first = node_child(layers[i], part->element) ? i : first;
    for (int i = first; i < LAYERS; i++) {
        for (const xmlNode *node = node_child(layers[i], part->element); node;
             node = node_next(node, part->element)) {
            if (!allowance_spend_text(reader->spent, weigh(node), error))
                return node_blame(node, NULL, error);
            if (!part->read(reader, node, error))
                return false;
        }
    }
    return true;
}

static bool read_attributes(Workload *workload, const xmlNode *const *layers, GError **error)
{
    workload->time_limit_s = DEFAULT_TIME_LIMIT_S;
    workload->typical_s = DEFAULT_TYPICAL_S;
    for (int i = 0; i < LAYERS; i++) {
        const char *title = node_attribute(layers[i], "title");
        if (title) {
            g_autofree char *start = workload->title;
            workload->title = start ? g_strjoin(", ", start, title, NULL) : g_strdup(title);
        }
        workload->origin =
            node_choice(layers[i], "origin", workload_origin_names, workload->origin);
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
    const char *system = system_names[workload->system];
    const xmlNode *layers[LAYERS] = { [0] = root,
                                      [2] = variant,
                                      [4] = find_layer(root, "system", system),
                                      [6] = find_layer(variant, "system", system) };
    for (int i = 0; i < LAYERS; i += 2)
        layers[i + 1] = find_layer(layers[i], "size", workload_size_names[workload->size]);
    if (!read_attributes(workload, layers, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        bool applies = !parts[i].is_for_linux || workload->system == SYSTEM_LINUX;
        if (applies && !read_part(reader, &parts[i], layers, error))
            return false;
    }
    if (!workload->command || workload->metrics->len == 0)
        return node_refuse(variant ? variant : root, NULL, error, "expected a <%s>",
                           workload->command ? "metric" : "command");
    return true;
}

/* Shared lines can be wrong for just one variant or size, so the message says which. */
static void name_the_case(const Workload *workload, const xmlNode *root, const xmlNode *variant,
                          GError **error)
{
    bool is_windows = workload->system == SYSTEM_WINDOWS;
    if (!error || !(variant || node_child(root, "size") || is_windows))
        return;
    g_autofree char *message = (*error)->message;
    (*error)->message =
        g_strdup_printf("%s (for %s at size %s%s)", message, workload->name,
                        workload_size_names[workload->size], is_windows ? " on Windows" : "");
}

static Workload *read_for_system(WorkloadReader *reader, const char *family, const xmlNode *variant,
                                 WorkloadSize size, System system, GError **error)
{
    g_autoptr(Workload) workload = reader->workload = workload_new();
    workload->family = g_strdup(family);
    workload->name = g_strjoin("-", family, node_attribute(variant, "name"), NULL);
    workload->size = size;
    workload->system = system;
    workload->packages = g_new0(char *, 1);
    if (!read_layers(reader, variant, error)) {
        name_the_case(workload, reader->document->root, variant, error);
        return NULL;
    }
    return g_steal_pointer(&workload);
}

static bool is_written_for(const xmlNode *root, const xmlNode *variant, System system)
{
    const char *name = system_names[system];
    const char *systems =
        node_attribute(node_attribute(variant, "systems") ? variant : root, "systems");
    if (systems)
        return strstr(systems, name);
    return system == SYSTEM_LINUX || find_layer(root, "system", name) ||
           find_layer(variant, "system", name);
}

static bool have_same_metrics(const Workload *first, const Workload *second)
{
    bool same = first->metrics->len == second->metrics->len;
    for (guint i = 0; same && i < first->metrics->len; i++) {
        const Metric *one = first->metrics->pdata[i];
        const Metric *other = second->metrics->pdata[i];
        same = g_str_equal(one->name, other->name) && g_str_equal(one->unit, other->unit) &&
               one->better == other->better;
    }
    return same;
}

static Workload *read_variant(WorkloadReader *reader, const char *family, const xmlNode *variant,
                              WorkloadSize size, GError **error)
{
    const xmlNode *root = reader->document->root;
    System first = is_written_for(root, variant, SYSTEM_LINUX) ? SYSTEM_LINUX : SYSTEM_WINDOWS;
    g_autoptr(Workload) workload = read_for_system(reader, family, variant, size, first, error);
    if (!workload || first == SYSTEM_WINDOWS || !is_written_for(root, variant, SYSTEM_WINDOWS))
        return g_steal_pointer(&workload);
    workload->on_windows = read_for_system(reader, family, variant, size, SYSTEM_WINDOWS, error);
    bool is_read = workload->on_windows &&
                   (have_same_metrics(workload, workload->on_windows) ||
                    node_refuse(variant ? variant : root, NULL, error,
                                "the systems share a row of the result, so their metrics need the "
                                "same names, units, 'better' and order"));
    return is_read ? g_steal_pointer(&workload) : NULL;
}

static void collect_variables(const xmlNode *parent, GPtrArray *found)
{
    for (const xmlNode *node = node_child(parent, NULL); node; node = node_next(node, NULL)) {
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

/* The files that variants share are hashed for each of them. */
static bool add_hash(WorkloadReader *reader, Workload *workload, GError **error)
{
    for (const Workload *each = workload; each; each = each->on_windows)
        if (!allowance_spend_file(reader->spent, workload_files_size(each->files), error))
            return node_blame(reader->document->root, NULL, error);
    workload->hash = workload_compute_hash(workload);
    return true;
}

static GPtrArray *read_variants(const Document *document, WorkloadSize size, Allowance *spent,
                                GError **error)
{
    g_autofree char *family = document_given_name(document, error);
    if (!family || !check_counts(document->root, error))
        return NULL;

    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) copies =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_bytes);
    WorkloadReader reader = {
        .document = document, .used = used, .copies = copies, .spent = spent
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
            if (!add_hash(&reader, workload, error))
                return NULL;
            g_ptr_array_add(workloads, g_steal_pointer(&workload));
        }
        variant = variant ? node_next(variant, "variant") : NULL;
    } while (variant);
    return check_variables_used(&reader, error) ? g_steal_pointer(&workloads) : NULL;
}

GPtrArray *workload_file_read(const Document *document, WorkloadSize size, GError **error)
{
    return read_variants(document, size, &(Allowance){ 0 }, error);
}

GPtrArray *workload_file_load(const char *path, WorkloadSize size, Allowance *spent, GError **error)
{
    allowance_note_path(spent, path);
    g_autoptr(Document) document = document_load_file(path, "workload", error);
    if (document && !allowance_spend_text(spent, strlen(document->text), error)) {
        node_blame(document->root, NULL, error);
        return NULL;
    }
    return document ? read_variants(document, size, spent, error) : NULL;
}
