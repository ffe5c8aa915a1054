/* The prices that forecasts use: those that a study has measured, else the published ones. */
#pragma once

#include "report/contents.h"
#include "stats/forecast.h"

/* Whether two guests' states differ in nothing that the model has no price for. */
bool prices_cover_difference(const VisitState *first, const VisitState *second);
/* From all of the run's configurations and workloads, whichever a report shows. */
Prices prices_of_run(const RunData *run);
/* For each charge that the host has, from the newest run that timed it on its CPU and microcode. */
bool prices_find_in_store(Store *store, const FactsRecord *host, Prices *prices, GError **error);
/* "900 to 2400 ns, measured by run 3" */
char *prices_describe(const Prices *prices, Charge charge);
/* {"low", "high"}, or null. */
json_t *bounds_to_json(Bounds bounds);
json_t *prices_to_json(const Prices *prices, Charge charge);
