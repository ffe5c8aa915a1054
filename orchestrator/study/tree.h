/*
 * A directory or a large file of the user's, which a workload copies in. Only its listing is in
 * memory. The contents are read once for the hash, and again for each copy.
 */
#pragma once

#include "wire/wire.h"

#include <glib.h>
#include <sys/stat.h>

typedef struct {
    char *name; /* from the tree's top, which itself has "" */
    WireEntry kind;
    unsigned mode;
    char *content; /* a link's target, or a file's SHA-256; NULL for a directory */
    int64_t bytes;
    struct timespec modified;
    struct timespec changed;
} TreeEntry;

typedef struct {
    char *path;
    GArray *entries;   /* TreeEntry: a directory comes before what is in it */
    char *hash;        /* of names, modes and contents, but not of times */
    uint64_t disk_mib; /* the room that a copy needs */
} Tree;

/* Follows a link only at the top, and leaves out sockets. Any error is ERROR_REFUSED. */
Tree *tree_read(const char *path, GError **error);
Tree *tree_ref(Tree *tree);
void tree_unref(Tree *tree);

/* Opens a file to be copied, unless its content is no longer the listed one. -1 on an error. */
int tree_open_file(const Tree *tree, const TreeEntry *entry, struct stat *status, GError **error);
/* Once it is read, fails if it was written to meanwhile. `status` is the one from its opening. */
bool tree_check_unwritten(const Tree *tree, const TreeEntry *entry, int fd,
                          const struct stat *status, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_unref)
