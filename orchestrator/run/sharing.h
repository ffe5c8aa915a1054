/*
 * Two ways to save a host's time: configurations that share a boot of the guest, and ones that
 * leave a workload once they are precise. Either way a sample could find caches warm that its pair
 * found cold, so both need guests that vmtax can bring back to one state.
 */
#pragma once

#include "run/plan.h"

typedef struct {
    guint *boots; /* by configuration: its boot in a round, numbered in the order of the study */
    bool has_any; /* some boot is shared */
} Sharing;

Sharing sharing_plan(const Plan *plan, const Facts *found);
void sharing_clear(Sharing *sharing);
/* Whether the visits of a round may have different workloads. */
bool sharing_allows_uneven_rounds(const Plan *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sharing, sharing_clear)
