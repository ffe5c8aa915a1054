/* Nothing that touches the host or its other tenants happens without the operator's word. */
#pragma once

#include "run/preflight.h"

/* ERROR_BUSY where consent could not make it safe, and ERROR_REFUSED where it is not given. */
bool consent_obtain(const Preflight *preflight, bool given, bool may_reboot, GError **error);
