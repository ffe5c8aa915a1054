/* The ways to boot another command line once. A function that fails says why in `why`. */
#pragma once

#include "boot/record.h"

typedef struct {
    const char *name;
    const char *verb; /* for systemctl */
    /* Adds to a new record what `disarm` will need. May be NULL. */
    void (*survey)(BootRecord *record);
    /* `entry` is what the orchestrator composed for this method, and ends with NULL. */
    bool (*arm)(const BootRecord *record, const char *const *entry, Buffer *why);
    /* Removes what `arm` left, in this boot or an earlier one, and nothing else. */
    bool (*disarm)(const BootRecord *record, Buffer *why);
} BootMethod;

/* Appends to `why`, and is false. */
#define boot_fail(why, ...) (buffer_printf(why, __VA_ARGS__), false)

const BootMethod *boot_method_find(const char *name);
bool boot_run_tool(const char *const *argv, Buffer *why);
/* Turns an errno value into a result, with the action and the path in `why`. */
bool boot_check(int problem, const char *action, const char *path, Buffer *why);
