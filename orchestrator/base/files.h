/* Where vmtax keeps its files on this machine: under /var for root, by XDG for anyone else. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ROOT_STORE_PATH "/var/lib/vmtax/results.db"

char *files_default_store(void);
/* The directory beside a store for the files that a run's samples bring back. It need not exist. */
char *files_kept_of_run(const char *store_path, const char *uuid);
/* A path in the cache, which VMTAX_CACHE_DIR can move; for NULL, the cache. It need not exist. */
char *files_cache_path(const char *name);

bool files_make_directory(const char *path, int mode, GError **error);
/* Follows no links, and stays on one file system. A missing path is no error. */
bool files_remove_tree(const char *path, GError **error);
/* The names in a directory, sorted; none if it cannot be read. */
GStrv files_list(const char *directory);
/* The path, or if that exists, the first of PATH-2, PATH-3 and so on that does not. */
char *files_unused_name(const char *path);
/* Adds a file's content to the sum, and counts it. The file is then on the disk. */
bool files_add_to_sum(const char *path, GChecksum *sum, uint64_t *bytes, GError **error);

/* An exclusive lock on a file or directory, held until the result is closed. -1 if it is taken. */
int files_try_lock(const char *path);
