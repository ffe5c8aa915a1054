/*
 * Two runs that could not be interleaved, joined into one for `vmtax compare`. It points into both,
 * which must outlive it.
 */
#pragma once

#include "stats/series.h"

/* Of each run's history, only the latest are read. */
#define MOST_PAIR_NIGHTS 30

typedef enum {
    PAIR_A, /* the reference */
    PAIR_B,
    PAIR_SIDES,
} PairSide;

/* "a" and "b" */
extern const char *const pair_side_names[PAIR_SIDES];

typedef struct {
    const RunData *runs[PAIR_SIDES];
    /* NAME@a and then NAME@b for each configuration of both, with the workloads that both define
     * alike. */
    RunData *joined;
    GPtrArray *originals;    /* RunConfiguration: its own run's, for each of `joined` */
    GPtrArray *redefined;    /* RunWorkload of a: those that are another benchmark in b */
    GHashTable *nights;      /* a cell's key -> its Cell.nights */
    int history[PAIR_SIDES]; /* how many other runs each has been given */
} Pair;

/* Refuses runs that have no configuration or no workload in common. */
Pair *pair_new(const RunData *a, const RunData *b, GError **error);
void pair_free(Pair *pair);
/* Takes up to MOST_PAIR_NIGHTS other runs of that side's history, oldest first, and keeps none. */
void pair_add_night(Pair *pair, PairSide side, const RunData *night);
/* Series of one of the joined workloads, with their cells' nights. */
GPtrArray *pair_collect(const Pair *pair, const RunWorkload *workload);

/* These take a configuration of the joined run. */
PairSide pair_side_of(const RunConfiguration *configuration);
const RunConfiguration *pair_on_side(const Pair *pair, const RunConfiguration *configuration,
                                     PairSide side);
const RunConfiguration *pair_original(const Pair *pair, const RunConfiguration *configuration);

/* The first of that workload's executions that counts. NULL if the run has none. */
const RunInvocation *pair_find_sample(const RunData *run, const char *workload);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pair, pair_free)
