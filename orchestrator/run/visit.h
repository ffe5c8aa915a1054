/* A visit in progress, and what differs between the places in making one. For run/ alone. */
#pragma once

#include "guest/counters.h"
#include "run/clock-check.h"
#include "run/state.h"
#include "sandbox/sandbox.h"

typedef struct Visit Visit;

typedef struct {
    const char *noun;     /* what workloads run in */
    const char *starting; /* for progress */
    const char *scratch;
    /* Sets the visit's link. */
    bool (*start)(Visit *visit, GError **error);
    /* Checks what was started. Adds "pinning" and its own sections to `state`, if it fails too. */
    bool (*check_opening)(Visit *visit, json_t *state, GError **error);
    /* An error here is a reason to void the visit. */
    bool (*check_closing)(const Visit *visit, GError **error);
    Counters (*read_counters)(const Visit *visit);
    /* Adds what it knows of the cause to an error that is set. May be NULL. */
    void (*explain)(const Visit *visit, GError **error);
    /* The end of what its kernel has said. May be NULL. */
    char *(*read_console)(const Visit *visit);
    /* Fails if anything lives on. */
    bool (*stop)(Visit *visit, GError **error);
} PlaceOperations;

struct Visit {
    Run *run;
    const VisitOrder *order;
    const PlaceOperations *place;
    bool emulated;
    int patience; /* multiplies time limits */
    int abort_fd; /* readable once the lease is lost; -1 without one */
    int64_t id;
    Facts *host_facts;
    Pinning *pinning;
    int threads; /* that a workload has: the vCPUs, unless the guest's kernel leaves some idle */
    Link *link;  /* the guest's or the sandbox's */
    ScheduledWorkload *fatal_workload; /* the link was lost while it ran */
    guint samples_taken;
    bool has_failed_sample;  /* which may have left anything behind, so it is the visit's last */
    char *disturbance;       /* the first that a sample in the figures met; NULL for none */
    bool was_ignored;        /* the guest's kernel or CPU is not as its configuration asks */
    bool is_worth_repeating; /* what failed it may not happen again */

    Guest *guest;
    Sandbox *peer; /* NULL unless a workload crosses virtio-net */
    ClockReading opening_clock;
    Counters opening_counters;

    Sandbox *sandbox;
};

extern const PlaceOperations guest_place;
extern const PlaceOperations host_place;
extern const PlaceOperations windows_place;

/* It points into both arguments. */
PinningRecord visit_describe_pinning(const Pinning *pinning, Arena *arena);
