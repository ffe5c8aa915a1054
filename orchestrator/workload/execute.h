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
    /* Gets the steps' output as it comes, and NULL at the end of each. May be NULL. */
    OutputSink live_output;
    const char *kept_directory; /* is made here for the files that are brought back; may be NULL */
} ExecutionSite;

typedef struct {
    char *version;         /* of the program; NULL if it could not be told */
    char *command;         /* the measured command or else the step that failed, quoted to read */
    CommandResult *result; /* of `command`; NULL if the link failed */
    char *failure;         /* NULL on success; else why there are no values */
    char *server_output;   /* on failure, what its live servers printed; NULL if nothing */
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

typedef struct {
    int keyboard;
    int screen;
    const char *type; /* for TERM */
    bool tells_steps; /* that a sample would go on with */
} UserTerminal;

/* Lays the workload out as for a sample, and then gives the user a shell there until they leave. */
bool workload_open_shell(const Workload *workload, const ExecutionSite *site,
                         const UserTerminal *terminal, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Execution, execution_free)
