/* Nothing that touches the host or its other tenants happens without the operator's word. */
#pragma once

#include "cli/options.h"
#include "run/preflight.h"

/* ERROR_BUSY where consent could not make it safe, and ERROR_REFUSED where it is not given. */
bool consent_obtain(const Preflight *preflight, const Options *options, GError **error);
