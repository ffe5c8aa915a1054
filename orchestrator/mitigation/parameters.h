/* Boot parameters, as far as they switch mitigations. In a name, '-' is the same as '_'. */
#pragma once

#include "mitigation/table.h"

#define ALL_OFF_PARAMETER "mitigations=off"
#define DEFAULT_PARAMETER "mitigations=auto"

#define vector_foreach(vector)                                                                     \
    for (Vector vector = VECTOR_USER_KERNEL; (vector) <= VECTOR_CROSS_THREAD; (vector) <<= 1)

/* What comes before the '=', spelt with '_'. */
char *parameter_name(const char *parameter);
/* What follows the '='; "" if nothing does. It points into `parameter`. */
const char *parameter_value(const char *parameter);
/* The whole word, with its name spelt with '_'. */
char *parameter_normalize(const char *parameter);
/* The mitigation that it switches, or NULL. */
const Mitigation *parameter_mitigation(const char *parameter);
bool parameter_turns_off(const char *parameter);
/* For a normalized word that asks for one variant: a pattern for the kernel's line. Else NULL. */
const char *parameter_variant_pattern(const char *parameter);
/* The parameter to turn it off with; NULL if there is none. */
char *mitigation_off_parameter(const Mitigation *mitigation);
/* Refuses a value that no kernel takes, and a name that is a slip away from a known one. */
bool parameter_check_spelling(const char *parameter, GError **error);
/* Whether some kernel is known to take this very value. */
bool parameter_has_known_value(const char *parameter);

/* Those that a word with a list of vectors drops. Any other word, mitigations=off too, has none. */
Vectors vectors_dropped_by(const char *word);
/* The same for all these words: a later one brings none back. */
Vectors vectors_dropped(const char *const *words);
/* "attacks by guests on the host and by guests on each other" */
char *vectors_describe(Vectors vectors);
/* "guest_host" */
const char *vector_name(Vector vector);
/* `oldest` is such as "6.11". */
bool kernel_is_at_least(const char *release, const char *oldest);
/* By the release alone. A distribution may have brought them to an older kernel. */
bool kernel_has_vectors(const char *release);

/* The last of them that switches this mitigation, or NULL. */
const char *parameters_find(const char *const *parameters, const Mitigation *mitigation);
/* The mitigations= word that turns it off, with all the others or by its vectors; or NULL. */
const char *parameters_find_global_off(const char *const *parameters, const Mitigation *mitigation);
/* Whether they ask for it to be off: by name, by what takes it along, or by mitigations=. */
bool parameters_turn_off(const char *const *parameters, const Mitigation *mitigation);
/* The same, or some kernels turn it off under them without being asked to. */
bool parameters_may_turn_off(const char *const *parameters, const Mitigation *mitigation);
/* A copy, with the rest of each group of which they turn one member off. */
GStrv parameters_complete(const char *const *parameters);
/* Whether `word`, already on a command line, could override one of them or blur its cost. */
bool parameters_conflict(const char *const *parameters, const char *word);
bool parameters_turn_smt_off(const char *const *parameters);
