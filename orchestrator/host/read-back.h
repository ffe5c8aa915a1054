/*
 * Boot parameters beyond a mitigation's being on or off. Each is read back from the running kernel,
 * or else is named as not verified. `side` is "host" or "guest".
 */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* Among the files, the kernel's message about the words that it does not know. */
#define READ_BACK_LOG "kernel.unknown_parameters"

/*
 * Fails for a parameter that has not had its effect. Adds a sentence to `doubts`, which owns it,
 * for each that is not verified. `files` is path -> content; what `facts` have goes before it.
 */
bool read_back_verify(const char *const *parameters, const Facts *facts, GHashTable *files,
                      const char *side, GPtrArray *doubts, GError **error);

/*
 * Verifies all the parameters of a kernel that has just booted. Sets `ignored` for one that has not
 * had its effect, and otherwise adds to `doubts` as above. Fails only if the machine does.
 */
bool read_back_check_boot(Link *link, const char *const *parameters, const Facts *facts,
                          const char *side, GPtrArray *doubts, GError **ignored, GError **error);

/* A sentence for each of the study's parameters that no boot will verify. */
GStrv read_back_name_unverifiable(const Study *study);
/* For a plan: one for each that a boot may or may not verify. */
GStrv read_back_name_uncertain(const Study *study);
