/*
 * A run writes through SQLite's write-ahead log, where no reader can block a commit. At rest the
 * store has a rollback journal instead, because SQLite cannot read a file that declares a log
 * unless it may create files beside it.
 *
 * Both changes of mode need the file to themselves. The first is awaited before the run touches the
 * host. The second is never awaited: every connection tries it as it closes, and the last succeeds.
 */
#include "base/error.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "store/file.h"

#include <sys/vfs.h>
#include <unistd.h>

#define HEADER_WRITE_VERSION 18
#define VERSION_WITH_LOG 2

/* While one attempt waits, SQLite admits no new reader. They get their turn in the pause. */
#define ATTEMPT_MS 500
#define PAUSE_MS 150

bool log_is_declared(const Store *store)
{
    uint8_t version = 0;
    return file_read(store, &version, 1, HEADER_WRITE_VERSION) && version == VERSION_WITH_LOG;
}

bool log_has_content(const Store *store)
{
    struct stat status;
    return file_stat(store, LOG_SUFFIX, &status) && status.st_size > 0;
}

/*
 * SQLite would apply the log to this file, and so destroy it. The log is looked at twice, since a
 * run may begin or end meanwhile.
 */
bool log_check_is_own(const Store *store, GError **error)
{
    if (!log_has_content(store) || log_is_declared(store) || !log_has_content(store))
        return true;
    g_autofree char *log = file_beside(store, LOG_SUFFIX);
    return refuse(error,
                  "%s belongs to a store that %s has replaced; move it to that store, or delete it",
                  log, store->path);
}

/* A run whose store was deleted from this path may still be writing to that index. */
void log_remove_stale_index(const Store *store)
{
    g_autofree char *index = file_beside(store, LOG_INDEX_SUFFIX);
    if (!log_is_declared(store))
        unlink(index);
}

/*
 * The log's index is shared memory, which two machines do not share. SQLite does not notice that,
 * and would let a reader on another machine damage the store.
 */
static bool is_on_network(const Store *store)
{
    static const uint32_t types[] = {
        0x00006969, /* NFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x01021997, /* 9P */
        0x00c36400, /* Ceph */
        0x6b414653, /* AFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
        0x65735546, /* FUSE, as for sshfs, virtiofs and GlusterFS */
    };
    struct statfs status;
    if (statfs(sqlite3_db_filename(store->database, "main"), &status) != 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if ((uint32_t)status.f_type == types[i])
            return true;
    return false;
}

static int execute(const Store *store, const char *sql)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL);
}

/* The query opens the log. Until then, a connection that closes can change the mode back. */
static int try_to_start(const Store *store)
{
    int status = execute(store, "PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_master");
    return status == SQLITE_OK && !log_is_declared(store) ? SQLITE_BUSY : status;
}

static bool await_start(Store *store, int patience_s, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)patience_s * G_USEC_PER_SEC;
    int status;
    for (int attempt = 1; (status = try_to_start(store)) == SQLITE_BUSY; attempt++) {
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
    return status == SQLITE_OK || sql_fail(store, error);
}

bool store_start_log(Store *store, int patience_s, GError **error)
{
    if (!store_check_in_place(store, error))
        return false;
    if (is_on_network(store)) {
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

void log_checkpoint(Store *store)
{
    sqlite3_busy_timeout(store->database, 0);
    sqlite3_wal_checkpoint_v2(store->database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->database, WRITING_PATIENCE_MS);
}

static void remove_if_own(const Store *store, const char *suffix, const struct stat *own)
{
    g_autofree char *path = file_beside(store, suffix);
    if (file_is_still(store, suffix, own))
        unlink(path);
}

/* A run makes its own checkpoints, between visits, where their writes disturb no sample. */
static bool another_may_be_measuring(Store *store)
{
    int64_t is_running = 1;
    sql_integer(store,
                "SELECT status = 'running' FROM run WHERE kind = 'measured' ORDER BY id DESC", NULL,
                &is_running, NULL);
    return is_running && !store->is_logging;
}

void log_end(Store *store)
{
    if (!store_check_in_place(store, NULL)) {
        /* SQLite would apply these to the next store of this name. */
        remove_if_own(store, LOG_SUFFIX, &store->log);
        remove_if_own(store, LOG_INDEX_SUFFIX, &store->log_index);
        return;
    }
    if (store->is_unlocked || sqlite3_db_readonly(store->database, "main") ||
        !log_is_declared(store))
        return;
    sqlite3_busy_timeout(store->database, 0);
    bool has_ended =
        !store->keeps_log && execute(store, "PRAGMA query_only = OFF; PRAGMA synchronous = EXTRA;"
                                            "PRAGMA journal_mode = DELETE") == SQLITE_OK;
    if (!has_ended && !another_may_be_measuring(store))
        log_checkpoint(store);
}
