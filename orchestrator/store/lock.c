/*
 * Marks a run as going on, by a lock on one byte of the store's file, far beyond its end. The file
 * is all that two containers are sure to share. The lock belongs to a descriptor of its own, since
 * SQLite releases all of the process's ordinary locks on the file whenever it releases its own.
 */
#include "base/error.h"
#include "store/file.h"

#include <errno.h>
#include <fcntl.h>

/* SQLite's own locks are near the first gigabyte. */
#define FIRST_RUN_BYTE ((int64_t)1 << 40)

bool store_lock_run(Store *store, int64_t run, GError **error)
{
    if (store->lock_fd < 0)
        store->lock_fd = open(sqlite3_db_filename(store->database, "main"), O_RDWR | O_CLOEXEC);
    struct flock byte = {
        .l_type = F_WRLCK,
        .l_whence = SEEK_SET,
        .l_start = FIRST_RUN_BYTE + run % FIRST_RUN_BYTE,
        .l_len = 1,
    };
    if (store->lock_fd >= 0 && fcntl(store->lock_fd, F_OFD_SETLK, &byte) == 0)
        return true;
    if (errno == EAGAIN)
        return fail_as(error, ERROR_BUSY,
                       "run %" G_GINT64_FORMAT " in %s is still going on, here or in another "
                       "container; let it end, or stop it first",
                       run, store->path);
    return refuse(error, "cannot lock the store %s: %s", store->path, g_strerror(errno));
}
