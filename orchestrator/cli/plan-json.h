/* A plan as a document for programs, on standard output. docs/results.md has its members. */
#pragma once

#include "run/estimate.h"

/* `basis` is the earlier run that the times go by, and may be NULL. */
bool plan_json_print(const Plan *plan, const Facts *found, const RunData *basis, GStrv warnings,
                     GError **error);
