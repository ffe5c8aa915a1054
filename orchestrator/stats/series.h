/* The samples that count, sorted by metric, configuration and round. */
#pragma once

#include "store/run-data.h"

/* The mean logarithm of one round's samples, or a difference between two such means. */
typedef struct {
    int round;
    int samples;
    double log;  /* NAN if a sample is 0 */
    double mean; /* the same without logarithms */
} RoundLog;

typedef struct {
    int round; /* 0 without one */
    double value;
} Sample;

/* One metric in one configuration. */
typedef struct {
    long double sum; /* wide, so that no finite values overflow it */
    int samples;
    int samples_without_round;
    Sample *values; /* `samples` of them, in the order that they were taken */
    GArray *rounds; /* RoundLog, by round; of the samples that are valid */
    /* Only in a Pair, and may be NULL: a RoundLog for each earlier run, of rounds as samples. */
    const GArray *nights;
    GArray *counters; /* for cell_counter(); NULL unless a sample has a counter */
} Cell;

/* One metric of one workload. Its texts belong to the run. */
typedef struct {
    const char *workload;
    const char *version;    /* may be NULL */
    const char *definition; /* its hash; may be NULL */
    bool has_namesake;      /* only the version tells it from another of the run */
    WorkloadOrigin origin;
    WorkClass work_class;
    const char *metric;
    const char *unit;
    Better better;
    bool is_aside;    /* it is part of no summary */
    bool may_be_zero; /* then it is aside too */
    Cell *cells;      /* by the configuration's position in the run */
    guint cell_count;
} Series;

/* Series, in the order that the workload gives its metrics. */
GPtrArray *series_collect(const RunData *run, const RunWorkload *workload);
/* The same, where the caller says whether another version of the program is another result. */
GPtrArray *series_collect_by(const RunData *run, const RunWorkload *workload, bool by_version);

/* Whether it is a mechanism's own cost, rather than a figure beside that. */
bool series_is_mechanism(const Series *series);

/* What KVM counted under one name. Each is NAN where no sample has what it needs. */
typedef struct {
    double per_sample;
    double per_s;
    double per_exit;
} CounterRates;

/* How a cell's samples scatter. What cannot be computed is NAN. */
typedef struct {
    double deviation; /* the standard one */
    double least;
    double most;
} Spread;

Spread cell_spread(const Cell *cell);
/* NAN without samples. */
double cell_mean(const Cell *cell);
/* Of RoundLogs; NAN without any. */
double rounds_mean(const GArray *rounds);
CounterRates cell_counter(const Cell *cell, const char *name);
