/* What must be tried on a host, rather than read from it. None of it changes a setting. */
#pragma once

#include "run/session.h"

typedef enum {
    FINDING_WORKS,
    FINDING_REMARK, /* not tried, or no hindrance to every study */
    FINDING_FAILS,
} FindingKind;

typedef struct {
    const char *subject;
    FindingKind kind;
    char *text;
} Finding;

/* Adds to the session's survey all that `doctor` and a snapshot tell. */
bool probe_complete_survey(HostSession *host, GError **error);
/* Tries what a first run would do, with a tiny guest. Finding, in the order tried. */
GPtrArray *probe_host(HostSession *host, GError **error);
