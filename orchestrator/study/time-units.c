#include "study/time-units.h"

#include "base/pattern.h"

typedef struct {
    const char *names; /* a regular expression, in lower case */
    double per_second;
    double seconds;
} TimeUnit;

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

static const TimeUnit *find_unit(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++) {
        g_autofree char *whole = g_strdup_printf("^ *(?:%s)\\.? *$", time_units[i].names);
        if (g_regex_match_simple(whole, name, 0, 0))
            return &time_units[i];
    }
    return NULL;
}

/* The compatibility form has one letter for both of Unicode's micro signs, and one space. */
static GStrv split_fraction(const char *unit)
{
    g_autofree char *plain = g_utf8_normalize(unit, -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_utf8_strdown(plain, -1);
    return g_regex_split(pattern_compiled("/|\\bper "), lower, 0);
}

double rate_unit_seconds(const char *unit)
{
    g_auto(GStrv) parts = split_fraction(unit);
    for (guint i = 1; i < g_strv_length(parts); i++) {
        const TimeUnit *time = find_unit(parts[i]);
        if (time)
            return time->seconds;
    }
    return 0;
}

double time_unit_per_second(const char *unit)
{
    g_auto(GStrv) parts = split_fraction(unit);
    const TimeUnit *time = *parts ? find_unit(*parts) : NULL;
    return time && rate_unit_seconds(unit) == 0 ? time->per_second : 0;
}
