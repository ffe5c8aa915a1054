/* A run against the earlier runs of its study on its host. It points into that run. */
#pragma once

#include "stats/comparison.h"
#include "stats/watched.h"

typedef struct {
    const char *workload; /* NULL for a change that concerns them all */
    const char *text;     /* "kernel from 6.1.0-1 to 6.1.0-2" */
} RunChange;

/* What a history keeps of each run: its name, and what it changed since the run before. */
typedef struct {
    int64_t number; /* 0 if it is not from a store */
    const char *id;
    const char *started;
    GArray *changes; /* RunChange */
} RunMark;

typedef struct {
    GArray *list; /* RunMark, oldest first */
    GStringChunk *texts;
    RunSpec *last_spec;
    const char *last_image;    /* the start of its hash */
    GHashTable *last_versions; /* workload -> version */
} RunMarks;

/* A figure that an earlier run had, and that the run lacks. */
typedef struct {
    const char *workload;
    const char *metric;
    const char *unit;
    Better better;
    const char *configuration;
    bool is_cost;    /* only where both its values are there */
    guint last_mark; /* of the last run that had it */
} Vanished;

typedef struct {
    const RunData *run;
    const Comparison *comparison;
    Comparison *own_comparison; /* the same, unless that is borrowed */
    GArray *watched;            /* Watched */
    RunMarks marks;         /* which a Watched's `nights.began` indexes; the run's own is last */
    GPtrArray *vanished;    /* Vanished, unless a run without it has been accepted */
    GHashTable *known;      /* Vanished: those, and the figures that the run has */
    bool may_lack_baseline; /* a run without it was accepted, and none has had it since */
} History;

History *history_new(const RunData *run);
/* Watches only the figures of this comparison, which must outlive it. */
History *history_of_comparison(const RunData *run, const Comparison *comparison);
void history_free(History *history);
/* Takes the earlier runs, oldest first, and last the run itself. Keeps no pointer to them. */
void history_add(History *history, const RunData *run);

guint history_count(const History *history, Trend trend);
const RunMark *history_mark(const History *history, guint index);
/* The texts of the changes that concern this workload, or with NULL those that concern all. */
GStrv history_mark_changes(const RunMark *mark, const char *workload);
/* The name of the run's baseline if that has no sample and this is not accepted; else NULL. */
const char *history_empty_baseline(const History *history);

/* How the performance of a cost's two configurations has changed since its step began. */
typedef struct {
    double own; /* 0.9 for a loss of 10%; NAN where it is not known */
    double baseline;
} Movement;

Movement history_movement(const History *history, const Watched *cost);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)
