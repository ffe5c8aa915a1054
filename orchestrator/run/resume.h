/* Going on with a run that was cut short: what it was, and whether the host still is as then. */
#pragma once

#include "run/state.h"

/* Refuses a run that has nothing left to do. Else its study, from the text that it recorded. */
Study *resume_load_study(const RunData *earlier, GError **error);

/* The rest is for run/ alone. The image is never built anew, since its contents would differ. */
bool resume_open_image(Run *run, GError **error);
/* Refuses, naming every difference, if new samples could not be compared with the run's own. */
bool resume_check(const Run *run, GError **error);
/* The same for what a trial boot must not change. */
bool resume_check_after_boot(const Run *run, GError **error);
/* Takes up the stored run's number, progress and tally. */
void resume_recall(Run *run);
/* The same as of its last whole round, which begins a new segment in the store. */
bool resume_take_up(Run *run, GError **error);
