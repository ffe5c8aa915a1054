/* Boot parameters that can be known to be mistyped before any kernel has seen them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses a value that no kernel takes, and a name that is a slip away from a known one. */
bool parameter_check_spelling(const char *parameter, GError **error);
/* Whether some kernel is known to take this very value. */
bool parameter_has_known_value(const char *parameter);
