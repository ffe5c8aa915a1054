/*
 * The machines of one visit: those that are measured, and then the neighbours, which only make
 * load. Each step is made for all of them, and an error names the one that failed, if there are
 * several.
 */
#pragma once

#include "run/places.h"

typedef struct {
    RunPlace *place;
    const Configuration *configuration;
    const char *label;   /* for progress */
    char *multihit_line; /* the host's, from before the machines started; may be NULL */
    int64_t visit_id;
    char *disturbance; /* the first that a sample in the figures met; NULL for none */
    /* company_start() sets the rest. */
    GPtrArray *pinnings;
    GPtrArray *machines; /* Machine */
    guint measured;
    CpuSet cpus; /* that any of them may run on */
    LoadScope surroundings;
    LoadReading load; /* from before the latest command */
} Company;

Company *company_new(Run *run, const Configuration *configuration, const char *label);
/* Ends whatever was started, however far it came. */
void company_free(Company *company);

/* With `is_alone` only the first machine starts. */
bool company_start(Company *company, const CpuSet *online, bool is_alone, GError **error);
/* Does nothing in a place whose machines cannot be reset. */
bool company_reset(const Company *company, ResetStep step, GError **error);
/* After a visit, in place of company_stop(). */
bool company_suspend(Company *company, GError **error);
/* For another visit, in place of company_start(). After an error it can only be stopped. */
bool company_wake(Company *company, const Configuration *configuration, const char *label,
                  const CpuSet *online, GError **error);
/*
 * Checks each machine, and then sets the neighbours to work. `state` gets what was seen of the
 * first machine, or of the one that failed.
 */
bool company_check_opening(Company *company, VisitState *state, Arena *arena, GError **error);
bool company_was_ignored(const Company *company);
/* The first measured machine whose agent is lost, or NULL. */
const Machine *company_find_lost(const Company *company);
/* Fails if a neighbour has stopped making load. */
bool company_check_neighbours(const Company *company, GError **error);
/* An error here is a reason to void the visit. */
bool company_check_closing(const Company *company, GError **error);
/* Over the measured machines. A counter that one of them lacks is left out. */
Counters company_read_counters(const Company *company);
/* Fails if anything lives on. */
bool company_stop(Company *company, GError **error);
/* Says in an error that is set which machine it is about. Returns false. */
bool company_blame(const Company *company, const Machine *machine, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Company, company_free)
