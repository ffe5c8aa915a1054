#include "guardian/knobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* A path is the prefix, then one or more of the `middle` characters if any, then the suffix. */
static const struct {
    const char *prefix;
    const char *middle;
    const char *suffix;
    const char *values[4]; /* weakest first; none means a list of CPUs */
    const char *locked;    /* one-way, so never written, and kept if someone else does */
} knobs[KNOB_NONE] = {
    [KNOB_FLUSH] = { FLUSH_MODE_PATH, .values = { "never", "cond", "always" } },
    [KNOB_HUGE_PAGES] = { NX_HUGE_PAGES_PATH, .values = { "N", "Y" }, .locked = "never" },
    [KNOB_SMT] = { SMT_CONTROL_PATH, .values = { "on", "off" }, .locked = "forceoff" },
    [KNOB_CPU] = { "/sys/devices/system/cpu/cpu", DIGITS, "/online", .values = { "1", "0" } },
    [KNOB_IRQ] = { "/proc/irq/", DIGITS, "/smp_affinity_list" },
};

static bool is_at(Knob knob, const char *path)
{
    const char *prefix = knobs[knob].prefix;
    if (!prefix || strncmp(path, prefix, strlen(prefix)) != 0)
        return false;
    const char *rest = path + strlen(prefix);
    if (!knobs[knob].middle)
        return *rest == '\0';
    size_t middle = strspn(rest, knobs[knob].middle);
    return middle > 0 && strcmp(rest + middle, knobs[knob].suffix) == 0;
}

Knob knob_at(const char *path)
{
    for (Knob knob = 0; knob < KNOB_NONE; knob++)
        if (is_at(knob, path))
            return knob;
    /* Cpusets can be mounted anywhere, with or without a prefix to their files' names. */
    const char *name = strrchr(path, '/');
    bool is_cpuset = name && (strcmp(name, "/cpuset.cpus") == 0 || strcmp(name, "/cpus") == 0);
    return is_cpuset && path[0] == '/' && !strchr(path, '\n') ? KNOB_CPUSET : KNOB_NONE;
}

bool knob_is_settable(Knob knob)
{
    return knob <= KNOB_CPU;
}

bool knob_switches_cpus(Knob knob)
{
    return knob == KNOB_SMT || knob == KNOB_CPU;
}

static int position_of(Knob knob, const char *value)
{
    for (int i = 0; knobs[knob].values[i]; i++)
        if (strcmp(knobs[knob].values[i], value) == 0)
            return i;
    return -1;
}

bool knob_accepts(Knob knob, const char *value)
{
    if (knob == KNOB_NONE)
        return false;
    if (!knobs[knob].values[0])
        return value[strspn(value, DIGITS ",-")] == '\0';
    return position_of(knob, value) >= 0;
}

bool knob_is_stronger(Knob knob, const char *value, const char *other)
{
    /* One CPU that is offline may be what a failed change of SMT left, and protects nothing. */
    if (knob > KNOB_SMT || position_of(knob, other) < 0)
        return false;
    if (knobs[knob].locked && strcmp(value, knobs[knob].locked) == 0)
        return true;
    return position_of(knob, value) > position_of(knob, other);
}

long knob_cpu_number(const char *path)
{
    return strtol(path + strlen(knobs[KNOB_CPU].prefix), NULL, 10);
}

int knob_read(const char *path, Buffer *value)
{
    buffer_clear(value);
    int problem = platform_read_file(path, value);
    buffer_truncate(value, strcspn(buffer_text(value), "\n"));
    return problem;
}

static bool has_option(const char *options, const char *option)
{
    char list[1024], wanted[32];
    snprintf(list, sizeof list, ",%s,", options);
    snprintf(wanted, sizeof wanted, ",%s,", option);
    return strstr(list, wanted) != NULL;
}

CpusetFiles knob_find_cpusets(void)
{
    ScopedBuffer mounts = { 0 };
    platform_read_file("/proc/mounts", &mounts);
    for (char *rest = mounts.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *place = strsep(&line, " ");
        const char *type = strsep(&line, " ");
        const char *options = strsep(&line, " ");
        if (!options || strcmp(type, "cgroup") != 0 || !has_option(options, "cpuset"))
            continue;
        bool is_bare = has_option(options, "noprefix");
        CpusetFiles v1 = { .is_v1 = true,
                           .list_name = is_bare ? "cpus" : "cpuset.cpus",
                           .effective_name = is_bare ? "effective_cpus" : "cpuset.effective_cpus" };
        snprintf(v1.top, sizeof v1.top, "%s", place);
        return v1;
    }
    return (CpusetFiles){ "/sys/fs/cgroup", false, "cpuset.cpus", "cpuset.cpus.effective" };
}

/* Sets where the cgroup v1 cpusets are or would be, and returns the name of each one's list. */
static const char *find_v1_cpusets(Buffer *top)
{
    CpusetFiles files = knob_find_cpusets();
    buffer_printf(top, "%s%s", files.top, files.is_v1 ? "" : "/cpuset");
    return files.list_name;
}

int knob_read_top_cpuset(Buffer *value)
{
    ScopedBuffer path = { 0 };
    const char *name = find_v1_cpusets(&path);
    buffer_printf(&path, "/%s", name);
    return knob_read(buffer_text(&path), value);
}

/* A level at a time, so parents come first. The kernel itself looks after the top one. */
void knob_list_cpusets(Buffer *paths)
{
    ScopedBuffer level = { 0 };
    const char *name = find_v1_cpusets(&level);
    for (size_t listed = SIZE_MAX; listed != paths->length;) {
        listed = paths->length;
        ScopedBuffer pattern = { 0 };
        buffer_printf(&level, "/*");
        buffer_printf(&pattern, "%s/%s", buffer_text(&level), name);
        platform_glob(buffer_text(&pattern), paths);
    }
}

void knob_list_settings(Buffer *paths)
{
    platform_glob(FLUSH_MODE_PATH, paths);
    platform_glob(NX_HUGE_PAGES_PATH, paths);
    platform_glob(SMT_CONTROL_PATH, paths);
    platform_glob(CPU_ONLINE_PATTERN, paths);
}
