/* What a sample took of the host, from the two readings of its load. What is not known is NAN. */
#pragma once

#include "host/load.h"

typedef struct {
    double vcpu_ns;
    double vcpu_wait_ns; /* that the vCPUs were ready to run, and had no CPU */
    double qemu_ns;      /* of its other threads; exact to a few hundredths of a second */
    double vhost_ns;     /* NAN too if it has no such thread */
    double package_uj;   /* these two are the whole host's */
    double dram_uj;
} Usage;

/* The times are summed over the first `count` of the scope's owners. */
Usage usage_between(const LoadReading *before, const LoadReading *after, const LoadScope *scope,
                    int count);
