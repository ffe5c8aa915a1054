/* Why a step failed, where its ending and its last words show one of the usual causes. */
#pragma once

#include "link/link.h"

/* As command_describe_end(), and then the cause and the way out if they are known. */
char *diagnosis_describe_end(const CommandResult *result);
