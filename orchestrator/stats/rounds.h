/*
 * The round loop: which workloads each round measures, in which order, and when there are no more.
 * It touches no host and no store. A run drives it, and so does the calibration of the method.
 */
#pragma once

#include "store/records.h"

#define MINIMUM_ROUNDS 5
#define MAXIMUM_ROUNDS 30
/*
 * For a configuration to leave a workload before the others. With fewer, it too often does so on a
 * spread that is low by luck, and with too few degrees of freedom to establish a real difference.
 */
#define ROUNDS_TO_LEAVE 10

/* What the stopping rule needs of the rounds so far, in a space that does not grow with them. */
typedef struct Sums Sums;

/* Of a workload's least certain interval. */
typedef struct {
    double width; /* from the ratio to its upper bound, as a fraction; infinite without one */
    int rounds;
} Certainty;

/* A workload, as the choice of a round sees it. */
typedef struct {
    const char *name;
    double round_s; /* for its samples in a round */
    Certainty certainty;
    bool is_wanted; /* cleared for good once it is precise, on MINIMUM_ROUNDS or more */
    bool is_chosen;
} RoundCandidate;

/* The time that is left, and what a round takes of it. */
typedef struct {
    const Method *method;
    int rounds_done;
    double left_s;  /* of the budget */
    double boots_s; /* that a round takes beside its samples */
} RoundBudget;

typedef enum {
    ROUND_FOLLOWS,
    ROUNDS_DONE,
    BUDGET_SPENT,
} RoundChoice;

typedef struct Rounds Rounds;

/* Workloads and configurations go by their places in the study. */
typedef struct {
    /* Whether the workload can still be measured in the configuration. */
    bool (*runs_in)(const Rounds *rounds, guint workload, guint configuration);
    /* Adds the rounds that are done to `sums`, and gives the times of the outlook and a sample. */
    bool (*look_ahead)(Rounds *rounds, RoundBudget *outlook, double *sample_s, GError **error);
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
    const guint *boots;         /* as schedule_visits() takes them */
    bool closes_configurations; /* one that is precise leaves a workload before the others do */
    RoundCandidate *candidates; /* the driver names them, and sets `is_wanted` */
    Sums *sums;
    RunProgress *progress;
    bool is_in_round;    /* the loop starts in mid-round, with the candidates that are chosen */
    bool is_uneven;      /* in the present round, some configuration has left a workload */
    bool is_out_of_time; /* set by a visit, it ends the loop with that round */
    bool is_suspended;   /* set by a visit, it ends the loop before that visit counts */
    bool was_short;      /* the budget has kept a workload from a round that it needed */
};

Sums *sums_new(void);
/* `rounds` has whole rounds of one run, which no earlier call had. */
void sums_add(Sums *sums, const RunData *rounds);
/* `runs_in` tells for each configuration whether the workload still runs there. */
Certainty sums_certainty(const Sums *sums, const char *workload, const bool *runs_in);
void sums_free(Sums *sums);

/* Sets `is_chosen` for the workloads of the next round. */
RoundChoice rounds_choose(const RoundBudget *outlook, RoundCandidate *candidates, guint count);
/* `ending` is ROUND_FOLLOWS only if the loop was suspended. */
bool rounds_make(Rounds *rounds, RoundChoice *ending, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sums, sums_free)
