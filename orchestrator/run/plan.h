/*
 * What a study comes to on one host: what it changes, and where each guest goes. Making a plan
 * refuses all that can be known to fail, and changes nothing on the host. A plan never changes.
 * When more is known of the host, as after a reboot, a new plan takes its place.
 */
#pragma once

#include "host/boot.h"
#include "image/source.h"
#include "plan/layout.h"
#include "run/session.h"

typedef struct {
    const Study *study;
    ImageSources sources;
    bool changes_host;
    bool is_emulated;              /* some of its figures will be */
    const BootMethod *boot_method; /* NULL unless the study reboots the host */
    /* For estimates, if that is NULL only because the host could not be asked. */
    const BootMethod *likely_boot_method;

    CpuSet excluded;    /* online, and of no use to the study */
    GStrv exclusions;   /* a clause for each cause of that */
    Topology usable;    /* all configurations choose from it, so equal guests get equal cores */
    GuestLimits limits; /* the tightest among the study's guests */
    GPtrArray *layouts; /* Layout, for each configuration */

    GPtrArray *omissions; /* sentences on the configurations that were dropped */
    /* Each of these is a sentence or NULL. Only a plan that is not for a run has them. */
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

const Layout *plan_layout(const Plan *plan, const Configuration *configuration);
/* Pinning, for each of the configuration's guests. */
GPtrArray *plan_pin_all(const Plan *plan, const Configuration *configuration, const CpuSet *online,
                        GError **error);
/* The pinnings that a configuration is expected to get, once its setting is applied. */
GPtrArray *plan_expect_pinnings(const Plan *plan, const Configuration *configuration,
                                const Facts *found, GError **error);
/* These three are for the first guest, whose size all the others have. */
const Placement *plan_placement(const Plan *plan, const Configuration *configuration);
Pinning *plan_pin(const Plan *plan, const Configuration *configuration, const CpuSet *online,
                  GError **error);
Pinning *plan_expect_pinning(const Plan *plan, const Configuration *configuration,
                             const Facts *found, GError **error);
/* What a reader of the results must know. It is in plan-warnings.c. */
GStrv plan_warnings(const Plan *plan, const Facts *found);

/* For g_autoptr(), which cannot take a qualifier. */
typedef const Plan ConstPlan;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConstPlan, plan_free)
