/*
 * A row is one value of an execution, or an execution that has none. Its slot is its configuration,
 * round and result. Rows of the two runs that have one slot and one value are twins, and count
 * once.
 *
 * The runs contradict each other where each has a sample in a slot that the other lacks. Twins may
 * differ in status only if one of the runs is unfinished, because resuming a run voids the round
 * that was cut short.
 */
#include "store/overlap.h"

#include "base/base.h"

typedef struct Row {
    const RunExecution *execution;
    const ValueRecord *value; /* NULL if the execution has none */
    SampleStatus status;      /* ok only if it counts */
    const struct Row *twin;
} Row;

typedef int RowOrder(const Row *one, const Row *other);

static GArray *list_rows(const RunData *run)
{
    GArray *rows = g_array_new(false, false, sizeof(Row));
    for_each(const RunVisit, visit, run->visits) {
        for_each(const RunExecution, execution, visit->executions) {
            Row row = { .execution = execution, .status = execution->status };
            if (row.status != SAMPLE_FAILED && !execution_counts(execution))
                row.status = SAMPLE_VOID;
            if (execution->value_count == 0)
                g_array_append_val(rows, row);
            for (guint k = 0; k < execution->value_count; k++) {
                row.value = &execution->values[k];
                g_array_append_val(rows, row);
            }
        }
    }
    return rows;
}

static int order_by_slot(const Row *one, const Row *other)
{
    const VisitRecord *visits[] = { &one->execution->visit->record,
                                    &other->execution->visit->record };
    const RunInvocation *calls[] = { one->execution->invocation, other->execution->invocation };
    int order = visits[0]->round - visits[1]->round;
    if (order == 0)
        order = strcmp(visits[0]->configuration, visits[1]->configuration);
    if (order == 0)
        order = strcmp(calls[0]->workload, calls[1]->workload);
    if (order == 0)
        order = strcmp(text_or(calls[0]->version, ""), text_or(calls[1]->version, ""));
    if (order != 0)
        return order;
    if (!one->value || !other->value)
        return (one->value != NULL) - (other->value != NULL);
    order = strcmp(one->value->metric, other->value->metric);
    return order ? order : strcmp(one->value->unit, other->value->unit);
}

static int order_by_value(const Row *one, const Row *other)
{
    int order = order_by_slot(one, other);
    if (order != 0 || !one->value || !other->value)
        return order;
    if (one->value->better != other->value->better)
        return (int)one->value->better - (int)other->value->better;
    return (one->value->value > other->value->value) - (one->value->value < other->value->value);
}

static int order_by_status(const Row *one, const Row *other)
{
    int order = order_by_value(one, other);
    return order ? order : (int)one->status - (int)other->status;
}

static int compare_rows(gconstpointer first, gconstpointer second)
{
    return order_by_status(*(const Row *const *)first, *(const Row *const *)second);
}

/* The result is in order by each of the three functions above. */
static GPtrArray *sort_rows(GArray *rows)
{
    GPtrArray *sorted = g_ptr_array_sized_new(rows->len);
    for_each_struct(Row, row, rows)
        g_ptr_array_add(sorted, row);
    g_ptr_array_sort(sorted, compare_rows);
    return sorted;
}

/* Makes twins of the rows that have none yet and are equal in that order. Counts the pairs. */
static guint pair_rows(const GPtrArray *known, const GPtrArray *arriving, RowOrder *order_of)
{
    guint pairs = 0;
    for (guint i = 0, j = 0; i < known->len && j < arriving->len;) {
        Row *one = known->pdata[i];
        Row *other = arriving->pdata[j];
        int order = order_of(one, other);
        if (one->twin || (!other->twin && order < 0)) {
            i++;
        } else if (other->twin || order > 0) {
            j++;
        } else {
            one->twin = other;
            other->twin = one;
            pairs++;
        }
    }
    return pairs;
}

static char *describe_slot(const Row *row)
{
    const VisitRecord *visit = &row->execution->visit->record;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%.60s", row->execution->invocation->workload);
    if (row->value && *row->value->metric)
        g_string_append_printf(text, ": %.60s", row->value->metric);
    g_string_append_printf(text, " in '%.60s'", visit->configuration);
    if (visit->round > 0)
        g_string_append_printf(text, ", round %d,", visit->round);
    return g_string_free(text, false);
}

/* Whether it would count in the joined run, and the other run does not count it. */
static bool is_own_sample(const Row *row, bool overrules_twin)
{
    if (!row->value || row->status != SAMPLE_OK)
        return false;
    return !row->twin || (overrules_twin && row->twin->status != SAMPLE_OK);
}

static char *find_other_value(const GPtrArray *known, const GPtrArray *arriving, bool is_later)
{
    for (guint i = 0, j = 0; i < known->len && j < arriving->len;) {
        const Row *one = known->pdata[i];
        const Row *other = arriving->pdata[j];
        if (!is_own_sample(one, !is_later) || order_by_slot(one, other) < 0) {
            i++;
        } else if (!is_own_sample(other, is_later) || order_by_slot(one, other) > 0) {
            j++;
        } else {
            g_autofree char *slot = describe_slot(one);
            if (one->value->better != other->value->better)
                return g_strdup_printf("for %s %s is better and not %s", slot,
                                       better_names[other->value->better],
                                       better_names[one->value->better]);
            return g_strdup_printf("%s is %.15g and not %.15g", slot, other->value->value,
                                   one->value->value);
        }
    }
    return NULL;
}

static char *find_other_status(const Overlap *overlap)
{
    if (!run_data_reached_end(overlap->known) || !run_data_reached_end(overlap->arriving))
        return NULL;
    for_each_struct(const Row, row, overlap->known_rows) {
        if (!row->twin || row->twin->status == row->status)
            continue;
        g_autofree char *slot = describe_slot(row);
        return g_strdup_printf("a sample of %s is %s and not %s", slot,
                               sample_status_names[row->twin->status],
                               sample_status_names[row->status]);
    }
    return NULL;
}

static char *find_other_name(const char *what, const char *known, const char *arriving)
{
    if (!known || !arriving || g_str_equal(known, arriving))
        return NULL;
    return g_strdup_printf("the %s is '%.60s' and not '%.60s'", what, arriving, known);
}

static char *find_other_setting(const Overlap *overlap)
{
    const RunRecord *known = &overlap->known->record;
    const RunRecord *arriving = &overlap->arriving->record;
    char *conflict = find_other_name("host", known->host_name, arriving->host_name);
    if (conflict || overlap->added == 0)
        return conflict;
    if (known->emulated != arriving->emulated)
        return g_strdup("only one of the two is emulated");
    conflict = find_other_name("study", known->study, arriving->study);
    if (conflict)
        return conflict;

    /* Visits are asked, since a baseline that a file only names has no place there. */
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for_each(const RunVisit, visit, overlap->known->visits)
        g_hash_table_insert(places, (char *)visit->record.configuration,
                            (char *)place_names[visit->configuration->record.place]);
    for_each(const RunVisit, visit, overlap->arriving->visits) {
        const ConfigurationRecord *own = &visit->configuration->record;
        const char *other = g_hash_table_lookup(places, own->name);
        if (other && other != place_names[own->place])
            return g_strdup_printf("the place of '%.60s' is %s and not %s", own->name,
                                   place_names[own->place], other);
    }
    return NULL;
}

static bool has_come_further(const Overlap *overlap)
{
    /* A run that has ended goes on only by being extended. */
    int extensions =
        overlap->arriving->extension.first_round - overlap->known->extension.first_round;
    if (extensions != 0 && overlap->arriving->source)
        return extensions > 0;
    if (run_data_reached_end(overlap->known))
        return false;
    if (overlap->added > 0)
        return true;
    bool has_stopped =
        overlap->known->status == RUN_RUNNING && overlap->arriving->status != RUN_RUNNING;
    return overlap->missing == 0 && (has_stopped || run_data_reached_end(overlap->arriving));
}

/* As when a column of classes was added to a file that had been imported. */
static bool brings_classes(const RunData *known, const RunData *arriving)
{
    if (!known->record.imported || !arriving->record.imported)
        return false;
    for_each(const RunWorkload, workload, arriving->workloads) {
        const RunWorkload *own = run_data_workload(known, workload->name);
        if (own && own->work_class == CLASS_NONE && workload->work_class != CLASS_NONE)
            return true;
    }
    return false;
}

Overlap *overlap_new(const RunData *known, const RunData *arriving)
{
    Overlap *overlap = g_new(Overlap, 1);
    *overlap = (Overlap){
        .known = known,
        .arriving = arriving,
        .known_rows = list_rows(known),
        .arriving_rows = list_rows(arriving),
    };
    g_autoptr(GPtrArray) ones = sort_rows(overlap->known_rows);
    g_autoptr(GPtrArray) others = sort_rows(overlap->arriving_rows);
    overlap->shared = pair_rows(ones, others, order_by_status);
    overlap->shared += pair_rows(ones, others, order_by_value);
    overlap->added = others->len - overlap->shared;
    overlap->missing = ones->len - overlap->shared;
    overlap->is_later = has_come_further(overlap);
    overlap->has_news = overlap->added > 0 || overlap->is_later || brings_classes(known, arriving);
    overlap->conflict = find_other_setting(overlap);
    if (!overlap->conflict)
        overlap->conflict = find_other_status(overlap);
    if (!overlap->conflict)
        overlap->conflict = find_other_value(ones, others, overlap->is_later);
    return overlap;
}

void overlap_free(Overlap *overlap)
{
    g_array_unref(overlap->known_rows);
    g_array_unref(overlap->arriving_rows);
    g_free(overlap->conflict);
    g_free(overlap);
}

/* `visits` holds those of the joined run, one for each round, attempt and configuration. */
static RunVisit *join_visit(RunData *run, GHashTable *visits, const RunVisit *original)
{
    const VisitRecord *record = &original->record;
    g_autofree char *key =
        g_strdup_printf("%d %d %s", record->round, record->attempt, record->configuration);
    RunVisit *visit = g_hash_table_lookup(visits, key);
    if (visit)
        return visit;
    const ConfigurationRecord *configuration = &original->configuration->record;
    run_data_add_configuration(run, configuration)->record.place = configuration->place;
    visit = run_data_add_visit(run, record, &original->outcome);
    g_hash_table_insert(visits, g_steal_pointer(&key), visit);
    return visit;
}

static void join_names(RunData *run, GHashTable *visits, const RunData *part)
{
    for_each(RunConfiguration, configuration, part->configurations)
        run_data_add_configuration(run, &configuration->record);
    for_each(const RunWorkload, workload, part->workloads)
        run_data_copy_workload(run, workload);
    for_each(const char, warning, part->warnings)
        run_data_add_warning(run, warning);
    /* No row will bring these along. */
    for_each(const RunVisit, visit, part->visits)
        if (visit->executions->len == 0)
            join_visit(run, visits, visit);
}

static void join_row(RunData *run, GHashTable *visits, const Row *row)
{
    ExecutionRecord record = execution_record(row->execution);
    record.values = row->value;
    record.value_count = row->value != NULL;
    run_data_add_execution(run, join_visit(run, visits, row->execution->visit), &record,
                           row->execution->status);
}

RunData *overlap_join(const Overlap *overlap)
{
    const RunData *known = overlap->known;
    const RunRecord *arriving = &overlap->arriving->record;
    RunRecord record = known->record;
    if (arriving->started && (!record.started || strcmp(arriving->started, record.started) < 0))
        record.started = arriving->started;
    record.baseline = text_or(record.baseline, arriving->baseline);
    record.image_hash = text_or(record.image_hash, arriving->image_hash);
    g_autoptr(json_t) software = json_copy(record.software);
    json_object_update_missing(software, arriving->software);
    record.software = software;

    /* Of separate parts, the whole is complete only if each is. */
    bool takes_over = known->status == RUN_COMPLETE || (overlap->is_later && overlap->shared > 0);
    const RunData *ending = takes_over ? overlap->arriving : known;
    RunData *run = run_data_new(&record, ending->status, ending->reason);

    g_autoptr(GHashTable) visits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    join_names(run, visits, known);
    join_names(run, visits, overlap->arriving);
    for_each_struct(const Row, row, overlap->known_rows)
        join_row(run, visits, overlap->is_later && row->twin ? row->twin : row);
    for_each_struct(const Row, row, overlap->arriving_rows)
        if (!row->twin)
            join_row(run, visits, row);
    return run;
}
