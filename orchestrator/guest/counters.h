/* Reads every sum that KVM keeps, over all of a guest's vCPUs. */
#pragma once

#include "guest/guest.h"
#include "store/counter.h"

/* With a count of 0, all are unavailable. */
typedef struct {
    size_t count;
    Counter items[MOST_COUNTERS];
} Counters;

Counters counters_read(const Guest *guest);
/* Its two sources: the fields of libvirt's statistics, and debugfs's files as path -> content. */
Counters counters_from_libvirt(const virTypedParameter *fields, int count, int vcpus);
Counters counters_from_debugfs(GHashTable *files);
/* Appends one for each of `exit_reasons`. `counts` has ExitCount. */
void counters_put_reasons(Counters *counters, const GArray *counts, bool is_amd);
/* Appends one, unless it has no name, is unavailable or finds no room. `name` must last. */
void counters_put(Counters *counters, const char *name, int64_t value);
/* The increase of each counter that both readings have. */
Counters counters_between(const Counters *before, const Counters *after);
/* Of those that both have. */
Counters counters_add(const Counters *first, const Counters *second);
/* The list points into `counters`. */
CounterList counters_list(const Counters *counters);
