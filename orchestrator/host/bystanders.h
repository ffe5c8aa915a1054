/* Other people's programs and services that are bound to CPUs which a study takes away. */
#pragma once

#include "link/link.h"

/* A sentence on those that lose all of their CPUs, one on those that lose some, or none. */
GStrv bystanders_name(Link *host, const CpuSet *online, const CpuSet *going, GError **error);
