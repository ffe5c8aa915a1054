/* Which workloads a round measures, and when there is none. Never a matter of significance. */
#pragma once

#include "stats/sums.h"

#define MINIMUM_ROUNDS 5
#define MAXIMUM_ROUNDS 30

typedef struct {
    const char *name;
    double round_s; /* for its samples in all configurations */
    Certainty certainty;
    bool is_wanted; /* cleared for good once it is precise, on MINIMUM_ROUNDS or more */
    bool is_chosen;
} Contender;

typedef struct {
    const Method *method;
    int rounds_done;
    double left_s;  /* of the budget */
    double boots_s; /* that a round takes beside its samples */
} Outlook;

typedef enum {
    ROUND_FOLLOWS,
    ROUNDS_DONE,
    BUDGET_SPENT,
} RoundChoice;

/* Sets `is_chosen`. */
RoundChoice stopping_choose(const Outlook *outlook, Contender *contenders, guint count);
