/* Which system a study's guests have, and what follows for its workloads. */
#pragma once

#include "study/study.h"

/* Refuses what only a Linux guest can be asked, and drops the workloads that can run nowhere. */
bool study_settle_systems(Study *study, GError **error);
