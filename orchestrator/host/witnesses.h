/* Where a running kernel shows the effect of a boot parameter, and what that file says of it. */
#pragma once

#include "host/facts.h"

typedef enum {
    EFFECT_UNSEEN,
    EFFECT_TAKEN,
    EFFECT_IGNORED,
} Effect;

typedef struct {
    const char *parameter; /* with '_' in its name */
    const char *value;
    const char *path;
    const char *line; /* the first of that file */
    const Facts *facts;
} Testimony;

typedef struct {
    char *path; /* a glob pattern; one file that shows the effect is enough */
    Effect (*judge)(const Testimony *testimony);
    bool is_often_silent; /* whether it tells depends on the kernel or the CPU */
} Witness;

/* NULL where vmtax knows of none. Whether a mitigation is on or off is parameters_verify()'s. */
Witness *witness_find(const char *parameter);
void witness_free(Witness *witness);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Witness, witness_free)
