/* One workload, once, in a visit: run, witnessed by KVM's counters if any, and committed. */
#pragma once

#include "run/company.h"
#include "workload/execute.h"

typedef enum {
    SAMPLE_TAKEN,
    SAMPLE_WORKLOAD_FAILED, /* which is stored as such */
    SAMPLE_LOST_LIBVIRT,    /* only these two come with an error, and store nothing */
    SAMPLE_ABORTED,
} SampleResult;

/* Where workloads run in a machine that has started, with nobody watching. */
ExecutionSite sample_site(const Machine *machine);
/* A sample that was disturbed is taken again, once. */
SampleResult sample_take(Company *company, const Workload *workload, GError **error);
