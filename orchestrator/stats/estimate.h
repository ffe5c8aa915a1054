/* A ratio of performance to the baseline's, with its interval. Below 1 is always worse. */
#pragma once

#include "stats/series.h"

typedef enum {
    VERDICT_UNCLEAR,
    VERDICT_BASELINE,
    VERDICT_SAME,
    VERDICT_SLOWER,
    VERDICT_FASTER,
} Verdict;

/* Indexed by the enum, and ends with NULL. */
extern const char *const verdict_names[];

/*
 * What cannot be computed is NAN. `low`, `high` and `p` are known together or not at all, but where
 * a value of 0 leaves no ratio, `p` and the verdict may be those of a Difference.
 */
typedef struct {
    double ratio;
    double low;
    double high;
    double p;   /* two-sided, of there being no difference */
    int rounds; /* that it rests on */
    Verdict verdict;
} Estimate;

/* A value less the baseline's, in the metric's unit. What cannot be computed is NAN. */
typedef struct {
    double mean;
    double low;
    double high;
    double p;
} Difference;

Estimate estimate_unknown(void);
Estimate estimate_baseline(void);
/* From the mean of `count` logarithms, and the sum of their squared distances from it. */
Estimate estimate_from_spread(double mean, double squares, int count, double rounding);
/* Whether its verdict is `slower` or `faster`. */
bool estimate_is_established(const Estimate *estimate);
/* Paired within rounds; if any sample has no round, the quotient of the means. */
Estimate estimate_ratio(const Cell *cell, const Cell *baseline, Better better);
/* Its ratio, without the cost of an interval. */
double estimate_ratio_alone(const Cell *cell, const Cell *baseline, Better better);
/* Paired as a ratio is. */
Difference estimate_difference(const Cell *cell, const Cell *baseline);
/*
 * One configuration's geometric mean over `results`, which holds Series that each have a ratio of
 * `position` to `baseline`. There is an interval only if each ratio rests on two rounds or more.
 */
Estimate estimate_summary(const GPtrArray *results, guint position, guint baseline);
/*
 * `estimates` holds a whole table's. Those without an interval keep the verdict that they have.
 * Returns the largest `p` that establishes a difference, which is negative if none does.
 */
double estimates_judge(const GPtrArray *estimates, double margin);

/* RoundLog: the logarithm of the ratio, and the difference, in each round that both cells have. */
GArray *estimate_pair_rounds(const Cell *cell, const Cell *baseline, Better better);
