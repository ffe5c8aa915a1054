#include "watch/reading.h"

#include "base/base.h"

#include <math.h>

const char *const route_names[] = { [ROUTE_LIBVIRT] = "libvirt", [ROUTE_DEBUGFS] = "debugfs" };

VmReading *vm_reading_new(const char *name, const char *identity)
{
    VmReading *reading = g_new(VmReading, 1);
    *reading = (VmReading){
        .name = text_one_line(name),
        .identity = g_strdup(identity),
        .time_us = g_get_monotonic_time(),
        .cpu_s = NAN,
    };
    for (Event event = 0; event < EVENT_KINDS; event++)
        reading->counts[event] = NAN;
    return reading;
}

void vm_reading_free(VmReading *reading)
{
    g_free(reading->name);
    g_free(reading->identity);
    g_free(reading);
}

bool vm_is_chosen(const char *const *names, const char *name)
{
    return !names[0] || g_strv_contains(names, name);
}
