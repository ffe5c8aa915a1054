#pragma once

#include "report/contents.h"

/*
 * What one L1D flush took in this configuration, in ns: the time that `vm-exit` lost against the
 * configuration with the fewest flushes, for each further flush. That one must differ in nothing
 * else, and must not have cleared the CPU's buffers in place of flushing. NAN without such a one.
 */
double flush_time_ns(const Report *report, const RunConfiguration *configuration);
