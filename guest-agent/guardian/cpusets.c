#include "guardian/cpusets.h"

#include <stdio.h>
#include <string.h>

#define TOP_TIMEOUT_NS (2 * NS_PER_S)
#define TOP_POLL_MS 20

CpusetFiles cpusets_find(void)
{
    ScopedBuffer mounts = { 0 };
    platform_read_file("/proc/mounts", &mounts);
    for (char *rest = mounts.data, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *place = strsep(&line, " ");
        const char *type = strsep(&line, " ");
        const char *options = strsep(&line, " ");
        char list[1024];
        snprintf(list, sizeof list, ",%s,", options ? options : "");
        if (!strstr(list, ",cpuset,") || strcmp(type, "cgroup") != 0)
            continue;
        bool is_bare = strstr(list, ",noprefix,") != NULL;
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
    CpusetFiles files = cpusets_find();
    buffer_printf(top, "%s%s", files.top, files.is_v1 ? "" : "/cpuset");
    return files.list_name;
}

/* A level at a time, so parents come first. The kernel itself looks after the top one. */
void cpusets_list(Buffer *paths)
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

static bool read_with_parent(const char *path, Buffer *own, Buffer *parents)
{
    const char *name = strrchr(path, '/');
    ScopedBuffer parent = { 0 };
    buffer_printf(&parent, "%.*s/..%s", (int)(name - path), path, name);
    return kernel_file_read(path, own) == 0 && kernel_file_read(buffer_text(&parent), parents) == 0;
}

bool cpusets_match_parent(const char *path)
{
    ScopedBuffer own = { 0 };
    ScopedBuffer parents = { 0 };
    return read_with_parent(path, &own, &parents) && own.length > 0 &&
           buffer_is(&own, buffer_text(&parents));
}

/* One that cannot be read has gone. */
static bool widen(const char *path, Buffer *changes, Buffer *findings)
{
    ScopedBuffer before = { 0 };
    ScopedBuffer wanted = { 0 };
    ScopedBuffer after = { 0 };
    if (!read_with_parent(path, &before, &wanted) || buffer_is(&before, buffer_text(&wanted)))
        return true;
    platform_write_setting(path, buffer_text(&wanted));
    if (kernel_file_read(path, &after) != 0)
        return true;
    bool widened = buffer_is(&after, buffer_text(&wanted));
    wire_put_line(widened ? changes : findings, widened ? WIRE_LINE_CHANGE : WIRE_LINE_DIFFERENCE,
                  "%s was made with '%s' while CPUs were offline, and %s '%s' like its parent",
                  path, buffer_text(&before), widened ? "is now" : "should be",
                  buffer_text(&wanted));
    return widened;
}

bool cpusets_widen(const Buffer *child_cpusets, Buffer *changes, Buffer *findings)
{
    if (child_cpusets->length == 0)
        return true;
    /* Older kernels widen the top cpuset only some time after the CPUs come online. */
    ScopedBuffer path = { 0 };
    ScopedBuffer top = { 0 };
    ScopedBuffer online = { 0 };
    const char *name = find_v1_cpusets(&path);
    buffer_printf(&path, "/%s", name);
    int64_t deadline_ns = platform_monotonic_ns() + TOP_TIMEOUT_NS;
    while (kernel_file_read(buffer_text(&path), &top) == 0 &&
           kernel_file_read(ONLINE_CPUS_PATH, &online) == 0 &&
           !buffer_is(&top, buffer_text(&online)) && platform_monotonic_ns() < deadline_ns)
        platform_sleep_ms(TOP_POLL_MS);

    bool widened = true;
    for (WireReader list = wire_reader(child_cpusets); wire_has_more(&list);)
        widened &= widen(wire_get_text(&list), changes, findings);
    return widened;
}
