/* The parts of a host's survey that must be tried or asked for, rather than read. */
#pragma once

#include "guest/hypervisor.h"
#include "study/study.h"

/* Adds whether place host can have its sandbox. Fails only if that could not be found out. */
bool host_survey_sandbox(Link *host, Facts *found, GError **error);
/* Adds all that doctor and a snapshot tell. `hypervisor` may be NULL. */
bool host_survey_complete(Link *host, const Hypervisor *hypervisor, Facts *found, GError **error);
/* Refuses a study that each boot method, or `only` that one, is known to fail. */
bool host_survey_check_boots(const Facts *survey, const Study *study, const char *only,
                             GError **error);
