/* The parts of a host's survey that must be tried or asked for, rather than read. */
#pragma once

#include "guest/hypervisor.h"

/* Adds whether place host can have its sandbox. Fails only if that could not be found out. */
bool host_survey_sandbox(Link *host, Facts *found, GError **error);
/* Adds all that doctor and a snapshot tell. `hypervisor` may be NULL. */
bool host_survey_complete(Link *host, const Hypervisor *hypervisor, Facts *found, GError **error);
