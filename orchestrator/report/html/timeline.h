/*
 * The charts of a history. All share one axis of time, which has the last runs, spaced by their
 * dates where they have any. Every `mark` is an index into the history's marks.
 */
#pragma once

#include "report/figures.h"
#include "stats/history.h"

#define MOST_RUNS_SHOWN 90

typedef struct {
    const History *history;
    guint first; /* the mark of the first run that is shown */
    guint count;
    bool is_dated;                  /* otherwise the runs are evenly spaced */
    bool needs_hours;               /* two of the runs are of one day */
    double across[MOST_RUNS_SHOWN]; /* from 0 to 100 */
} Timeline;

/* Its arrays go by the timeline's runs. */
typedef struct {
    double values[MOST_RUNS_SHOWN];   /* NAN where a run lacks the figure */
    double normal[MOST_RUNS_SHOWN];   /* NAN where there is no normal level */
    bool has_change[MOST_RUNS_SHOWN]; /* of something that the figure depends on */
    Figure (*show)(double);
} Chart;

/* The history has at least two runs. */
Timeline timeline_new(const History *history);
/* The run's date, or for one without a date its name. */
void timeline_name(const Timeline *timeline, guint mark, GString *out);
void timeline_write_chart(const Timeline *timeline, const Chart *chart, GString *out);
void timeline_write_axis(const Timeline *timeline, GString *out);
/* The rows of a table with a column for each Chart. The script reads a point's value from it. */
void timeline_write_rows(const Timeline *timeline, const GArray *charts, GString *out);
