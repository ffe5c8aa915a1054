/* One configuration's turn in a round. */
#pragma once

#include "run/company.h"
#include "workload/execute.h"

typedef struct {
    int round;
    const Configuration *configuration;
    const char *label;    /* for progress: "round 2/5, full" */
    GPtrArray *workloads; /* Workload, in this round's order */
    bool is_uneven;       /* other visits of the round have other workloads */
    /*
     * NULL unless later visits may share this one's boot. Its guests are taken from here, if there
     * are any, and are left here if all went well.
     */
    Company **waiting;
} VisitOrder;

/* After a failure, goes on in a new guest or sandbox. Empties the order. An error ends the run. */
bool visit_make(Run *run, const VisitOrder *order, GError **error);
/* Ends the guests that wait there, if there are any. */
bool visit_end_boot(Company **waiting, GError **error);
/* In place of a visit, where the host did not boot as its configuration asks. */
bool visit_record_unreachable(Run *run, const VisitOrder *order, const char *reason,
                              GError **error);
/* Starts the baseline's machine as a visit would, for a shell in place of samples. */
bool visit_open_shell(Run *run, const Workload *workload, const UserTerminal *terminal,
                      GError **error);
