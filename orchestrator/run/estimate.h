/* How long a study will take: by an earlier run where there is one, else as its workloads say. */
#pragma once

#include "host/facts.h"
#include "store/store.h"

typedef struct {
    int fewest_rounds;
    int most_rounds;
    int64_t least_s;    /* of the fewest rounds, whatever the budget */
    int64_t shortest_s; /* both within the budget */
    int64_t longest_s;
    int64_t basis; /* the number of the run that it goes by; 0 for none */
} Forecast;

/* The newest run of this study on this host that reached its end. NULL if none, or no store. */
RunData *estimate_find_basis(Store *store, const Study *study, const Facts *found, bool emulated);
/* Here and below, `basis` may be NULL. */
Forecast estimate_study(const Study *study, bool emulated, const RunData *basis);
/* By the last such run in the store at that path, if that can be read. */
Forecast estimate_from_store(const char *path, const Study *study, const Facts *found,
                             bool emulated);
/* One sample, with its preparation. Negative if `basis` has none. */
double estimate_sample_s(const Workload *workload, const RunData *basis);
/* A visit without its samples. */
double estimate_visit_s(const Study *study, bool emulated, const RunData *basis);

/* Of the visits of whole rounds. */
typedef struct {
    int visits;
    double samples_s;
} VisitTimes;

void visit_times_add(VisitTimes *times, const RunData *run);
/* A visit without its samples, if they all took `spent_s`. Negative without a visit. */
double visit_times_rest_s(const VisitTimes *times, int64_t spent_s);

/* "about 12 min", or "40 min to 4 h". */
char *estimate_describe(const Forecast *estimate);
/* "no reboot", or "16 reboots": one for each visit, and one back to normal. */
char *estimate_describe_reboots(const Study *study, const Forecast *estimate);
