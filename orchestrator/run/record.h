/* The run's entry in the store: all that is needed to understand it, and to repeat it. */
#pragma once

#include "run/state.h"

bool record_start(Run *run, GError **error);
/* Tells it now, and in every report of the run. */
bool record_warn(const Run *run, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Parts of the entry, as they are now. They point into `arena`. */
SoftwareRecord record_describe_software(const Run *run, Arena *arena);
TextMap record_describe_devices(const GuestSpec *guest, Arena *arena);
const char *const *record_describe_cores(const Layout *layout, Arena *arena);
