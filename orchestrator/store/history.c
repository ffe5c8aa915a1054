/* The runs that came before one. */
#include "store/sql.h"

GArray *store_list_history(Store *store, const RunRecord *run, int64_t number, GError **error)
{
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int64_t));
    g_auto(Query) rows = query_start(
        store,
        "SELECT run.id FROM run LEFT JOIN host ON host.id = host_id"
        " WHERE status IN ('complete', 'incomplete') AND study IS ?1 AND emulated = ?2"
        " AND coalesce(host.uuid = ?3, host_name IS ?4) AND (?5 IS NULL OR (started, run.id) < "
        "(?5, ?6))"
        " ORDER BY started, run.id",
        SQL_WITH(SQL_TEXT(run->study), SQL_INTEGER(run->emulated), SQL_TEXT(run->host_uuid),
                 SQL_TEXT(run->host_name), SQL_TEXT(run->started), SQL_INTEGER(number)));
    while (query_next(&rows)) {
        int64_t earlier = query_integer(&rows, 0, 0);
        g_array_append_val(numbers, earlier);
    }
    return query_finish(&rows, error) ? g_steal_pointer(&numbers) : NULL;
}

bool store_find_latest_run(Store *store, int64_t *number, GError **error)
{
    return sql_integer(store, "SELECT id FROM run ORDER BY started DESC, id DESC LIMIT 1", NULL,
                       number, error);
}

bool store_accept_run(Store *store, int64_t run, GError **error)
{
    bool ok = sql_begin_writing(store, error) &&
              sql_run(store, "UPDATE run SET accepted = 1 WHERE id = ?", SQL_WITH(SQL_INTEGER(run)),
                      error);
    return sql_end(store, ok, error);
}
