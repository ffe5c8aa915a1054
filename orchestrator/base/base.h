/* What nearly every file of the orchestrator needs: errors, loops and text. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>
