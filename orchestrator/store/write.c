/*
 * Adds a run to the store as it happens. Each exported function is one transaction, unless an
 * import has begun a larger one. A sample stays pending until its visit ends.
 */
#include "base/base.h"
#include "store/run-data.h"
#include "store/sql.h"

#include <math.h>

#define UNFINISHED_VISIT "the run ended before the visit's closing check"

static bool commit(Store *store, bool succeeded, GError **error)
{
    bool ok = sql_end(store, succeeded, error);
    store->has_written |= ok;
    return ok;
}

/* For a statement that must change the `what` of that id. To SQLite, no match is no error. */
static bool change(Store *store, const char *what, int64_t id, const char *sql,
                   const Parameter *parameters, GError **error)
{
    return sql_run(store, sql, parameters, error) &&
           (sqlite3_changes(store->database) > 0 ||
            fail(error, "the store %s has no %s %" PRId64, store->path, what, id));
}

static bool commit_statement(Store *store, const char *sql, const Parameter *parameters,
                             GError **error)
{
    bool ok = sql_begin_writing(store, error) && sql_run(store, sql, parameters, error);
    return commit(store, ok, error);
}

static bool insert_run(Store *store, const RunRecord *run, int64_t *number, GError **error)
{
    int64_t known = 0;
    if (!sql_integer(store, "SELECT id FROM run WHERE uuid = ? OR content_hash = ?",
                     SQL_WITH(SQL_TEXT(run->uuid), SQL_TEXT(run->content_hash)), &known, error))
        return false;
    if (known)
        return refuse(error, "the store %s has this run already, as number %" PRId64, store->path,
                      known);

    if (run->host_uuid &&
        !sql_run(store,
                 "INSERT INTO host (uuid, name) VALUES (?1, ?2)"
                 " ON CONFLICT (uuid) DO UPDATE SET name = coalesce(?2, name)",
                 SQL_WITH(SQL_TEXT(run->host_uuid), SQL_TEXT(run->host_name)), error))
        return false;
    if (!sql_run(
            store,
            "INSERT INTO run (uuid, host_id, host_name, kind, content_hash, study, baseline,"
            " started, emulated, seed, precision, image_hash, software, resolved_study, label)"
            " VALUES (?, (SELECT id FROM host WHERE uuid = ?), ?, ?, ?, ?, ?,"
            " coalesce(?, " SQL_NOW "), ?, ?, ?, ?, ?, ?, ?)",
            SQL_WITH(SQL_TEXT(run->uuid), SQL_TEXT(run->host_uuid), SQL_TEXT(run->host_name),
                     SQL_TEXT(run->imported ? "imported" : "measured"), SQL_TEXT(run->content_hash),
                     SQL_TEXT(run->study), SQL_TEXT(run->baseline), SQL_TEXT(run->started),
                     SQL_INTEGER(run->emulated), SQL_INTEGER(run->seed), SQL_REAL(run->precision),
                     SQL_TEXT(run->image_hash), SQL_JSON(run->software),
                     SQL_JSON(run->resolved_study), SQL_TEXT(run->label)),
            error))
        return false;
    *number = sqlite3_last_insert_rowid(store->database);
    return true;
}

bool store_begin_run(Store *store, const RunRecord *run, const ConfigurationRecord *configurations,
                     size_t configuration_count, const char *const *workloads, int64_t *number,
                     GError **error)
{
    int64_t id = 0;
    bool ok = sql_begin_writing(store, error) && insert_run(store, run, &id, error);
    /* The run is locked before anyone can see it. */
    if (ok && store->is_for_run)
        ok = store_lock_run(store, id, error);
    for (size_t i = 0; ok && i < configuration_count; i++)
        ok = sql_run(
            store, "INSERT INTO configuration (run_id, position, name, place) VALUES (?, ?, ?, ?)",
            SQL_WITH(SQL_INTEGER(id), SQL_INTEGER(i + 1), SQL_TEXT(configurations[i].name),
                     SQL_TEXT(place_names[configurations[i].place])),
            error);
    for (size_t i = 0; ok && workloads && workloads[i]; i++)
        ok = sql_run(store, "INSERT INTO workload (run_id, position, name) VALUES (?, ?, ?)",
                     SQL_WITH(SQL_INTEGER(id), SQL_INTEGER(i + 1), SQL_TEXT(workloads[i])), error);
    if (!commit(store, ok, error))
        return false;
    *number = id;
    return true;
}

bool sql_insert_class(Store *store, int64_t run, const char *workload, WorkClass work_class,
                      GError **error)
{
    return sql_run(
        store, "INSERT INTO workload_class (run_id, workload, class) VALUES (?, ?, ?)",
        SQL_WITH(SQL_INTEGER(run), SQL_TEXT(workload), SQL_TEXT(work_class_names[work_class])),
        error);
}

bool store_set_classes(Store *store, int64_t run, const GPtrArray *workloads, GError **error)
{
    bool ok = sql_begin_writing(store, error);
    for_each(const Workload, workload, workloads)
        ok = ok && sql_insert_class(store, run, workload->name, workload->work_class, error);
    return commit(store, ok, error);
}

bool store_add_warning(Store *store, int64_t run, const char *warning, GError **error)
{
    return commit_statement(
        store, "INSERT INTO warning (run_id, text) VALUES (?, ?) ON CONFLICT DO NOTHING",
        SQL_WITH(SQL_INTEGER(run), SQL_TEXT(warning)), error);
}

bool store_accept_run(Store *store, int64_t run, GError **error)
{
    return commit_statement(store, "UPDATE run SET accepted = 1 WHERE id = ?",
                            SQL_WITH(SQL_INTEGER(run)), error);
}

bool store_end_run(Store *store, int64_t run, RunStatus status, const char *reason, GError **error)
{
    bool ok =
        sql_begin_writing(store, error) &&
        sql_run(store,
                "UPDATE execution SET status = 'void' WHERE status = 'pending'"
                " AND visit_id IN (SELECT id FROM visit WHERE run_id = ?)",
                SQL_WITH(SQL_INTEGER(run)), error) &&
        sql_run(store,
                "UPDATE visit SET status = 'void', reason = ?, ended = " SQL_NOW
                " WHERE run_id = ? AND status = 'pending'",
                SQL_WITH(SQL_TEXT(UNFINISHED_VISIT), SQL_INTEGER(run)), error) &&
        change(store, "run", run,
               "UPDATE run SET status = ?, reason = ?, ended = " SQL_NOW " WHERE id = ?",
               SQL_WITH(SQL_TEXT(run_status_names[status]), SQL_TEXT(reason), SQL_INTEGER(run)),
               error);
    return commit(store, ok, error);
}

bool store_set_progress(Store *store, int64_t run, const RunProgress *progress, GError **error)
{
    bool ok = sql_begin_writing(store, error) &&
              change(store, "run", run,
                     "UPDATE run SET rounds_done = ?, spent_s = ?, visits_done = ?, host_boots = ?"
                     " WHERE id = ?",
                     SQL_WITH(SQL_INTEGER(progress->rounds), SQL_INTEGER(progress->spent_s),
                              SQL_INTEGER(progress->visits), SQL_INTEGER(progress->host_boots),
                              SQL_INTEGER(run)),
                     error);
    return commit(store, ok, error);
}

bool store_set_round(Store *store, int64_t run, const char *const *workloads, GError **error)
{
    bool ok = sql_begin_writing(store, error) &&
              sql_run(store, "UPDATE workload SET in_round = 0 WHERE run_id = ?",
                      SQL_WITH(SQL_INTEGER(run)), error);
    for (; ok && *workloads; workloads++)
        ok = sql_run(store, "UPDATE workload SET in_round = 1 WHERE run_id = ? AND name = ?",
                     SQL_WITH(SQL_INTEGER(run), SQL_TEXT(*workloads)), error);
    return commit(store, ok, error);
}

bool store_drop_configuration(Store *store, int64_t run, const char *name, GError **error)
{
    return commit_statement(store,
                            "UPDATE configuration SET dropped = 1 WHERE run_id = ? AND name = ?",
                            SQL_WITH(SQL_INTEGER(run), SQL_TEXT(name)), error);
}

bool store_resume_run(Store *store, const RunData *run, GError **error)
{
    const Parameter number = SQL_INTEGER(run->number), rounds = SQL_INTEGER(run->progress.rounds);
    bool ok =
        sql_begin_writing(store, error) &&
        sql_run(store,
                "UPDATE run SET status = 'running', reason = NULL, ended = NULL, visits_done = 0,"
                " segment = segment + 1 WHERE id = ?1 AND uuid = ?2 AND rounds_done = ?3"
                " AND status NOT IN ('complete', 'incomplete')"
                " AND (SELECT count(*) FROM visit WHERE run_id = ?1) = ?4",
                SQL_WITH(number, SQL_TEXT(run->record.uuid), rounds, SQL_INTEGER(run->visits->len)),
                error);
    if (ok && sqlite3_changes(store->database) == 0)
        ok = refuse(error, "run %" PRId64 " has gone on meanwhile; see 'vmtax list runs'",
                    run->number);
    ok = ok &&
         sql_run(store,
                 "UPDATE execution SET status = 'void' WHERE status IN ('pending', 'ok')"
                 " AND visit_id IN (SELECT id FROM visit WHERE run_id = ? AND round > ?)",
                 SQL_WITH(number, rounds), error) &&
         sql_run(store,
                 "UPDATE visit SET status = 'void', reason = ?"
                 " WHERE run_id = ? AND round > ? AND status IN ('pending', 'ok')",
                 SQL_WITH(SQL_TEXT(UNFINISHED_ROUND), number, rounds), error);
    return commit(store, ok, error);
}

bool store_extend_run(Store *store, const RunData *run, GError **error)
{
    const RunExtension *more = &run->extension;
    const Parameter number = SQL_INTEGER(run->number);
    g_autoptr(json_t) workloads = more->workloads ? json_text_array(more->workloads) : NULL;
    bool ok =
        sql_begin_writing(store, error) &&
        sql_run(store,
                "UPDATE run SET status = 'running' WHERE id = ? AND uuid = ?"
                " AND rounds_done = ? AND status IN ('complete', 'incomplete')",
                SQL_WITH(number, SQL_TEXT(run->record.uuid), SQL_INTEGER(run->progress.rounds)),
                error);
    if (ok && sqlite3_changes(store->database) == 0)
        ok = refuse(error, "run %" PRId64 " has gone on meanwhile; see 'vmtax list runs'",
                    run->number);
    ok = ok &&
         sql_run(store,
                 "INSERT INTO run_extension (run_id, first_round, last_round, budget_s,"
                 " workloads) VALUES (?, ?, ?, ?, ?)",
                 SQL_WITH(number, SQL_INTEGER(more->first_round), SQL_INTEGER(more->last_round),
                          SQL_INTEGER(more->budget_s), SQL_JSON(workloads)),
                 error);
    return commit(store, ok, error);
}

bool store_begin_visit(Store *store, int64_t run, const VisitRecord *visit, int64_t *id,
                       GError **error)
{
    bool ok =
        sql_begin_writing(store, error) &&
        change(
            store, "run", run,
            "INSERT INTO visit (run_id, round, configuration, attempt, boot_id, segment, started)"
            " SELECT id, ?1, ?2, ?3 + (SELECT coalesce(max(attempt), 0) FROM visit"
            "  WHERE run_id = ?5 AND round = ?1 AND configuration = ?2 AND segment < run.segment),"
            " ?4, segment, " SQL_NOW " FROM run WHERE id = ?5",
            SQL_WITH(SQL_INTEGER_IF(visit->round != 0, visit->round),
                     SQL_TEXT(visit->configuration), SQL_INTEGER(visit->attempt),
                     SQL_TEXT(visit->boot_id), SQL_INTEGER(run)),
            error);
    if (!commit(store, ok, error))
        return false;
    *id = sqlite3_last_insert_rowid(store->database);
    return true;
}

bool store_set_visit_state(Store *store, int64_t visit, const json_t *state, GError **error)
{
    bool ok = sql_begin_writing(store, error) &&
              change(store, "visit", visit, "UPDATE visit SET state = ? WHERE id = ?",
                     SQL_WITH(SQL_JSON(state), SQL_INTEGER(visit)), error);
    return commit(store, ok, error);
}

static bool insert_execution(Store *store, int64_t visit, const ExecutionRecord *execution,
                             GError **error)
{
    SampleStatus status = execution->failure ? SAMPLE_FAILED : SAMPLE_PENDING;
    int64_t exits = counter_value(execution->counters, COUNTER_EXITS);
    int64_t flushes = counter_value(execution->counters, COUNTER_FLUSHES);
    return change(store, "pending visit", visit,
                  "INSERT INTO execution (visit_id, workload, definition_hash, origin, version,"
                  " status, command, ending, failure, duration_ns, exits, flushes, evidence,"
                  " elapsed_ms) SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
                  " FROM visit WHERE id = ? AND status = 'pending'",
                  SQL_WITH(SQL_TEXT(execution->workload), SQL_TEXT(execution->definition_hash),
                           SQL_TEXT(workload_origin_names[execution->origin]),
                           SQL_TEXT(execution->version), SQL_TEXT(sample_status_names[status]),
                           SQL_TEXT(execution->command), SQL_TEXT(execution->ending),
                           SQL_TEXT(execution->failure),
                           SQL_INTEGER_IF(execution->duration_ns > 0, execution->duration_ns),
                           SQL_INTEGER_IF(exits >= 0, exits), SQL_INTEGER_IF(flushes >= 0, flushes),
                           SQL_JSON(execution->evidence),
                           SQL_INTEGER_IF(execution->elapsed_ms > 0, execution->elapsed_ms),
                           SQL_INTEGER(visit)),
                  error);
}

static bool insert_value(Store *store, Parameter execution, const ValueRecord *value,
                         GError **error)
{
    const char *metric = text_or(value->metric, "");
    if (!isfinite(value->value))
        return fail(error, "the value of '%s' is not a finite number", metric);
    if (!sql_run(store,
                 "INSERT INTO value (execution_id, metric, unit, better, value)"
                 " VALUES (?, ?, ?, ?, ?)",
                 SQL_WITH(execution, SQL_TEXT(metric), SQL_TEXT(text_or(value->unit, "")),
                          SQL_TEXT(better_names[value->better]), SQL_REAL(value->value)),
                 error))
        return false;
    return !value->is_aside ||
           sql_run(store, "INSERT INTO aside (execution_id, metric, may_be_zero) VALUES (?, ?, ?)",
                   SQL_WITH(execution, SQL_TEXT(metric), SQL_INTEGER(value->may_be_zero)), error);
}

static bool insert_guest_values(Store *store, Parameter execution, const GArray *values,
                                GError **error)
{
    for_each_struct(const GuestValue, part, values)
        if (!sql_run(
                store,
                "INSERT INTO guest_value (execution_id, guest, metric, value) VALUES (?, ?, ?, ?)",
                SQL_WITH(execution, SQL_INTEGER(part->guest), SQL_TEXT(part->metric),
                         SQL_REAL(part->value)),
                error))
            return false;
    return true;
}

bool store_add_execution(Store *store, int64_t visit, const ExecutionRecord *execution,
                         GError **error)
{
    bool ok = sql_begin_writing(store, error);
    if (ok && execution->is_retake && !execution->failure)
        ok = sql_run(store,
                     "UPDATE execution SET status = 'void'"
                     " WHERE visit_id = ? AND workload = ? AND status = 'pending'",
                     SQL_WITH(SQL_INTEGER(visit), SQL_TEXT(execution->workload)), error);
    ok = ok && insert_execution(store, visit, execution, error);

    const Parameter id = SQL_INTEGER(sqlite3_last_insert_rowid(store->database));
    if (ok && (execution->out || execution->err))
        ok = sql_run(store, "INSERT INTO output (execution_id, stdout, stderr) VALUES (?, ?, ?)",
                     SQL_WITH(id, SQL_BLOB(execution->out), SQL_BLOB(execution->err)), error);
    for (size_t i = 0; ok && !execution->failure && i < execution->value_count; i++)
        ok = insert_value(store, id, &execution->values[i], error);
    if (ok && execution->guest_values)
        ok = insert_guest_values(store, id, execution->guest_values, error);
    for (size_t i = 0; ok && i < execution->counters.count; i++) {
        const Counter *counter = &execution->counters.items[i];
        if (counter->value != COUNTER_UNAVAILABLE)
            ok = sql_run(store, "INSERT INTO counter (execution_id, name, value) VALUES (?, ?, ?)",
                         SQL_WITH(id, SQL_TEXT(counter->name), SQL_INTEGER(counter->value)), error);
    }
    return commit(store, ok, error);
}

bool store_end_visit(Store *store, int64_t visit, SampleStatus status, const char *reason,
                     GError **error)
{
    if (status == SAMPLE_PENDING)
        return fail(error, "a visit cannot end as pending");
    SampleStatus of_samples = status == SAMPLE_OK ? SAMPLE_OK : SAMPLE_VOID;
    bool ok =
        sql_begin_writing(store, error) &&
        change(
            store, "pending visit", visit,
            "UPDATE visit SET status = ?, reason = ?, ended = " SQL_NOW
            " WHERE id = ? AND status = 'pending'",
            SQL_WITH(SQL_TEXT(sample_status_names[status]), SQL_TEXT(reason), SQL_INTEGER(visit)),
            error) &&
        sql_run(store, "UPDATE execution SET status = ? WHERE visit_id = ? AND status = 'pending'",
                SQL_WITH(SQL_TEXT(sample_status_names[of_samples]), SQL_INTEGER(visit)), error);
    if (!commit(store, ok, error))
        return false;
    /* A copy of the main file alone then has every visit that has ended. */
    if (store->is_logging && !store->is_in_batch)
        sql_checkpoint(store);
    return true;
}
