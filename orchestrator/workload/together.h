/* Runs one workload on several machines at once, and makes one figure of each metric. */
#pragma once

#include "workload/execute.h"

/* When a machine's measured command ran, in seconds after the first one's start. */
typedef struct {
    double start_s;
    double end_s;
} Span;

typedef struct {
    GPtrArray *executions; /* Execution, for each site */
    Span *spans;           /* likewise; all zeros if any failed */
} JointExecution;

/*
 * No command starts before all are ready, and no machine cleans up before all have ended. Only the
 * first site's callbacks are called, once, in the calling thread. The only error is
 * ERROR_INTERRUPTED.
 */
JointExecution *together_execute(const Workload *workload, const ExecutionSite *sites, guint count,
                                 GError **error);
void joint_execution_free(JointExecution *joint);

/* The share of the shortest span during which all ran: 0 to 1. */
double together_overlap(const Span *spans, guint count);
/*
 * For each metric, the sum where higher is better, and else the worst. One that any machine lacks
 * is 0, and so absent. None of the executions may have failed.
 */
double *together_combine(const Workload *workload, const GPtrArray *executions);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JointExecution, joint_execution_free)
