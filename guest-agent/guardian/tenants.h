/* Watching for virtual machines that are not the run's own. */
#pragma once

#include "platform/platform.h"

typedef struct {
    Stream news;
    int64_t next_look_ns; /* when tenants_look() is due */
    int looks_left;
} Tenants;

Tenants tenants_watch(void);
/* To be called when `news` is ready. */
void tenants_take_news(Tenants *tenants);
/* As tenants_find(), and sets the time of the next look. */
bool tenants_look(Tenants *tenants, const char *own_prefix, Buffer *description);
/* Describes a VM whose name does not start with `own_prefix`; if that is empty, any VM. */
bool tenants_find(const char *own_prefix, Buffer *description);
