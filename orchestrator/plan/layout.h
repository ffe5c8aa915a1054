/* Where all the guests of one configuration go. One guest is the case of one. */
#pragma once

#include "plan/placement.h"

typedef struct {
    GPtrArray *guests; /* Placement, all of one size: the measured ones, and then the neighbours */
    int measured;      /* at least one */
} Layout;

/* Refuses guests that do not fit. */
Layout *layout_new(const Topology *found, const GuestSpec *guest, const GuestLimits *limits,
                   GError **error);
/* The same on `cores`, which are layout_cores() of an earlier layout of `count` guests. */
Layout *layout_on_cores(const Topology *found, const GuestSpec *guest, const GArray *cores,
                        int count, GError **error);
void layout_free(Layout *layout);

/* Core: the first guest's, then the second's, and so on. */
GArray *layout_cores(const Layout *layout);
/* Pinning, for each guest, on those threads of its cores that are online now. */
GPtrArray *layout_pin(const Layout *layout, const CpuSet *online, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)
