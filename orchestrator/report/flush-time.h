#pragma once

#include "report/contents.h"

/*
 * What one L1D flush took in this configuration, in ns: the time that `vm-exit` lost against the
 * configuration with the fewest flushes, for each further flush. A configuration that cleared the
 * CPU's buffers in place of flushing does not count. NAN where that does not show.
 */
double flush_time_ns(const Report *report, const RunConfiguration *configuration);
