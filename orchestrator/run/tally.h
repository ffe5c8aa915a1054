/*
 * What has gone wrong in a run so far, and what follows from it. This is the whole policy on
 * repeating and dropping. It does no I/O, so a live run and `resume` come to the same state by
 * feeding it the same results.
 */
#pragma once

#include "store/run-data.h"
#include "store/visit-state.h"

typedef enum {
    VISIT_VERIFIED,
    VISIT_VOID,                  /* its closing check failed */
    VISIT_LOST_IN_WORKLOAD,      /* the guest or sandbox died, and that workload is blamed */
    VISIT_LOST_LIBVIRT,          /* during a sample */
    VISIT_LOST_LIBVIRT_AT_START, /* before its opening check had passed */
    VISIT_NOT_STARTED,           /* it did not boot, or failed its opening check */
    VISIT_IGNORED,               /* the guest's kernel or CPU is not as the configuration asks */
    VISIT_UNREACHABLE,           /* the host did not boot as the configuration asks */
    VISIT_ABORTED,               /* by a signal, a full disk, a lost lease or a changed host */
} VisitResult;

typedef enum {
    NEXT_GO_ON, /* with the workloads that the visit did not reach */
    NEXT_REPEAT,
    NEXT_REPEAT_WITHOUT_WORKLOAD,
    NEXT_DROP_CONFIGURATION,
    NEXT_END_RUN,
    NEXT_END_RUN_FOR_VOIDS,
} NextStep;

/* What a configuration's visits have come to. All zeros before the first. */
typedef struct {
    NextStep next;
    bool has_opened; /* a visit has passed its opening check, so a failure need not be lasting */
    int void_streak;
} VisitHistory;

/* One workload in one configuration. */
typedef struct {
    char *last_failure;
    bool is_dropped;
    bool lacks_cpu_flag;
} TallyCell;

typedef struct {
    const Study *study;
    VisitHistory *histories; /* by configuration */
    TallyCell *cells;        /* by configuration, then by workload */
    int failed_samples;
    int void_visits;
} Tally;

VisitHistory tally_judge(VisitHistory before, VisitResult result);

Tally tally_new(const Study *study);
void tally_clear(Tally *tally);
VisitHistory tally_add_visit(Tally *tally, const Configuration *configuration, VisitResult result);
/* Returns whether that drops the workload from the configuration's place. */
bool tally_add_failure(Tally *tally, const Configuration *configuration, const Workload *workload,
                       const char *failure);
/* Notes which workloads need a CPU flag that a visit to the configuration did not find. */
void tally_add_state(Tally *tally, const Configuration *configuration, const VisitState *state);
void tally_drop_workload(Tally *tally, const Workload *workload);
/*
 * Adds a stored run's visits up to `last_round`. Unless it goes on by itself after a reboot,
 * someone may have mended the cause of its void visits, so they no longer count as a streak.
 */
void tally_add_run(Tally *tally, const RunData *run, int last_round, bool is_after_boot);

bool tally_lacks_cpu_flag(const Tally *tally, const Configuration *configuration,
                          const Workload *workload);
/* Whether the workload is still to be measured in the configuration. */
bool tally_allows(const Tally *tally, const Configuration *configuration, const Workload *workload);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tally, tally_clear)
