/* What makes a host's figures vary, as far as its settings show it. */
#pragma once

#include "host/facts.h"

/* The glob patterns of the files that the next needs. Ends with NULL. */
extern const char *const noise_patterns[];

/* A sentence for each source, with the way to quiet it. */
GStrv noise_name_sources(GHashTable *files, const Facts *facts);
