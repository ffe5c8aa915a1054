#include "run/closing-check.h"

#include "base/base.h"
#include "host/setting.h"

#define MOST_NEW_LINKS 2

static bool is_kept(GPtrArray *kept, const char *path)
{
    return g_ptr_array_find_with_equal_func(kept, path, g_str_equal, NULL);
}

static void compare_cpus(GString *differences, const CpuSet *first, const CpuSet *second,
                         GPtrArray *kept, const char *state)
{
    CpuSet changed = cpuset_difference(first, second);
    cpuset_foreach(cpu, &changed) {
        g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%d/online", cpu);
        if (is_kept(kept, path))
            cpuset_remove(&changed, cpu);
    }
    g_autofree char *list = cpuset_format(&changed);
    if (*list)
        g_string_append_printf(differences, "\n    CPUs %s are %s", list, state);
}

bool closing_check_compare(const Facts *found, const Facts *now, GPtrArray *kept, GError **error)
{
    g_autoptr(GString) differences = g_string_new(NULL);
    g_autoptr(GPtrArray) changed = setting_find_mismatches(&(Setting){ 0 }, found, now);
    /* A module that was loaded or removed during the run has no setting to compare. */
    for_each(const KnobMismatch, file, changed)
        if (*file->expected && *file->actual && !is_kept(kept, file->path))
            g_string_append_printf(differences, "\n    %s is '%s' and was '%s'", file->path,
                                   file->actual, file->expected);
    if (!is_kept(kept, SMT_CONTROL_PATH)) {
        const CpuSet *before = &found->topology.online;
        const CpuSet *after = &now->topology.online;
        compare_cpus(differences, before, after, kept, "offline and were online");
        compare_cpus(differences, after, before, kept, "online and were offline");
    }
    return differences->len == 0 ||
           fail_as(error, ERROR_NOT_RESTORED,
                   "the host is not as it was found:%s\nAs root, write the earlier values to those "
                   "files, or reboot",
                   differences->str);
}

bool closing_check(Link *host, const Facts *found, GPtrArray *kept, GError **error)
{
    g_autoptr(Facts) now = facts_read(host, NULL);
    g_autoptr(GError) problem = NULL;
    for (int attempt = 0; !now && attempt < MOST_NEW_LINKS; attempt++) {
        g_clear_error(&problem);
        g_autoptr(Link) link = link_open_uninterruptible(host, &problem);
        now = link ? facts_read(link, &problem) : NULL;
    }
    if (!now)
        return fail_as(error, ERROR_NOT_RESTORED,
                       "the host could not be read back, so it may not be restored: %s; run 'vmtax "
                       "doctor' and 'vmtax restore'",
                       problem->message);
    return closing_check_compare(found, now, kept, error);
}
