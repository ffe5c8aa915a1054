/* Lists the runs of a store, finds the one that a user names, and those that came before it. */
#include "base/base.h"
#include "store/run-data.h"
#include "store/sql.h"

static void free_listing(gpointer data)
{
    RunListing *listing = data;
    g_ptr_array_unref(listing->notes);
    g_string_chunk_free(listing->texts);
    g_free(listing);
}

static char *keep(GStringChunk *texts, const char *text)
{
    return text ? g_string_chunk_insert(texts, text) : NULL;
}

static bool list_notes(Store *store, RunListing *run, GError **error)
{
    g_auto(Query) rows = query_start(store, SQL_NOTES, SQL_WITH(SQL_INTEGER(run->number)));
    while (query_next(&rows)) {
        const RunNote note = { query_enum(&rows, 0, note_kind_names),
                               keep(run->texts, query_required_text(&rows, 1)),
                               keep(run->texts, query_required_text(&rows, 2)) };
        g_ptr_array_add(run->notes, g_memdup2(&note, sizeof(note)));
    }
    return query_finish(&rows, error);
}

#define LISTINGS                                                                                   \
    "SELECT run.id, run.uuid, started, host_name, host.uuid, study, software, run_label.label,"    \
    " run.label, status, rounds_done,"                                                             \
    " (SELECT count(*) FROM sample WHERE sample.run_id = run.id AND sample.status = 'ok'),"        \
    " emulated, accepted, run.id IN (SELECT run_id FROM run_unrestored)"                           \
    " FROM run LEFT JOIN host ON host.id = host_id LEFT JOIN run_label ON run_id = run.id"

static GPtrArray *list_runs(Store *store, const char *sql, const Parameter *parameters,
                            GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(free_listing);
    g_auto(Query) rows = query_start(store, sql, parameters);
    while (query_next(&rows)) {
        GStringChunk *texts = g_string_chunk_new(256);
        g_autoptr(json_t) software = query_json(&rows, 6);
        RunListing *run = g_new(RunListing, 1);
        *run = (RunListing){
            .number = query_integer(&rows, 0, 0),
            .uuid = keep(texts, query_required_text(&rows, 1)),
            .started = keep(texts, query_required_text(&rows, 2)),
            .host = keep(texts, query_text(&rows, 3)),
            .host_uuid = keep(texts, query_text(&rows, 4)),
            .study = keep(texts, query_text(&rows, 5)),
            .kernel = keep(texts, json_string_value(json_object_get(software, "kernel"))),
            .label = keep(texts, query_text(&rows, 7)),
            .imported_as = keep(texts, query_text(&rows, 8)),
            .status = query_enum(&rows, 9, run_status_names),
            .rounds = (int)query_integer(&rows, 10, 0),
            .samples = query_integer(&rows, 11, 0),
            .emulated = query_integer(&rows, 12, 0),
            .is_accepted = query_integer(&rows, 13, 0),
            .left_unrestored = query_integer(&rows, 14, 0),
            .notes = g_ptr_array_new_with_free_func(g_free),
            .texts = texts,
        };
        g_ptr_array_add(runs, run);
        run->is_live = file_has_live_run(store, run->number);
        if (!list_notes(store, run, error))
            return NULL;
    }
    return query_finish(&rows, error) ? g_steal_pointer(&runs) : NULL;
}

GPtrArray *store_list_runs(Store *store, GError **error)
{
    return list_runs(store, LISTINGS " ORDER BY run.id", NULL, error);
}

GPtrArray *store_list_last_run(Store *store, const char *host_uuid, GError **error)
{
    return list_runs(store,
                     LISTINGS " WHERE run.id = (SELECT max(run.id) FROM run JOIN host"
                              " ON host.id = host_id WHERE host.uuid = ? AND kind = 'measured')",
                     SQL_WITH(SQL_TEXT(host_uuid)), error);
}

/* Sets 0 if no run has it. Only importing other stores can give two runs the same. */
static bool find_by_label(Store *store, const char *label, int64_t *number, GError **error)
{
    g_auto(Query) row =
        query_start(store, "SELECT min(run_id), max(run_id) FROM run_label WHERE label = ?",
                    SQL_WITH(SQL_TEXT(label)));
    *number = query_next(&row) ? query_integer(&row, 0, 0) : 0;
    if (*number && query_integer(&row, 1, 0) != *number)
        return refuse(error,
                      "several runs have the label '%s', among them %" PRId64 " and %" PRId64
                      "; give the run's number",
                      label, *number, query_integer(&row, 1, 0));
    return query_finish(&row, error);
}

static bool find_by_name(Store *store, const char *name, int64_t *number, GError **error)
{
    guint64 wanted = 0;
    bool is_number = g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT64, &wanted, NULL);
    if (!find_by_label(store, name, number, error))
        return false;
    if (!*number &&
        !sql_integer(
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

/* A run of `vmtax try`, whose study is made up on the spot under a file name that follows its own.
 */
#define IS_TRY "coalesce(study LIKE 'try-%' AND instr(resolved_study, study || '.study.xml'), 0)"

bool store_find_resumable_run(Store *store, int64_t *number, GError **error)
{
    return sql_integer(store,
                       "SELECT max(id) FROM run WHERE NOT (" IS_TRY
                       " AND status IN ('complete', 'incomplete'))",
                       NULL, number, error) &&
           (*number || store_find_run(store, NULL, number, error));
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
static GPtrArray *list_by_time(Store *store, bool with_tries, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    g_auto(Query) rows =
        query_start(store,
                    "SELECT run.id, status, started, study, emulated, host.uuid, host_name"
                    " FROM run LEFT JOIN host ON host.id = host_id"
                    " WHERE ? OR NOT " IS_TRY " ORDER BY run.id",
                    SQL_WITH(SQL_INTEGER(with_tries)));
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
    g_autoptr(GPtrArray) runs = list_by_time(store, true, error);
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
    g_autoptr(GPtrArray) runs = list_by_time(store, false, error);
    if (runs && runs->len == 0)
        return store_find_run(store, NULL, number, error);
    if (runs)
        *number = ((const RunData *)runs->pdata[runs->len - 1])->number;
    return runs != NULL;
}
