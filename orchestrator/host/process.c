#include "host/process.h"

#include "base/base.h"
#include "base/pattern.h"

#include <math.h>

#define TICKS_PER_S 100.0 /* USER_HZ on x86 */
/* The name in parentheses may hold anything. The two times are the 14th field and the 15th. */
#define CPU_TIME_PATTERN "(?s)^.*\\) (?:\\S+ ){11}(\\d+ \\d+) "

char *process_read_field(Link *host, const char *process, const char *file, const char *pattern,
                         GError **error)
{
    g_autofree char *path = g_build_filename("/proc", process, file, NULL);
    g_autofree char *content = link_read_file(host, path, error);
    if (!content)
        return NULL;
    char *field = pattern_capture(pattern, content);
    if (!field)
        fail(error, "cannot make sense of %s", path);
    return field;
}

int process_vcpu_of_thread(const char *name)
{
    if (!g_str_has_prefix(name, "CPU "))
        return -1;
    char *end = NULL;
    gint64 vcpu = g_ascii_strtoll(name + strlen("CPU "), &end, 10);
    return *end == '/' && vcpu < CPUSET_CAPACITY ? (int)vcpu : -1;
}

double process_cpu_seconds(const char *stat)
{
    g_autofree char *both = pattern_fetch(CPU_TIME_PATTERN, stat, 1);
    if (!both)
        return NAN;
    char *second = NULL;
    double user = g_ascii_strtod(both, &second);
    return (user + g_ascii_strtod(second, NULL)) / TICKS_PER_S;
}
