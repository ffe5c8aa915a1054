/* What KVM's counters and the host's CPU time say of each established loss. */
#pragma once

#include "report/contents.h"
#include "stats/forecast.h"

typedef struct {
    const Series *series;
    const ComparedValue *value;
    Bounds explained; /* as a fraction of the baseline's performance, and at most the loss; may be
                         unknown */
    bool explains_little;
    char *text; /* whole sentences */
} Explanation;

/* Explanation: for each loss of a guest whose exits were counted, in the order of the results. */
GArray *why_explain(const Report *report);
/* The text for that value, or NULL. */
const char *why_find(const GArray *explanations, const ComparedValue *value);
