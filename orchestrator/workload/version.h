/* Which version of its program a workload runs. */
#pragma once

#include "workload/attempt.h"

/* One printable line, or NULL if it cannot be told. */
char *version_find(const Attempt *attempt);
