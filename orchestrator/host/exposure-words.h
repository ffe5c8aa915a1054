/* Gaps in the plain words of the consent question. */
#pragma once

#include "host/exposure.h"

/* char: "A guest could read the host's memory through L1TF.", and so on for all the gaps. */
GPtrArray *exposure_describe(const GArray *gaps);
/* In a few words: "L1TF across threads, MDS (no microcode)". */
char *exposure_list(const GArray *gaps);
