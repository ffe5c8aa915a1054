#include "guardian/kernel-files.h"

#include <stdlib.h>
#include <string.h>

#define CPU_ONLINE_PATTERN EACH_CPU "/online"

FileRole kernel_file_role(const char *path)
{
    KnobId id = knob_by_path(path);
    if (id == KNOB_SMT)
        return ROLE_SMT;
    if (id != KNOB_UNKNOWN)
        return knob_is_per_cpu(id) ? ROLE_CPU_KNOB : ROLE_KNOB;
    if (knob_path_matches(CPU_ONLINE_PATTERN, path))
        return ROLE_CPU_ONLINE;
    if (knob_path_matches(IRQ_AFFINITY_PATTERN, path))
        return ROLE_IRQ;
    /* Cpusets can be mounted anywhere, with or without a prefix to their files' names. */
    const char *name = strrchr(path, '/');
    bool is_cpuset = name && (strcmp(name, "/cpuset.cpus") == 0 || strcmp(name, "/cpus") == 0);
    return is_cpuset && path[0] == '/' && !strchr(path, '\n') ? ROLE_CPUSET : ROLE_NONE;
}

bool kernel_file_accepts(const char *path, const char *value)
{
    FileRole role = kernel_file_role(path);
    if (role == ROLE_CPU_ONLINE)
        return strcmp(value, "0") == 0 || strcmp(value, "1") == 0;
    if (role == ROLE_CPUSET || role == ROLE_IRQ)
        return value[strspn(value, "0123456789,-")] == '\0';
    return role != ROLE_NONE && knob_parse(knob_by_path(path), value) != KNOB_AS_FOUND;
}

bool kernel_file_is_stronger(const char *path, const char *value, const char *other)
{
    /* One CPU that is offline may be what a failed change of SMT left, and protects nothing. */
    KnobId id = knob_by_path(path);
    if (id == KNOB_UNKNOWN || knob_parse(id, other) == KNOB_AS_FOUND)
        return false;
    if (knob_table[id].locked && strcmp(value, knob_table[id].locked) == 0)
        return true;
    return knob_is_weaker(id, knob_parse(id, other), knob_parse(id, value));
}

long kernel_file_cpu(const char *path)
{
    return strtol(path + strcspn(EACH_CPU, "["), NULL, 10);
}

int kernel_file_read(const char *path, Buffer *value)
{
    buffer_clear(value);
    int problem = platform_read_file(path, value);
    KnobId id = knob_by_path(path);
    if (value->data && id != KNOB_UNKNOWN && knob_table[id].kind == KNOB_BRACKETED_CHOICE)
        knob_keep_chosen(value->data);
    buffer_truncate(value, strcspn(buffer_text(value), "\n"));
    return problem;
}

bool kernel_file_holds(const char *path, const char *value)
{
    ScopedBuffer now = { 0 };
    return kernel_file_read(path, &now) == 0 && buffer_is(&now, value);
}

void kernel_file_list_settable(Buffer *paths)
{
    knob_foreach(id)
        platform_glob(knob_table[id].path, paths);
    platform_glob(CPU_ONLINE_PATTERN, paths);
}

void kernel_file_list_watched(Buffer *paths)
{
    knob_foreach(id)
        if (!knob_table[id].is_retuned)
            platform_glob(knob_table[id].path, paths);
    platform_glob(CPU_ONLINE_PATTERN, paths);
}
