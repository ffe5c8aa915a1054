/* The store as files on a disk: its log, its locks, and whether it is still there. For store/. */
#pragma once

#include "store/sql.h"

#define LOG_SUFFIX "-wal"
#define LOG_INDEX_SUFFIX "-shm"

/* Another writer's slow transaction must not cost a run that has taken hours. */
#define WRITING_PATIENCE_MS 120000

/* The path of the file with this suffix beside the store, whose links are followed. */
char *file_beside(const Store *store, const char *suffix);
/* False if there is no such file. */
bool file_stat(const Store *store, const char *suffix, struct stat *status);
/* Whether the file is the very one of which `known` was taken. */
bool file_is_still(const Store *store, const char *suffix, const struct stat *known);
/* Goes through SQLite's descriptor, because closing another would drop this process's locks. */
bool file_read(const Store *store, void *bytes, int count, int offset);
/* Comes before a write, which would damage the file that was copied over the store. */
bool file_check_not_overwritten(Store *store, GError **error);
/* For a store that is read without locks. True of any other. */
bool file_check_unchanged(const Store *store, GError **error);

/* Returns once no other import has the store open, and keeps others waiting until it is closed. */
void lock_await_imports(Store *store);

/* Whether the file's header says that it is written through a log. */
bool log_is_declared(const Store *store);
bool log_has_content(const Store *store);
/* Refuses a store that has been put beside the log of another. */
bool log_check_is_own(const Store *store, GError **error);
/* Within a transaction that writes, which keeps others from starting a log. */
void log_remove_stale_index(const Store *store);
/* Copies the log into the main file, as far as readers allow without waiting. */
void log_checkpoint(Store *store);
/* Before the connection is closed. */
void log_end(Store *store);
