/*
 * Marks a run as going on, by a lock on one byte of the store's file, far beyond its end. The file
 * is all that two containers are sure to share. The lock belongs to a descriptor of its own, since
 * SQLite releases all of the process's ordinary locks on the file whenever it releases its own.
 */
#include "base/error.h"
#include "base/progress.h"
#include "store/file.h"

#include <errno.h>
#include <fcntl.h>

/* SQLite's own locks are near the first gigabyte. */
#define FIRST_RUN_BYTE ((int64_t)1 << 40)

/* No run has this number, so its byte is free for imports to queue at. */
#define IMPORTS 0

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

/* Where this lock cannot be had, SQLite's own still keep two imports apart. */
void lock_await_imports(Store *store)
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
                       "run %" G_GINT64_FORMAT " in %s is still going on, here or in another "
                       "container; let it end, or stop it first",
                       run, store->path);
    return refuse(error, "cannot lock the store %s: %s", store->path, g_strerror(errno));
}
