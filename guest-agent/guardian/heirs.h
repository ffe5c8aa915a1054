/*
 * A cgroup v1 cpuset that is made while CPUs are away copies its parent's shrunken list, and the
 * kernel never widens it. Such an heir is in no journal, and is known by that equal list.
 */
#pragma once

#include "guardian/journal.h"

/* Whether the cpuset at `path` has CPUs, and the same ones as its parent. */
bool heir_matches_parent(const char *path);
/* Appends their paths as wire texts, parents first. To be called before the CPUs return. */
void heirs_find(const Journal *journal, Buffer *heirs);
/* Gives each its parent's list, with lines of an account as replay() adds. False if one differs. */
bool heirs_widen(const Buffer *heirs, Buffer *changes, Buffer *findings);
