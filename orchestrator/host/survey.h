/*
 * What a plan needs to know of a host, beyond the facts that each visit reads again. It is kept
 * among the facts' files, under a name without a slash where it comes from no file. So a plan is
 * made in one way, from a host and from a snapshot.
 */
#pragma once

#include "host/facts.h"

#define SURVEY_V1_CPUSET "/sys/fs/cgroup/cpuset/cpuset.cpus" /* there only with cgroup v1 */
#define SURVEY_OWN_CPUS "vmtax.cpuset.cpus"
#define SURVEY_OWN_NODES "vmtax.cpuset.mems"
#define SURVEY_SANDBOX "vmtax.sandbox"                  /* SURVEY_YES, or why there can be none */
#define SURVEY_CORE_SCHEDULING "kernel.core_scheduling" /* likewise */
#define SURVEY_BOOT_PREFIX "boot." /* and a method's name; likewise, or a yes with a condition */
#define SURVEY_YES "yes"
#define SURVEY_DRIVER "libvirt.driver" /* "system", "session" or "embedded" */
#define SURVEY_LIBVIRT_VERSION "libvirt.version"
#define SURVEY_QEMU_VERSION "libvirt.qemu_version"
#define SURVEY_WHY_EMULATED "libvirt.why_emulated"
#define SURVEY_MOST_VCPUS "libvirt.max_vcpus" /* of q35; ".MACHINE" follows for another */

/* The facts, with the host's huge pages, cpusets and sources of noise. Moves the agent. */
Facts *survey_read(Link *host, GError **error);
/* NULL if it is unknown. */
const char *survey_get(const Facts *found, const char *name);
void survey_set(Facts *found, const char *name, const char *value);

/* The CPUs that vmtax's own cpuset keeps it from, or whose node's memory it is kept from. */
CpuSet survey_outside_own_cpuset(const Facts *found);
/* The same for the cgroup in which libvirt's system daemon starts its guests. */
CpuSet survey_outside_libvirt_cpuset(const Facts *found);
/* The name for libvirt's limit on a machine type, which is NULL for the usual one. */
char *survey_name_vcpu_limit(const char *machine);
