/*
 * Attack vectors. From Linux 6.17, a word such as mitigations=auto,no_guest_host drops some, and a
 * mitigation goes once all of its vectors have. An older kernel ignores such a word whole.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    VECTOR_USER_KERNEL = 1 << 0,
    VECTOR_USER_USER = 1 << 1,
    VECTOR_GUEST_HOST = 1 << 2,
    VECTOR_GUEST_GUEST = 1 << 3,
    VECTOR_CROSS_THREAD = 1 << 4,
} Vector;

/* A set of them. */
typedef unsigned Vectors;

/* Those that a word with a list of vectors drops. Any other word, mitigations=off too, has none. */
Vectors vectors_dropped_by(const char *word);
/* The same for all these words: a later one brings none back. */
Vectors vectors_dropped(const char *const *words);
/* "attacks by guests on the host and by guests on each other" */
char *vectors_describe(Vectors vectors);
/* By the release alone. A distribution may have brought them to an older kernel. */
bool kernel_has_vectors(const char *release);
