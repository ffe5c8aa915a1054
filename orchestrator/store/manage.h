/* What is done to a run once it is stored: labels, notes and removal. */
#pragma once

#include "store/store.h"

#define LONGEST_LABEL 60

/* Refuses a label that could not stand for RUN on a command line. */
bool store_validate_label(const char *label, GError **error);
/* Refuses a label that names a run other than `run`, which is 0 for one that is still to come. */
bool store_check_label_free(Store *store, int64_t run, const char *label, GError **error);
/* Checks both of those. With NULL the run has no label afterwards. */
bool store_label_run(Store *store, int64_t run, const char *label, GError **error);
bool store_add_note(Store *store, int64_t run, NoteKind kind, const char *text, GError **error);
/* The reasons for accepting the run stay. */
bool store_clear_notes(Store *store, int64_t run, GError **error);
bool store_mark_unrestored(Store *store, int64_t run, const char *reason, GError **error);
/* Within an import: gives a run that was written anew the label and the notes that it had. */
bool store_keep_notes(Store *store, const RunData *before, GError **error);

/*
 * Removes these RunListing, each in a transaction of its own. Before the first, it refuses any that
 * is going on or is no longer as listed.
 */
bool store_remove_runs(Store *store, const GPtrArray *runs, GError **error);
/* Makes the file as small as its content. ERROR_BUSY during a run, whose writes it would hold up.
 */
bool store_compact(Store *store, GError **error);
