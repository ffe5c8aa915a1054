/* One execution of a study: its rounds, from taking the host to giving it back. */
#pragma once

#include "guest/image.h"
#include "run/preflight.h"
#include "store/store.h"

typedef struct {
    Preflight *preflight;
    const Hypervisor *hypervisor; /* NULL for a study without guests */
    const Image *image;
    Store *store;
    uint32_t seed;
} RunRequest;

/*
 * `number` is the run's in the store, or 0 if it ended before it had one. Any run that is not
 * complete is an error, and ERROR_NOT_RESTORED wins over the others.
 */
bool run_study(const RunRequest *request, int64_t *number, GError **error);
