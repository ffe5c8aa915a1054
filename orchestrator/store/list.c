/* Lists the runs of a store, finds the one that a user names, and those that came before it. */
#include "base/base.h"
#include "store/run-data.h"
#include "store/sql.h"

static void free_listing(gpointer data)
{
    RunListing *listing = data;
    g_free(listing->uuid);
    g_free(listing->started);
    g_free(listing->host);
    g_free(listing->study);
    g_free(listing);
}

GPtrArray *store_list_runs(Store *store, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(free_listing);
    g_auto(Query) rows = query_start(
        store,
        "SELECT id, uuid, started, coalesce(host_name, ''), coalesce(study, ''), status, emulated,"
        " (SELECT count(*) FROM sample WHERE run_id = run.id AND sample.status = 'ok')"
        " FROM run ORDER BY id",
        NULL);
    while (query_next(&rows)) {
        RunListing *listing = g_new(RunListing, 1);
        *listing = (RunListing){
            .number = query_integer(&rows, 0, 0),
            .uuid = g_strdup(query_required_text(&rows, 1)),
            .started = g_strdup(query_required_text(&rows, 2)),
            .host = g_strdup(query_text(&rows, 3)),
            .study = g_strdup(query_text(&rows, 4)),
            .status = query_enum(&rows, 5, run_status_names),
            .emulated = query_integer(&rows, 6, 0),
            .samples = query_integer(&rows, 7, 0),
        };
        g_ptr_array_add(runs, listing);
    }
    return query_finish(&rows, error) ? g_steal_pointer(&runs) : NULL;
}

static bool find_by_name(Store *store, const char *name, int64_t *number, GError **error)
{
    guint64 wanted = 0;
    bool is_number = g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT64, &wanted, NULL);
    if (!sql_integer(
            store,
            "SELECT coalesce((SELECT id FROM run WHERE id = ?), max(id)) FROM run WHERE label = ?",
            SQL_WITH(SQL_INTEGER_IF(is_number, wanted), SQL_TEXT(name)), number, error))
        return false;
    if (*number)
        return true;

    /* Fewer than five digits are a mistyped number sooner than the start of a uuid. */
    bool may_be_prefix = strlen(name) >= (is_number ? 5 : 1);
    g_auto(Query) rows = query_start(store,
                                     "SELECT count(*), min(id), max(id) FROM run"
                                     " WHERE lower(substr(uuid, 1, length(?1))) = lower(?1)",
                                     SQL_WITH(SQL_TEXT(name)));
    int64_t matches = may_be_prefix && query_next(&rows) ? query_integer(&rows, 0, 0) : 0;
    if (matches > 1)
        return refuse(error,
                      "'%s' matches %" PRId64 " runs, among them %" PRId64 " and %" PRId64
                      "; give the run's number, or more of its uuid",
                      name, matches, query_integer(&rows, 1, 0), query_integer(&rows, 2, 0));
    if (matches == 1)
        *number = query_integer(&rows, 1, 0);
    return query_finish(&rows, error) &&
           (matches == 1 ||
            refuse(error, "the store %s has no run '%s'; `vmtax list runs` shows what it has",
                   store->path, name));
}

bool store_find_run(Store *store, const char *name, int64_t *number, GError **error)
{
    int64_t found = 0;
    if (!sql_integer(store, "SELECT max(id) FROM run", NULL, &found, error))
        return false;
    if (!found)
        return fail_as(error, ERROR_NOT_FOUND, "the store %s has no runs", store->path);
    if (name && !find_by_name(store, name, &found, error))
        return false;
    *number = found;
    return true;
}

/* RunData, oldest first, with only what orders them and tells whose history they are. */
static GPtrArray *list_by_time(Store *store, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    g_auto(Query) rows =
        query_start(store,
                    "SELECT run.id, status, started, study, emulated, host.uuid, host_name"
                    " FROM run LEFT JOIN host ON host.id = host_id ORDER BY run.id",
                    NULL);
    while (query_next(&rows)) {
        const RunRecord record = {
            .started = query_text(&rows, 2),
            .study = query_text(&rows, 3),
            .emulated = query_integer(&rows, 4, 0),
            .host_uuid = query_text(&rows, 5),
            .host_name = query_text(&rows, 6),
        };
        RunData *run = run_data_new(&record, query_enum(&rows, 1, run_status_names), NULL);
        run->number = query_integer(&rows, 0, 0);
        g_ptr_array_add(runs, run);
    }
    run_data_sort_by_time(runs);
    return query_finish(&rows, error) ? g_steal_pointer(&runs) : NULL;
}

GArray *store_list_history(Store *store, const RunRecord *run, int64_t number, GError **error)
{
    g_autoptr(GPtrArray) runs = list_by_time(store, error);
    if (!runs)
        return NULL;
    GArray *numbers = g_array_new(false, false, sizeof(int64_t));
    for_each(const RunData, earlier, runs) {
        if (earlier->number == number)
            break;
        if (run_data_reached_end(earlier) && run_data_share_history(run, &earlier->record))
            g_array_append_val(numbers, earlier->number);
    }
    return numbers;
}

bool store_read_history(Store *store, const RunData *run, RunTaker take, gpointer taker,
                        GError **error)
{
    g_autoptr(GArray) numbers = store_list_history(store, &run->record, run->number, error);
    for (guint i = 0; numbers && i < numbers->len; i++) {
        int64_t number = g_array_index(numbers, int64_t, i);
        g_autoptr(RunData) earlier = store_load_figures(store, number, error);
        if (!earlier)
            return false;
        take(earlier, taker);
    }
    return numbers != NULL;
}

bool store_find_latest_run(Store *store, int64_t *number, GError **error)
{
    g_autoptr(GPtrArray) runs = list_by_time(store, error);
    if (runs)
        *number = runs->len > 0 ? ((const RunData *)runs->pdata[runs->len - 1])->number : 0;
    return runs != NULL;
}
