/* How long a study will take, from what its workloads say of themselves. */
#pragma once

#include "study/study.h"

typedef struct {
    int fewest_rounds;
    int most_rounds;
    int64_t round_s;
    int64_t shortest_s; /* both within the budget, but never under one round */
    int64_t longest_s;
} Estimate;

Estimate estimate_study(const Study *study, bool emulated);
/* "about 12 min", or "40 min to 4 h". */
char *estimate_describe(const Estimate *estimate);
/* "no reboot", or "16 reboots": one for each visit, and one back to normal. */
char *estimate_describe_reboots(const Study *study, const Estimate *estimate);
