/*
 * What SQLite does not tell about the store's files.
 *
 * Writes to the log of a deleted store succeed, so each commit is followed by a look at the path.
 * The open descriptors still reach all that was written, which lets a vanished store be saved.
 *
 * A run that is going on holds a lock on one byte of the store's file, far beyond its end. The file
 * is all that two containers are sure to share. The lock belongs to a descriptor of its own, since
 * SQLite releases all of the process's ordinary locks on the file whenever it releases its own.
 */
#include "store/file.h"

#include "base/base.h"
#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/vfs.h>
#include <unistd.h>

/* SQLite's own locks are near the first gigabyte. */
#define FIRST_RUN_BYTE ((int64_t)1 << 40)

/* No run has this number, so its byte is free for imports to queue at. */
#define IMPORTS 0

static char *file_beside(const Store *store, const char *suffix)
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

/* Whether the file is the very one of which `known` was taken. */
static bool file_is_still(const Store *store, const char *suffix, const struct stat *known)
{
    struct stat now;
    return file_stat(store, suffix, &now) && now.st_dev == known->st_dev &&
           now.st_ino == known->st_ino;
}

/* Byte 18 of SQLite's header is the version that writing needs, which is 2 with a log. */
bool file_declares_log(const Store *store)
{
    uint8_t version = 0;
    return file_read(store, &version, 1, 18) && version == 2;
}

bool file_log_has_content(const Store *store)
{
    struct stat status;
    return file_stat(store, LOG_SUFFIX, &status) && status.st_size > 0;
}

/*
 * SQLite would apply the log to this file, and so destroy it. The log is looked at twice, since a
 * run may begin or end meanwhile.
 */
bool file_check_log_is_own(const Store *store, GError **error)
{
    if (!file_log_has_content(store) || file_declares_log(store) || !file_log_has_content(store))
        return true;
    g_autofree char *log = file_beside(store, LOG_SUFFIX);
    return refuse(error,
                  "%s belongs to a store that %s has replaced; move it to that store, or delete it",
                  log, store->path);
}

/* A run whose store was deleted from this path may still be writing to that index. */
void file_remove_stale_index(const Store *store)
{
    g_autofree char *index = file_beside(store, LOG_INDEX_SUFFIX);
    if (!file_declares_log(store))
        unlink(index);
}

/*
 * The log's index is shared memory, which two machines do not share. SQLite does not notice that,
 * and would let a reader on another machine damage the store.
 */
bool file_is_on_network(const Store *store)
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
    for_each_row(type, types)
        if ((uint32_t)status.f_type == *type)
            return true;
    return false;
}

void file_remove_own_log(const Store *store)
{
    g_autofree char *log = file_beside(store, LOG_SUFFIX);
    g_autofree char *index = file_beside(store, LOG_INDEX_SUFFIX);
    if (file_is_still(store, LOG_SUFFIX, &store->log))
        unlink(log);
    if (file_is_still(store, LOG_INDEX_SUFFIX, &store->log_index))
        unlink(index);
}

static const char overwritten[] = "another file was copied over it";

/* Why the store is no longer at its path, or NULL. */
static const char *find_vanishing(const Store *store)
{
    struct stat now;
    if (!file_stat(store, "", &now))
        return "it was deleted or moved, or its disk was unmounted";
    if (!file_is_still(store, "", &store->file))
        return "another file has taken its place";
    /* No other connection can take the store out of this mode while ours is open. */
    if (store->is_logging && !file_declares_log(store))
        return overwritten;
    if (store->is_logging && !file_is_still(store, LOG_SUFFIX, &store->log))
        return "its -wal file, which had the latest samples, was deleted";
    return NULL;
}

bool store_check_in_place(Store *store, GError **error)
{
    if (store->is_writer && !store->vanishing)
        store->vanishing = find_vanishing(store);
    return !store->vanishing ||
           fail(error, "the store %s has vanished: %s", store->path, store->vanishing);
}

bool file_check_not_overwritten(Store *store, GError **error)
{
    store_check_in_place(store, NULL);
    return store->vanishing != overwritten || store_check_in_place(store, error);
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
    if (store->vanishing == overwritten)
        return null_after(fail(error, "what it held was overwritten"));
    g_autofree char *path = g_build_filename(directory, "results-XXXXXX.db", NULL);
    int fd = g_mkdir_with_parents(directory, 0777) == 0 ? g_mkstemp(path) : -1;
    if (fd < 0)
        return null_after(fail_errno(error, "cannot make a file in %s", directory));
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

static bool lock_byte(Store *store, int64_t run, int command)
{
    if (store->lock_fd < 0)
        store->lock_fd = open(sqlite3_db_filename(store->database, "main"), O_RDWR | O_CLOEXEC);
    struct flock byte = {
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = FIRST_RUN_BYTE + run % FIRST_RUN_BYTE,
        .l_len = 1,
    };
    return store->lock_fd >= 0 && fcntl(store->lock_fd, command, &byte) == 0;
}

bool file_has_live_run(Store *store, int64_t run)
{
    /* By its path, since what is read of an older format is a copy. */
    if (store->lock_fd < 0)
        store->lock_fd = open(store->path, (store->is_writer ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    /* A length of 0 reaches to the end of all bytes. */
    struct flock bytes = {
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = FIRST_RUN_BYTE + (run == ANY_RUN ? 1 : run % FIRST_RUN_BYTE),
        .l_len = run == ANY_RUN ? 0 : 1,
    };
    return store->lock_fd >= 0 && fcntl(store->lock_fd, F_OFD_GETLK, &bytes) == 0 &&
           bytes.l_type != F_UNLCK;
}

/* Where this lock cannot be had, SQLite's own still keep two imports apart. */
void file_await_imports(Store *store)
{
    if (lock_byte(store, IMPORTS, F_OFD_SETLK) || errno != EAGAIN)
        return;
    progress_tell(PROGRESS_NOTE, "waiting for another import into %s to end", store->path);
    while (!lock_byte(store, IMPORTS, F_OFD_SETLKW) && errno == EINTR)
        continue;
}

bool store_lock_run(Store *store, int64_t run, GError **error)
{
    if (lock_byte(store, run, F_OFD_SETLK))
        return true;
    if (errno == EAGAIN)
        return fail_as(error, ERROR_BUSY,
                       "run %" PRId64 " in %s is still going on, here or in another "
                       "container; let it end, or stop it first",
                       run, store->path);
    return refuse(error, "cannot lock the store %s: %s", store->path, g_strerror(errno));
}
