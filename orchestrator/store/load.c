/* Reads a whole run in one short transaction, since a reader keeps a running study waiting. */
#include "base/error.h"
#include "base/json.h"
#include "store/run-data.h"
#include "store/sql.h"

#define FIGURE_COLUMNS "id, status, workload, definition_hash, origin, version"
#define DETAIL_COLUMNS "command, ending, failure, duration_ns, elapsed_ms, exits, flushes"
/* Scanning these ids is faster than a search for each. Another run may have some of them. */
#define SPAN_OF_VISIT                                                                              \
    " BETWEEN (SELECT min(id) FROM execution WHERE visit_id = ?1)"                                 \
    " AND (SELECT max(id) FROM execution WHERE visit_id = ?1)"
/* Evidence is parsed only where it has something to read back: an import's, or a disturbed one's.
 */
#define EXECUTIONS(wanted, details)                                                                \
    "SELECT " FIGURE_COLUMNS ", CASE WHEN ?2" wanted " THEN evidence END" details                  \
    " FROM execution WHERE id" SPAN_OF_VISIT " AND +visit_id = ?1 ORDER BY id"
#define WHOLE_EXECUTIONS                                                                           \
    EXECUTIONS(" OR instr(evidence, '" DISTURBANCE_KEY "')", ", " DETAIL_COLUMNS)

typedef struct {
    Store *store;
    RunData *run;
    bool is_whole;       /* rather than only what its figures rest on */
    GHashTable *stated;  /* the names of the configurations whose state has been read */
    GArray *values;      /* ValueRecord, of the execution at hand */
    GStringChunk *names; /* of the values of the visit at hand */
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
            refuse(error, "the store %s has no run %" G_GINT64_FORMAT, store->path, number);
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

static bool load_configurations(Store *store, RunData *run, GError **error)
{
    g_auto(Query) rows = query_start(
        store, "SELECT name, place, dropped FROM configuration WHERE run_id = ? ORDER BY position",
        SQL_WITH(SQL_INTEGER(run->number)));
    while (query_next(&rows)) {
        const ConfigurationRecord record = {
            .name = query_required_text(&rows, 0),
            .place = query_enum(&rows, 1, place_names),
        };
        run_data_add_configuration(run, &record)->is_dropped = query_integer(&rows, 2, 0);
    }
    return query_finish(&rows, error);
}

static bool load_workloads(Store *store, RunData *run, GError **error)
{
    g_auto(Query) rows =
        query_start(store, "SELECT name, in_round FROM workload WHERE run_id = ? ORDER BY position",
                    SQL_WITH(SQL_INTEGER(run->number)));
    while (query_next(&rows))
        run_data_add_workload(run, query_required_text(&rows, 0))->is_in_round =
            query_integer(&rows, 1, 0);
    return query_finish(&rows, error);
}

static bool load_warnings(Store *store, RunData *run, GError **error)
{
    g_auto(Query) rows = query_start(store, "SELECT text FROM warning WHERE run_id = ? ORDER BY id",
                                     SQL_WITH(SQL_INTEGER(run->number)));
    while (query_next(&rows))
        run_data_add_warning(run, query_required_text(&rows, 0));
    return query_finish(&rows, error);
}

static bool load_output(Store *store, int64_t execution, GString **out, GString **err,
                        GError **error)
{
    g_auto(Query) row = query_start(
        store,
        "SELECT substr(stdout, -?1), substr(stderr, -?1) FROM output WHERE execution_id = ?2",
        SQL_WITH(SQL_INTEGER(FAILURE_OUTPUT_BYTES), SQL_INTEGER(execution)));
    if (query_next(&row)) {
        *out = query_blob(&row, 0);
        *err = query_blob(&row, 1);
    }
    return query_finish(&row, error);
}

/* The values in a visit's span, which come in the order of their executions. */
typedef struct {
    Query rows;
    bool has_row;
} ValueCursor;

static void take_values(Loader *loader, ValueCursor *cursor, int64_t execution)
{
    Query *rows = &cursor->rows;
    g_array_set_size(loader->values, 0);
    for (; cursor->has_row; cursor->has_row = query_next(rows)) {
        int64_t owner = query_integer(rows, 0, 0);
        if (owner > execution)
            break;
        if (owner < execution)
            continue;
        const ValueRecord value = {
            .metric = g_string_chunk_insert(loader->names, query_required_text(rows, 1)),
            .unit = g_string_chunk_insert(loader->names, query_required_text(rows, 2)),
            .better = query_enum(rows, 3, better_names),
            .value = query_real(rows, 4),
        };
        g_array_append_val(loader->values, value);
    }
}

static void read_details(const Query *row, ExecutionRecord *record)
{
    record->command = query_text(row, 7);
    record->ending = query_text(row, 8);
    record->failure = query_text(row, 9);
    record->duration_ns = query_integer(row, 10, 0);
    record->elapsed_ms = query_integer(row, 11, 0);
}

static bool load_execution(Loader *loader, Query *row, ValueCursor *cursor, RunVisit *visit,
                           GError **error)
{
    int64_t id = query_integer(row, 0, 0);
    SampleStatus status = query_enum(row, 1, sample_status_names);
    g_autoptr(GString) out = NULL;
    g_autoptr(GString) err = NULL;
    if (loader->is_whole && status == SAMPLE_FAILED &&
        !load_output(loader->store, id, &out, &err, error))
        return false;

    g_autoptr(json_t) evidence = query_json(row, 6);
    take_values(loader, cursor, id);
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
    Counter counters[2];
    if (loader->is_whole) {
        read_details(row, &record);
        counters[0] = (Counter){ COUNTER_EXITS, query_integer(row, 12, COUNTER_UNAVAILABLE) };
        counters[1] = (Counter){ COUNTER_FLUSHES, query_integer(row, 13, COUNTER_UNAVAILABLE) };
        record.counters = (CounterList){ counters, G_N_ELEMENTS(counters) };
    }
    run_data_add_execution(loader->run, visit, &record, status);
    return true;
}

static bool load_executions(Loader *loader, int64_t visit_id, RunVisit *visit, GError **error)
{
    g_auto(Query) rows =
        query_start(loader->store, loader->is_whole ? WHOLE_EXECUTIONS : EXECUTIONS("", ""),
                    SQL_WITH(SQL_INTEGER(visit_id), SQL_INTEGER(loader->run->record.imported)));
    ValueCursor cursor = {
        .rows = query_start(loader->store,
                            "SELECT execution_id, metric, unit, better, value FROM value"
                            " WHERE execution_id" SPAN_OF_VISIT " ORDER BY execution_id, id",
                            SQL_WITH(SQL_INTEGER(visit_id))),
    };
    cursor.has_row = query_next(&cursor.rows);
    bool ok = true;
    while (ok && query_next(&rows))
        ok = load_execution(loader, &rows, &cursor, visit, error);
    ok = ok && query_finish(&cursor.rows, error) && query_finish(&rows, error);
    query_clear(&cursor.rows);
    g_string_chunk_clear(loader->names);
    return ok;
}

/* A state is kilobytes long, and a report shows only one for each configuration. */
static bool load_state(Loader *loader, int64_t visit_id, RunVisit *visit, GError **error)
{
    if (!loader->is_whole || visit->outcome.status != SAMPLE_OK ||
        g_hash_table_contains(loader->stated, visit->record.configuration))
        return true;
    g_auto(Query) row = query_start(loader->store, "SELECT state FROM visit WHERE id = ?",
                                    SQL_WITH(SQL_INTEGER(visit_id)));
    if (query_next(&row))
        visit->outcome.state = run_data_keep(loader->run, query_text(&row, 0));
    if (visit->outcome.state)
        g_hash_table_add(loader->stated, (char *)visit->record.configuration);
    return query_finish(&row, error);
}

#define VISITS_OF_RUN                                                                              \
    "SELECT id, round, configuration, attempt, boot_id, status, reason, segment FROM visit"        \
    " WHERE run_id = ?"

static bool load_visits(Loader *loader, int round, GError **error)
{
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
        if (!load_state(loader, id, visit, error) || !load_executions(loader, id, visit, error))
            return false;
    }
    return query_finish(&rows, error);
}

static RunData *load(Store *store, int64_t number, int round, bool is_whole, GError **error)
{
    if (!store->is_in_batch && !sql_script(store, "BEGIN", error))
        return NULL;
    g_autoptr(RunData) run = load_record(store, number, error);
    g_autoptr(GHashTable) stated = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(ValueRecord));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    Loader loader = { store, run, is_whole, stated, values, names };
    bool ok = run && load_configurations(store, run, error) && load_workloads(store, run, error) &&
              load_warnings(store, run, error) && load_visits(&loader, round, error);
    return sql_end(store, ok, error) ? g_steal_pointer(&run) : NULL;
}

RunData *store_load_run(Store *store, int64_t number, GError **error)
{
    return load(store, number, 0, true, error);
}

RunData *store_load_round(Store *store, int64_t number, int round, GError **error)
{
    return load(store, number, round, true, error);
}

RunData *store_load_figures(Store *store, int64_t number, GError **error)
{
    return load(store, number, 0, false, error);
}
