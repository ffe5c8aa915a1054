/* Free space, of which vmtax never takes the last: other VMs' disks may grow beside its files. */
#pragma once

#include "link/link.h"

/* Fails, saying what `purpose` needs, unless the file system of `path` can spare `mib`. */
bool room_check(Link *host, const char *path, uint64_t mib, const char *purpose, GError **error);
/* For the next samples, on this machine. */
bool room_check_store(const char *path, GError **error);
