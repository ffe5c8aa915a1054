/* What the host sees of a measured command. All of it is read just before and just after that. */
#pragma once

#include "host/disturbance.h"
#include "run/company.h"

typedef struct {
    Company *company;
    const Workload *workload;
    bool counts_reasons;
    Counters before;
    Counters change;
    Disturbance disturbance;
} Evidence;

/* Decides whether exits are counted by reason, and for that may measure what counting costs. */
bool evidence_prepare(Evidence *evidence, Company *company, const Workload *workload,
                      GError **error);
/* These two take an Evidence, and fit an ExecutionSite. */
void evidence_start(gpointer context);
void evidence_stop(gpointer context);
/* After the command, however far it came. It leaves `change` and `disturbance`. */
void evidence_finish(Evidence *evidence);
