/* Where the guest goes: its cores and memory for the whole run, and its pinning for one visit. */
#pragma once

#include "plan/topology.h"
#include "study/study.h"

/* What the guest's machine type allows. All zero is no limit. */
typedef struct {
    int most_vcpus;
    bool lacks_iommu;
} GuestLimits;

typedef struct {
    GArray *cores;        /* Core: the guest's, node by node */
    int threads_per_core; /* the guest's view with SMT as found */
    int vcpus;            /* likewise */
    int unlimited_vcpus;  /* what it would have without the limits of its machine type */
    CpuSet spare;         /* threads of the cores left over; may be empty */
    CpuSet isolated;      /* the host's */
    uint64_t memory_mib;
    int huge_page_mib; /* 0 for ordinary pages */
    bool binds_memory; /* the host has more than one node */
    VcpuPolicy without_smt;
    bool is_floating;
    bool is_unpinned; /* it floats, and not only on its nodes */
    GArray *cells;    /* GuestCell with SMT as found, one for each node in use, all of one size */
} Placement;

typedef struct {
    int host_node;
    int first_vcpu;
    int vcpus;
    uint64_t memory_mib;
    CpuSet node_cpus; /* those of the guest's kind on that node; in a Pinning, the online ones */
} GuestCell;

typedef struct {
    int vcpus;   /* sockets * cores_per_socket * threads_per_core */
    int sockets; /* one for each cell */
    int cores_per_socket;
    int threads_per_core;
    bool is_floating;    /* a vCPU may run on all of its cell's `node_cpus` */
    bool is_unpinned;    /* those are all CPUs, as the housekeeping's are, and no memory is bound */
    int *host_cpu;       /* by vCPU: the one that it is pinned to, unless it floats */
    CpuSet guest_cpus;   /* all that any vCPU may run on */
    CpuSet housekeeping; /* for QEMU's other threads, the agent and the orchestrator; never empty */
    bool housekeeping_is_shared;
    double overcommit; /* vCPUs per host thread, over all the guests that run at once */
    GArray *cells;     /* GuestCell */
    bool binds_memory;
    uint64_t memory_mib;
} Pinning;

/* Which cores a guest gets: Core, at least one, in the order of the guest's own, node by node. */
GArray *cores_choose(const Topology *found, const GuestSpec *guest, const GuestLimits *limits);
/* The CPUs that no guest gets, since their cores are slower or smaller than the usual ones. */
CpuSet cores_of_other_kinds(const Topology *found);
/* Whether a guest of this shape has a vCPU that only remapped interrupts can reach. */
bool cores_need_iommu(int sockets, int cores_per_socket, int threads_per_core);

/* Refuses a guest that does not fit. */
Placement *placement_new(const Topology *found, const GuestSpec *guest, const GuestLimits *limits,
                         GError **error);
/* The same on `cores`, which an earlier placement chose. */
Placement *placement_on_cores(const Topology *found, const GuestSpec *guest, GArray *cores,
                              GError **error);
void placement_free(Placement *placement);

/* Pins to those threads of the placement's cores that are online now. */
Pinning *pinning_new(const Placement *placement, const CpuSet *online, GError **error);
/* For the Pinnings of guests that run at once: gives all one housekeeping, and their overcommit. */
void pinnings_join(GPtrArray *pinnings, const Placement *any, const CpuSet *online);
/* All that the vCPUs of those guests may run on. */
CpuSet pinnings_cpus(const GPtrArray *pinnings);
/* In all that the guest can see of itself, so that it can be moved from one to the other. */
bool pinnings_give_same_guest(const Pinning *first, const Pinning *second);
CpuSet pinning_allowed_cpus(const Pinning *pinning, int vcpu);
/* All that the vCPUs could run on if they floated. */
CpuSet pinning_node_cpus(const Pinning *pinning);
void pinning_free(Pinning *pinning);
/* The CPUs expected online under `smt`, for planning: with SMT off, each core's lowest thread. */
CpuSet topology_expect_online(const Topology *found, SmtMode smt);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placement, placement_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pinning, pinning_free)
