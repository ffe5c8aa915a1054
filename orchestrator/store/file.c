/*
 * Notices that a store has gone from its path. Writes to the log of a deleted file succeed, so each
 * commit is followed by a look at the path. The open descriptors still reach all that was written,
 * which lets it be saved.
 */
#include "store/file.h"

#include "base/error.h"

#include <unistd.h>

char *file_beside(const Store *store, const char *suffix)
{
    return g_strconcat(sqlite3_db_filename(store->database, "main"), suffix, NULL);
}

bool file_stat(const Store *store, const char *suffix, struct stat *status)
{
    g_autofree char *path = file_beside(store, suffix);
    return stat(path, status) == 0;
}

bool file_read(const Store *store, void *bytes, int count, int offset)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(store->database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file && file->pMethods && file->pMethods->xRead(file, bytes, count, offset) == SQLITE_OK;
}

bool file_is_still(const Store *store, const char *suffix, const struct stat *known)
{
    struct stat now;
    return file_stat(store, suffix, &now) && now.st_dev == known->st_dev &&
           now.st_ino == known->st_ino;
}

static Vanishing find_vanishing(const Store *store)
{
    struct stat now;
    if (!file_stat(store, "", &now))
        return VANISHING_GONE;
    if (!file_is_still(store, "", &store->file))
        return VANISHING_REPLACED;
    if (!store->is_logging)
        return VANISHING_NONE;
    /* No other connection can take the store out of this mode while ours is open. */
    if (!log_is_declared(store))
        return VANISHING_OVERWRITTEN;
    return file_is_still(store, LOG_SUFFIX, &store->log) ? VANISHING_NONE : VANISHING_OF_LOG;
}

bool store_check_in_place(Store *store, GError **error)
{
    static const char *const causes[] = {
        [VANISHING_GONE] = "it was deleted or moved, or its disk was unmounted",
        [VANISHING_REPLACED] = "another file has taken its place",
        [VANISHING_OVERWRITTEN] = "another file was copied over it",
        [VANISHING_OF_LOG] = "its -wal file, which had the latest samples, was deleted",
    };
    if (store->is_writer && store->vanishing == VANISHING_NONE)
        store->vanishing = find_vanishing(store);
    if (store->vanishing == VANISHING_NONE)
        return true;
    return fail(error, "the store %s has vanished: %s", store->path, causes[store->vanishing]);
}

bool file_check_not_overwritten(Store *store, GError **error)
{
    store_check_in_place(store, NULL);
    return store->vanishing != VANISHING_OVERWRITTEN || store_check_in_place(store, error);
}

bool file_check_unchanged(const Store *store, GError **error)
{
    struct stat now;
    if (!store->is_unlocked || !file_stat(store, "", &now))
        return true;
    if (now.st_mtim.tv_sec == store->file.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == store->file.st_mtim.tv_nsec)
        return true;
    return refuse(error, "the store %s changed while it was being read; try again", store->path);
}

char *store_rescue(Store *store, const char *directory, GError **error)
{
    if (store->vanishing == VANISHING_OVERWRITTEN) {
        fail(error, "what it held was overwritten");
        return NULL;
    }
    g_autofree char *path = g_build_filename(directory, "results-XXXXXX.db", NULL);
    int fd = g_mkdir_with_parents(directory, 0777) == 0 ? g_mkstemp(path) : -1;
    if (fd < 0) {
        fail_errno(error, "cannot make a file in %s", directory);
        return NULL;
    }
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", whole);
    bool ok = sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK ||
              fail(error, "cannot write %s: %s", path, sqlite3_errmsg(store->database));
    sqlite3_free(sql);
    ok = ok && (fsync(fd) == 0 || fail_errno(error, "cannot write %s", path));
    close(fd);
    if (!ok)
        unlink(path);
    return ok ? g_steal_pointer(&path) : NULL;
}
