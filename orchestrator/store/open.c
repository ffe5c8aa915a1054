/* Opens a store, and refuses whatever is not one before SQLite has a chance to change it. */
#include "base/error.h"
#include "store/file.h"
#include "store/schema.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPENING_PATIENCE_MS 10000

/* SQLite's file header. */
#define HEADER_BYTES 100
#define HEADER_MAGIC "SQLite format 3"
#define HEADER_USER_VERSION 60
#define HEADER_APPLICATION_ID 68

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->is_sound)
        log_end(store);
    g_clear_pointer(&store->statements, g_hash_table_unref);
    sqlite3_close(store->database);
    /* Any earlier, this would drop SQLite's locks too. */
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    g_free(store->path);
    g_free(store);
}

const char *store_path(const Store *store)
{
    return store->path;
}

static bool refuse_foreign(const char *path, GError **error)
{
    return refuse(error, "%s is not a vmtax store; name another file with --store", path);
}

static bool check_marks(const Store *store, int64_t application, int64_t format, GError **error)
{
    if (application != STORE_APPLICATION_ID || format < 1)
        return refuse_foreign(store->path, error);
    if (format > STORE_FORMAT)
        return refuse(error,
                      "the store %s is from a newer vmtax (format %" G_GINT64_FORMAT
                      "; this one knows up to %d); upgrade vmtax, or name another with --store",
                      store->path, format, STORE_FORMAT);
    return true;
}

static int64_t header_field(const char *header, size_t offset)
{
    uint32_t field;
    memcpy(&field, header + offset, sizeof(field));
    return GUINT32_FROM_BE(field);
}

/* Any query would replay a journal or log that lies beside the file, whoever it belongs to. */
static bool check_header(Store *store, GError **error)
{
    char header[HEADER_BYTES];
    if (!file_stat(store, "", &store->file))
        return refuse(error, "cannot read the store %s", store->path);
    /* SQLite itself takes a file of one byte for an empty one. */
    if (store->file.st_size == 0)
        return true;
    if (!file_read(store, header, sizeof(header), 0) ||
        memcmp(header, HEADER_MAGIC, sizeof(HEADER_MAGIC)) != 0)
        return refuse_foreign(store->path, error);
    return check_marks(store, header_field(header, HEADER_APPLICATION_ID),
                       header_field(header, HEADER_USER_VERSION), error) &&
           log_check_is_own(store, error);
}

/*
 * SQLite would take what a last page lacks for zeros. By now it has undone any crashed write, and a
 * page that a checkpoint left unfinished is still in the log.
 */
static bool check_whole_pages(Store *store, GError **error)
{
    struct stat status;
    int64_t page_bytes = 0;
    return sql_integer(store, "PRAGMA page_size", NULL, &page_bytes, error) &&
           (stat(store->path, &status) != 0 || status.st_size % page_bytes == 0 ||
            log_has_content(store) || sql_fail_damaged(store, "it ends within a page", error));
}

/* Asked again under a lock, since the header may have been half-way through a change. */
static bool read_format(Store *store, int *format, GError **error)
{
    int64_t application = 0;
    int64_t version = 0;
    int64_t objects = 0;
    if (!sql_integer(store, "PRAGMA application_id", NULL, &application, error) ||
        !sql_integer(store, "PRAGMA user_version", NULL, &version, error) ||
        !sql_integer(store, "SELECT count(*) FROM sqlite_master", NULL, &objects, error))
        return false;
    bool is_empty = application == 0 && version == 0 && objects == 0;
    if (!is_empty &&
        (!check_marks(store, application, version, error) || !check_whole_pages(store, error)))
        return false;
    *format = (int)version;
    return true;
}

/* `parameters` are those of SQLite's URIs. */
static Store *connect_to(const char *path, int flags, const char *parameters, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        refuse_foreign(path, error);
        return NULL;
    }

    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
    store->lock_fd = -1;
    /* SQLite gives ":memory:" a meaning of its own. */
    g_autofree char *escaped = g_uri_escape_string(path, NULL, false);
    g_autofree char *uri =
        g_strconcat(g_path_is_absolute(path) ? "file:" : "file:./", escaped, "?", parameters, NULL);
    if (sqlite3_open_v2(uri, &store->database, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK) {
        sql_fail(store, error);
        return NULL;
    }
    sqlite3_busy_timeout(store->database, OPENING_PATIENCE_MS);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    /* What becomes of a log is for log_end() to decide. */
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return check_header(store, error) ? g_steal_pointer(&store) : NULL;
}

static bool has_writable_directory(const Store *store)
{
    g_autofree char *directory = g_path_get_dirname(sqlite3_db_filename(store->database, "main"));
    return access(directory, W_OK) == 0;
}

/*
 * SQLite reads a file that declares a log only if the log and its index exist or can be made. If
 * one is missing, no program is using the store, and a user who may not write reads without locks.
 */
static Store *connect_for_reading(const char *path, GError **error)
{
    /* Only a writable connection can undo a crashed write. SQLite falls back to read-only. */
    g_autoptr(Store) store = connect_to(path, SQLITE_OPEN_READWRITE, "", error);
    if (!store)
        return NULL;
    struct stat status;
    bool may_write = !sqlite3_db_readonly(store->database, "main") && has_writable_directory(store);
    bool has_log = file_stat(store, LOG_SUFFIX, &status);
    if (may_write || (has_log && file_stat(store, LOG_INDEX_SUFFIX, &status)) ||
        !log_is_declared(store))
        return g_steal_pointer(&store);

    g_autoptr(Store) unlocked =
        connect_to(path, SQLITE_OPEN_READONLY, has_log ? "vfs=unix-none" : "immutable=1", error);
    /* In this mode SQLite builds the log's index in its own memory. */
    if (!unlocked || !sql_script(unlocked, "PRAGMA locking_mode = EXCLUSIVE", error))
        return NULL;
    unlocked->is_unlocked = true;
    return g_steal_pointer(&unlocked);
}

Store *store_open_for_reading(const char *path, GError **error)
{
    if (access(path, R_OK) != 0) {
        if (errno == ENOENT)
            fail_as(error, ERROR_NOT_FOUND, "there is no store at %s", path);
        else
            refuse(error, "cannot read the store %s: %s", path, g_strerror(errno));
        return NULL;
    }

    g_autoptr(Store) store = connect_for_reading(path, error);
    int format = 0;
    if (!store || !sql_script(store, "PRAGMA query_only = ON; BEGIN", error) ||
        !sql_end(store, read_format(store, &format, error), error))
        return NULL;
    if (format == 0) {
        fail_as(error, ERROR_NOT_FOUND, "the store %s has no runs", path);
        return NULL;
    }
    store->is_sound = true;
    return g_steal_pointer(&store);
}

static bool check_writable(Store *store, GError **error)
{
    if (sqlite3_db_readonly(store->database, "main"))
        return refuse(error, "the store %s is read-only; name another with --store", store->path);
    if (!has_writable_directory(store))
        return refuse(error,
                      "the store %s is in a read-only directory, where its journal cannot go; "
                      "name another with --store",
                      store->path);
    return true;
}

/* Writing to a damaged file spreads the damage, and would fail hours into a run. */
static bool check_intact(Store *store, GError **error)
{
    g_auto(Query) check = query_start(store, "PRAGMA quick_check(1)", NULL);
    if (query_next(&check) && g_strcmp0(query_text(&check, 0), "ok") != 0)
        return sql_fail_damaged(store, "it fails SQLite's integrity check", error);
    return query_finish(&check, error);
}

static bool prepare_tables(Store *store, GError **error)
{
    int format = 0;
    if (!sql_begin_writing(store, error))
        return false;
    bool ok = read_format(store, &format, error) && schema_upgrade(store, format, error);
    if (ok)
        log_remove_stale_index(store);
    /* Even an empty commit would wait for readers. */
    if (ok && format == STORE_FORMAT && store->is_for_run)
        return sql_script(store, "ROLLBACK", error);
    return sql_end(store, ok, error);
}

typedef enum {
    FOR_CHANGE,
    FOR_RUN,
    FOR_IMPORT,
} Purpose;

static Store *open_writer(const char *path, Purpose purpose, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0777) != 0) {
        refuse(error, "cannot make the directory of the store %s: %s", path, g_strerror(errno));
        return NULL;
    }

    g_autoptr(Store) store =
        connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "", error);
    if (!store)
        return NULL;
    store->is_writer = true;
    store->is_for_run = purpose == FOR_RUN;
    if (purpose == FOR_IMPORT)
        lock_await_imports(store);
    if (!check_writable(store, error) || !sql_script(store, "PRAGMA synchronous = EXTRA", error) ||
        !check_intact(store, error) || !prepare_tables(store, error))
        return NULL;
    store->is_sound = true;
    sqlite3_busy_timeout(store->database, WRITING_PATIENCE_MS);
    return g_steal_pointer(&store);
}

Store *store_open_for_writing(const char *path, GError **error)
{
    return open_writer(path, FOR_CHANGE, error);
}

Store *store_open_for_run(const char *path, GError **error)
{
    return open_writer(path, FOR_RUN, error);
}

Store *store_open_for_import(const char *path, GError **error)
{
    return open_writer(path, FOR_IMPORT, error);
}
