/* A visit in progress. For run/ alone. */
#pragma once

#include "run/places.h"

typedef struct {
    Run *run;
    const VisitOrder *order;
    RunPlace *place;
    Machine *machine;
    int patience; /* multiplies time limits */
    int64_t id;
    Facts *host_facts;
    ScheduledWorkload *fatal_workload; /* the link was lost while it ran */
    guint samples_taken;
    bool has_failed_sample;  /* which may have left anything behind, so it is the visit's last */
    char *disturbance;       /* the first that a sample in the figures met; NULL for none */
    bool is_worth_repeating; /* what failed it may not happen again */
} Visit;
