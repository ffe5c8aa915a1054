/*
 * Files built into the program: everything under configs/ and the guest's recipe by their paths in
 * the source tree, and the static programs as "vmtax-agent" and "vmtax-init".
 */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    const char *data; /* followed by a NUL that `end` points to */
    const char *end;
} Resource;

/* Ends with an entry whose name is NULL. */
extern const Resource resources[];

const Resource *resource_find(const char *name);
size_t resource_size(const Resource *resource);
