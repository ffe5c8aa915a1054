/*
 * Core scheduling, by a cookie that all threads of one guest's QEMU have. A cookie ends with its
 * process, so there is nothing to journal.
 */
#pragma once

#include "host/facts.h"
#include "link/link.h"
#include "study/study.h"

/* Adds to the survey whether this kernel can do it. */
bool core_scheduling_survey(Link *host, Facts *found, GError **error);
/*
 * Refuses a study that asks for it in vain, unless the kernel lacks it and the configurations that
 * ask are optional. Those are then dropped, and `omissions` gets a sentence. `host` may be NULL.
 */
bool core_scheduling_fit(Study *study, Link *host, Facts *found, GPtrArray *omissions,
                         GError **error);

bool core_scheduling_tag(Link *host, int pid, GError **error);
/* The cookie of all of a process's threads, or 0 for none. Fails if they have several. */
bool core_scheduling_read(Link *host, int pid, uint64_t *cookie, GError **error);
/* The same from what the agent has printed. */
bool core_scheduling_parse(const char *lines, uint64_t *cookie, GError **error);
