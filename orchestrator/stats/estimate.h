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
    int nights; /* between two runs: how many earlier ones its interval allows for */
} Estimate;

/* A value less the baseline's, in the metric's unit. What cannot be computed is NAN. */
typedef struct {
    double mean;
    double low;
    double high;
    double p;
} Difference;

typedef struct {
    double size;
    double degrees; /* of freedom */
} StandardError;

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

/* Half the 95% interval of the cell's mean, over its rounds. NAN with fewer than two. */
double estimate_reach_of_mean(const Cell *cell);

/* The rest are the parts that other estimates are made of. */
/* The interval reaches at least `rounding` to each side. With NAN for the error there is none. */
Estimate estimate_from_log(double log_ratio, double standard_error, double degrees, int rounds,
                           double rounding);
Difference estimate_difference_from(double mean, StandardError error);
double estimate_half_width(StandardError error);
/* Of the mean over results. `lists` has an array of two RoundLogs or more for each result. */
StandardError estimate_error_of_mean(const GPtrArray *lists);
/* Of the mean of a cell's two rounds or more, in the metric's unit. Sets that mean too. */
StandardError estimate_error_of_cell(const Cell *cell, double *mean);
/* The step of the last digit that the two cells' values are written with. */
double estimate_last_digit(const Cell *cell, const Cell *baseline);
/* How far the logarithm of the ratio can be off because values were rounded to ties. */
double estimate_rounding(const Cell *cell, const Cell *baseline);
/* RoundLog: the logarithm of the ratio, and the difference, in each round that both cells have. */
GArray *estimate_pair_rounds(const Cell *cell, const Cell *baseline, Better better);
