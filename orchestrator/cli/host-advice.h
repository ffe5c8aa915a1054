/* What several subcommands tell the user about the host. */
#pragma once

#include "host/facts.h"

#include <stdio.h>

/* Says of each built-in study but `except`, which may be NULL, whether this host can run it. */
void advise_of_studies(FILE *stream, const Facts *survey, const char *except);
/* Warns of each way in which the host is weaker than its kernel's default. */
void advise_of_weaknesses(const Facts *facts);
