/* Numbers and verdicts as people read them, the same in every locale. What is unknown is "-". */
#pragma once

#include "stats/estimate.h"

/* Returned by value, so that `figure_mean(x).text` can stand in a call. */
typedef struct {
    char text[64];
} Figure;

/* An overall figure in words. Its later parts may be empty. */
typedef struct {
    Figure lead;    /* the cost, or "unclear" where that would mislead */
    Figure detail;  /* the interval */
    Figure verdict; /* unless it leads */
} Headline;

Headline figure_headline(const Estimate *estimate, double margin);
/* Its parts with spaces between, for the caller to free. */
char *figure_join_headline(const Headline *headline);

/* How one cell's samples scatter. The percentages are of its mean. */
typedef struct {
    Figure deviation; /* "1.2%" */
    Figure range;     /* "98.00-103.1" */
    Figure reach;     /* of the mean's 95% interval: "+-1.1%" */
} SpreadFigures;

SpreadFigures figure_spread(const Cell *cell);

/* At least four significant digits. */
Figure figure_mean(double value);
Figure figure_ratio(double ratio);
/* "0.890-0.930" */
Figure figure_interval(const Estimate *estimate);
/* "9.0%", or for a large one "40 times as long". */
Figure figure_loss(double ratio);
/* "costs 9.0%" or "gains 1.5%" of the baseline's performance; "40 times as long", or "as fast". */
Figure figure_cost(const Estimate *estimate);
/* "within 4%" for VERDICT_SAME, and otherwise the verdict's name. */
Figure figure_verdict(Verdict verdict, double margin);
/* The same, but without a ratio it is "worse", "better" or "same". */
Figure figure_finding(const Estimate *estimate, double margin);
/* The verdict with its size, if it is established: "9.0% slower", "40 times slower". */
Figure figure_sized_verdict(const Estimate *estimate, double margin);
/* "0.310-1.002", or one ratio if both read the same. */
Figure figure_range(double least, double most);
/* As a mean, with its sign: "+120.3", "0". */
Figure figure_signed(double value);
/* "0", "950", "1.2k", "34M". */
Figure figure_rate(double per_s);
/* "9.0%" for 0.09. */
Figure figure_percent(double fraction);
/* With as few digits as read back to the same number. */
Figure figure_exact(double value);
/* Without trailing zeros: "2", "1.5". */
Figure figure_plain(double value);
