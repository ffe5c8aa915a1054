/* A plan as text for people, on standard output. */
#pragma once

#include "image/recipe.h"
#include "run/estimate.h"

bool plan_text_print(const Plan *plan, const Facts *found, const Recipe *recipe,
                     const Forecast *estimate, uint32_t seed, GStrv warnings, GError **error);
/* The command line of the configuration's trial boot, with a stand-in for the run's marker. */
char *plan_text_trial_line(const Plan *plan, const Facts *found, const Configuration *configuration,
                           GError **error);
