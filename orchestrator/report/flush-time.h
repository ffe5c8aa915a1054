#pragma once

#include "stats/comparison.h"

/*
 * What one L1D flush took in this configuration, in ns: the time that `vm-exit` lost against the
 * configuration with the fewest flushes, for each further flush. NAN where that does not show.
 */
double flush_time_ns(const Comparison *comparison, const RunConfiguration *configuration);
