/* What the guest and the host had in common in a run, and what still differed. */
#pragma once

#include "report/contents.h"

void places_write(const Report *report, GString *out);
/* [{"aspect", "name", "same", "guest": [], "host": []}]; empty unless both places have samples. */
json_t *places_json(const Report *report);
