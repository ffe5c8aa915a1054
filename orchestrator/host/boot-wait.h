/* Waiting, on a controller, for a lab host that reboots. */
#pragma once

#include "host/facts.h"
#include "link/guardian.h"

/*
 * A link to the host in a later boot than that of `before`. Fails if it still answers in that one
 * after `limit_s`, or stays silent for long.
 */
Link *boot_wait_for_next(const char *uri, const Facts *before, int limit_s, GError **error);
/* Until systemd has started what it starts at boot, so that none of that disturbs a sample. */
bool boot_wait_until_quiet(Link *host, GError **error);
/*
 * Brings the host back to a normal boot with nothing left, from whatever state the run with these
 * terms left it in, and returns its facts. Any error is ERROR_NOT_RESTORED. `terms` may be NULL.
 */
Facts *boot_wait_for_normal(const char *uri, const Facts *before, const GuardianTerms *terms,
                            GError **error);
