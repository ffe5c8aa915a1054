/*
 * The round loop: which workloads each round measures, in which order, and when there are no more.
 * It touches no host and no store. A run drives it, and so does the calibration of the method.
 */
#pragma once

#include "stats/stopping.h"

typedef struct Rounds Rounds;

/* Workloads and configurations go by their places in the study. */
typedef struct {
    /* Whether the workload can still be measured in the configuration. */
    bool (*runs_in)(const Rounds *rounds, guint workload, guint configuration);
    /* Adds the rounds that are done to `sums`, and gives the times of the outlook and a sample. */
    bool (*look_ahead)(Rounds *rounds, Outlook *outlook, double *sample_s, GError **error);
    /* `workloads` holds guint, in their order. It may be empty. */
    bool (*visit)(Rounds *rounds, guint configuration, const GArray *workloads, GError **error);
    /* `progress` already counts the round. May be NULL. */
    bool (*end_round)(Rounds *rounds, GError **error);
} RoundOperations;

/* The first member of its driver's own struct. */
struct Rounds {
    const RoundOperations *operations;
    const Method *method;
    uint32_t seed;
    guint configuration_count;
    guint workload_count;
    Contender *contenders; /* the driver names them, and sets `is_wanted` */
    Sums *sums;
    RunProgress *progress;
    bool is_in_round;    /* the loop starts in mid-round, with the contenders that are chosen */
    bool is_out_of_time; /* set by a visit, it ends the loop with that round */
    bool was_short;      /* the budget has kept a workload from a round that it needed */
};

/* `ending` is ROUNDS_DONE or BUDGET_SPENT. */
bool rounds_make(Rounds *rounds, RoundChoice *ending, GError **error);
