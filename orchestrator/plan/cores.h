/* Which of the host's cores a guest gets. */
#pragma once

#include "plan/topology.h"
#include "study/study.h"

/* What the guest's machine type allows. All zero is no limit. */
typedef struct {
    int most_vcpus;
    bool lacks_iommu;
} GuestLimits;

/* Returns Core, at least one, in the order of the guest's own: node by node. */
GArray *cores_choose(const Topology *found, const GuestSpec *guest, const GuestLimits *limits);
/* The CPUs that no guest gets, since their cores are slower or smaller than the usual ones. */
CpuSet cores_of_other_kinds(const Topology *found);
/* Whether a guest of this shape has a vCPU that only remapped interrupts can reach. */
bool cores_need_iommu(int sockets, int cores_per_socket, int threads_per_core);
