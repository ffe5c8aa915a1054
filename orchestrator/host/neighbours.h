/* What else on the host can get in a run's way: daemons that retune it, and its security policy. */
#pragma once

#include "link/link.h"

/* A sentence for each such daemon that runs. */
GStrv neighbours_name_daemons(Link *host, GError **error);
/*
 * The latest AppArmor and SELinux denials of libvirt, QEMU or vmtax, from the kernel's and the
 * audit log. ERROR_NOT_FOUND where this user may read neither.
 */
GStrv neighbours_read_denials(Link *host, GError **error);
