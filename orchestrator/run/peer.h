/*
 * The host's end of the workloads that cross virtio-net: a sandbox on the housekeeping CPUs. It
 * takes the guest's tap device into its own network, so that no packet reaches the host's.
 */
#pragma once

#include "guest/guest.h"
#include "sandbox/sandbox.h"

#define PEER_ADDRESS "10.0.3.1"

/* Why this run cannot have a peer, or NULL if it can. */
const char *peer_why_not(Link *host, const Hypervisor *hypervisor);
/* A name for the tap device that libvirt is to make. */
char *peer_name_tap(void);
/* For a guest that was booted with `request->tap`. */
Sandbox *peer_open(const SandboxBase *base, const CpuSet *cpus, const GuestRequest *request,
                   const Guest *guest, GError **error);
