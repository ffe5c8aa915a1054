/* A workload's files on their way to its scratch directory, and back from it. */
#pragma once

#include "link/link.h"
#include "study/template.h"

/* Writes them all under `bindings->scratch`. */
bool transfer_in(Link *link, const Workload *workload, const Bindings *bindings, GError **error);
/*
 * Fetches the files that the workload keeps from `scratch` into `destination`, which is made for
 * the first of them. What has come before an error stays.
 */
bool transfer_back(Link *link, const Workload *workload, const char *scratch,
                   const char *destination, int64_t timeout_ms, GError **error);
