/*
 * How much a study's workloads come to. Files that are each within their limits can still multiply,
 * by variants, sizes, systems, variables and options, so each use of a text or a file counts anew.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    size_t text_bytes;
    size_t file_bytes;
    GPtrArray *paths; /* of the files and directories that were read; NULL to keep no list */
} Allowance;

/* These refuse once the sum has passed its limit. */
bool allowance_spend_text(Allowance *spent, size_t bytes, GError **error);
bool allowance_spend_file(Allowance *spent, size_t bytes, GError **error);
void allowance_note_path(Allowance *spent, const char *path);
