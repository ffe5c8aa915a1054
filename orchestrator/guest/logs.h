/* What a libvirt daemon keeps of guests that have gone: QEMU's logs, and AppArmor's profiles. */
#pragma once

#include "guest/hypervisor.h"

/* Neither can fail: a log that stays is no reason to end a run. */
void logs_remove(const Hypervisor *hypervisor, const char *guest_name);
/* Removes the logs of vmtax's guests but for the newest few, and for root their profiles. */
void logs_sweep(const Hypervisor *hypervisor);
