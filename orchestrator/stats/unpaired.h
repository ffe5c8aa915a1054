/* The estimates of estimate.h, between cells of two runs, whose rounds have nothing in common. */
#pragma once

#include "stats/estimate.h"

/*
 * The geometric mean over `results`, which holds Series with samples at both positions, or just
 * one. There is an interval only if each has two rounds or more on both sides.
 */
Estimate unpaired_summary(const GPtrArray *results, guint position, guint baseline);
Estimate unpaired_ratio(const Series *series, guint position, guint baseline);
Difference unpaired_difference(const Series *series, guint position, guint baseline);
