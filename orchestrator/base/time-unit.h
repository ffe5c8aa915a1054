/* Units of time as people write them: "ms", "Seconds", "µs". */
#pragma once

typedef struct {
    const char *names; /* a regular expression, in lower case */
    double per_second;
    double seconds;
} TimeUnit;

/* NULL for a name that is none. */
const TimeUnit *time_unit_find(const char *name);
