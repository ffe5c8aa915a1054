/* What the guest and the host had in common in a run, and what still differed. */
#pragma once

#include "report/contents.h"

typedef struct {
    const char *key;                   /* its kind, for scripts */
    const char *name;                  /* of the vulnerability or the workload; else NULL */
    char *label;                       /* for people */
    GPtrArray *values[PLACE_HOST + 1]; /* char: by place, each that was seen, once */
    char *joined[PLACE_HOST + 1];      /* the same, with "or" between them */
    bool is_mitigation;
    bool is_same;
} PlaceAspect;

/* PlaceAspect: those that are known of both places, so none unless both have samples. */
GPtrArray *places_compare(const Report *report);
