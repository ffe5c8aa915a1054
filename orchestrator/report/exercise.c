/*
 * Finding no cost proves nothing if no workload does what the mitigation slows. The table of
 * mitigations says which built-in workloads and which classes do. Of any other workload nothing is
 * known, so beside one of those the figures stand, with a line that says what is in doubt.
 */
#include "report/exercise.h"

#include "base/pattern.h"
#include "mitigation/parameters.h"
#include "report/differences.h"
#include "store/built-in.h"

#include <math.h>

#define MOST_WORKLOADS_NAMED 3
/* The study `mitigations` names a column so, after the mitigation that it turns off. */
#define OFF_PREFIX "no-"

/* The host's side, then the guest's, whose list is the better one to suggest a workload from. */
static const Place sides[] = { PLACE_HOST, PLACE_GUEST };

static bool texts_differ(const char *first, const char *second)
{
    return first && second && !g_str_equal(first, second);
}

static bool knob_differs(const FactsRecord *own, const FactsRecord *base, KnobId id)
{
    if (id == KNOB_SMT)
        return own->smt_active != FLAG_UNKNOWN && base->smt_active != FLAG_UNKNOWN &&
               own->smt_active != base->smt_active;
    return texts_differ(text_map_get(own->all, knob_key(id)),
                        text_map_get(base->all, knob_key(id)));
}

static bool is_told(MitigationState state)
{
    return state != STATE_UNKNOWN && state != STATE_HIDDEN;
}

static const char *find_switch(const VisitState *state, Place side, const Mitigation *row)
{
    return state->parameters[side] ? parameters_find(state->parameters[side], row) : NULL;
}

static const char *find_line(const VisitState *state, Place side, const Mitigation *row)
{
    TextMap lines = state->facts[side].vulnerabilities;
    return row->vulnerability ? text_map_get(lines, row->vulnerability) : NULL;
}

static bool differs_on(const VisitState *own, const VisitState *base, Place side,
                       const Mitigation *row)
{
    const FactsRecord *one = &own->facts[side];
    const FactsRecord *other = &base->facts[side];
    if (row->is_for_hosts && side == PLACE_GUEST)
        return false;
    if (row->knob)
        return side == PLACE_HOST && knob_differs(one, other, knob_by_path(row->knob));
    if (g_str_equal(row->name, "l1tf") && knob_differs(one, other, KNOB_FLUSH))
        return true;
    if (row->cpu_flag && one->cpu_flags && other->cpu_flags &&
        facts_record_lacks_flag(one, row->cpu_flag) !=
            facts_record_lacks_flag(other, row->cpu_flag))
        return true;
    MitigationState state = differences_mitigation(one, row);
    MitigationState usual = differences_mitigation(other, row);
    if (!is_told(state) || !is_told(usual))
        return false;
    if (mitigation_state_costs(state) != mitigation_state_costs(usual))
        return true;
    /* A line also changes with SMT and with other rows, so another variant needs its switch too. */
    return mitigation_state_costs(state) &&
           texts_differ(find_line(own, side, row), find_line(base, side, row)) &&
           g_strcmp0(find_switch(own, side, row), find_switch(base, side, row)) != 0;
}

/* Samples from CSV have no states, so only the column's name can tell. */
static bool differs(const ReportColumn *column, const ReportColumn *base, Place side,
                    const Mitigation *row)
{
    if (column->state->all.json || base->state->all.json)
        return differs_on(column->state, base->state, side, row);
    const ConfigurationRecord *record = &column->configuration->record;
    return (side == PLACE_HOST || (record->place == PLACE_GUEST && !row->is_for_hosts)) &&
           g_str_has_prefix(record->name, OFF_PREFIX) &&
           g_str_equal(record->name + strlen(OFF_PREFIX), row->name);
}

static bool taxes_all(const VisitState *state, Place side, const Mitigation *row)
{
    const char *line = find_line(state, side, row);
    return row->taxes_all && line && pattern_matches(row->taxes_all, line);
}

typedef struct {
    const Report *report;
    const ReportColumn *base;
    GHashTable *built_in; /* NULL until it is needed */
} Judge;

static const Workload *find_built_in(Judge *judge, const char *name)
{
    if (!judge->built_in)
        judge->built_in = built_in_workloads(judge->report->run);
    return g_hash_table_lookup(judge->built_in, name);
}

/* NULL unless the result is compared in that column. */
static const ComparedValue *find_compared(const ComparedResult *result, const ReportColumn *column)
{
    const ComparedValue *value = compared_result_value(result, column->configuration);
    bool is_compared = value && !(isnan(value->estimate.ratio) && isnan(value->difference.mean));
    return is_compared ? value : NULL;
}

static bool is_exercised(Judge *judge, const ReportColumn *column, const char *list)
{
    for_each_struct(const ComparedResult, result, judge->report->comparison->results) {
        const Series *series = result->series;
        WorkClass work_class = series->work_class;
        const Workload *original =
            work_class == CLASS_NONE ? find_built_in(judge, series->workload) : NULL;
        if (original)
            work_class = original->work_class;
        if (find_compared(result, column) &&
            mitigation_list_exercises(list, series->workload, work_class_names[work_class]))
            return true;
    }
    return false;
}

/* Adds it to the column's list if it is not exercised. Returns whether it differs at all. */
static bool judge_mitigation(Judge *judge, ReportColumn *column, const Mitigation *row)
{
    Unexercised found = { row, NULL };
    for_each_row(side, sides) {
        if (!differs(column, judge->base, *side, row))
            continue;
        bool is_own_kernel = *side == column->configuration->record.place;
        found.exercised_by = is_own_kernel ? row->exercised_by : row->exercised_by_guests;
        if (taxes_all(column->state, *side, row) || taxes_all(judge->base->state, *side, row) ||
            is_exercised(judge, column, found.exercised_by))
            return true;
    }
    if (found.exercised_by)
        g_array_append_val(column->unexercised, found);
    return found.exercised_by != NULL;
}

/* Returns whether any of them shows a difference, and so may well exercise the mitigations. */
static bool list_unknown_workloads(Judge *judge, ReportColumn *column)
{
    bool has_moved = false;
    for_each_struct(const ComparedResult, result, judge->report->comparison->results) {
        const ComparedValue *value = find_compared(result, column);
        if (!value || find_built_in(judge, result->series->workload))
            continue;
        texts_add_once(column->unknown_workloads, result->series->workload);
        has_moved |= estimate_is_established(&value->estimate);
    }
    return has_moved;
}

static void judge_column(Judge *judge, ReportColumn *column)
{
    guint differing = 0;
    mitigation_foreach(row)
        differing += row->exercised_by && judge_mitigation(judge, column, row);
    if (column->unexercised->len == 0)
        return;
    if (list_unknown_workloads(judge, column))
        g_array_set_size(column->unexercised, 0);
    /* A column in the other place also differs in that, which any workload exercises. */
    if (column->unexercised->len == differing && column->unknown_workloads->len == 0 &&
        column->configuration->record.place == judge->base->configuration->record.place)
        comparison_mark_unexercised(judge->report->comparison, column->configuration);
}

void exercise_judge(Report *report)
{
    Judge judge = { .report = report };
    for_each_struct(const ReportColumn, column, report->columns)
        if (column->configuration == report->comparison->baseline)
            judge.base = column;
    /* Nothing is known of any of the workloads in a file of PTS. */
    if (!judge.base || run_data_is_from_pts(report->run))
        return;
    for_each_struct(ReportColumn, column, report->columns) {
        bool is_compared = false;
        for_each_struct(const ComparedResult, result, report->comparison->results)
            is_compared |= find_compared(result, column) != NULL;
        if (is_compared && column != judge.base)
            judge_column(&judge, column);
    }
    g_clear_pointer(&judge.built_in, g_hash_table_unref);
}

char *exercise_suggest(const Unexercised *unexercised)
{
    const char *list = unexercised->exercised_by;
    return *list ? g_strndup(list, strcspn(list, " ")) : NULL;
}

static char *name_doubt(const GPtrArray *unknown)
{
    if (unknown->len > MOST_WORKLOADS_NAMED)
        return g_strdup_printf(", unless by the %u workloads that are not built in", unknown->len);
    GString *doubt = g_string_new(NULL);
    for_each(const char, name, unknown)
        g_string_append_printf(doubt, "%s %s", doubt->len ? " or" : ", unless by", name);
    return g_string_free(doubt, false);
}

static char *name_remedy(const Unexercised *unexercised)
{
    g_autofree char *workload = exercise_suggest(unexercised);
    if (workload)
        return g_strconcat("the workload ", workload, NULL);
    return g_strdup(*unexercised->mitigation->exercised_by_guests ? "only a guest"
                                                                  : "no built-in workload");
}

/* Mitigations that one workload would exercise share a line. */
GPtrArray *exercise_describe(const ReportColumn *column)
{
    GPtrArray *lines = texts_new();
    g_autofree char *doubt = name_doubt(column->unknown_workloads);
    for_each_struct(const Unexercised, own, column->unexercised) {
        g_autofree char *remedy = name_remedy(own);
        g_autoptr(GString) names = g_string_new(NULL);
        guint count = 0;
        for_each_struct(const Unexercised, other, column->unexercised) {
            g_autofree char *others = name_remedy(other);
            if (!g_str_equal(others, remedy))
                continue;
            text_append_item(names, ", ", "%s", other->mitigation->name);
            count++;
        }
        g_autofree char *line =
            g_strdup_printf(NOT_EXERCISED "%s: %s; %s would show the cost", doubt,
                            count == 1 ? own->mitigation->title : names->str, remedy);
        texts_add_once(lines, line);
    }
    return lines;
}
