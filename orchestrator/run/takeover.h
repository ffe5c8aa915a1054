/* Getting a host to oneself, and clearing what a dead run left on it. Each removal is told. */
#pragma once

#include "guest/hypervisor.h"
#include "link/claim.h"

/* "study l1tf, process 4242", and from a controller, " on laptop". */
char *takeover_name_holder(const Link *host, const char *purpose);
/* For what is no run, and takes the host from nobody. */
Claim *takeover_claim(const Link *host, const char *purpose, GError **error);
/* Takes such a claim, and clears a dead run's files, guests and volumes. It restores nothing. */
bool takeover_clear_up(Link *host, const char *uri, const char *purpose, GError **error);

/* The rest is for the claim's holder. This restores the host, and ends a dead run's guests. */
bool takeover_settle(Link *host, const Claim *claim, const char *uri, GError **error);
/* Workspaces with their QEMUs, and sandboxes' cgroups. */
bool takeover_clear_files(Link *host, GError **error);
/* A daemon's guests, and their volumes. */
bool takeover_clear_guests(const Hypervisor *hypervisor, GError **error);
/* The same through a connection of its own, if `uri`, or for NULL the system, has a daemon. */
bool takeover_clear_daemon(Link *host, const char *uri, GError **error);
