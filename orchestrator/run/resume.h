/* Going on with a run that was cut short: what it was, and whether the host still is as then. */
#pragma once

#include "run/state.h"
#include "store/run-data.h"

/* Refuses a run that has nothing left to do. Else its study, from the text that it recorded. */
Study *resume_load_study(const RunData *earlier, GError **error);
/* The URI that it was given or chose; NULL for this machine with no guests. */
const char *resume_uri(const RunData *earlier);
/* NULL if it does not reboot the host. */
const char *resume_boot_method(const RunData *earlier);
/* Its image, which is never built anew: a new build would have other contents. */
Image *resume_open_image(const RunData *earlier, GError **error);
/* Refuses, naming every difference, if new samples could not be compared with its own. */
bool resume_check(const RunRequest *request, GError **error);

/* The rest is for run/ alone. This one compares what a trial boot must not change. */
bool resume_check_after_boot(const RunRequest *request, const RunData *run, GError **error);
/* The cores are known only once the host has been taken. */
bool resume_check_cores(const Run *run, GError **error);
/* Takes up the run's place, failures and counts. */
void resume_recall(Run *run);
/* The same as of its last whole round, which begins a new stretch in the store. */
bool resume_take_up(Run *run, GError **error);
