/* The files that a run needs again after it has rebooted its host. */
#pragma once

#include "cli/options.h"
#include "run/preflight.h"

/* Refuses a run that would lose one. A run that reboots nothing passes. */
bool reboot_files_check(const Options *options, const Preflight *preflight, GError **error);
