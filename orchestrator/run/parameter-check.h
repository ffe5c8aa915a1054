/* Whether a kernel that has just booted is as its configuration's parameters ask. */
#pragma once

#include "run/state.h"

/*
 * Sets `ignored` for a parameter that has not had its effect, and otherwise stores a warning for
 * each that is not verified. Fails only if the machine or the store does.
 */
bool run_check_parameters(const Run *run, const Configuration *configuration, Place side,
                          Link *link, const Facts *facts, GError **ignored, GError **error);
