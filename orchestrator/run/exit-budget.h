/*
 * Which samples have their exits counted by reason. Counting slows each exit, so a workload is
 * counted only once its earlier rounds have shown so few exits that this takes a negligible share
 * of its time. Within a round the answer is the same for every configuration. No I/O.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Of the vCPUs' time. That is a tenth of the usual precision, and the same in each configuration.
 */
#define NEGLIGIBLE_SHARE 0.002
/* A measurement that gives less has met noise. */
#define LEAST_COUNTING_NS 50.0

typedef struct {
    GHashTable *rates; /* by the workload's name; NULL before the first */
    double cost_ns;    /* that counting adds to an exit; 0 until it has been measured */
    bool is_unavailable;
} ExitBudget;

/* Takes note of a sample's exits for each second of its vCPUs' time, which may be NAN. */
void exit_budget_add(ExitBudget *budget, const char *workload, int round, double exits_per_s);
/* With an unmeasured cost: whether it could be negligible, and so is worth measuring. */
bool exit_budget_allows(const ExitBudget *budget, const char *workload, int round);
void exit_budget_clear(ExitBudget *budget);
