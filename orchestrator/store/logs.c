/* No transaction lasts from one sample to the next, so a reader in a pager holds up no writer. */
#include "store/logs.h"

#include "base/base.h"
#include "base/json.h"
#include "store/sql.h"

static void free_entry(gpointer data)
{
    LogEntry *entry = data;
    g_free(entry->configuration);
    g_free(entry->workload);
    g_free(entry->reason);
    g_free(entry);
}

/* A sample is void because its visit is, or else because it was disturbed and taken again. */
static char *explain(Query *row, SampleStatus status)
{
    if (status != SAMPLE_VOID || query_text(row, 6))
        return g_strdup(query_text(row, 6));
    g_autoptr(json_t) evidence = query_json(row, 7);
    const char *disturbance = json_string_value(json_object_get(evidence, DISTURBANCE_KEY));
    return disturbance ? g_strconcat("it was disturbed, and taken again: ", disturbance, NULL)
                       : NULL;
}

GPtrArray *store_list_log(Store *store, int64_t run, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(free_entry);
    g_auto(Query) rows = query_start(
        store,
        "SELECT execution.id AS sample, round, attempt, configuration, workload, execution.status,"
        " coalesce(failure, CASE WHEN visit.status <> 'ok' THEN reason END),"
        " CASE WHEN execution.status = 'void' THEN evidence END, visit.id AS visit, 0 AS is_visit"
        " FROM visit JOIN execution ON visit_id = visit.id WHERE run_id = ?1"
        " UNION ALL SELECT 0, round, attempt, configuration, NULL, status, reason, NULL, id, 1"
        " FROM visit WHERE run_id = ?1 AND status IN ('void', 'failed')"
        " ORDER BY visit, is_visit, sample",
        SQL_WITH(SQL_INTEGER(run)));
    while (query_next(&rows)) {
        SampleStatus status = query_enum(&rows, 5, sample_status_names);
        LogEntry *entry = g_new(LogEntry, 1);
        *entry = (LogEntry){
            .execution = query_integer(&rows, 0, 0),
            .round = (int)query_integer(&rows, 1, 0),
            .attempt = (int)query_integer(&rows, 2, 1),
            .configuration = g_strdup(query_required_text(&rows, 3)),
            .workload = g_strdup(query_text(&rows, 4)),
            .status = status,
            .reason = explain(&rows, status),
        };
        g_ptr_array_add(entries, entry);
    }
    return query_finish(&rows, error) ? g_steal_pointer(&entries) : NULL;
}

/* Takes `bytes`, which may be NULL. */
static void add_stream(SampleLog *log, const char *name, const char *title, GString *bytes)
{
    const LogStream stream = { name, title, bytes };
    if (bytes && bytes->len > 0)
        g_array_append_val(log->streams, stream);
    else if (bytes)
        g_string_free(bytes, true);
}

static bool load_output(Store *store, int64_t execution, SampleLog *log, GError **error)
{
    g_auto(Query) row =
        query_start(store,
                    "SELECT command, ending, duration_ns, evidence, stdout, stderr"
                    " FROM execution LEFT JOIN output ON execution_id = id WHERE id = ?",
                    SQL_WITH(SQL_INTEGER(execution)));
    if (query_next(&row)) {
        log->command = g_strdup(query_text(&row, 0));
        log->ending = g_strdup(query_text(&row, 1));
        log->duration_ns = query_integer(&row, 2, 0);
        add_stream(log, "stdout", "Standard output", query_blob(&row, 4));
        add_stream(log, "stderr", "Standard error", query_blob(&row, 5));
        g_autoptr(json_t) evidence = query_json(&row, 3);
        const char *server = json_string_value(json_object_get(evidence, SERVER_OUTPUT_KEY));
        add_stream(log, "server", "The server's output", g_string_new(server));
        const char *files = json_string_value(json_object_get(evidence, KEPT_FILES_KEY));
        add_stream(log, "files", "Its files are in", g_string_new(files));
        const char *console = json_string_value(json_object_get(evidence, "console"));
        add_stream(log, "console", "The end of the guest's console", g_string_new(console));
    }
    return query_finish(&row, error);
}

static bool load_values(Store *store, int64_t execution, SampleLog *log, GError **error)
{
    g_auto(Query) rows = query_start(
        store, "SELECT metric, unit, value FROM value WHERE execution_id = ? ORDER BY id",
        SQL_WITH(SQL_INTEGER(execution)));
    while (query_next(&rows)) {
        const ValueRecord value = {
            .metric = g_string_chunk_insert(log->texts, query_required_text(&rows, 0)),
            .unit = g_string_chunk_insert(log->texts, query_required_text(&rows, 1)),
            .value = query_real(&rows, 2),
        };
        g_array_append_val(log->values, value);
    }
    return query_finish(&rows, error);
}

SampleLog *store_load_log(Store *store, const LogEntry *entry, GError **error)
{
    g_autoptr(SampleLog) log = g_new0(SampleLog, 1);
    log->values = g_array_new(false, false, sizeof(ValueRecord));
    log->streams = g_array_new(false, false, sizeof(LogStream));
    log->texts = g_string_chunk_new(256);
    if (entry->execution && !(load_output(store, entry->execution, log, error) &&
                              load_values(store, entry->execution, log, error)))
        return NULL;
    return g_steal_pointer(&log);
}

void sample_log_free(SampleLog *log)
{
    if (!log)
        return;
    for_each_struct(LogStream, stream, log->streams)
        g_string_free(stream->bytes, true);
    g_array_unref(log->streams);
    g_array_unref(log->values);
    g_string_chunk_free(log->texts);
    g_free(log->command);
    g_free(log->ending);
    g_free(log);
}
