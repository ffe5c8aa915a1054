/*
 * Opens and closes a store. Whatever is not a store is refused before SQLite can change it.
 *
 * A store of an older format is migrated by the first transaction that writes to it, so a command
 * that is refused leaves it as it was. A reader gets a migrated temporary copy instead.
 *
 * A run writes through SQLite's write-ahead log, where no reader can block a commit. At rest the
 * store has a rollback journal instead, because SQLite cannot read a file that declares a log
 * unless it may create files beside it. Both changes of mode need the file to themselves. The first
 * is awaited before the run touches the host. The second is never awaited: every connection tries
 * it as it closes, and the last succeeds.
 */
#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "store/sql.h"

#include <errno.h>
#include <unistd.h>

/* While one attempt to start the log waits, SQLite admits no new reader. They use the pause. */
#define ATTEMPT_MS 500
#define PAUSE_MS 150
#define OPENING_PATIENCE_MS 10000

/* SQLite's file header, with its numbers in big-endian order. */
typedef struct {
    char magic[60];
    uint32_t user_version, vacuum_mode, application_id;
    char rest[28];
} Header;

static int execute(const Store *store, const char *sql)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL);
}

static bool await_start(Store *store, int patience_s, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)patience_s * G_USEC_PER_SEC;
    for (int attempt = 1;; attempt++) {
        /* The query opens the log. Until then, a connection that closes can change the mode back.
         */
        int status =
            execute(store, "PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_master");
        if (status != SQLITE_OK && status != SQLITE_BUSY)
            return sql_fail(store, error);
        if (status == SQLITE_OK && file_declares_log(store))
            return true;
        if (g_get_monotonic_time() >= deadline_us)
            return refuse(error, "the store %s is locked by another program; let that finish",
                          store->path);
        if (attempt == 2)
            progress_tell(PROGRESS_NOTE,
                          "waiting up to %d s for another program to end its transaction on %s",
                          patience_s, store->path);
        g_usleep(PAUSE_MS * G_TIME_SPAN_MILLISECOND);
        if (!interrupt_check(error))
            return false;
    }
}

bool store_start_log(Store *store, int patience_s, GError **error)
{
    if (!store_check_in_place(store, error))
        return false;
    if (file_is_on_network(store)) {
        progress_tell(PROGRESS_WARNING,
                      "the store %s is not on a local disk, so a reader can hold the run up",
                      store->path);
        return true;
    }
    sqlite3_busy_timeout(store->database, ATTEMPT_MS);
    bool ok = await_start(store, patience_s, error);
    sqlite3_busy_timeout(store->database, WRITING_PATIENCE_MS);
    store->is_logging = ok && file_stat(store, LOG_SUFFIX, &store->log) &&
                        file_stat(store, LOG_INDEX_SUFFIX, &store->log_index);
    return ok;
}

void store_keep_log(Store *store)
{
    store->keeps_log = true;
}

static void end_log(Store *store)
{
    if (!store_check_in_place(store, NULL)) {
        /* SQLite would apply the log to the next store of this name. */
        file_remove_own_log(store);
        return;
    }
    if (store->is_unlocked || sqlite3_db_readonly(store->database, "main") ||
        !file_declares_log(store))
        return;
    sqlite3_busy_timeout(store->database, 0);
    if (!store->keeps_log && execute(store, "PRAGMA query_only = OFF; PRAGMA synchronous = EXTRA;"
                                            "PRAGMA journal_mode = DELETE") == SQLITE_OK)
        return;

    /* Another's run makes its own checkpoints, between visits, where they disturb no sample. */
    int64_t is_running = 1;
    sql_integer(store,
                "SELECT status = 'running' FROM run WHERE kind = 'measured' ORDER BY id DESC", NULL,
                &is_running, NULL);
    if (!is_running || store->is_logging)
        sql_checkpoint(store);
}

void store_close(Store *store)
{
    if (!store)
        return;
    if (store->is_sound)
        end_log(store);
    g_hash_table_unref(store->statements);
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
    if (format > schema_format)
        return refuse(error,
                      "the store %s is from a newer vmtax (format %" PRId64
                      "; this one knows up to %d); upgrade vmtax, or name another with --store",
                      store->path, format, schema_format);
    return true;
}

/* Any query would replay a journal or log that lies beside the file, whoever it belongs to. */
static bool check_header(Store *store, GError **error)
{
    Header header;
    if (!file_stat(store, "", &store->file))
        return refuse(error, "cannot read the store %s", store->path);
    /* SQLite itself takes a file of one byte for an empty one. */
    if (store->file.st_size == 0)
        return true;
    if (!file_read(store, &header, sizeof(header), 0) ||
        strncmp(header.magic, "SQLite format 3", sizeof(header.magic)) != 0)
        return refuse_foreign(store->path, error);
    return check_marks(store, GUINT32_FROM_BE(header.application_id),
                       GUINT32_FROM_BE(header.user_version), error) &&
           file_check_log_is_own(store, error);
}

/* Asked again under a lock, since the header may have been half-way through a change. */
static bool read_format(Store *store, int64_t *format, GError **error)
{
    int64_t application = 0, objects = 0, page_bytes = 0;
    if (!sql_integer(store, "PRAGMA application_id", NULL, &application, error) ||
        !sql_integer(store, "PRAGMA user_version", NULL, format, error) ||
        !sql_integer(store, "SELECT count(*) FROM sqlite_master", NULL, &objects, error))
        return false;
    if (application == 0 && *format == 0 && objects == 0)
        return true;
    if (!check_marks(store, application, *format, error) ||
        !sql_integer(store, "PRAGMA page_size", NULL, &page_bytes, error))
        return false;
    /*
     * SQLite would take what a last page lacks for zeros. By now it has undone any crashed write,
     * and a page that a checkpoint left unfinished is still in the log.
     */
    struct stat status;
    return stat(store->path, &status) != 0 || status.st_size % page_bytes == 0 ||
           file_log_has_content(store) || sql_fail_damaged(store, "it ends within a page", error);
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

static Store *open_uri(const char *path, const char *uri, int flags, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->path = g_strdup(path);
    store->statements = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, finalize);
    store->lock_fd = -1;
    store->is_private = !*uri;
    if (sqlite3_open_v2(uri, &store->database, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return null_after(sql_fail(store, error));
    sqlite3_busy_timeout(store->database, OPENING_PATIENCE_MS);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    /* What becomes of a log is for end_log() to decide. */
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return g_steal_pointer(&store);
}

/* SQLite keeps such a database in its cache, and puts what does not fit in an unlinked file. */
Store *store_open_private(const char *path, GError **error)
{
    return open_uri(path, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error);
}

/* `parameters` are those of SQLite's URIs. */
static Store *connect_to(const char *path, int flags, const char *parameters, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return null_after(refuse_foreign(path, error));
    /* SQLite gives ":memory:" a meaning of its own. */
    g_autofree char *escaped = g_uri_escape_string(path, NULL, false);
    g_autofree char *uri =
        g_strconcat(g_path_is_absolute(path) ? "file:" : "file:./", escaped, "?", parameters, NULL);
    g_autoptr(Store) store = open_uri(path, uri, flags, error);
    return store && check_header(store, error) ? g_steal_pointer(&store) : NULL;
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
        !file_declares_log(store))
        return g_steal_pointer(&store);

    g_autoptr(Store) unlocked =
        connect_to(path, SQLITE_OPEN_READONLY, has_log ? "vfs=unix-none" : "immutable=1", error);
    /* In this mode SQLite builds the log's index in its own memory. */
    if (!unlocked || !sql_script(unlocked, "PRAGMA locking_mode = EXCLUSIVE", error))
        return NULL;
    unlocked->is_unlocked = true;
    return g_steal_pointer(&unlocked);
}

static Store *connect_untouched(const char *path, GError **error)
{
    Store *store = connect_to(path, SQLITE_OPEN_READONLY, "immutable=1", error);
    if (store)
        store->is_unlocked = true;
    return store;
}

static Store *open_reader(const char *path, Store *(*connect)(const char *, GError **),
                          GError **error)
{
    int cause = access(path, R_OK) == 0 ? 0 : errno;
    if (cause == ENOENT)
        return null_after(fail_as(error, ERROR_NOT_FOUND, "there is no store at %s", path));
    if (cause != 0)
        return null_after(refuse(error, "cannot read the store %s: %s", path, g_strerror(cause)));

    g_autoptr(Store) store = connect(path, error);
    int64_t format = 0;
    if (!store || !sql_script(store, "PRAGMA query_only = ON; BEGIN", error) ||
        !read_format(store, &format, error))
        return NULL;
    if (format == 0)
        return null_after(fail_as(error, ERROR_NOT_FOUND, "the store %s has no runs", path));
    if (format == schema_format) {
        store->is_sound = sql_end(store, true, error);
        return store->is_sound ? g_steal_pointer(&store) : NULL;
    }

    /* The transaction ends once the store is copied, before the slower migration begins. */
    g_autoptr(Store) copy = store_open_private(path, error);
    if (!copy)
        return NULL;
    sqlite3_backup *backup = sqlite3_backup_init(copy->database, "main", store->database, "main");
    bool is_whole = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    sqlite3_backup_finish(backup);
    bool ok = sql_end(store, is_whole || sql_fail(copy, error), error) &&
              sql_migrate(copy, error) && sql_script(copy, "PRAGMA query_only = ON", error);
    return ok ? g_steal_pointer(&copy) : NULL;
}

Store *store_open_for_reading(const char *path, GError **error)
{
    return open_reader(path, connect_for_reading, error);
}

Store *store_open_untouched(const char *path, GError **error)
{
    return open_reader(path, connect_untouched, error);
}

static bool prepare_for_writing(Store *store, GError **error)
{
    if (sqlite3_db_readonly(store->database, "main"))
        return refuse(error, "the store %s is read-only; name another with --store", store->path);
    if (!has_writable_directory(store))
        return refuse(error,
                      "the store %s is in a read-only directory, where its journal cannot go; "
                      "name another with --store",
                      store->path);
    if (!sql_script(store, "PRAGMA synchronous = EXTRA", error))
        return false;
    /* Writing to a damaged file spreads the damage, and would fail hours into a run. */
    g_auto(Query) check = query_start(store, "PRAGMA quick_check(1)", NULL);
    if (query_next(&check) && g_strcmp0(query_text(&check, 0), "ok") != 0)
        return sql_fail_damaged(store, "it fails SQLite's integrity check", error);

    int64_t format = 0;
    if (!query_finish(&check, error) || !sql_begin_writing(store, error))
        return false;
    bool ok = read_format(store, &format, error) && (format > 0 || sql_migrate(store, error));
    if (ok)
        file_remove_stale_index(store);
    /* Even an empty commit would wait for readers. */
    if (ok && format > 0 && store->is_for_run)
        ok = sql_script(store, "ROLLBACK", error);
    else
        ok = sql_end(store, ok, error);
    store->is_outdated = format > 0 && format < schema_format;
    return ok;
}

typedef enum {
    FOR_CHANGE,
    FOR_RUN,
    FOR_IMPORT,
} Purpose;

static Store *open_writer(const char *path, Purpose purpose, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0777) != 0)
        return null_after(refuse(error, "cannot make the directory of the store %s: %s", path,
                                 g_strerror(errno)));

    g_autoptr(Store) store =
        connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "", error);
    if (!store)
        return NULL;
    store->is_writer = true;
    store->is_for_run = purpose == FOR_RUN;
    if (purpose == FOR_IMPORT)
        file_await_imports(store);
    if (!prepare_for_writing(store, error))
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
