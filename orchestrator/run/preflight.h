/* All that can be known, and refused, before a run changes or builds anything. */
#pragma once

#include "host/boot.h"
#include "image/source.h"
#include "link/claim.h"
#include "plan/placement.h"

typedef struct {
    const Study *study;
    Link *host;             /* NULL in a plan from a survey alone */
    Claim *claim;           /* NULL in a plan */
    Hypervisor *hypervisor; /* NULL for a study without guests, and in most plans */
    ImageSources sources;   /* surveyed with the hypervisor */
    Facts *found;           /* a survey */
    GPtrArray *placements;  /* Placement, for each of the study's configurations */
    bool changes_host;
    const BootMethod *boot_method; /* NULL unless the study reboots the host */
    char *omission; /* a sentence on the configurations that were dropped; may be NULL */
    char *doubt;    /* in a plan, one on what libvirt could not be asked; may be NULL */
} Preflight;

/* Changes nothing on the host. All drop the optional configurations that it cannot have. */
Preflight *preflight_for_plan(Study *study, const Link *host, const char *uri, GError **error);
/* From a snapshot or a complete survey, with no host to ask. */
Preflight *preflight_for_survey(Study *study, const Facts *survey, GError **error);
/* Claims the host, and first clears up after a dead run. `lease_s` is 0 for the usual. */
Preflight *preflight_for_run(Study *study, const char *uri, int lease_s, GError **error);
/* For a study that reboots: chooses the method, which `name` may do, and tries each entry's making.
 */
bool preflight_check_boots(Preflight *preflight, const char *name, GError **error);
/* For the process that carries a run on after a boot. It has no host until preflight_rejoin(). */
Preflight *preflight_for_continuation(const Study *study, const char *boot_method, GError **error);
/* Lets go of a host that goes down, and keeps what was found. */
void preflight_leave(Preflight *preflight);
/* Takes `host`, a link to it after the boot, and claims it. */
bool preflight_rejoin(Preflight *preflight, Link *host, const char *holder, int lease_s,
                      GError **error);
/* Replaces what was found with the facts of the present boot, and connects to libvirt. */
bool preflight_survey_boot(Preflight *preflight, const char *uri, GError **error);
void preflight_free(Preflight *preflight);

/* Whether any figure will be. Here and below, `hypervisor` is NULL for a study without guests. */
bool preflight_is_emulated(const Preflight *preflight, const Hypervisor *hypervisor);
/*
 * The names of the VMs that run on the host, libvirt's or not, joined by commas; "" for none. Those
 * that start with `own_prefix`, which may be NULL, are left out.
 */
char *preflight_other_vms(Link *host, const Hypervisor *hypervisor, const char *own_prefix,
                          GError **error);

/* The CPUs that the guest may be placed on. */
Topology preflight_usable_topology(const Preflight *preflight);
/* Whether the host is so large, or libvirt so confined, that libvirt must be asked first. */
bool preflight_placement_needs_libvirt(const Preflight *preflight);
/* NULL unless cpusets and isolation leave the study no core at all. */
char *preflight_why_no_cores(const Preflight *preflight);
/* Places the guest anew, as is needed once more is known of the topology. */
bool preflight_place(Preflight *preflight, GError **error);
/* After a reboot. `cores` has an array of Core for each configuration, from the `first` boot. */
bool preflight_place_again(Preflight *preflight, const Topology *first, const GPtrArray *cores,
                           GError **error);
const Placement *preflight_placement(const Preflight *preflight,
                                     const Configuration *configuration);
/* Of the largest guest. */
int preflight_most_vcpus(const Preflight *preflight);
Pinning *preflight_pin(const Preflight *preflight, const Configuration *configuration,
                       const CpuSet *online, GError **error);
/* The pinning that a configuration is expected to get. */
Pinning *preflight_pinning(const Preflight *preflight, const Configuration *configuration,
                           GError **error);
/* Where vmtax's own processes go: to the housekeeping CPUs, if their cpuset has any of those. */
CpuSet preflight_own_cpus(const Preflight *preflight, const CpuSet *housekeeping);
void preflight_warn_of_placement(const Preflight *preflight, GPtrArray *warnings);
/* What a reader of the results must know. `why_emulated` is NULL under KVM. */
GStrv preflight_warnings(const Preflight *preflight, const char *why_emulated);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Preflight, preflight_free)
