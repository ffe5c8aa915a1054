/* For store/ alone. */
#pragma once

#include "store/run-data.h"

/*
 * Copies all that the run's `source` has of it, within the caller's transaction, and renumbers it.
 * It gets `number`, which must be free, or with 0 the store's next.
 */
bool copy_run(Store *store, RunData *run, int64_t number, GError **error);
