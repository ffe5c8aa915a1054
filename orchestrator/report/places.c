#include "report/places.h"

#include "base/cpuset.h"
#include "base/json.h"
#include "report/layout.h"

typedef enum {
    ASPECT_CPUS,
    ASPECT_MEMORY,
    ASPECT_KERNEL,
    ASPECT_FILE_SYSTEM,
    ASPECT_MITIGATION,
    ASPECT_PROGRAM,
} AspectKind;

static const struct {
    const char *key;
    const char *label;
} aspect_kinds[] = {
    [ASPECT_CPUS] = { "cpus", "CPUs" },
    [ASPECT_MEMORY] = { "memory", "memory limit" },
    [ASPECT_KERNEL] = { "kernel", "kernel" },
    [ASPECT_FILE_SYSTEM] = { "file_system", "file system" },
    [ASPECT_MITIGATION] = { "mitigation", "mitigations" },
    [ASPECT_PROGRAM] = { "program", "version of" },
};

typedef struct {
    AspectKind kind;
    const char *name;                  /* of the vulnerability or the workload; else NULL */
    GPtrArray *values[PLACE_HOST + 1]; /* char: by place, each that was seen, once */
} Aspect;

static void aspect_free(gpointer data)
{
    Aspect *aspect = data;
    g_ptr_array_unref(aspect->values[PLACE_GUEST]);
    g_ptr_array_unref(aspect->values[PLACE_HOST]);
    g_free(aspect);
}

static Aspect *add_aspect(GPtrArray *aspects, AspectKind kind, const char *name)
{
    Aspect *aspect = g_new(Aspect, 1);
    *aspect = (Aspect){
        kind,
        name,
        { g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free) },
    };
    g_ptr_array_add(aspects, aspect);
    return aspect;
}

static Aspect *find_aspect(GPtrArray *aspects, AspectKind kind, const char *name)
{
    for (guint i = 0; i < aspects->len; i++) {
        Aspect *aspect = aspects->pdata[i];
        if (aspect->kind == kind && g_strcmp0(aspect->name, name) == 0)
            return aspect;
    }
    return add_aspect(aspects, kind, name);
}

static bool has_value(GPtrArray *values, const char *value)
{
    return g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL);
}

static void add_value(Aspect *aspect, Place place, const char *value)
{
    if (value && !has_value(aspect->values[place], value))
        g_ptr_array_add(aspect->values[place], g_strdup(value));
}

static char *format_cpus(const PinningRecord *pinning)
{
    CpuSet cpus = { 0 };
    for (guint i = 0; i < pinning->host_cpu_count; i++)
        if (pinning->host_cpus[i] >= 0 && pinning->host_cpus[i] < CPUSET_CAPACITY)
            cpuset_add(&cpus, pinning->host_cpus[i]);
    return pinning->host_cpu_count > 0 ? cpuset_format(&cpus) : NULL;
}

static char *format_memory(int64_t mib)
{
    if (mib == NO_LIMIT)
        return g_strdup("none");
    return mib ? g_strdup_printf("%" G_GINT64_FORMAT " MiB", mib) : NULL;
}

static void add_state(GPtrArray *aspects, Place place, const VisitState *state)
{
    g_autofree char *cpus = format_cpus(&state->pinning);
    g_autofree char *memory = format_memory(state->pinning.memory_mib);
    const char *disk = place == PLACE_GUEST ? " on a virtual disk" : "";
    g_autofree char *file_system =
        state->file_system ? g_strconcat(state->file_system, disk, NULL) : NULL;
    add_value(find_aspect(aspects, ASPECT_CPUS, NULL), place, cpus);
    add_value(find_aspect(aspects, ASPECT_MEMORY, NULL), place, memory);
    add_value(find_aspect(aspects, ASPECT_KERNEL, NULL), place, state->facts[place].kernel);
    add_value(find_aspect(aspects, ASPECT_FILE_SYSTEM, NULL), place, file_system);
    text_map_foreach(name, line, state->facts[place].vulnerabilities)
        add_value(find_aspect(aspects, ASPECT_MITIGATION, name), place, line);
}

static void add_programs(GPtrArray *aspects, const Report *report)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->run->workloads->len; i++) {
        const char *name = ((RunWorkload *)report->run->workloads->pdata[i])->name;
        g_hash_table_insert(by_name, (char *)name, add_aspect(aspects, ASPECT_PROGRAM, name));
    }
    for (guint i = 0; i < report->executions->len; i++) {
        const RunExecution *execution = report->executions->pdata[i];
        if (execution_counts(execution))
            add_value(g_hash_table_lookup(by_name, execution->invocation->workload),
                      execution->visit->configuration->record.place,
                      execution->invocation->version);
    }
}

/* Aspect: those that are known of both places. */
static GPtrArray *gather_aspects(const Report *report)
{
    g_autoptr(GPtrArray) aspects = g_ptr_array_new();
    const Comparison *comparison = report->comparison;
    for (guint i = 0; i < comparison->configurations->len; i++)
        add_state(aspects, ((RunConfiguration *)comparison->configurations->pdata[i])->record.place,
                  report->states->pdata[i]);
    add_programs(aspects, report);

    GPtrArray *known = g_ptr_array_new_with_free_func(aspect_free);
    for (guint i = 0; i < aspects->len; i++) {
        Aspect *aspect = aspects->pdata[i];
        if (aspect->values[PLACE_GUEST]->len > 0 && aspect->values[PLACE_HOST]->len > 0)
            g_ptr_array_add(known, aspect);
        else
            aspect_free(aspect);
    }
    return known;
}

static bool is_same(const Aspect *aspect)
{
    const GPtrArray *in_guest = aspect->values[PLACE_GUEST];
    for (guint i = 0; i < in_guest->len; i++)
        if (!has_value(aspect->values[PLACE_HOST], in_guest->pdata[i]))
            return false;
    return in_guest->len == aspect->values[PLACE_HOST]->len;
}

static char *join_values(const GPtrArray *values)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < values->len; i++)
        g_string_append_printf(text, "%s%s", i ? " or " : "", (const char *)values->pdata[i]);
    return g_string_free(text, false);
}

static PlaceAspect describe(const Aspect *aspect)
{
    return (PlaceAspect){
        .label = g_strjoin(" ", aspect_kinds[aspect->kind].label, aspect->name, NULL),
        .in_guest = join_values(aspect->values[PLACE_GUEST]),
        .on_host = join_values(aspect->values[PLACE_HOST]),
        .is_same = is_same(aspect),
    };
}

static void clear_description(gpointer data)
{
    PlaceAspect *description = data;
    g_free(description->label);
    g_free(description->in_guest);
    g_free(description->on_host);
}

GArray *places_compare(const Report *report)
{
    g_autoptr(GPtrArray) aspects = gather_aspects(report);
    GArray *descriptions = g_array_new(false, false, sizeof(PlaceAspect));
    g_array_set_clear_func(descriptions, clear_description);
    for (guint i = 0; i < aspects->len; i++) {
        const PlaceAspect description = describe(aspects->pdata[i]);
        g_array_append_val(descriptions, description);
    }
    return descriptions;
}

static void write_aspect(const Aspect *aspect, GString *out)
{
    PlaceAspect told = describe(aspect);
    if (told.is_same)
        layout_paragraph(out, 2, 4, "%s: %s", told.label, told.in_guest);
    else
        layout_paragraph(out, 2, 4, "%s: %s in the guest; %s on the host", told.label,
                         told.in_guest, told.on_host);
    clear_description(&told);
}

/* The kernels' lines on mitigations are many and long, so only those that differ are named. */
static void write_list(const GPtrArray *aspects, bool same, const char *heading, GString *out)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GString) mitigations = g_string_new(NULL);
    for (guint i = 0; i < aspects->len; i++) {
        const Aspect *aspect = aspects->pdata[i];
        if (is_same(aspect) != same)
            continue;
        if (aspect->kind != ASPECT_MITIGATION)
            write_aspect(aspect, list);
        else if (!same)
            g_string_append_printf(mitigations, "%s%s", mitigations->len ? ", " : "", aspect->name);
    }
    if (mitigations->len > 0)
        layout_paragraph(list, 2, 4, "%s: %s (--format json has both kernels' words)",
                         aspect_kinds[ASPECT_MITIGATION].label, mitigations->str);
    if (list->len > 0)
        g_string_append_printf(out, "\n%s\n%s", heading, list->str);
}

void places_write(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) aspects = gather_aspects(report);
    write_list(aspects, true, "The same in the guest and on the host:", out);
    write_list(aspects, false, "What still differs between the places:", out);
}

static json_t *values_json(const GPtrArray *values)
{
    json_t *array = json_array();
    for (guint i = 0; i < values->len; i++)
        json_array_append_new(array, json_text(values->pdata[i]));
    return array;
}

json_t *places_json(const Report *report)
{
    g_autoptr(GPtrArray) aspects = gather_aspects(report);
    json_t *array = json_array();
    for (guint i = 0; i < aspects->len; i++) {
        const Aspect *aspect = aspects->pdata[i];
        json_array_append_new(array, json_pack("{s:s, s:o?, s:b, s:o, s:o}", "aspect",
                                               aspect_kinds[aspect->kind].key, "name",
                                               json_text(aspect->name), "same", is_same(aspect),
                                               "guest", values_json(aspect->values[PLACE_GUEST]),
                                               "host", values_json(aspect->values[PLACE_HOST])));
    }
    return array;
}
