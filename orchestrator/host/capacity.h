/* Whether a machine has the disk space and the huge pages that a run needs. */
#pragma once

#include "host/facts.h"
#include "plan/layout.h"

/* Fails, saying what `purpose` needs, unless the file system of `path` can spare `mib`. */
bool capacity_check_disk(Link *host, const char *path, uint64_t mib, const char *purpose,
                         GError **error);
/* For the next samples, on this machine. */
bool capacity_check_store(const char *path, GError **error);
/* Refuses, with the command that mends it, a guest that would not find its pages. */
bool capacity_check_huge_pages(const Facts *surveyed, const Layout *layout, GError **error);
