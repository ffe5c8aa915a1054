/* A guest times its own samples, so its clock must have kept pace with ours. */
#pragma once

#include "link/link.h"

/* The guest's clock read `guest_ns` at some moment between our two readings. */
typedef struct {
    int64_t asked_ns;
    int64_t guest_ns;
    int64_t answered_ns;
} ClockReading;

bool clock_read(Link *guest, ClockReading *reading, GError **error);
/* `tolerance` is a fraction of the time between the readings. */
bool clock_verify(const ClockReading *first, const ClockReading *last, double tolerance,
                  GError **error);
