/* Puts whole runs into the store, all of them or none. */
#include "base/json.h"
#include "store/copy.h"
#include "store/sql.h"

static json_t *restore_evidence(const ExecutionRecord *record)
{
    if (record->disturbance)
        return json_pack("{so}", DISTURBANCE_KEY, json_text(record->disturbance));
    return record->stated_mean > 0 ? json_pack("{sf}", STATED_MEAN_KEY, record->stated_mean) : NULL;
}

static bool insert_execution(Store *store, int64_t id, const RunVisit *visit, guint index,
                             GError **error)
{
    ExecutionRecord record = execution_record(visit->executions->pdata[index]);
    g_autoptr(json_t) evidence = restore_evidence(&record);
    record.evidence = evidence;
    record.is_retake = index > 0 && execution_was_replaced(visit->executions->pdata[index - 1]);
    return store_add_execution(store, id, &record, error);
}

static bool insert_visit(Store *store, int64_t run, const RunVisit *visit, GError **error)
{
    int64_t id = 0;
    g_autoptr(json_t) state =
        visit->outcome.state ? json_loads(visit->outcome.state, 0, NULL) : NULL;
    bool ok = store_begin_visit(store, run, &visit->record, &id, error) &&
              (!state || store_set_visit_state(store, id, state, error));
    for (guint i = 0; ok && i < visit->executions->len; i++)
        ok = insert_execution(store, id, visit, i, error);
    return ok && store_end_visit(store, id, visit->outcome.status, visit->outcome.reason, error);
}

static bool insert_run(Store *store, RunData *run, GError **error)
{
    guint count = run->configurations->len;
    g_autofree ConfigurationRecord *configurations = g_new0(ConfigurationRecord, count);
    g_autofree const char **workloads = g_new0(const char *, run->workloads->len + 1);
    for (guint i = 0; i < count; i++)
        configurations[i] = ((const RunConfiguration *)run->configurations->pdata[i])->record;
    for (guint i = 0; i < run->workloads->len; i++)
        workloads[i] = ((const RunWorkload *)run->workloads->pdata[i])->name;
    bool ok =
        store_begin_run(store, &run->record, configurations, count, workloads, &run->number, error);
    for (guint i = 0; ok && i < run->warnings->len; i++)
        ok = store_add_warning(store, run->number, run->warnings->pdata[i], error);
    for (guint i = 0; ok && i < run->visits->len; i++)
        ok = insert_visit(store, run->number, run->visits->pdata[i], error);
    return ok && store_end_run(store, run->number, run->status, run->reason, error);
}

/* A run with a name of its own is the same one even if its rows have changed. */
static bool find_known(Store *store, const RunRecord *run, int64_t *number, GError **error)
{
    return sql_integer(store,
                       "SELECT id FROM run WHERE uuid = ? OR content_hash = ?"
                       " OR (label = ? AND host_name IS ? AND study IS ? AND started = ?)",
                       SQL_WITH(SQL_TEXT(run->uuid), SQL_TEXT(run->content_hash),
                                SQL_TEXT(run->label), SQL_TEXT(run->host_name),
                                SQL_TEXT(run->study), SQL_TEXT(run->started)),
                       number, error);
}

bool store_import(Store *store, const GPtrArray *runs, GError **error)
{
    bool had_written = store->has_written;
    bool ok = sql_begin_writing(store, error);
    store->is_in_batch = true;
    for (guint i = 0; ok && i < runs->len; i++) {
        RunData *run = runs->pdata[i];
        int64_t known = 0;
        ok = find_known(store, &run->record, &known, error);
        if (known)
            run->number = 0;
        else if (ok)
            ok = run->source ? copy_run(store, run, error) : insert_run(store, run, error);
    }
    store->is_in_batch = false;
    store->has_written = had_written;
    return sql_end(store, ok, error);
}
