/* A set of CPU numbers, and the kernel's list notation for it ("0-3,8"). */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CPUSET_CAPACITY 8192 /* the most that Linux supports on x86 */

/* A plain value: `CpuSet set = { 0 };` is empty. */
typedef struct {
    uint64_t words[CPUSET_CAPACITY / 64];
} CpuSet;

#define cpuset_foreach(cpu, set)                                                                   \
    for (int(cpu) = cpuset_next((set), 0); (cpu) >= 0; (cpu) = cpuset_next((set), (cpu) + 1))

void cpuset_add(CpuSet *set, int cpu);
void cpuset_remove(CpuSet *set, int cpu);
bool cpuset_has(const CpuSet *set, int cpu);
int cpuset_count(const CpuSet *set);
/* The lowest member that is at least `from`, or -1. */
int cpuset_next(const CpuSet *set, int from);
bool cpuset_equal(const CpuSet *first, const CpuSet *second);
bool cpuset_overlap(const CpuSet *first, const CpuSet *second);
bool cpuset_contains(const CpuSet *whole, const CpuSet *part);
CpuSet cpuset_union(const CpuSet *first, const CpuSet *second);
CpuSet cpuset_intersection(const CpuSet *first, const CpuSet *second);
CpuSet cpuset_difference(const CpuSet *first, const CpuSet *second);

bool cpuset_parse(const char *list, CpuSet *set, GError **error);
char *cpuset_format(const CpuSet *set);
