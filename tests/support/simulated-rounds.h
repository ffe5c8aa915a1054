/* The product's round loop on samples that a test draws. Each takes a second, as do a round's
 * boots. */
#pragma once

#include "stats/rounds.h"
#include "store/run-data.h"

typedef struct SimulatedRounds SimulatedRounds;

/* The first member of a test's own struct. */
struct SimulatedRounds {
    Rounds loop;
    /* The test sets these. `begin_visit` and `runs_in` may be NULL. */
    void (*begin_visit)(SimulatedRounds *simulation);
    double (*draw)(SimulatedRounds *simulation, guint workload, guint configuration);
    bool (*runs_in)(const SimulatedRounds *simulation, guint workload, guint configuration);
    double budget_s;
    const guint *boots;        /* as Rounds has them */
    bool keeps_configurations; /* none leaves a workload before the others */
    /* These can be read during the run and after it. */
    RunProgress progress;
    double spent_s;
    /* Only during it. */
    const char *const *configurations;
    int configuration;    /* of the present visit */
    int previous_in_boot; /* the configuration that its guest had before; -1 in a new boot */
    RunData *run;
    RunData *round;
};

/* Adaptive, at 2% precision. The workloads are named w0, w1 and so on. */
RunData *simulated_rounds_make(SimulatedRounds *simulation, const char *const *configurations,
                               guint workloads, uint32_t seed);
