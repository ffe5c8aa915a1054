/*
 * What a study comes to on one host: what it changes, and where each guest goes. Making a plan
 * refuses all that can be known to fail, and changes nothing on the host. A plan never changes.
 * When more is known of the host, as after a reboot, a new plan takes its place.
 */
#pragma once

#include "host/boot.h"
#include "image/source.h"
#include "plan/placement.h"
#include "run/session.h"

typedef struct {
    const Study *study;
    ImageSources sources;
    bool changes_host;
    bool is_emulated;              /* some of its figures will be */
    const BootMethod *boot_method; /* NULL unless the study reboots the host */
    /* For estimates, if that is NULL only because the host could not be asked. */
    const BootMethod *likely_boot_method;

    CpuSet excluded;       /* online, and of no use to the study */
    GStrv exclusions;      /* a clause for each cause of that */
    Topology usable;       /* all configurations choose from it, so equal guests get equal cores */
    GuestLimits limits;    /* the tightest among the study's guests */
    GPtrArray *placements; /* Placement, for each configuration */

    /* Each of these is a sentence or NULL. Only a plan that is not for a run has the last two. */
    char *omission; /* on the configurations that were dropped */
    char *why_limits_unknown;
    char *why_no_boots;
} Plan;

/*
 * These two drop from the study the optional configurations that the host cannot have. The first
 * connects the session to libvirt where it must. `boot_method` may be NULL.
 */
const Plan *plan_new(Study *study, HostSession *host, const char *boot_method, GError **error);
/* From a snapshot or a complete survey, with no host to ask. */
const Plan *plan_for_survey(Study *study, const Facts *survey, const char *boot_method,
                            GError **error);
/* Places the guests anew, since a host found with SMT off shows its siblings only once it is on. */
const Plan *plan_revise(const Plan *plan, HostSession *host, GError **error);
/* For a trial boot of the run with that record, whose guests keep their cores and their memory. */
const Plan *plan_for_boot(const Study *study, HostSession *host, const RunSpec *spec,
                          GError **error);
void plan_free(const Plan *plan);

/* Gives each guest the memory that it had, on each node. By the rule it would follow today's. */
void plan_keep_memory(const RunSpec *spec, Study *study);

const Placement *plan_placement(const Plan *plan, const Configuration *configuration);
Pinning *plan_pin(const Plan *plan, const Configuration *configuration, const CpuSet *online,
                  GError **error);
/* The pinning that a configuration is expected to get, once its setting is applied. */
Pinning *plan_expect_pinning(const Plan *plan, const Configuration *configuration,
                             const Facts *found, GError **error);
/* What a reader of the results must know. It is in plan-warnings.c. */
GStrv plan_warnings(const Plan *plan, const Facts *found);

/* For g_autoptr(), which cannot take a qualifier. */
typedef const Plan ConstPlan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConstPlan, plan_free)
