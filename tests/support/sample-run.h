/* Runs made up in memory, for the tests of statistics and reports. */
#pragma once

#include "store/run-data.h"

/* Complete, at 2% precision, with the first of these configurations as its baseline. */
RunData *sample_run_new(const char *const *configurations);
/* An ok visit. `state` is JSON text, or NULL. */
RunVisit *sample_run_visit(RunData *run, int round, const char *configuration, const char *state);
/* One value of a metric "rate" for which higher is better, without counters. */
void sample_run_add(RunData *run, RunVisit *visit, const char *workload, double value);
/* Such a value for each of the rounds from 1, each in a visit of its own. NAN skips a round. */
void sample_run_add_rounds(RunData *run, const char *configuration, const char *workload,
                           const double *values, int count);
/* The run takes a reference of its own. */
void sample_run_set_study(RunData *run, json_t *resolved_study);
