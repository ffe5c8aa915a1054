/* A trial of what a first run would do, with a tiny guest. It changes no setting. */
#pragma once

#include "guest/hypervisor.h"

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

/* Finding, in the order tried. `hypervisor` is NULL where there is none to be had. */
GPtrArray *probe_host(Link *host, Hypervisor *hypervisor, GError **error);
