/* Removes what guests leave with libvirt: domains of dead runs, logs, and AppArmor's profiles. */
#pragma once

#include "guest/hypervisor.h"

/* Whether a VM of this name is a guest of some run's. */
bool sweep_knows_name(const char *name);
/* Destroys every such guest, and returns their names. Only for the holder of the claim. */
GStrv sweep_guests(const Hypervisor *hypervisor, GError **error);

/* These two cannot fail: a log that stays is no reason to end a run. */
void sweep_log(const Hypervisor *hypervisor, const char *guest_name);
/* Removes the logs of vmtax's guests but for the newest few, and for root their profiles. */
void sweep_logs(const Hypervisor *hypervisor);
