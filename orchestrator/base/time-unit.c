#include "base/time-unit.h"

#include "base/base.h"
#include "base/pattern.h"

static const TimeUnit time_units[] = {
    { "ps|psecs?|pico[- ]?sec(ond)?s?", 1e12, 1e-12 },
    { "ns|nsecs?|nanos|nano[- ]?sec(ond)?s?", 1e9, 1e-9 },
    { "(u|\u03bc)(s|secs?)|micros|micro[- ]?sec(ond)?s?", 1e6, 1e-6 },
    { "ms|msecs?|millis|milli[- ]?sec(ond)?s?", 1e3, 1e-3 },
    { "s|sec(ond)?s?", 1, 1 },
    { "m|min(ute)?s?", 1.0 / 60, 60 },
    { "h|hrs?|hours?", 1.0 / 3600, 3600 },
    { "d|days?", 1.0 / 86400, 86400 },
};

const TimeUnit *time_unit_find(const char *name)
{
    /* The compatibility form has one letter for both of Unicode's micro signs, and one space. */
    g_autofree char *plain = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_utf8_strdown(text_or(plain, ""), -1);
    for_each_row(unit, time_units) {
        g_autofree char *whole = g_strdup_printf("^ *(?:%s)\\.? *$", unit->names);
        if (pattern_matches(whole, lower))
            return unit;
    }
    return NULL;
}
