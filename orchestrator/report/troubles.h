/* The text report's account of failed executions and void visits. */
#pragma once

#include "report/contents.h"

void troubles_write(const Report *report, GString *out);
