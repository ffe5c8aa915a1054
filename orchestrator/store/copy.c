/* Copies a run row by row, since a RunData lacks outputs, evidence and times. */
#include "store/copy.h"

#include "store/sql.h"

typedef struct {
    const char *name;
    const char *parent; /* the table that it belongs to */
    const char *link;   /* the column that says to which row */
} Table;

/* A table comes after those that it refers to. */
static const Table tables[] = {
    { "run", NULL, "host_id" },
    { "configuration", "run", "run_id" },
    { "workload", "run", "run_id" },
    { "warning", "run", "run_id" },
    { "visit", "run", "run_id" },
    { "execution", "visit", "visit_id" },
    { "output", "execution", "execution_id" },
    { "value", "execution", "execution_id" },
};

typedef struct {
    Query reads[G_N_ELEMENTS(tables)];  /* the rowid, then the columns but `id` and the link */
    Query writes[G_N_ELEMENTS(tables)]; /* the link, then the same columns */
    int64_t number;                     /* of the copy; 0 until it has one */
} Copy;

/* The columns are asked of the schema, so that one added later is not forgotten here. */
static bool prepare(Copy *copy, size_t index, Store *from, Store *to, GError **error)
{
    const Table *table = &tables[index];
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    g_auto(Query) names =
        query_start(to, "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('id', ?)",
                    SQL_WITH(SQL_TEXT(table->name), SQL_TEXT(table->link)));
    while (query_next(&names)) {
        g_string_append_printf(columns, ", %s", query_text(&names, 0));
        g_string_append(places, ", ?");
    }
    g_autofree char *read =
        g_strdup_printf("SELECT rowid%s FROM %s WHERE %s = ? ORDER BY rowid", columns->str,
                        table->name, table->parent ? table->link : "id");
    if (!table->parent && copy->number != 0) {
        g_string_append(columns, ", id");
        g_string_append_printf(places, ", %" G_GINT64_FORMAT, copy->number);
    }
    g_autofree char *write = g_strdup_printf("INSERT INTO %s (%s%s) VALUES (nullif(?, 0)%s)",
                                             table->name, table->link, columns->str, places->str);
    copy->reads[index] = query_start(from, read, NULL);
    copy->writes[index] = query_start(to, write, NULL);
    return query_finish(&names, error) &&
           (!copy->reads[index].error || query_finish(&copy->reads[index], error)) &&
           (!copy->writes[index].error || query_finish(&copy->writes[index], error));
}

static bool write_row(const Query *write, sqlite3_stmt *row, int64_t link, GError **error)
{
    int status = sqlite3_reset(write->statement);
    if (status == SQLITE_OK)
        status = sqlite3_bind_int64(write->statement, 1, link);
    for (int i = 1; status == SQLITE_OK && i < sqlite3_column_count(row); i++)
        status = sqlite3_bind_value(write->statement, i + 1, sqlite3_column_value(row, i));
    return (status == SQLITE_OK && sqlite3_step(write->statement) == SQLITE_DONE) ||
           sql_fail(write->store, error);
}

/* The rows that `key` selects, and all that belongs to them. */
static bool copy_rows(Copy *copy, size_t index, int64_t key, int64_t link, GError **error)
{
    sqlite3_stmt *rows = copy->reads[index].statement;
    sqlite3_reset(rows);
    sqlite3_bind_int64(rows, 1, key);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        if (!write_row(&copy->writes[index], rows, link, error))
            return false;
        int64_t id = sqlite3_last_insert_rowid(copy->writes[index].store->database);
        if (!tables[index].parent)
            copy->number = id;
        for (size_t i = index + 1; i < G_N_ELEMENTS(tables); i++)
            if (g_str_equal(tables[i].parent, tables[index].name) &&
                !copy_rows(copy, i, sqlite3_column_int64(rows, 0), id, error))
                return false;
    }
    return status == SQLITE_DONE || sql_fail(copy->reads[index].store, error);
}

/* `id` is 0 for a run without a host. */
static bool copy_host(Store *store, const RunRecord *run, int64_t *id, GError **error)
{
    return (!run->host_uuid ||
            sql_run(store, "INSERT INTO host (uuid, name) VALUES (?, ?) ON CONFLICT DO NOTHING",
                    SQL_WITH(SQL_TEXT(run->host_uuid), SQL_TEXT(run->host_name)), error)) &&
           sql_integer(store, "SELECT id FROM host WHERE uuid = ?",
                       SQL_WITH(SQL_TEXT(run->host_uuid)), id, error);
}

bool copy_run(Store *store, RunData *run, int64_t number, GError **error)
{
    g_autoptr(Store) source = store_open_for_reading(run->source, error);
    if (!source || !sql_script(source, "BEGIN", error))
        return false;
    Copy copy = { .number = number };
    int64_t host = 0;
    bool ok = copy_host(store, &run->record, &host, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(tables); i++)
        ok = prepare(&copy, i, source, store, error);
    ok = ok && copy_rows(&copy, 0, run->number, host, error);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        query_clear(&copy.reads[i]);
        query_clear(&copy.writes[i]);
    }
    run->number = copy.number;
    return sql_end(source, ok, error);
}
