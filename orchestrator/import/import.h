/* Runs from files that are no store. All errors are ERROR_REFUSED. */
#pragma once

#include "store/run-data.h"

/* Whether the file starts as an SQLite database does. */
bool import_is_store(const char *path);
/* RunData, oldest first, and never none. */
GPtrArray *import_file(const char *path, GError **error);

/* The formats. `text` is valid UTF-8, and `name` is for messages. */
GPtrArray *import_samples_csv(const char *name, const char *text, GError **error);
