#include "report/exposed.h"

#include "base/json.h"
#include "host/exposure-words.h"
#include "mitigation/parameters.h"

static bool has_core_scheduling(const ReportColumn *column)
{
    return g_strcmp0(text_map_get(column->state->devices, "core_scheduling"), "on") == 0;
}

/* The Phoronix Test Suite rewrites the kernel's lines, and nobody has verified them. */
GArray *exposed_find(const Report *report, const ReportColumn *column)
{
    const FactsRecord *host = &column->state->facts[PLACE_HOST];
    if (json_object_size(host->vulnerabilities.json) == 0 ||
        run_data_is_from_pts(report_run_of(report, column->configuration)))
        return NULL;
    return exposure_find(host, has_core_scheduling(column));
}

GPtrArray *exposed_list_in_guest(const ReportColumn *column)
{
    const char *const *asked = column->state->parameters[PLACE_GUEST];
    g_autoptr(GArray) gaps = exposure_find(&column->state->facts[PLACE_GUEST], false);
    GPtrArray *names = texts_new();
    for_each_struct(const Gap, gap, gaps)
        if (asked && gap->cause == GAP_SETTING && (gap->vectors & BY_USERS) &&
            parameters_may_turn_off(asked, gap->row))
            texts_add_once(names, gap->name);
    return names;
}

bool exposed_has_partial_core_scheduling(const ReportColumn *column, const GArray *gaps)
{
    for_each_struct(const Gap, gap, gaps)
        if (gap->cause == GAP_SMT && (gap->vectors & VECTOR_GUEST_HOST))
            return has_core_scheduling(column);
    return false;
}

/* `shown` are the gaps to put in words, of the column's `gaps`. */
static GPtrArray *describe(const ReportColumn *column, const GArray *gaps, const GArray *shown)
{
    GPtrArray *sentences = exposure_describe(shown);
    if (exposed_has_partial_core_scheduling(column, gaps))
        texts_add(sentences, "Core scheduling is partial here: it keeps guests off each other's "
                             "cores, but the host's kernel still runs beside them.");
    g_autofree char *inside = texts_join(exposed_list_in_guest(column), ", ");
    if (*inside)
        texts_add(sentences, "The guest's own kernel leaves its processes open to %s.", inside);
    return sentences;
}

GPtrArray *exposed_describe(const Report *report, const ReportColumn *column)
{
    g_autoptr(GArray) gaps = exposed_find(report, column);
    return gaps ? describe(column, gaps, gaps) : texts_new();
}

/* Leaves in `gaps` those that `others` has too, or else those that it lacks. */
static void sift(GArray *gaps, const GArray *others, bool keeps_shared)
{
    for (guint i = gaps->len; i-- > 0;) {
        bool is_shared = false;
        for_each_struct(const Gap, other, others)
            is_shared |= gaps_equal(other, &g_array_index(gaps, Gap, i));
        if (is_shared != keeps_shared)
            g_array_remove_index(gaps, i);
    }
}

static void clear_group(gpointer data)
{
    ExposedGroup *group = data;
    g_free(group->subject);
    g_ptr_array_unref(group->sentences);
}

/* NULL if no column has verified lines. */
static GArray *find_shared(const Report *report, guint *known)
{
    GArray *shared = NULL;
    for_each_struct(const ReportColumn, column, report->columns) {
        g_autoptr(GArray) gaps = exposed_find(report, column);
        *known += gaps != NULL;
        if (gaps && shared)
            sift(shared, gaps, true);
        else if (gaps)
            shared = g_steal_pointer(&gaps);
    }
    return shared;
}

GArray *exposed_group(const Report *report)
{
    GArray *groups = g_array_new(false, false, sizeof(ExposedGroup));
    g_array_set_clear_func(groups, clear_group);
    guint known = 0;
    g_autoptr(GArray) shared = find_shared(report, &known);
    if (!shared)
        return groups;
    const ExposedGroup common = { g_strdup(known == report->columns->len
                                               ? "In every configuration"
                                               : "In every configuration that was verified"),
                                  exposure_describe(shared) };
    if (shared->len == 0)
        texts_add(common.sentences, "No attack that vmtax knows of.");
    g_array_append_val(groups, common);
    for_each_struct(const ReportColumn, column, report->columns) {
        g_autoptr(GArray) gaps = exposed_find(report, column);
        if (!gaps)
            continue;
        g_autoptr(GArray) further = g_array_copy(gaps);
        sift(further, shared, false);
        const ExposedGroup own = { g_strdup_printf("In %s%s", column->configuration->record.name,
                                                   shared->len > 0 ? ", also" : ""),
                                   describe(column, gaps, further) };
        g_array_append_val(groups, own);
        if (own.sentences->len == 0)
            g_array_remove_index(groups, groups->len - 1);
    }
    if (shared->len == 0 && groups->len > 1)
        g_array_remove_index(groups, 0);
    return groups;
}

static void append_once(json_t *array, json_t *value)
{
    g_autoptr(json_t) own = value;
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), own))
            return;
    json_array_append(array, own);
}

json_t *exposed_to_json(const GArray *gaps)
{
    json_t *array = json_array();
    for_each_struct(const Gap, gap, gaps) {
        Vectors vectors = gap->cause == GAP_SMT ? VECTOR_CROSS_THREAD : gap->vectors;
        vector_foreach(vector) if (gap->cause < GAP_UNTOLD && (vectors & vector))
            append_once(array, json_pack("{s:s, s:s}", "vulnerability", gap->file, "vector",
                                         vector_name(vector)));
    }
    return array;
}

json_t *exposed_files_to_json(const GArray *gaps, GapCause cause)
{
    json_t *array = json_array();
    for_each_struct(const Gap, gap, gaps)
        if (gap->cause == cause)
            append_once(array, json_text(gap->file));
    return array;
}
