/* The runs that came before one. */
#include "base/error.h"
#include "store/run-data.h"
#include "store/sql.h"

/*
 * The runs, each with the time by which it is ordered. A clock that was once ahead must not put its
 * run after all that follow, so a time in the future gives way to those of the runs added since.
 * runs_sort_by_time() has the same rule.
 */
#define TIMED_RUNS                                                                                 \
    "WITH timed AS (SELECT id, CASE WHEN started <= " SQL_NOW " THEN started ELSE coalesce("       \
    " min(CASE WHEN started <= " SQL_NOW " THEN started END) OVER (ORDER BY id DESC), started)"    \
    " END AS time FROM run) "

/* Enough that neither thread waits for the other to wake up. */
#define RUNS_AHEAD 4

/* Loads runs while the thread that started it works out their figures. */
typedef struct {
    Store *store;
    const GArray *numbers;
    GAsyncQueue *room;   /* this Reader, once for each further run that may be loaded */
    GAsyncQueue *loaded; /* RunData, or this Reader after an error */
    GError *error;
} Reader;

GArray *store_list_history(Store *store, const RunRecord *run, int64_t number, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    g_auto(Query) rows = query_start(
        store,
        TIMED_RUNS
        "SELECT run.id FROM run JOIN timed USING (id)"
        " LEFT JOIN host ON host.id = host_id"
        " WHERE status IN ('complete', 'incomplete') AND study IS ?1 AND emulated = ?2"
        " AND coalesce(host.uuid = ?3, host_name IS ?4) AND (?5 IS NULL OR (time, run.id) <"
        " (coalesce((SELECT time FROM timed WHERE id = ?6), ?5), ?6))"
        " ORDER BY time, run.id",
        SQL_WITH(SQL_TEXT(run->study), SQL_INTEGER(run->emulated), SQL_TEXT(run->host_uuid),
                 SQL_TEXT(run->host_name), SQL_TEXT(run->started), SQL_INTEGER(number)));
    while (query_next(&rows)) {
        int64_t earlier = query_integer(&rows, 0, 0);
        g_array_append_val(numbers, earlier);
    }
    return query_finish(&rows, error) ? g_steal_pointer(&numbers) : NULL;
}

static gpointer load_runs(gpointer data)
{
    Reader *reader = data;
    for (guint i = 0; !reader->error && i < reader->numbers->len; i++) {
        if (i >= RUNS_AHEAD)
            g_async_queue_pop(reader->room);
        RunData *run = store_load_figures(reader->store, g_array_index(reader->numbers, int64_t, i),
                                          &reader->error);
        g_async_queue_push(reader->loaded, run ? (gpointer)run : reader);
    }
    return NULL;
}

bool store_read_history(Store *store, const RunData *run, RunTaker take, gpointer taker,
                        GError **error)
{
    g_autoptr(GArray) numbers = store_list_history(store, &run->record, run->number, error);
    if (!numbers)
        return false;
    g_autoptr(GAsyncQueue) room = g_async_queue_new();
    g_autoptr(GAsyncQueue) loaded = g_async_queue_new();
    Reader reader = { store, numbers, room, loaded, NULL };
    GThread *thread = g_thread_try_new("history", load_runs, &reader, NULL);
    if (!thread)
        return fail(error, "cannot start a thread to read the earlier runs; raise the ulimit");
    for (guint i = 0; i < numbers->len; i++) {
        gpointer next = g_async_queue_pop(loaded);
        if (next == &reader)
            break;
        g_autoptr(RunData) earlier = next;
        take(earlier, taker);
        g_async_queue_push(room, &reader);
    }
    g_thread_join(thread);
    if (reader.error)
        g_propagate_error(error, reader.error);
    return !reader.error;
}

bool store_find_latest_run(Store *store, int64_t *number, GError **error)
{
    return sql_integer(store, TIMED_RUNS "SELECT id FROM timed ORDER BY time DESC, id DESC LIMIT 1",
                       NULL, number, error);
}

bool store_accept_run(Store *store, int64_t run, GError **error)
{
    bool ok = sql_begin_writing(store, error) &&
              sql_run(store, "UPDATE run SET accepted = 1 WHERE id = ?", SQL_WITH(SQL_INTEGER(run)),
                      error);
    return sql_end(store, ok, error);
}
