/* What `vmtax check` says of a run against its history, in each of its formats. */
#pragma once

#include "stats/history.h"

/* Refuses an unknown format, and names the known ones. NULL is text. */
bool check_format_exists(const char *format, GError **error);
GString *check_render(const History *history, const char *format, GError **error);

/* Why the run cannot be judged whole: "its status is failed". NULL if it can. */
char *check_what_lacks(const History *history);

/* The rest is for the formats. */
char *check_name_run(const RunMark *mark);
char *check_heading(const History *history);
/* "redis: get in full", or for a cost "redis: get, full against unmitigated". */
char *check_title(const History *history, const Watched *watched);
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

void check_json(const History *history, GString *out);
void check_junit(const History *history, GString *out);
void check_markdown(const History *history, GString *out);
