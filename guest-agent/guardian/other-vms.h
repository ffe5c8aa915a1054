/* Watching for virtual machines that are not the run's own. */
#pragma once

#include "platform/platform.h"

typedef struct {
    Stream news;
    int64_t next_look_ns; /* when other_vms_look() is due */
    int looks_left;
} VmWatch;

VmWatch other_vms_watch(void);
/* To be called when `news` is ready. */
void other_vms_take_news(VmWatch *watch);
/* As other_vms_find(), and sets the time of the next look. */
bool other_vms_look(VmWatch *watch, const char *own_prefix, Buffer *description);
/* Describes a VM whose name does not start with `own_prefix`; if that is empty, any VM. */
bool other_vms_find(const char *own_prefix, Buffer *description);
