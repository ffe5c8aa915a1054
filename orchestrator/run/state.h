/* What the parts of a run share. Outside run/ it is only read. */
#pragma once

#include "run/exit-budget.h"
#include "run/plan.h"
#include "run/tally.h"

/* What the user asked for. Everything that it points to must outlast the run. */
typedef struct {
    Study *study;
    const char *store_path; /* NULL for a shell, which has no store */
    uint32_t seed;
    int lease_s;        /* 0 for the usual */
    bool is_after_boot; /* the run goes on where it rebooted this very machine */
    /* Each of the rest may be NULL. */
    const RunData *earlier; /* the run to go on with */
    const char *uri;
    const char *boot_method;
    const char *downloads;
    const char *output; /* these two are for the process that reports after such a reboot */
    const char *format;
    const char *label;
    OutputSink live_output; /* gets what the workloads print */
} RunRequest;

/* The precision that the whole rounds so far have reached. */
typedef struct {
    double width;     /* of the widest interval, as a fraction; infinite without any */
    double precision; /* that is wanted; 0 where the number of rounds is fixed */
    int precise;      /* workloads that need no more rounds */
    int workloads;
} Standing;

typedef struct {
    RunRequest request;
    const Study *study;
    HostSession host;
    const Plan *plan; /* of the host's present boot; after a boot, NULL until the host is taken */
    Recipe *recipe;
    Image *image; /* NULL if no source of the study has one */
    Store *store;

    char *uuid;
    char *guest_name_prefix;
    int64_t number; /* 0 until it is in the store */
    RunSpec *spec;  /* as the store has it */
    bool is_emulated;

    GPtrArray *places;         /* RunPlace, for the host's present boot */
    const System *peer_system; /* whose guests have a peer on the host; may be NULL */
    const char *why_no_peer;   /* set where workloads were left out for want of one */
    int guests_booted;

    Tally tally;
    ExitBudget exit_budget;
    RunProgress progress;
    bool is_in_rounds;
    bool resets_guests; /* some visits of its rounds share a boot, so all must start alike */
    Standing standing;
    int64_t deadline_us; /* where the budget ends, on the monotonic clock */
    bool is_out_of_time;
    const Configuration *unmeasured; /* one that the budget left without a sample; else NULL */
    char *rebooting_for;             /* the visit that this very machine goes down for; else NULL */
} Run;

static inline double run_time_left_s(const Run *run)
{
    return (double)(run->deadline_us - g_get_monotonic_time()) / G_USEC_PER_SEC;
}
