/* One configuration's geometric mean over several results. */
#pragma once

#include "stats/estimate.h"

/*
 * `results` holds Series that each have a ratio of `position` to `baseline`. There is an interval
 * only if each of those ratios rests on two rounds or more.
 */
Estimate summary_estimate(const GPtrArray *results, guint position, guint baseline);
