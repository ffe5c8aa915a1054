/*
 * Where a run's workloads run: in the guests of each of the study's systems, or in sandboxes on the
 * host. A RunPlace lasts for one boot of the host, and each visit starts its Machines there.
 */
#pragma once

#include "guest/counters.h"
#include "host/load.h"
#include "run/state.h"
#include "sandbox/sandbox.h"

typedef struct PlaceOperations PlaceOperations;

typedef struct {
    const PlaceOperations *operations;
    Run *run;
    ImageSource source;
    const char *name;     /* for messages */
    const char *starting; /* for progress */
    uint64_t scratch_mib; /* the most that a workload needs here */
    int most_machines;    /* that a visit has */
    /* What `prepare` has laid out. Each may be NULL. */
    GuestDisk *disk;
    SandboxBase *sandboxes;
} RunPlace;

/* One guest or sandbox. A place's own struct starts with it, and has its private members. */
typedef struct {
    RunPlace *place;
    const Configuration *configuration;
    const char *label; /* for progress */
    int patience;      /* multiplies time limits */
    int abort_fd;      /* readable once the lease is lost; -1 without one */
    guint index;       /* among the machines of its visit */
    const Pinning *pinning;
    int threads;  /* that a workload has: the vCPUs, unless the guest's kernel leaves some idle */
    int load_job; /* of a neighbour */
    /* The place sets the rest. */
    Link *link;
    const char *scratch;
    Link *peer; /* NULL unless a workload crosses virtio-net */
    const char *peer_address;
    LoadOwner owner;
    uint64_t core_cookie; /* 0 for none */
    bool was_ignored;     /* its kernel or its CPU is not as its configuration asks */
} Machine;

/* A callback that may be NULL says so. */
struct PlaceOperations {
    const char *noun; /* what workloads run in */
    size_t machine_size;
    bool uses_libvirt;
    /* `pool_copy` is the image's disk in libvirt's pool, if another place has put it there. */
    bool (*prepare)(RunPlace *place, const char *pool_copy, GError **error);
    /* Refuses a configuration that only a start shows to be out of reach. May be NULL. */
    bool (*try_out)(RunPlace *place, const Configuration *configuration, GError **error);
    /* For all the files of a visit, or once it has begun only for their growth. */
    bool (*check_room)(const RunPlace *place, bool has_begun, GError **error);

    bool (*start)(Machine *machine, GError **error);
    /* Returns once it can run workloads. May be NULL, if `start` does. */
    bool (*await)(Machine *machine, GError **error);
    /* These three are NULL where the machines cannot be reset. `wake` finds a new `pinning`. */
    bool (*reset)(const Machine *machine, ResetStep step, GError **error);
    bool (*suspend)(const Machine *machine, GError **error);
    bool (*wake)(Machine *machine, GError **error);
    /* Checks what was started. Puts what it saw in `state`, with `pinning`, if it fails too. */
    bool (*check_opening)(Machine *machine, PinningRecord pinning, VisitState *state, Arena *arena,
                          GError **error);
    /* An error here is a reason to void the visit. */
    bool (*check_closing)(const Machine *machine, GError **error);
    Counters (*read_counters)(const Machine *machine);
    /* Adds what it knows of the cause to an error that is set. May be NULL. */
    void (*explain)(const Machine *machine, GError **error);
    /* The end of what its kernel has said, or NULL. May be NULL. */
    char *(*read_console)(const Machine *machine);
    /* Fails if anything lives on. */
    bool (*stop)(Machine *machine, GError **error);
    /* Ends and frees whatever `start` has made, however far it came. */
    void (*clear)(Machine *machine);
};

extern const PlaceOperations guest_place;
extern const PlaceOperations host_place;

/* Makes the places, with the image where guests and sandboxes can use it. Changes no setting. */
bool places_prepare(Run *run, GError **error);
RunPlace *places_find(const Run *run, const Configuration *configuration);
/* So that what cannot be reached is refused before the host is changed. */
bool places_try_out(Run *run, GError **error);
/* For the store, and for the files of a visit to the place. */
bool places_check_room(const RunPlace *place, bool visit_has_begun, GError **error);
/* After a failure: a daemon that was lost during a guest's start may have kept it, or its disks. */
bool places_clear_up(const Run *run, GError **error);
/* Undoes places_prepare(), as is needed before the host goes down. */
void places_clear(Run *run);
