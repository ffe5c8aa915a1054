/* Who a sandbox's workloads are to the host. */
#pragma once

#include "link/link.h"

/* An ordinary user's own id. For root, one that no user, group or container of the host has. */
bool identity_choose(Link *host, unsigned *id, GError **error);
