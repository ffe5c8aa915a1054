/* How long a study will take: by an earlier run where there is one, else as its workloads say. */
#pragma once

#include "run/plan.h"
#include "store/store.h"

typedef struct {
    int fewest_rounds;
    int most_rounds;
    int64_t least_s;    /* of the fewest rounds, whatever the budget */
    int64_t shortest_s; /* both within the budget */
    int64_t longest_s;
    int64_t overhead_s; /* the part of `least_s` that is no sample: boots, for the most part */
    int64_t basis;      /* the number of the run that it goes by; 0 for none */
} Forecast;

/* The newest run of this study on this host that reached its end. NULL if none, or no store. */
RunData *estimate_find_basis(Store *store, const Study *study, const Facts *found, bool emulated);
/* The same from the store at that path, if that can be read. */
RunData *estimate_load_basis(const char *path, const Plan *plan, const Facts *found);
/* Here and below, `basis` may be NULL. */
Forecast estimate_study(const Plan *plan, const Facts *found, const RunData *basis);
/* All the samples of one workload in a round. */
double estimate_workload_s(const Study *study, const Workload *workload, const RunData *basis);
/* One sample, with its preparation. Negative if `basis` has none. */
double estimate_sample_s(const Workload *workload, const RunData *basis);
/* A visit without its samples. */
double estimate_visit_s(const Plan *plan, const Facts *found, const RunData *basis);

/* Of the visits of whole rounds. */
typedef struct {
    int visits;
    double samples_s;
} VisitTimes;

void visit_times_add(VisitTimes *times, const RunData *run);
/* A visit without its samples, if they all took `spent_s`. Negative without a visit. */
double visit_times_rest_s(const VisitTimes *times, int64_t spent_s);

static inline bool estimate_exceeds_budget(const Forecast *estimate)
{
    return estimate->least_s > estimate->longest_s;
}

/* Sentences with the ways out, if the budget cannot hold the fewest rounds. Else NULL. */
char *estimate_warn_of_budget(const Plan *plan, const Facts *found, const RunData *basis);
/* "about 12 min", "40 min to 4 h", or "about 30 h for 5 rounds, but the budget ends it ...". */
char *estimate_describe(const Forecast *estimate);
/* "no reboot", or "16 reboots": one for each visit, and one back to normal. */
char *estimate_describe_reboots(const Study *study, const Forecast *estimate);
