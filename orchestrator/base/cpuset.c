#include "base/cpuset.h"

#include "base/error.h"

#include <string.h>

#define WORDS (CPUSET_CAPACITY / 64)

static bool in_range(int cpu)
{
    return cpu >= 0 && cpu < CPUSET_CAPACITY;
}

void cpuset_add(CpuSet *set, int cpu)
{
    g_return_if_fail(in_range(cpu));
    set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

void cpuset_remove(CpuSet *set, int cpu)
{
    if (in_range(cpu))
        set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

bool cpuset_has(const CpuSet *set, int cpu)
{
    return in_range(cpu) && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpuset_count(const CpuSet *set)
{
    int count = 0;
    for (int i = 0; i < WORDS; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

int cpuset_next(const CpuSet *set, int from)
{
    for (int cpu = MAX(from, 0); cpu < CPUSET_CAPACITY; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

bool cpuset_equal(const CpuSet *first, const CpuSet *second)
{
    return memcmp(first, second, sizeof(CpuSet)) == 0;
}

bool cpuset_overlap(const CpuSet *first, const CpuSet *second)
{
    CpuSet both = cpuset_intersection(first, second);
    return cpuset_count(&both) > 0;
}

bool cpuset_contains(const CpuSet *whole, const CpuSet *part)
{
    CpuSet outside = cpuset_difference(part, whole);
    return cpuset_count(&outside) == 0;
}

CpuSet cpuset_union(const CpuSet *first, const CpuSet *second)
{
    CpuSet result;
    for (int i = 0; i < WORDS; i++)
        result.words[i] = first->words[i] | second->words[i];
    return result;
}

CpuSet cpuset_intersection(const CpuSet *first, const CpuSet *second)
{
    CpuSet result;
    for (int i = 0; i < WORDS; i++)
        result.words[i] = first->words[i] & second->words[i];
    return result;
}

CpuSet cpuset_difference(const CpuSet *first, const CpuSet *second)
{
    CpuSet result;
    for (int i = 0; i < WORDS; i++)
        result.words[i] = first->words[i] & ~second->words[i];
    return result;
}

static bool parse_cpu(const char *text, guint64 *cpu)
{
    return g_ascii_string_to_unsigned(text, 10, 0, CPUSET_CAPACITY - 1, cpu, NULL);
}

static bool add_range(CpuSet *set, const char *range)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    guint64 first = 0;
    guint64 last = 0;
    if (!ends[0] || !parse_cpu(ends[0], &first) || !parse_cpu(ends[ends[1] ? 1 : 0], &last))
        return false;
    for (guint64 cpu = first; cpu <= last; cpu++)
        cpuset_add(set, (int)cpu);
    return first <= last;
}

bool cpuset_parse(const char *list, CpuSet *set, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(list));
    g_auto(GStrv) ranges = g_strsplit(trimmed, ",", -1);
    CpuSet result = { 0 };
    for (char **range = ranges; *range; range++)
        if (!add_range(&result, *range))
            return fail(error, "'%.60s' is not a list of CPUs such as 0-3,8", trimmed);
    *set = result;
    return true;
}

char *cpuset_format(const CpuSet *set)
{
    GString *list = g_string_new(NULL);
    for (int first = cpuset_next(set, 0); first >= 0;) {
        int last = first;
        while (cpuset_has(set, last + 1))
            last++;
        g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
        if (last > first)
            g_string_append_printf(list, "-%d", last);
        first = cpuset_next(set, last + 1);
    }
    return g_string_free(list, false);
}
