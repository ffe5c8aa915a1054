/* A plan as a document for programs. */
#pragma once

#include "run/estimate.h"
#include "run/preflight.h"

GString *plan_to_json(const Preflight *preflight, const Forecast *estimate,
                      const char *const *warnings, GError **error);
