/* What `run` and `resume` share: from a study to its report. */
#pragma once

#include "cli/options.h"
#include "store/run-data.h"

/* `earlier` is the run to go on with, or NULL for a new one. */
bool launch(const Options *options, Study *study, const RunData *earlier, GError **error);
/* Goes on with a run that has just rebooted this machine, on the consent that it had. */
bool launch_after_boot(const Options *options, Study *study, const RunData *earlier,
                       GError **error);
