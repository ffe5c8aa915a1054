/* What else on the host can get in a run's way, or be disturbed by it. */
#pragma once

#include "host/facts.h"

/* The glob patterns of the files that show sources of noise. Ends with NULL. */
extern const char *const environment_patterns[];

/* A sentence for each setting that makes figures vary, with the way to quiet it. */
GStrv environment_name_noise(GHashTable *files, const Facts *facts);
/* A sentence for each running daemon that retunes the host. */
GStrv environment_name_daemons(Link *host, GError **error);
/*
 * The latest AppArmor and SELinux denials of libvirt, QEMU or vmtax, from the kernel's and the
 * audit log. ERROR_NOT_FOUND where this user may read neither.
 */
GStrv environment_read_denials(Link *host, GError **error);
/*
 * Of other people's programs and services that are pinned to the CPUs that are `going`: a sentence
 * on those that lose all of their CPUs, and one on those that lose some, where there are any.
 */
GStrv environment_name_pinned(Link *host, const CpuSet *online, const CpuSet *going,
                              GError **error);
