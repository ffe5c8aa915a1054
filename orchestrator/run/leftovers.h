/* What a dead run left on the host, other than settings. Only the claim's holder may clear it. */
#pragma once

#include "guest/hypervisor.h"

/* Workspaces with their QEMUs, and sandboxes' cgroups. Each of these tells what it removed. */
bool leftovers_clear_files(Link *host, GError **error);
/* A daemon's guests, and their volumes. */
bool leftovers_clear_guests(const Hypervisor *hypervisor, GError **error);
/* The same through a connection of its own, if `uri`, or for NULL the system, has a daemon. */
bool leftovers_clear_daemon(Link *host, const char *uri, GError **error);
