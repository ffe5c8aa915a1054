/* The host, read back at a run's end and compared with what the run found. No journal has a say. */
#pragma once

#include "host/facts.h"

/*
 * ERROR_NOT_RESTORED lists what differs, but for the files that are `kept` as someone else has set
 * them.
 */
bool closing_check_compare(const Facts *found, const Facts *now, GPtrArray *kept, GError **error);
/* The same for the host as it is. Neither a signal nor a broken link keeps it from looking. */
bool closing_check(Link *host, const Facts *found, GPtrArray *kept, GError **error);
