/* Whether the host can give each configuration's guest its QEMU, its threads and its queues. */
#pragma once

#include "run/plan.h"

/* The machine type of the configuration's guest, or NULL for the usual one. */
const char *hardware_machine(const Plan *plan, const Configuration *configuration);
/* Starts each QEMU that the study names, and refuses one that libvirt cannot use as asked. */
bool hardware_survey_qemus(const Plan *plan, Hypervisor *hypervisor, GError **error);
/* For a plan that has its layouts. Starts no QEMU, so a plan that is only shown runs no program. */
bool hardware_check(const Plan *plan, const HostSession *host, GError **error);
