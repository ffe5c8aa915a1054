/* The order of visits and workloads. It follows from the seed alone, on any machine. */
#pragma once

#include <glib.h>
#include <stdint.h>

/*
 * A permutation of 0 .. count - 1, for the caller to free. Rounds count from 1. `boots` numbers the
 * configurations' boots, from 0 and without gaps, and those that share one are visited in a row.
 * With NULL each has its own.
 */
guint *schedule_visits(uint32_t seed, int round, const guint *boots, guint count);
/* The same for every visit of one round, so that paired samples follow the same workloads. */
guint *schedule_workloads(uint32_t seed, int round, guint count);
