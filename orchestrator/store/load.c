/*
 * Reads a run into a RunData, in one short transaction, since a reader can keep a writer waiting.
 * The gate loads hundreds of runs, so it asks only for the columns that their figures rest on.
 */
#include "base/base.h"
#include "store/built-in.h"
#include "store/sql.h"

/* Evidence is parsed only where it has something to read back: in an import, or if disturbed. */
#define EXECUTIONS(or_disturbed, details)                                                          \
    "SELECT id, status, workload, definition_hash, origin, version,"                               \
    " CASE WHEN ?2" or_disturbed " THEN evidence END" details                                      \
    " FROM execution WHERE visit_id = ?1 ORDER BY id"
#define WHOLE_EXECUTIONS                                                                           \
    EXECUTIONS(" OR instr(evidence, '" DISTURBANCE_KEY "')",                                       \
               ", command, ending, failure, duration_ns, elapsed_ms")

typedef struct {
    Store *store;
    RunData *run;
    bool is_whole;       /* rather than only what its figures rest on */
    GArray *values;      /* ValueRecord, of the execution at hand */
    GArray *counters;    /* Counter, of the same */
    GStringChunk *names; /* of the values and counters of the visit at hand */
} Loader;

static RunData *load_record(Store *store, int64_t number, GError **error)
{
    g_auto(Query) row = query_start(
        store,
        "SELECT run.uuid, host.uuid, host_name, started, study, baseline, image_hash, seed,"
        " precision, emulated, resolved_study, software, kind = 'imported', content_hash, status,"
        " reason, rounds_done, spent_s, visits_done, host_boots, label, accepted"
        " FROM run LEFT JOIN host ON host.id = host_id WHERE run.id = ?",
        SQL_WITH(SQL_INTEGER(number)));
    if (!query_next(&row)) {
        if (query_finish(&row, error))
            refuse(error, "the store %s has no run %" PRId64, store->path, number);
        return NULL;
    }

    g_autoptr(json_t) resolved_study = query_json(&row, 10);
    g_autoptr(json_t) software = query_json(&row, 11);
    const RunRecord record = {
        .uuid = query_required_text(&row, 0),
        .host_uuid = query_text(&row, 1),
        .host_name = query_text(&row, 2),
        .started = query_text(&row, 3),
        .study = query_text(&row, 4),
        .baseline = query_text(&row, 5),
        .image_hash = query_text(&row, 6),
        .seed = (uint32_t)query_integer(&row, 7, 0),
        .precision = query_real(&row, 8),
        .emulated = query_integer(&row, 9, 0),
        .resolved_study = resolved_study,
        .software = software,
        .imported = query_integer(&row, 12, 0),
        .label = query_text(&row, 20),
        .content_hash = query_text(&row, 13),
    };
    g_autoptr(RunData) run =
        run_data_new(&record, query_enum(&row, 14, run_status_names), query_text(&row, 15));
    run->number = number;
    run->is_accepted = query_integer(&row, 21, 0);
    run->progress =
        (RunProgress){ (int)query_integer(&row, 16, 0), query_integer(&row, 17, 0),
                       (int)query_integer(&row, 18, 0), (int)query_integer(&row, 19, 0) };
    return query_finish(&row, error) ? g_steal_pointer(&run) : NULL;
}

static bool load_lists(Store *store, RunData *run, GError **error)
{
    const Parameter *number = SQL_WITH(SQL_INTEGER(run->number));
    g_auto(Query) rows = query_start(
        store, "SELECT name, place, dropped FROM configuration WHERE run_id = ? ORDER BY position",
        number);
    while (query_next(&rows)) {
        const ConfigurationRecord record = {
            .name = query_required_text(&rows, 0),
            .place = query_enum(&rows, 1, place_names),
        };
        run_data_add_configuration(run, &record)->is_dropped = query_integer(&rows, 2, 0);
    }
    g_auto(Query) workloads =
        query_start(store,
                    "SELECT name, in_round, class FROM workload LEFT JOIN workload_class"
                    " ON workload_class.run_id = ?1 AND workload = name WHERE workload.run_id = ?1 "
                    "ORDER BY position",
                    number);
    while (query_next(&workloads)) {
        RunWorkload *workload = run_data_add_workload(run, query_required_text(&workloads, 0));
        workload->is_in_round = query_integer(&workloads, 1, 0);
        workload->is_classified = query_text(&workloads, 2) != NULL;
        if (workload->is_classified)
            workload->work_class = query_enum(&workloads, 2, work_class_names);
    }
    g_auto(Query) warnings =
        query_start(store, "SELECT text FROM warning WHERE run_id = ? ORDER BY id", number);
    while (query_next(&warnings))
        run_data_add_warning(run, query_required_text(&warnings, 0));
    return query_finish(&rows, error) && query_finish(&workloads, error) &&
           query_finish(&warnings, error);
}

static bool load_extension(Store *store, RunData *run, GError **error)
{
    g_auto(Query) row = query_start(store,
                                    "SELECT first_round, last_round, budget_s, workloads"
                                    " FROM run_extension WHERE run_id = ? ORDER BY 1 DESC",
                                    SQL_WITH(SQL_INTEGER(run->number)));
    if (query_next(&row)) {
        g_autoptr(json_t) chosen = query_json(&row, 3);
        const char **names = arena_array(&run->arena, const char *, json_array_size(chosen) + 1);
        for (size_t i = 0; i < json_array_size(chosen); i++)
            names[i] = run_data_keep(run, json_string_value(json_array_get(chosen, i)));
        run->extension = (RunExtension){ .first_round = (int)query_integer(&row, 0, 0),
                                         .last_round = (int)query_integer(&row, 1, 0),
                                         .budget_s = query_integer(&row, 2, 0),
                                         .workloads = chosen ? names : NULL };
    }
    return query_finish(&row, error);
}

static bool load_remarks(Store *store, RunData *run, GError **error)
{
    const Parameter *number = SQL_WITH(SQL_INTEGER(run->number));
    g_auto(Query) marks = query_start(store,
                                      "SELECT (SELECT label FROM run_label WHERE run_id = ?1),"
                                      " ?1 IN (SELECT run_id FROM run_unrestored)",
                                      number);
    if (query_next(&marks)) {
        run->given_label = run_data_keep(run, query_text(&marks, 0));
        run->left_unrestored = query_integer(&marks, 1, 0);
    }
    g_auto(Query) notes = query_start(store, SQL_NOTES, number);
    while (query_next(&notes))
        run_data_add_note(run, &(RunNote){ query_enum(&notes, 0, note_kind_names),
                                           query_required_text(&notes, 1),
                                           query_required_text(&notes, 2) });
    return query_finish(&marks, error) && query_finish(&notes, error);
}

/* `rows` has the values of a visit in the order of their executions, and stands on the next one. */
static void take_values(Loader *loader, Query *rows, int64_t execution)
{
    g_array_set_size(loader->values, 0);
    for (; rows->statement && !rows->error && query_integer(rows, 0, 0) == execution;
         query_next(rows)) {
        const ValueRecord value = {
            .metric = g_string_chunk_insert(loader->names, query_required_text(rows, 1)),
            .unit = g_string_chunk_insert(loader->names, query_required_text(rows, 2)),
            .better = query_enum(rows, 3, better_names),
            .value = query_real(rows, 4),
            .is_aside = query_integer(rows, 5, -1) >= 0,
            .may_be_zero = query_integer(rows, 5, 0),
        };
        g_array_append_val(loader->values, value);
    }
}

/* Fills in what the figures do not rest on. The record's pointers last until the next call. */
static bool load_details(Loader *loader, Query *row, ExecutionRecord *record, GError **error)
{
    const Parameter id = SQL_INTEGER(query_integer(row, 0, 0));
    record->command = query_text(row, 7);
    record->ending = query_text(row, 8);
    record->failure = query_text(row, 9);
    record->duration_ns = query_integer(row, 10, 0);
    record->elapsed_ms = query_integer(row, 11, 0);
    g_auto(Query) rows = query_start(
        loader->store, "SELECT name, value FROM counter WHERE execution_id = ?", SQL_WITH(id));
    g_array_set_size(loader->counters, 0);
    while (query_next(&rows)) {
        const Counter counter = {
            .name = g_string_chunk_insert(loader->names, query_required_text(&rows, 0)),
            .value = query_integer(&rows, 1, COUNTER_UNAVAILABLE),
        };
        g_array_append_val(loader->counters, counter);
    }
    record->counters =
        (CounterList){ (const Counter *)loader->counters->data, loader->counters->len };
    return query_finish(&rows, error);
}

static bool load_execution(Loader *loader, Query *row, Query *values, RunVisit *visit,
                           GError **error)
{
    int64_t id = query_integer(row, 0, 0);
    SampleStatus status = query_enum(row, 1, sample_status_names);
    g_autoptr(GString) out = NULL;
    g_autoptr(GString) err = NULL;
    if (loader->is_whole && status == SAMPLE_FAILED) {
        g_auto(Query) output = query_start(
            loader->store,
            "SELECT substr(stdout, -?1), substr(stderr, -?1) FROM output WHERE execution_id = ?2",
            SQL_WITH(SQL_INTEGER(FAILURE_OUTPUT_BYTES), SQL_INTEGER(id)));
        if (query_next(&output)) {
            out = query_blob(&output, 0);
            err = query_blob(&output, 1);
        }
        if (!query_finish(&output, error))
            return false;
    }

    g_autoptr(json_t) evidence = query_json(row, 6);
    take_values(loader, values, id);
    ExecutionRecord record = {
        .workload = query_required_text(row, 2),
        .definition_hash = query_text(row, 3),
        .origin = query_enum(row, 4, workload_origin_names),
        .version = query_text(row, 5),
        .out = out,
        .err = err,
        .values = (const ValueRecord *)loader->values->data,
        .value_count = loader->values->len,
        .stated_mean = json_number_value(json_object_get(evidence, STATED_MEAN_KEY)),
        .disturbance = json_string_value(json_object_get(evidence, DISTURBANCE_KEY)),
    };
    if (loader->is_whole && !load_details(loader, row, &record, error))
        return false;
    run_data_add_execution(loader->run, visit, &record, status);
    return true;
}

static bool load_executions(Loader *loader, int64_t visit_id, RunVisit *visit, GError **error)
{
    g_auto(Query) rows =
        query_start(loader->store, loader->is_whole ? WHOLE_EXECUTIONS : EXECUTIONS("", ""),
                    SQL_WITH(SQL_INTEGER(visit_id), SQL_INTEGER(loader->run->record.imported)));
    g_auto(Query) values =
        query_start(loader->store,
                    "SELECT execution.id, metric, unit, better, value, may_be_zero"
                    " FROM execution JOIN value ON value.execution_id = execution.id"
                    " LEFT JOIN aside USING (execution_id, metric) WHERE visit_id = ? ORDER BY "
                    "execution.id, value.id",
                    SQL_WITH(SQL_INTEGER(visit_id)));
    query_next(&values);
    while (query_next(&rows))
        if (!load_execution(loader, &rows, &values, visit, error))
            return false;
    g_string_chunk_clear(loader->names);
    return query_finish(&values, error) && query_finish(&rows, error);
}

#define VISITS_OF_RUN                                                                              \
    "SELECT id, round, configuration, attempt, boot_id, status, reason, segment FROM visit"        \
    " WHERE run_id = ?"

static bool load_visits(Loader *loader, int round, GError **error)
{
    g_autoptr(GHashTable) has_state = g_hash_table_new(NULL, NULL); /* RunConfiguration */
    const Parameter run = SQL_INTEGER(loader->run->number);
    g_auto(Query) rows =
        round ? query_start(loader->store, VISITS_OF_RUN " AND round = ? ORDER BY id",
                            SQL_WITH(run, SQL_INTEGER(round)))
              : query_start(loader->store, VISITS_OF_RUN " ORDER BY id", SQL_WITH(run));
    while (query_next(&rows)) {
        const VisitRecord record = {
            .round = (int)query_integer(&rows, 1, 0),
            .configuration = query_required_text(&rows, 2),
            .attempt = (int)query_integer(&rows, 3, 1),
            .boot_id = query_text(&rows, 4),
        };
        const VisitOutcome outcome = {
            .status = query_enum(&rows, 5, sample_status_names),
            .reason = query_text(&rows, 6),
            .segment = (int)query_integer(&rows, 7, 1),
        };
        int64_t id = query_integer(&rows, 0, 0);
        RunVisit *visit = run_data_add_visit(loader->run, &record, &outcome);
        /* A state is kilobytes long, and a report shows only one for each configuration. */
        if (loader->is_whole && outcome.status == SAMPLE_OK &&
            !g_hash_table_contains(has_state, visit->configuration)) {
            g_auto(Query) row = query_start(loader->store, "SELECT state FROM visit WHERE id = ?",
                                            SQL_WITH(SQL_INTEGER(id)));
            if (query_next(&row))
                visit->outcome.state = run_data_keep(loader->run, query_text(&row, 0));
            if (visit->outcome.state)
                g_hash_table_add(has_state, (gpointer)visit->configuration);
            if (!query_finish(&row, error))
                return false;
        }
        if (!load_executions(loader, id, visit, error))
            return false;
    }
    return query_finish(&rows, error);
}

static RunData *load(Store *store, int64_t number, int round, bool is_whole, GError **error)
{
    bool has_begun = sql_begin_reading(store, error);
    g_autoptr(RunData) run = has_begun ? load_record(store, number, error) : NULL;
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(ValueRecord));
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(Counter));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    Loader loader = { store, run, is_whole, values, counters, names };
    bool ok = run && load_lists(store, run, error) && load_visits(&loader, round, error);
    if (ok && is_whole)
        ok = load_remarks(store, run, error) && load_extension(store, run, error);
    return sql_end(store, ok, error) ? g_steal_pointer(&run) : NULL;
}

RunData *store_load_run(Store *store, int64_t number, GError **error)
{
    RunData *run = load(store, number, 0, true, error);
    if (run)
        built_in_lend_classes(run);
    return run;
}

RunData *store_load_round(Store *store, int64_t number, int round, GError **error)
{
    return load(store, number, round, true, error);
}

RunData *store_load_figures(Store *store, int64_t number, GError **error)
{
    return load(store, number, 0, false, error);
}
