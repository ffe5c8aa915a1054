/* Whether a path on a machine will lead to the same file after a reboot. */
#pragma once

#include "link/link.h"

/* The files that say what is mounted, and what a boot mounts and empties: path -> content. */
GHashTable *boot_survival_read(Link *machine, GError **error);
/* Refuses an absolute path that may not. It need not exist yet. `what` names it: "the store". */
bool boot_survival_check(Link *machine, GHashTable *files, const char *path, const char *what,
                         GError **error);
