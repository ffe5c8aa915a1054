/* What `vmtax check` says of a run against its history. */
#pragma once

#include "report/figures.h"
#include "stats/history.h"

/* Something that people need to hear of. */
typedef struct {
    const char *verdict;
    char *title;
    char *description; /* NULL for a figure that has vanished */
    char *start;       /* when it began, or was last there; may be NULL */
} CheckFinding;

/* Why the run cannot be judged whole: "its status is failed". NULL if it can. */
char *check_what_lacks(const History *history);

/* The rest is for the formats. */
/* CheckFinding: what has vanished, and then the figures from the worst to the new. */
GArray *check_list_findings(const History *history);
/* How many bytes of the run's id to show. */
int check_id_length(const RunMark *mark, int longest_label);
char *check_heading(const History *history);
/* "redis: get in full", or for a cost "redis: get, full against unmitigated". */
char *check_title(const History *history, const Watched *watched);
/* "8.1% worse", between two of its points. A figure that may be zero is only "worse". */
Figure check_step(const Watched *watched, double from, double to);
/* "8.1% worse: 91000 ops/s, where 99000 is normal, give or take 1.0%" */
char *check_describe(const Watched *watched);
/* "It began with run 31 (...), which changed kernel from A to B." NULL without a step. */
char *check_describe_start(const History *history, const Watched *watched);
/* The run's verdict in a sentence or two. */
char *check_conclude(const History *history);
const RunMark *check_start_of(const History *history, const Watched *watched);
/* Of a cost's two configurations, the one whose value has moved more since then. May be NULL. */
const RunConfiguration *check_mover(const History *history, const Watched *watched);
/* Whether it has this trend, and people need to hear of it. */
bool check_is_listed(const Watched *watched, Trend trend);
char *check_title_vanished(const Vanished *value);
char *check_describe_vanished(const History *history, const Vanished *value);
