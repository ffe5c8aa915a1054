/* KVM's own count of a guest's exits and L1D flushes, over all its vCPUs. */
#pragma once

#include "guest/guest.h"
#include "store/records.h"

/* Either may be COUNTER_UNAVAILABLE. */
typedef struct {
    int64_t exits;
    int64_t flushes;
} Counters;

Counters counters_read(const Guest *guest);
Counters counters_between(Counters before, Counters after);
