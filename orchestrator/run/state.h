/* What the parts of a run share. For run/ alone. */
#pragma once

#include "link/guardian.h"
#include "run/run.h"
#include "store/run-spec.h"

typedef struct {
    const Workload *workload;
    bool scheduled;
    bool is_in_round;
} ScheduledWorkload;

typedef struct {
    bool has_opened; /* a visit has passed its opening check, so a failure is no lasting one */
    int void_streak;
    bool is_dropped;
    const char *missing_cpu_flags; /* that workloads need, with spaces between; interned, or NULL */
} ConfigurationState;

typedef struct {
    const RunRequest *request;
    const RunData *earlier;
    const Study *study;
    Preflight *preflight;
    Hypervisor *hypervisor; /* NULL in a run without guests */
    const Image *image;     /* NULL if no source of the study has one */
    Store *store;
    uint32_t seed;

    char *uuid;
    char *guest_name_prefix;
    int64_t number;
    RunSpec *spec; /* as the store has it */
    GuardianTerms terms;
    bool is_on_lab;
    bool may_have_changed_host;
    bool has_rebooted;
    bool has_just_arrived; /* in the boot for the next visit, which an earlier process asked for */
    bool emulated;
    const System *peer_system; /* whose guests have a peer on the host; may be NULL */
    const char *why_no_peer;   /* set where workloads were left out for want of one */
    Guardian *guardian;        /* NULL in a run that changes nothing */
    GPtrArray *places;         /* RunPlace */
    RunProgress progress;
    int64_t started_us; /* as if all earlier stretches had been one with this */
    bool is_out_of_time;
    const Configuration *unmeasured; /* one that the budget left without a sample; else NULL */
    ScheduledWorkload *workloads;    /* in the study's order */
    int boots;
    int failed_samples;
    int void_visits;
    ConfigurationState *configurations; /* in the study's order */
} Run;

/* Tells it now, and in every report of the run. */
bool run_warn(const Run *run, const char *warning, GError **error);
bool run_rounds(Run *run, GError **error);
double run_time_left_s(const Run *run);

typedef struct {
    int round;
    const Configuration *configuration;
    const char *label;    /* for progress: "round 2/5, full" */
    GPtrArray *workloads; /* ScheduledWorkload, in this round's order */
} VisitOrder;

ConfigurationState *run_state_of(const Run *run, const Configuration *configuration);
/* Takes the order's configuration out of the run, for a reason that would hold every time. */
bool run_drop_configuration(Run *run, const VisitOrder *order, const char *reason, GError **error);
/* After a failure, goes on in a new guest or sandbox. Empties the order. An error ends the run. */
bool run_visit(Run *run, const VisitOrder *order, GError **error);
