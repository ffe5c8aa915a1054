/* One figure of a run, with what a history has seen of it. */
#pragma once

#include "stats/nights.h"
#include "stats/series.h"

/* A figure under the last other version or definition of its workload. */
typedef struct {
    char *version;    /* may be NULL */
    char *definition; /* may be NULL */
    Nights nights;
    int runs;
} Former;

typedef enum {
    STEP_OPEN, /* the normal level has not followed it */
    STEP_ACCEPTED,
    STEP_HELD, /* an improvement that lasted, and so became the normal level */
} StepEnding;

/* A regression or an improvement that some night's verdict named, or a level that was accepted. */
typedef struct {
    int began; /* these two index the marks */
    int last;  /* the last run in which it was found */
    double from;
    double to;
    StepEnding ending;
} LevelStep;

typedef struct {
    const Series *series;
    const RunConfiguration *configuration;
    bool is_cost; /* its ratio to the baseline, rather than its value */
    Nights nights;
    int earlier;    /* runs that it is judged by */
    int first;      /* the mark of the first of those, or else the run's own */
    GArray *steps;  /* LevelStep, oldest first */
    Former *former; /* NULL if it has always been the same benchmark */
    /* double: its logarithm in each run that `marks` has, of any version; NAN where absent. */
    GArray *points;
} Watched;

/* The logarithm of a value, where lower is worse, or with `baseline` of a ratio; else NAN. */
double watched_read_figure(const Series *series, const RunConfiguration *configuration,
                           const RunConfiguration *baseline);

/*
 * The watched figure in a run that has these three. `baseline` is NULL unless it is a cost. A value
 * that may be zero has 1 added before its logarithm is taken.
 */
double watched_read_night(const Watched *watched, const Series *series,
                          const RunConfiguration *configuration, const RunConfiguration *baseline);
/* Judges the last of its points, which that run's `series` gave. */
void watched_judge_night(Watched *watched, const Series *series, bool is_accepted);
/* For a run in which it was another benchmark. That run must have its point already. */
void watched_add_former_night(Watched *watched, const Series *series, double value,
                              bool is_accepted);
void watched_clear(Watched *watched);

/* Of its last few points from `first` up to, and without, `end`. NAN without any. */
double watched_median(const Watched *watched, guint first, guint end);
/* Performance against the normal level: below 1 is worse. NAN if it is new, or either is 0. */
double watched_change(const Watched *watched);
/* In the metric's unit, or as the ratio. */
double watched_plain(const Watched *watched, double logarithm);
/* Whether the run's value is the geometric mean over its rounds, not its samples' plain mean. */
bool watched_is_geometric(const Watched *watched);
/* The logarithm of its level under the former version or definition. NAN unless it is new. */
double watched_former_level(const Watched *watched);
