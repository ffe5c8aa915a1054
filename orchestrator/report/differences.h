/* What sets one configuration apart from the others in a report, from the verified states. */
#pragma once

#include "report/contents.h"

/* Lines of text for the comparison's configuration at `index`; there may be none. */
GPtrArray *differences_describe(const Report *report, guint index);
/* Whether two states were asked for different mitigations, and their kernels show the same. */
bool differences_had_no_effect(const json_t *first, const json_t *second);
