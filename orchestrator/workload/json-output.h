/* The one JSON document in a program's output, which may have other lines around it. */
#pragma once

#include "study/selector.h"

/* The values at the selector's path, as text. A number keeps all its precision. */
GStrv json_output_select(const char *output, const Selector *selector, GError **error);
