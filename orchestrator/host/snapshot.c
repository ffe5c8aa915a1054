/*
 * A snapshot is the survey's files as text: a path, a tab and one line of that file. What names a
 * machine, a disk or an address is left out. What a snapshot lacks is unknown, and is said to be.
 */
#include "host/snapshot.h"

#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "host/boot-line.h"
#include "host/survey.h"
#include "mitigation/parameters.h"

#define LIMIT_MIB 16
#define NAME_PATTERN "^(/\\S+|[a-z]+(\\.[-\\w]+)+)$"
/* Others name disks, addresses and keys. These bear on performance, and name nothing. */
#define PUBLIC_PARAMETERS                                                                          \
    "^(mitigations|isolcpus|nohz|nohz_full|rcu_nocbs|irqaffinity|maxcpus|nr_cpus|numa|"            \
    "numa_balancing|hugepages|hugepagesz|default_hugepagesz|transparent_hugepage|idle|iommu|"      \
    "intel_iommu|amd_iommu|intel_pstate|amd_pstate|clocksource|tsc|lockdown|nopcid|"               \
    "(kvm|kvm_intel|kvm_amd|intel_idle|processor|cpuidle|cpufreq)\\.\\w+)$"

static const struct {
    const char *prefix; /* of a path or a name */
    const char *subject;
    bool can_refuse; /* its absence can make a study look impossible */
} expected[] = {
    { "/proc/cpuinfo", "the CPU's model and flags", true },
    { "/proc/meminfo", "the memory", true },
    { "/proc/cmdline", "the kernel's command line", false },
    { "/proc/sys/kernel/osrelease", "the kernel's release", false },
    { CPU_DIRECTORY "/vulnerabilities/", "the vulnerabilities", true },
    { CPU_DIRECTORY "/smt/", "the state of SMT", true },
    { ISOLATED_CPUS_PATH, "the isolated CPUs", false },
    { SURVEY_OWN_CPUS, "the cpusets", false },
    { SURVEY_MOST_VCPUS, "libvirt's limit on vCPUs", false },
    { SURVEY_SANDBOX, "whether place host has a sandbox", false },
    { SURVEY_BOOT_PREFIX, "the ways to reboot", false },
};

/* NULL for a file that is left out. */
static char *keep_public(const char *path, const char *content)
{
    if (g_strv_contains(facts_identifying_paths, path))
        return NULL;
    if (g_str_equal(path, "/proc/cmdline")) {
        g_auto(GStrv) words = boot_line_kernel_words(content);
        GString *kept = g_string_new(NULL);
        for_each_text(word, words) {
            g_autofree char *name = parameter_name(word);
            if (parameter_mitigation(word) || pattern_matches(PUBLIC_PARAMETERS, name))
                text_append_item(kept, " ", "%s", word);
        }
        return g_string_free(kept, false);
    }
    /* Only the first CPU's block is ever read. */
    const char *end = g_str_equal(path, "/proc/cpuinfo") ? strstr(content, "\n\n") : NULL;
    return text_printable(content, end ? end - content : -1);
}

GString *snapshot_format(const Facts *found)
{
    GString *text = g_string_new("# A host as vmtax " VMTAX_VERSION
                                 " reads it, for 'vmtax plan STUDY --snapshot FILE'.\n");
    g_autoptr(GList) paths =
        g_list_sort(g_hash_table_get_keys(found->files), (GCompareFunc)strverscmp);
    for (const GList *path = paths; path; path = path->next) {
        g_autofree char *content = keep_public(path->data, survey_get(found, path->data));
        for (char *rest = content; rest;)
            g_string_append_printf(text, "%s\t%s\n", (const char *)path->data, strsep(&rest, "\n"));
    }
    return text;
}

GHashTable *snapshot_parse(const char *name, const char *text, GError **error)
{
    /* Path -> its lines. Both point into `copy`. */
    g_autoptr(GHashTable) contents =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *copy = g_strdup(text);
    char *rest = copy;
    for (int number = 1; rest; number++) {
        char *line = strsep(&rest, "\n");
        g_strstrip(line);
        if (!*line || *line == '#')
            continue;
        /* Mail and editors turn the tab into spaces, and drop it where nothing follows. */
        size_t length = strcspn(line, " \t");
        char *value = line + length + strspn(line + length, " \t");
        line[length] = '\0';
        if (!pattern_matches(NAME_PATTERN, line))
            return null_after(
                refuse(error,
                       "%s:%d: expected a path, a tab and a line of that file, as 'vmtax snapshot' "
                       "writes them",
                       name, number));
        if (!g_hash_table_contains(contents, line))
            g_hash_table_insert(contents, line, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(contents, line), value);
    }

    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    table_foreach(path, lines, contents) {
        g_ptr_array_add(lines, NULL);
        g_hash_table_insert(files, g_strdup(path),
                            g_strjoinv("\n", (GStrv)((GPtrArray *)lines)->pdata));
    }
    return files;
}

/* A CPU without its siblings would pass for a core of its own, and the plan would be wrong. */
static bool check_whole(GHashTable *files, GError **error)
{
    const char *list = g_hash_table_lookup(files, CPU_DIRECTORY "/online");
    if (!list)
        return fail(error, "it has no line for " CPU_DIRECTORY "/online");
    if (strchr(list, '\n'))
        return fail(error, "it has several lines for " CPU_DIRECTORY "/online, so several hosts");
    CpuSet online;
    if (!sysfs_read_cpus(files, CPU_DIRECTORY "/online", &online, error))
        return false;
    cpuset_foreach(cpu, &online) {
        g_autofree char *path =
            g_strdup_printf(CPU_DIRECTORY "/cpu%d/topology/thread_siblings_list", cpu);
        if (!g_hash_table_contains(files, path))
            return fail(error, "it has no line for %s", path);
    }
    const char *limit = g_hash_table_lookup(files, SURVEY_MOST_VCPUS);
    return !limit || g_ascii_string_to_unsigned(limit, 10, 1, G_MAXINT, NULL, NULL) ||
           fail(error, "its " SURVEY_MOST_VCPUS " is no whole number above 0");
}

Facts *snapshot_load(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = source_read(path, LIMIT_MIB, error);
    g_autofree char *text = bytes ? source_decode(path, bytes, error) : NULL;
    g_autoptr(GHashTable) files = text ? snapshot_parse(path, text, error) : NULL;
    if (!files)
        return NULL;
    g_autoptr(GError) problem = NULL;
    Facts *found = check_whole(files, &problem) ? facts_from_files(files, &problem) : NULL;
    if (!found)
        return null_after(
            refuse(error, "%s is no whole snapshot: %s; make one with 'vmtax snapshot -o FILE'",
                   path, problem->message));
    g_autofree char *name = g_path_get_basename(path);
    g_free(found->name);
    found->name = text_one_line(name);
    found->is_snapshot = true;
    return found;
}

static char *name_gaps(const Facts *found, bool only_refusing)
{
    g_autoptr(GString) gaps = g_string_new(NULL);
    for_each_row(part, expected) {
        bool is_gap = found->is_snapshot && (part->can_refuse || !only_refusing);
        table_foreach(path, text, found->files)
            is_gap &= !g_str_has_prefix(path, part->prefix);
        if (is_gap)
            text_append_item(gaps, ", ", "%s", part->subject);
    }
    return gaps->len ? g_strdup(gaps->str) : NULL;
}

char *snapshot_name_gaps(const Facts *found)
{
    return name_gaps(found, false);
}

void snapshot_explain_refusal(const Facts *found, GError **error)
{
    g_autofree char *gaps = name_gaps(found, true);
    if (gaps)
        fail_prefix(error,
                    "the snapshot lacks %s, so it is unknown whether the host itself can run this; "
                    "on a host that lacked the same",
                    gaps);
}
