#include "guardian/cpu-mask.h"

#include "guardian/kernel-files.h"

#include <stdlib.h>
#include <string.h>

CpuMask mask_parse(const char *list)
{
    CpuMask mask = { 0 };
    while (*list >= '0' && *list <= '9') {
        char *end = NULL;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < PLATFORM_MOST_CPUS; cpu++)
            mask.words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
        list = *end == ',' ? end + 1 : end;
    }
    return mask;
}

void mask_format(const CpuMask *mask, Buffer *list)
{
    const char *separator = "";
    for (long first = 0; first < PLATFORM_MOST_CPUS; first++) {
        if (first % 64 == 0 && !mask->words[first / 64]) {
            first += 63;
            continue;
        }
        if (!mask_has(mask, first))
            continue;
        long last = first;
        while (mask_has(mask, last + 1))
            last++;
        buffer_printf(list, "%s%ld", separator, first);
        if (last > first)
            buffer_printf(list, "-%ld", last);
        separator = ",";
        first = last;
    }
}

CpuMask mask_read(const char *path)
{
    ScopedBuffer list = { 0 };
    kernel_file_read(path, &list);
    return mask_parse(buffer_text(&list));
}

CpuMask mask_online(void)
{
    return mask_read(ONLINE_CPUS_PATH);
}

bool mask_has(const CpuMask *mask, long cpu)
{
    return cpu >= 0 && cpu < PLATFORM_MOST_CPUS && (mask->words[cpu / 64] >> (cpu % 64) & 1);
}

bool mask_is_empty(const CpuMask *mask)
{
    return mask_equal(mask, &(CpuMask){ 0 });
}

bool mask_equal(const CpuMask *first, const CpuMask *second)
{
    return memcmp(first, second, sizeof *first) == 0;
}

bool mask_contains(const CpuMask *whole, const CpuMask *part)
{
    CpuMask both = mask_intersection(whole, part);
    return mask_equal(&both, part);
}

CpuMask mask_intersection(const CpuMask *first, const CpuMask *second)
{
    CpuMask both;
    for (int i = 0; i < PLATFORM_MOST_CPUS / 64; i++)
        both.words[i] = first->words[i] & second->words[i];
    return both;
}

bool mask_follows_from(const CpuMask *now, const CpuMask *before, const CpuMask *available)
{
    CpuMask left_now = mask_intersection(now, available);
    CpuMask left_before = mask_intersection(before, available);
    return mask_equal(&left_now, available) ||
           (mask_equal(&left_now, &left_before) && mask_contains(before, now));
}
