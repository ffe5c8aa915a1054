/* What the stopping rule needs of the rounds so far, in a space that does not grow with them. */
#pragma once

#include "store/records.h"

typedef struct Sums Sums;

/* Of a workload's least certain interval. */
typedef struct {
    double width; /* from the ratio to its upper bound, as a fraction; infinite without one */
    int rounds;
} Certainty;

Sums *sums_new(void);
/* `rounds` has whole rounds of one run, which no earlier call had. */
void sums_add(Sums *sums, const RunData *rounds);
/* `runs_in` tells for each configuration whether the workload still runs there. */
Certainty sums_certainty(const Sums *sums, const char *workload, const bool *runs_in);
void sums_free(Sums *sums);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sums, sums_free)
