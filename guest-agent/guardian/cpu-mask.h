/* Sets of CPUs, and the kernel's lists of them ("0-3,8"). */
#pragma once

#include "platform/platform.h"

/* What is no such list gives the CPUs up to its first fault. */
CpuMask mask_parse(const char *list);
void mask_format(const CpuMask *mask, Buffer *list);
/* Empty if the file cannot be read. */
CpuMask mask_read(const char *path);
CpuMask mask_online(void);

bool mask_has(const CpuMask *mask, long cpu);
bool mask_is_empty(const CpuMask *mask);
bool mask_equal(const CpuMask *first, const CpuMask *second);
bool mask_contains(const CpuMask *whole, const CpuMask *part);
CpuMask mask_intersection(const CpuMask *first, const CpuMask *second);

/*
 * Whether the kernel itself can have made `now` of `before`, when it was left only the CPUs
 * `available`. It drops the others, or gives up on the mask and allows them all.
 */
bool mask_follows_from(const CpuMask *now, const CpuMask *before, const CpuMask *available);
