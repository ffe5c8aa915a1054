/* Gathers each aspect's values by place, from the states and the executions, and compares them. */
#include "report/contents.h"

#include "base/cpuset.h"

typedef struct {
    const char *key;
    const char *label;
} AspectKind;

static const AspectKind cpus_kind = { "cpus", "CPUs" };
static const AspectKind memory_kind = { "memory", "memory limit" };
static const AspectKind kernel_kind = { "kernel", "kernel" };
static const AspectKind file_system_kind = { "file_system", "file system" };
static const AspectKind mitigation_kind = { "mitigation", "mitigations" };
static const AspectKind program_kind = { "program", "version of" };

static void aspect_free(gpointer data)
{
    PlaceAspect *aspect = data;
    for (Place place = 0; place <= PLACE_HOST; place++) {
        g_ptr_array_unref(aspect->values[place]);
        g_free(aspect->joined[place]);
    }
    g_free(aspect->label);
    g_free(aspect);
}

static PlaceAspect *add_aspect(GPtrArray *aspects, const AspectKind *kind, const char *name)
{
    PlaceAspect *aspect = g_new(PlaceAspect, 1);
    *aspect = (PlaceAspect){
        .key = kind->key,
        .name = name,
        .label = g_strjoin(" ", kind->label, name, NULL),
        .values = { texts_new(), texts_new() },
        .is_mitigation = kind == &mitigation_kind,
    };
    g_ptr_array_add(aspects, aspect);
    return aspect;
}

static PlaceAspect *find_aspect(GPtrArray *aspects, const AspectKind *kind, const char *name)
{
    for_each(PlaceAspect, aspect, aspects)
        if (aspect->key == kind->key && g_strcmp0(aspect->name, name) == 0)
            return aspect;
    return add_aspect(aspects, kind, name);
}

static void add_value(PlaceAspect *aspect, Place place, const char *value)
{
    if (value)
        texts_add_once(aspect->values[place], value);
}

static void add_state(GPtrArray *aspects, Place place, const VisitState *state)
{
    const PinningRecord *pinning = &state->pinning;
    CpuSet set = { 0 };
    for (guint i = 0; i < pinning->host_cpu_count; i++)
        if (pinning->host_cpus[i] >= 0 && pinning->host_cpus[i] < CPUSET_CAPACITY)
            cpuset_add(&set, pinning->host_cpus[i]);
    g_autofree char *cpus = pinning->host_cpu_count > 0 ? cpuset_format(&set) : NULL;
    int64_t mib = pinning->memory_mib;
    g_autofree char *memory = mib ? g_strdup_printf("%" PRId64 " MiB", mib) : NULL;
    const char *disk = place == PLACE_GUEST ? " on a virtual disk" : "";
    g_autofree char *file_system =
        state->file_system ? g_strconcat(state->file_system, disk, NULL) : NULL;
    add_value(find_aspect(aspects, &cpus_kind, NULL), place, cpus);
    add_value(find_aspect(aspects, &memory_kind, NULL), place, mib == NO_LIMIT ? "none" : memory);
    add_value(find_aspect(aspects, &kernel_kind, NULL), place, state->facts[place].kernel);
    add_value(find_aspect(aspects, &file_system_kind, NULL), place, file_system);
    text_map_foreach(name, line, state->facts[place].vulnerabilities)
        add_value(find_aspect(aspects, &mitigation_kind, name), place, line);
}

static void compare_values(PlaceAspect *aspect)
{
    GPtrArray *on_host = aspect->values[PLACE_HOST];
    aspect->is_same = aspect->values[PLACE_GUEST]->len == on_host->len;
    for_each(const char, value, aspect->values[PLACE_GUEST])
        aspect->is_same &= g_ptr_array_find_with_equal_func(on_host, value, g_str_equal, NULL);
    for (Place place = 0; place <= PLACE_HOST; place++) {
        GString *text = g_string_new(NULL);
        for_each(const char, value, aspect->values[place])
            g_string_append_printf(text, "%s%s",
                                   value == aspect->values[place]->pdata[0] ? "" : " or ", value);
        aspect->joined[place] = g_string_free(text, false);
    }
}

GPtrArray *places_compare(const Report *report)
{
    /* A pair sets no guest against the host. */
    if (report->comparison->pair)
        return g_ptr_array_new();
    g_autoptr(GPtrArray) aspects = g_ptr_array_new();
    for_each_struct(const ReportColumn, column, report->columns)
        add_state(aspects, column->configuration->record.place, column->state);

    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for_each(const RunWorkload, workload, report->run->workloads)
        g_hash_table_insert(by_name, (char *)workload->name,
                            add_aspect(aspects, &program_kind, workload->name));
    for_each(const RunExecution, execution, report->executions)
        if (execution_counts(execution))
            add_value(g_hash_table_lookup(by_name, execution->invocation->workload),
                      execution->visit->configuration->record.place,
                      execution->invocation->version);

    GPtrArray *known = g_ptr_array_new_with_free_func(aspect_free);
    for_each(PlaceAspect, aspect, aspects) {
        if (aspect->values[PLACE_GUEST]->len == 0 || aspect->values[PLACE_HOST]->len == 0) {
            aspect_free(aspect);
            continue;
        }
        compare_values(aspect);
        g_ptr_array_add(known, aspect);
    }
    return known;
}
