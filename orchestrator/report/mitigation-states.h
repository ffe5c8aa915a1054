/* What the kernels said of their mitigations during a run. */
#pragma once

#include "mitigation/table.h"
#include "report/contents.h"

/* Warns of each mitigation whose price the report gives, and that ran without its microcode. */
void report_warn_of_microcode(Report *report);
/* What a visit's state says of a mitigation on its "host" or "guest" side. `state` may be NULL. */
MitigationState state_of_mitigation(const json_t *state, const char *side,
                                    const Mitigation *mitigation);
