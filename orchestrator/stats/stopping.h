/* When a workload has been measured enough. Never a matter of significance. */
#pragma once

#include "store/records.h"

#define MINIMUM_ROUNDS 5
#define MAXIMUM_ROUNDS 30

/* Whether all of the workload's intervals rest on MINIMUM_ROUNDS and are within the precision. */
bool stopping_is_precise(const RunData *run, const char *workload, double precision);
