/* What two accounts of one run have in common, sample by sample, and the run that they make. */
#pragma once

#include "store/run-data.h"

typedef struct {
    const RunData *known;
    const RunData *arriving;
    guint shared;   /* rows that both have */
    guint added;    /* rows that only the arriving one has */
    guint missing;  /* rows that only the known one has */
    bool is_later;  /* the known one is unfinished, and the arriving one has come further */
    bool has_news;  /* joining would change the known one */
    char *conflict; /* how the arriving one contradicts the known one; NULL if it does not */
    GArray *known_rows;
    GArray *arriving_rows;
} Overlap;

/* Both runs must outlive it. */
Overlap *overlap_new(const RunData *known, const RunData *arriving);
void overlap_free(Overlap *overlap);
/* A new run with the known one's names, and each row once. For imported runs without a conflict. */
RunData *overlap_join(const Overlap *overlap);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlap, overlap_free)
