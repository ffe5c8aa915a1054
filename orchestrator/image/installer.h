/* Runs the scripts that make an image inside a guest, and installs profiles there. */
#pragma once

#include "guest/guest.h"

/* Each download's path on this machine, by its Download. An optional one may be missing. */
GHashTable *installer_gather(const GPtrArray *installs, const char *directory, GError **error);
/* `downloads` are those paths. The result is left in the guest's directory `archives`. */
bool installer_run(const GuestInstall *install, const Guest *guest, GHashTable *downloads,
                   const char *archives, GError **error);

/* The script says why it gives up on a line that starts with "vmtax: ". */
bool installer_run_script(Link *link, const Command *command, GError **error);
/* Copies a guest's file to this machine, and syncs it. */
bool installer_fetch_file(Link *link, const char *source, const char *target, uint64_t most_mib,
                          int patience, GError **error);
