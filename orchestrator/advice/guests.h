/* What the CPU models of a host's defined guests hide from them. */
#pragma once

#include "guest/viewer.h"

typedef struct {
    const char *name;      /* libvirt's */
    const char *host_flag; /* in /proc/cpuinfo, where the host could give it */
    const char *same;      /* libvirt's other names for what serves as well; may be NULL */
    const char *effect;    /* of lacking it */
} CpuFeature;

typedef struct {
    char *name;
    char *model;
    GPtrArray *hidden; /* CpuFeature */
} GuestCpu;

/* GuestCpu, for each KVM domain, whether it runs or not. */
GPtrArray *guests_examine(Viewer *viewer, const Facts *host, GError **error);
