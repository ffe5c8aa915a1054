/* Reads the counters of store/counter.h from KVM, over all of a guest's vCPUs. */
#pragma once

#include "guest/guest.h"
#include "store/counter.h"

/* With a count of 0, all are unavailable. */
typedef struct {
    size_t count;
    Counter items[MOST_COUNTERS];
} Counters;

Counters counters_read(const Guest *guest);
/* The increase of each counter that both readings have. */
Counters counters_between(const Counters *before, const Counters *after);
/* Of those that both have. */
Counters counters_add(const Counters *first, const Counters *second);
/* The list points into `counters`. */
CounterList counters_list(const Counters *counters);
