/*
 * Whether a host can take a value of a knob, and whether that would change anything there. Each
 * answer is a clause that says why not, or NULL. All is judged from a survey, so it serves a
 * snapshot as it serves a host.
 */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* The glob patterns of what these need beyond the facts. Ends with NULL. */
extern const char *const knob_fit_patterns[];

/* Whether a daemon switches the knob as it sees fit. A study can then neither set nor rely on it.
 */
bool knob_fit_is_run_by_daemon(KnobId id, const Facts *found);
/* Why the value cannot be set and put back. The caller frees it; `way_out` says what to do. */
char *knob_fit_find_obstacle(KnobId id, KnobValue value, const Facts *found, const char **way_out);
/* Why the configuration's value of a knob that it sets would measure little or nothing. */
const char *knob_fit_find_futility(const Configuration *configuration, KnobId id,
                                   const Facts *found);

/*
 * Drops the optional configurations whose knobs this host cannot take or has no use for, and adds
 * a sentence on them to `notes`, if there are any. Refuses one that was chosen by name, and a study
 * that is left with only its baseline. `why_emulated` is NULL where guests run under KVM.
 */
bool knob_fit_drop_configurations(Study *study, const Facts *found, const char *why_emulated,
                                  GPtrArray *notes, GError **error);
