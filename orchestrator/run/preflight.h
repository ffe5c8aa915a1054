/* All that can be known, and refused, before a run changes or builds anything. */
#pragma once

#include "guest/hypervisor.h"
#include "link/claim.h"
#include "plan/placement.h"

#define EMULATED_PATIENCE 10 /* multiplies time limits */

typedef struct {
    const Study *study;
    Link *host;
    Claim *claim;           /* NULL in a plan */
    Hypervisor *hypervisor; /* likewise, and for a study without guests */
    Facts *found;
    CpuSet forbidden; /* online, but outside the cpuset that we run in */
    Placement *placement;
    bool changes_host;
    char *omission; /* a sentence on the configurations that were dropped; may be NULL */
} Preflight;

/* Changes nothing on the host. Both drop the optional configurations that it cannot have. */
Preflight *preflight_for_plan(Study *study, const Link *host, GError **error);
/* Claims the host, and first clears up after a dead run. `lease_s` is 0 for the usual. */
Preflight *preflight_for_run(Study *study, const char *uri, int lease_s, GError **error);
void preflight_free(Preflight *preflight);

/* Whether any figure will be. Here and below, `hypervisor` is NULL for a study without guests. */
bool preflight_is_emulated(const Preflight *preflight, const Hypervisor *hypervisor);
/*
 * The names of the VMs that run on the host, libvirt's or not, joined by commas; "" for none. Those
 * that start with `own_prefix`, which may be NULL, are left out.
 */
char *preflight_other_vms(Link *host, const Hypervisor *hypervisor, const char *own_prefix,
                          GError **error);

/* Places the guest anew, as is needed once more is known of the topology. */
bool preflight_place(Preflight *preflight, GError **error);
Pinning *preflight_pin(const Preflight *preflight, const CpuSet *online, GError **error);
/* The pinning that a configuration is expected to get. */
Pinning *preflight_pinning(const Preflight *preflight, const Configuration *configuration,
                           GError **error);
/* What a reader of the results must know. `why_emulated` is NULL under KVM. */
GStrv preflight_warnings(const Preflight *preflight, const char *why_emulated);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Preflight, preflight_free)
