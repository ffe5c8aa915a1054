/* Says where in a command's output something is: by a regular expression or by a JSON path. */
#pragma once

#include "base/base.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

typedef enum {
    STREAM_BOTH,
    STREAM_STDOUT,
    STREAM_STDERR,
} Stream;

typedef enum {
    PATH_KEY,
    PATH_INDEX,
    PATH_EVERY, /* each element of an array */
    PATH_OR,    /* ends one path and starts the next */
} PathStepKind;

typedef struct {
    PathStepKind kind;
    char *key;
    size_t index;
} PathStep;

typedef struct {
    char *text; /* the pattern or the path as written */
    Stream stream;
    pcre2_code *pattern;  /* either this, */
    GArray *path;         /* or this: PathStep */
    uint32_t group_count; /* of the pattern */
} Selector;

/* ^ and $ match at each line. */
Selector *selector_new_pattern(const char *text, Stream stream, GError **error);
/* As in: jobs[0].read.iops, jobs[*].error, ["a key"].b, read.iops|write.iops */
Selector *selector_new_json(const char *text, Stream stream, GError **error);
void selector_free(Selector *selector);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selector, selector_free)
