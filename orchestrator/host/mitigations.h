/* The table of mitigations, applied to what a machine says of itself. */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* STATE_NOT_AFFECTED too where the kernel has no such file, since then it has no such switch. */
MitigationState mitigations_state(const Facts *facts, const Mitigation *mitigation);
/* Whether its kernel has the mitigation, and is too old to turn it off. */
bool mitigations_lack_switch(const Facts *facts, const Mitigation *mitigation);
/* VENDOR_ANY for one that the table does not tell apart. */
Vendor mitigations_cpu_vendor(const Facts *facts);
/* Whether the host pays for it, or would without the words of its own that a study takes out. */
bool mitigations_host_uses(const Facts *found, const Mitigation *mitigation);

/*
 * Each parameter is on the command line, and those with a known effect have had it. `side` is
 * "host" or "guest".
 */
bool mitigations_verify_parameters(const char *const *parameters, const Facts *facts,
                                   const char *side, GError **error);
/* Each feature was added or hidden, as far as /proc/cpuinfo shows it. */
bool mitigations_verify_features(const char *const *features, const Facts *guest, GError **error);

/* A sentence for each file or text under vulnerabilities/ that the table lacks. */
GStrv mitigations_name_unknown_texts(const Facts *facts);
