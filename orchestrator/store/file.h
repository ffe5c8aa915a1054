/* The store as files on a disk: its log, its locks, and whether it is still there. For store/. */
#pragma once

#include "store/store.h"

#include <sqlite3.h>
#include <sys/stat.h>

#define LOG_SUFFIX "-wal"
#define LOG_INDEX_SUFFIX "-shm"

struct Store {
    sqlite3 *database;
    char *path;
    GHashTable *statements; /* SQL -> sqlite3_stmt, prepared and not in use */
    bool is_in_batch;       /* one transaction spans the calls that would each be one */
    bool has_written;       /* from then on an error is no longer a refusal with nothing done */
    bool is_sound; /* it has passed the checks of opening, so closing may change the file */
    bool is_writer;
    bool is_outdated; /* it has an older format, which the first write migrates */
    bool is_private;  /* `database` is a temporary one, and not the file at `path` */
    bool is_for_run;  /* a run that is begun in it is locked */
    bool is_unlocked; /* it is read without SQLite's locks */
    bool is_logging;  /* store_start_log() has opened the log */
    bool keeps_log;
    int lock_fd;                      /* holds the locks of runs, or is -1 */
    const char *vanishing;            /* how the file has left its path; else NULL */
    struct stat file, log, log_index; /* as they were when they were opened */
};

/* False if there is no file with this suffix beside the store, whose links are followed. */
bool file_stat(const Store *store, const char *suffix, struct stat *status);
/* Goes through SQLite's descriptor, because closing another would drop this process's locks. */
bool file_read(const Store *store, void *bytes, int count, int offset);
/* Comes before a write, which would damage the file that was copied over the store. */
bool file_check_not_overwritten(Store *store, GError **error);
/* For a store that is read without locks. True of any other. */
bool file_check_unchanged(const Store *store, GError **error);

/* Returns once no other import has the store open, and keeps others waiting until it is closed. */
void file_await_imports(Store *store);
#define ANY_RUN 0
/* Whether another process has locked that run, as one does that is measuring it. */
bool file_has_live_run(Store *store, int64_t run);
bool file_is_on_network(const Store *store);

/* Whether the file's header says that it is written through a log. */
bool file_declares_log(const Store *store);
bool file_log_has_content(const Store *store);
/* Refuses a store that has been put beside the log of another. */
bool file_check_log_is_own(const Store *store, GError **error);
/* Only within a transaction that writes, which keeps others from starting a log. */
void file_remove_stale_index(const Store *store);
/* Removes the log and its index if they are still the ones that this connection opened. */
void file_remove_own_log(const Store *store);
