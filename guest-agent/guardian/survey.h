/* Looking at the host before it is changed or restored, so that what others have done is kept. */
#pragma once

#include "guardian/journal.h"

/*
 * Takes each setting that someone else has changed as the one to go back to. Names the first, but
 * none that daemons retune and we have left alone: whether that one matters is for the run to say.
 */
const Entry *survey_settings(Journal *journal);
/* The same for one that they are known to have written, even with the value that it had. */
void survey_written(Journal *journal, const char *path);
/* Records the knobs of the CPUs that have come online for the first time. */
void survey_new_cpus(Journal *journal);
/* Records the cpusets and interrupts that are new, and those that someone else has changed. */
int survey_lists(Journal *journal);
int survey_threads(Journal *journal);
/* Whether a CPU that was found online is offline now. */
bool survey_misses_cpus(const Journal *journal);
/* Appends the cpusets that copied a shrunken parent, as wire texts. Call it before CPUs return. */
void survey_child_cpusets(const Journal *journal, Buffer *child_cpusets);
/* Describes a VM whose name does not start with `own_prefix`; if that is empty, any VM. */
bool survey_other_vms(const char *own_prefix, Buffer *description);
