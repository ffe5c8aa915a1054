/* SQLite's statements and errors in this project's terms. For store/ and its tests alone. */
#pragma once

#include "store/file.h"

#define STORE_APPLICATION_ID 0x564d5458 /* "VMTX" */
/* Another writer's slow transaction must not cost a run that has taken hours. */
#define WRITING_PATIENCE_MS 120000

/* Step N brings a store from format N to the next. An empty file has format 0. */
extern const char *const schema_steps[];
extern const int schema_format;

typedef enum {
    PARAMETER_END,
    PARAMETER_INTEGER,
    PARAMETER_REAL,
    PARAMETER_TEXT,
    PARAMETER_BLOB,
    PARAMETER_JSON,
    PARAMETER_COLUMN,
} ParameterType;

typedef struct {
    ParameterType type;
    union {
        int64_t integer;
        double real;
        const char *text;
        const GString *blob;
        const json_t *json;
        const sqlite3_value *column; /* of another query's current row */
    };
} Parameter;

/* A NULL pointer is bound as SQL's NULL. Invalid UTF-8 in text is replaced. */
#define SQL_INTEGER(value) ((Parameter){ PARAMETER_INTEGER, .integer = (value) })
#define SQL_INTEGER_IF(known, value) ((known) ? SQL_INTEGER(value) : SQL_TEXT(NULL))
#define SQL_REAL(value) ((Parameter){ PARAMETER_REAL, .real = (value) })
#define SQL_TEXT(value) ((Parameter){ PARAMETER_TEXT, .text = (value) })
#define SQL_BLOB(value) ((Parameter){ PARAMETER_BLOB, .blob = (value) })
#define SQL_JSON(value) ((Parameter){ PARAMETER_JSON, .json = (value) })
#define SQL_WITH(...) ((const Parameter[]){ __VA_ARGS__, { .type = PARAMETER_END } })

/* In the evidence of an imported execution. */
#define STATED_MEAN_KEY "stated_mean"

#define SQL_NOTES "SELECT kind, written, text FROM run_note WHERE run_id = ? ORDER BY written, id"
#define SQL_NOW "strftime('%Y-%m-%dT%H:%M:%SZ', 'now')"

/* The first error ends the rows, and query_finish() tells it. */
typedef struct {
    Store *store;
    sqlite3_stmt *statement;
    GError *error;
} Query;

/* `parameters` may be NULL. */
Query query_start(Store *store, const char *sql, const Parameter *parameters);
bool query_next(Query *query);
bool query_finish(Query *query, GError **error);
void query_clear(Query *query);

/* Columns of the current row. Text lasts until the next row, and is NULL for NULL. */
int64_t query_integer(const Query *query, int column, int64_t if_null);
const char *query_text(const Query *query, int column);
/* These three take what no vmtax writes as damage, and still return something harmless. */
const char *query_required_text(Query *query, int column);
double query_real(Query *query, int column);
int query_enum(Query *query, int column, const char *const *names);
/* The caller's; NULL for NULL. */
GString *query_blob(const Query *query, int column);
json_t *query_json(Query *query, int column);

bool sql_run(Store *store, const char *sql, const Parameter *parameters, GError **error);
bool sql_script(Store *store, const char *sql, GError **error);
/* The first column of the first row, or 0 if there is no row. */
bool sql_integer(Store *store, const char *sql, const Parameter *parameters, int64_t *value,
                 GError **error);
/* Sets the connection's latest error, in words for the user. */
bool sql_fail(Store *store, GError **error);
bool sql_fail_damaged(const Store *store, const char *detail, GError **error);

/* Within the caller's transaction. It replaces the class that the workload had. */
bool sql_insert_class(Store *store, int64_t run, const char *workload, WorkClass work_class,
                      GError **error);

/* Brings the store to the present format, within the caller's transaction if there is one. */
bool sql_migrate(Store *store, GError **error);
/* Copies the log into the main file, as far as readers allow without waiting. */
void sql_checkpoint(Store *store);

bool sql_begin_reading(Store *store, GError **error);
/* In a store of an older format, the transaction begins with the migration. */
bool sql_begin_writing(Store *store, GError **error);
/* Commits if all went well and rolls back otherwise. Returns whether it committed. */
bool sql_end(Store *store, bool succeeded, GError **error);

/* An empty temporary database, which messages call by `path`. */
Store *store_open_private(const char *path, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Query, query_clear)
