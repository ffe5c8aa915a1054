#include "run/closing-check.h"

#include "base/error.h"

#define MOST_NEW_LINKS 2

static bool is_kept(GPtrArray *kept, const char *path)
{
    return g_ptr_array_find_with_equal_func(kept, path, g_str_equal, NULL);
}

/* A module that was loaded or removed during the run has no setting to compare. */
static void compare_file(GString *differences, const Facts *found, const Facts *now,
                         GPtrArray *kept, const char *path)
{
    g_autofree char *before = facts_line(found, path);
    g_autofree char *after = facts_line(now, path);
    if (*before && *after && !g_str_equal(before, after) && !is_kept(kept, path))
        g_string_append_printf(differences, "\n    %s is '%s' and was '%s'", path, after, before);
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
    compare_file(differences, found, now, kept, FLUSH_MODE_PATH);
    compare_file(differences, found, now, kept, NX_HUGE_PAGES_PATH);
    compare_file(differences, found, now, kept, SMT_CONTROL_PATH);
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
