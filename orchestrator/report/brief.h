/* A run in a few lines, as `vmtax try` prints it. */
#pragma once

#include "store/store.h"

/* Each figure's mean, spread and ratio in each configuration, and the first failure in each. */
GString *report_brief(const RunData *run);
