/* What several subcommands tell the user about the host. */
#pragma once

#include "host/facts.h"

#include <stdio.h>

/*
 * Says of each built-in study but `except`, which may be NULL, whether this host can run it. None
 * can while something `needs_fixing` that a row above has named.
 */
void advise_of_studies(FILE *stream, const Facts *survey, const char *except, bool needs_fixing);
/* Warns of each way in which the host is weaker than its kernel's default. */
void advise_of_weaknesses(const Facts *facts);
