/* A host's survey as text: on each line a path, a tab and one line of that file. */
#pragma once

#include "host/facts.h"

/* Without what identifies the host. */
GString *snapshot_format(const Facts *found);
/* Gives path -> content. `name` is for messages. All errors, below too, are ERROR_REFUSED. */
GHashTable *snapshot_parse(const char *name, const char *text, GError **error);
/* The host is named after the file. */
Facts *snapshot_load(const char *path, GError **error);

/* What it does not tell, as a list for a sentence; NULL if it lacks nothing or is no snapshot. */
char *snapshot_name_gaps(const Facts *found);
/* Where a gap may be the true cause of a refusal that is set, the refusal says so. */
void snapshot_explain_refusal(const Facts *found, GError **error);
