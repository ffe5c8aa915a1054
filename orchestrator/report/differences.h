/* What sets one configuration apart from the others in a report, from the verified states. */
#pragma once

#include "report/contents.h"

/* Of the first ok visit of the run's configuration at `position`. Empty if there is none. */
VisitState *differences_load_state(const RunData *run, guint position);
/* Lines of text for the column; there may be none. */
GPtrArray *differences_describe(const Report *report, const ReportColumn *column);
/* A sentence on the QEMU, the I/O threads, the queues and vhost that all guests share, or NULL. */
char *differences_describe_shared(const Report *report);
/* Whether two states were asked for different mitigations, and their kernels show the same. */
bool differences_had_no_effect(const VisitState *first, const VisitState *second);
/* Whether two states are alike in all that a study can vary, but for the flush mode. */
bool differences_in_flushing_alone(const VisitState *first, const VisitState *second);
/* The same, but they may also differ in the host's boot parameters. */
bool differences_in_host_boot_alone(const VisitState *first, const VisitState *second);
/* What a kernel said of a mitigation. */
MitigationState differences_mitigation(const FactsRecord *facts, const Mitigation *mitigation);
/*
 * What one L1D flush took in this configuration, in ns: the time that `vm-exit` lost against the
 * configuration with the fewest flushes, for each further flush. That one must differ in nothing
 * else, and must not have cleared the CPU's buffers in place of flushing. NAN without such a one.
 */
double differences_flush_ns(const Report *report, const RunConfiguration *configuration);
/* The same by `vm-exit-refill`, so with the time to load a working set into the cache again. */
double differences_flush_refill_ns(const Report *report, const RunConfiguration *configuration);
