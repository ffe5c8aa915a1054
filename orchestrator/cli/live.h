/* What a terminal shows of a run below its present step: time, precision and the figures so far. */
#pragma once

#include "run/state.h"

/* Does nothing unless standard error is a terminal that can redraw. */
void live_start(const Run *run);
void live_stop(void);
