/*
 * Statements, transactions and migration. Every error of SQLite becomes a message here. A value
 * that no vmtax would have written is reported as damage, since a store may come from anywhere.
 */
#include "store/sql.h"

#include "base/base.h"

#include <math.h>
#include <stdlib.h>

static ErrorCode error_code(const Store *store)
{
    return store->has_written ? ERROR_FAILED : ERROR_REFUSED;
}

bool sql_fail_damaged(const Store *store, const char *detail, GError **error)
{
    g_autofree char *printable = g_strdelimit(text_printable(detail, -1), "\n", ' ');
    return fail_as(error, error_code(store),
                   "the store %s is damaged (%.200s); restore it from a copy, or name another "
                   "with --store",
                   store->path, printable);
}

bool sql_fail(Store *store, GError **error)
{
    if (!store_check_in_place(store, error) || !file_check_unchanged(store, error))
        return false;
    ErrorCode code = error_code(store);
    const char *message = sqlite3_errmsg(store->database);
    if (sqlite3_extended_errcode(store->database) == SQLITE_READONLY_ROLLBACK)
        return fail_as(error, code,
                       "the store %s has a write that a crash cut short; run this once as a user "
                       "who may write to it",
                       store->path);

    g_autofree char *printable = text_printable(message, -1);
    int status = sqlite3_errcode(store->database);
    bool is_of_system = status == SQLITE_CANTOPEN || status == SQLITE_IOERR;
    if (store->is_private && (is_of_system || status == SQLITE_FULL))
        return refuse(error,
                      "the store %s has an older format, and the temporary copy that is read in "
                      "its place cannot be made (%s); set TMPDIR to a directory with room for it",
                      store->path, message);

    if (status == SQLITE_BUSY || status == SQLITE_LOCKED)
        return fail_as(error, code, "the store %s is locked by another program; let that finish",
                       store->path);
    /* Only a migration makes tables, and so only it can find a name taken. */
    if (status == SQLITE_ERROR && strstr(message, " already "))
        return fail_as(error, code,
                       "the store %s has an older format, and something that was added to it has "
                       "a name that the new one needs (%s); rename or drop that with sqlite3",
                       store->path, printable);
    /* Any other SQLITE_ERROR means that a table or column is missing. */
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR)
        return sql_fail_damaged(store, message, error);
    if (status == SQLITE_READONLY)
        return fail_as(error, code, "the store %s is read-only; name another with --store",
                       store->path);
    if (status == SQLITE_FULL)
        return fail_as(error, code, "the disk that holds the store %s is full", store->path);
    int cause = is_of_system ? sqlite3_system_errno(store->database) : 0;
    return fail_as(error, code, "cannot use the store %s: %s", store->path,
                   cause ? g_strerror(cause) : printable);
}

static int bind(sqlite3_stmt *statement, int index, const Parameter *parameter)
{
    if (parameter->type == PARAMETER_INTEGER)
        return sqlite3_bind_int64(statement, index, parameter->integer);
    if (parameter->type == PARAMETER_REAL)
        return sqlite3_bind_double(statement, index, parameter->real);
    if (parameter->type == PARAMETER_TEXT && parameter->text)
        return sqlite3_bind_text(statement, index, g_utf8_make_valid(parameter->text, -1), -1,
                                 g_free);
    if (parameter->type == PARAMETER_BLOB && parameter->blob)
        return sqlite3_bind_blob64(statement, index, parameter->blob->str, parameter->blob->len,
                                   SQLITE_STATIC);
    if (parameter->type == PARAMETER_JSON && parameter->json)
        return sqlite3_bind_text(statement, index,
                                 json_dumps(parameter->json, JSON_COMPACT | JSON_ENCODE_ANY), -1,
                                 free);
    if (parameter->type == PARAMETER_COLUMN)
        return sqlite3_bind_value(statement, index, parameter->column);
    return sqlite3_bind_null(statement, index);
}

static void put_back(Query *query)
{
    sqlite3_stmt *statement = g_steal_pointer(&query->statement);
    if (!statement)
        return;
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    g_hash_table_replace(query->store->statements, (char *)sqlite3_sql(statement), statement);
}

/* Preparing a small statement takes several times as long as running it, so each is kept. */
Query query_start(Store *store, const char *sql, const Parameter *parameters)
{
    Query query = { .store = store, .statement = g_hash_table_lookup(store->statements, sql) };
    if (!g_hash_table_steal(store->statements, sql))
        sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL);
    bool ok = query.statement != NULL;
    for (int i = 0; ok && parameters && parameters[i].type != PARAMETER_END; i++)
        ok = bind(query.statement, i + 1, &parameters[i]) == SQLITE_OK;
    if (!ok)
        sql_fail(store, &query.error);
    return query;
}

bool query_next(Query *query)
{
    if (query->error || !query->statement)
        return false;
    int status = sqlite3_step(query->statement);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        sql_fail(query->store, &query->error);
    /* Another step would start the statement again. */
    put_back(query);
    return false;
}

bool query_finish(Query *query, GError **error)
{
    put_back(query);
    return query->error ? fail_with(error, &query->error)
                        : file_check_unchanged(query->store, error);
}

void query_clear(Query *query)
{
    put_back(query);
    g_clear_error(&query->error);
}

static void reject_column(Query *query, int column)
{
    g_autofree char *detail = g_strdup_printf("column '%s' has an impossible value",
                                              sqlite3_column_name(query->statement, column));
    if (!query->error)
        sql_fail_damaged(query->store, detail, &query->error);
}

int64_t query_integer(const Query *query, int column, int64_t if_null)
{
    if (sqlite3_column_type(query->statement, column) == SQLITE_NULL)
        return if_null;
    return sqlite3_column_int64(query->statement, column);
}

const char *query_text(const Query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

const char *query_required_text(Query *query, int column)
{
    const char *text = query_text(query, column);
    if (!text)
        reject_column(query, column);
    return text_or(text, "");
}

double query_real(Query *query, int column)
{
    int type = sqlite3_column_type(query->statement, column);
    double value = sqlite3_column_double(query->statement, column);
    if ((type == SQLITE_FLOAT || type == SQLITE_INTEGER) && isfinite(value))
        return value;
    reject_column(query, column);
    return 0;
}

int query_enum(Query *query, int column, const char *const *names)
{
    const char *text = query_required_text(query, column);
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], text) == 0)
            return i;
    reject_column(query, column);
    return 0;
}

GString *query_blob(const Query *query, int column)
{
    if (sqlite3_column_type(query->statement, column) == SQLITE_NULL)
        return NULL;
    const char *bytes = sqlite3_column_blob(query->statement, column);
    return g_string_new_len(bytes, sqlite3_column_bytes(query->statement, column));
}

json_t *query_json(Query *query, int column)
{
    const char *text = query_text(query, column);
    json_t *json = text ? json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
    if (text && !json)
        reject_column(query, column);
    return json;
}

bool sql_run(Store *store, const char *sql, const Parameter *parameters, GError **error)
{
    Query query = query_start(store, sql, parameters);
    query_next(&query);
    return query_finish(&query, error);
}

bool sql_script(Store *store, const char *sql, GError **error)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           sql_fail(store, error);
}

bool sql_integer(Store *store, const char *sql, const Parameter *parameters, int64_t *value,
                 GError **error)
{
    g_auto(Query) query = query_start(store, sql, parameters);
    int64_t first = query_next(&query) ? query_integer(&query, 0, 0) : 0;
    if (!query_finish(&query, error))
        return false;
    *value = first;
    return true;
}

/* The format is asked for anew, since another program may have migrated the store meanwhile. */
bool sql_migrate(Store *store, GError **error)
{
    int64_t format = 0;
    bool ok = sql_integer(store, "PRAGMA user_version", NULL, &format, error);
    for (; ok && format >= 0 && format < schema_format; format++) {
        g_autofree char *marks =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                            STORE_APPLICATION_ID, (int)format + 1);
        ok = sql_script(store, schema_steps[format], error) && sql_script(store, marks, error);
    }
    return ok;
}

void sql_checkpoint(Store *store)
{
    sqlite3_busy_timeout(store->database, 0);
    sqlite3_wal_checkpoint_v2(store->database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->database, WRITING_PATIENCE_MS);
}

bool sql_begin_reading(Store *store, GError **error)
{
    /* Only a writer can be outdated, and the queries know only the present format. */
    if (store->is_outdated)
        return sql_begin_writing(store, error);
    return store->is_in_batch || sql_script(store, "BEGIN", error);
}

bool sql_begin_writing(Store *store, GError **error)
{
    if (store->is_in_batch)
        return true;
    return file_check_not_overwritten(store, error) &&
           sql_script(store, "BEGIN IMMEDIATE", error) &&
           (!store->is_outdated || sql_migrate(store, error));
}

bool sql_end(Store *store, bool succeeded, GError **error)
{
    if (store->is_in_batch)
        return succeeded;
    bool writes = sqlite3_txn_state(store->database, "main") == SQLITE_TXN_WRITE;
    if (succeeded && sql_script(store, "COMMIT", error)) {
        store->is_outdated = false;
        return writes ? store_check_in_place(store, error) : file_check_unchanged(store, error);
    }
    /* Some errors have rolled back already, and the first error is the one to tell. */
    sql_script(store, "ROLLBACK", NULL);
    return false;
}
