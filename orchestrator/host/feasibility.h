/* Whether this host and this user can run a study. A refusal gives the reason and the way out. */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* Refuses a setting that the host cannot reach, and a change that only root may make. */
bool feasibility_check(const Study *study, const Facts *found, bool is_root, GError **error);
/* Drops the configurations that would turn off what neither kernel uses; refuses chosen ones. */
bool feasibility_drop_unused_mitigations(Study *study, const Facts *found, GError **error);
