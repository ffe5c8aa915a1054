#include "base/resource.h"

#include <stdint.h>
#include <string.h>

const Resource *resource_find(const char *name)
{
    for (const Resource *resource = resources; resource->name; resource++)
        if (strcmp(resource->name, name) == 0)
            return resource;
    return NULL;
}

size_t resource_size(const Resource *resource)
{
    return (uintptr_t)resource->end - (uintptr_t)resource->data;
}
