/* Runs one workload once through an agent, and reads its metrics. */
#pragma once

#include "link/link.h"
#include "study/workload.h"

typedef struct {
    Link *link;
    const char *scratch; /* a directory that the workload may fill; left empty afterwards */
    int threads;         /* the configuration's vCPU count */
    int patience;        /* multiplies time limits: 1, or more under emulation */
    /* Called just before and just after the measured command, with `context`. May be NULL. */
    void (*before_command)(gpointer context);
    void (*after_command)(gpointer context);
    gpointer context;
    /* Where servers with on="host" run, and their address. NULL: beside the other steps. */
    Link *peer;
    const char *peer_address;
    uint64_t memory_mib; /* the configuration's */
} ExecutionSite;

typedef struct {
    char *version;         /* of the program; NULL if it could not be told */
    char *command;         /* the measured command or else the step that failed, quoted to read */
    CommandResult *result; /* of `command`; NULL if the link failed */
    char *failure;         /* NULL on success; else why there are no values */
    double *values;        /* on success, one per metric: finite; 0 if absent, unless it may be */
} Execution;

/*
 * `workload` is the one for the machine's system: see workload_on().
 *
 * A workload that fails, a lost link included, gives an Execution with a `failure`. The only
 * error is ERROR_INTERRUPTED, after which a server lives until the link is closed.
 */
Execution *workload_execute(const Workload *workload, const ExecutionSite *site, GError **error);
void execution_free(Execution *execution);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Execution, execution_free)
