/* Verdicts for a whole table at once, since each further comparison is a further chance to err. */
#pragma once

#include "stats/estimate.h"

/* `estimates` holds Estimate pointers. Those without an interval keep the verdict they have. */
void verdicts_assign(const GPtrArray *estimates, double margin);
