/*
 * libvirt reports the pinning and the memory that it asked for, not those that QEMU got. So all is
 * read back from /proc, while the guest is paused and again when its visit closes.
 */
#include "guest/qemu-process.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/process.h"

#define TOOL_TIMEOUT_MS (120 * 1000)
/* A vCPU has its own and its statistics', and on each of two disks a queue that has two. */
#define FILES_PER_VCPU 6
#define OTHER_FILES 128
/* A page that the kernel is moving or merging into a huge one is missing from the count. */
#define LEAST_RESIDENT_PERCENT 99

/* Distributions call it qemu-system-x86_64, qemu-kvm or kvm. */
static void add_candidates(GPtrArray *argv, GHashTable *names)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, names);
    for (gpointer path, name; g_hash_table_iter_next(&entries, &path, &name);) {
        g_autofree char *directory = g_path_get_dirname(path);
        if (g_str_has_prefix(name, "qemu") || g_str_equal(name, "kvm"))
            g_ptr_array_add(argv, g_build_filename(directory, "cmdline", NULL));
    }
}

/* From Linux 6.4 on, vhost's are threads of QEMU itself, and so are pinned with it. */
static void add_workers(GArray *workers, GHashTable *names, int pid)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, names);
    for (gpointer path, name; g_hash_table_iter_next(&entries, &path, &name);) {
        g_autofree char *owner =
            pattern_fetch("^(?:vhost-|kvm-pit/|kvm-nx-lpage-recovery-)(\\d+)$", name, 1);
        if (!owner || g_ascii_strtoll(owner, NULL, 10) != pid)
            continue;
        int worker = (int)g_ascii_strtoll((const char *)path + strlen("/proc/"), NULL, 10);
        g_array_append_val(workers, worker);
    }
}

bool qemu_find_process(Link *host, const char *domain_name, int *pid, GArray *workers,
                       GError **error)
{
    const char *patterns[] = { "/proc/[0-9]*/comm", NULL };
    g_autoptr(GHashTable) names = link_read_files(host, patterns, error);
    if (!names)
        return false;
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup("grep"));
    g_ptr_array_add(argv, g_strdup("-lsF"));
    g_ptr_array_add(argv, g_strdup_printf("guest=%s,", domain_name));
    add_candidates(argv, names);
    g_ptr_array_add(argv, NULL);

    const Command search = { .argv = (const char *const *)argv->pdata,
                             .timeout_ms = TOOL_TIMEOUT_MS };
    g_autoptr(CommandResult) found = link_run(host, &search, error);
    if (!found)
        return false;
    if (!g_str_has_prefix(found->out->str, "/proc/"))
        return fail(error,
                    "cannot see the guest's QEMU in /proc, so its pinning cannot be checked; "
                    "run vmtax as root, outside any container");
    *pid = (int)g_ascii_strtoll(found->out->str + strlen("/proc/"), NULL, 10);
    add_workers(workers, names, *pid);
    return true;
}

/* "" if the status has no such field. */
static char *status_field(const char *status, const char *name)
{
    g_autofree char *pattern = g_strconcat("^", name, ":\t(.*)$", NULL);
    char *value = pattern_capture(pattern, status);
    return value ? value : g_strdup("");
}

static bool verify_thread(const char *status, const char *role, const CpuSet *expected,
                          GError **error)
{
    g_autofree char *actual = status_field(status, "Cpus_allowed_list");
    g_autofree char *wanted = cpuset_format(expected);
    if (!g_str_equal(actual, wanted))
        return fail(error, "%s may run on CPUs %s, but was pinned to %s", role, actual, wanted);
    return true;
}

static bool keeps_to(const char *status, const CpuSet *cpus)
{
    g_autofree char *list = status_field(status, "Cpus_allowed_list");
    CpuSet allowed;
    return cpuset_parse(list, &allowed, NULL) && cpuset_contains(cpus, &allowed);
}

bool qemu_pin_workers(Link *host, const GArray *workers, const Pinning *pinning, GError **error)
{
    g_autofree char *cpus = cpuset_format(&pinning->housekeeping);
    for (guint i = 0; i < workers->len; i++) {
        g_autofree char *id = g_strdup_printf("%d", g_array_index(workers, int, i));
        g_autofree char *path = g_strdup_printf("/proc/%s/status", id);
        g_autofree char *status = link_read_file(host, path, error);
        if (!status)
            return false;
        g_autofree char *name = status_field(status, "Name");
        /* Only root may move a kernel thread. Unlike vhost's, KVM's own sleep nearly always. */
        if (keeps_to(status, &pinning->housekeeping) ||
            (link_uid(host) != 0 && !g_str_has_prefix(name, "vhost-")))
            continue;
        const char *move[] = { "taskset", "-pc", cpus, id, NULL };
        if (!link_run_tool(host, move, TOOL_TIMEOUT_MS, error))
            return fail_prefix(error, "cannot move %s off the guest's CPUs, which needs root",
                               name);
    }
    return true;
}

bool qemu_verify_threads(GHashTable *statuses, int pid, const Pinning *pinning, GError **error)
{
    g_autofree char *main_path = g_strdup_printf("/proc/%d/task/%d/status", pid, pid);
    const char *main_status = g_hash_table_lookup(statuses, main_path);
    if (!main_status)
        return fail(error, "the guest's QEMU is gone");
    if (!verify_thread(main_status, "QEMU's main thread", &pinning->housekeeping, error))
        return false;

    CpuSet seen = { 0 };
    GHashTableIter entries;
    gpointer status;
    g_hash_table_iter_init(&entries, statuses);
    while (g_hash_table_iter_next(&entries, NULL, &status)) {
        g_autofree char *name = status_field(status, "Name");
        if (g_str_has_prefix(name, "vhost-") && !keeps_to(status, &pinning->housekeeping))
            return verify_thread(status, name, &pinning->housekeeping, error);
        int vcpu = process_vcpu_of_thread(name);
        if (vcpu < 0 || vcpu >= pinning->vcpus)
            continue;
        CpuSet expected = { 0 };
        cpuset_add(&expected, pinning->host_cpu[vcpu]);
        g_autofree char *role = g_strdup_printf("vCPU %d", vcpu);
        if (!verify_thread(status, role, &expected, error))
            return false;
        cpuset_add(&seen, vcpu);
    }
    if (cpuset_count(&seen) != pinning->vcpus)
        return fail(error, "QEMU has threads for %d of %d vCPUs", cpuset_count(&seen),
                    pinning->vcpus);
    return true;
}

bool qemu_verify_pinning(Link *host, int pid, const GArray *workers, const Pinning *pinning,
                         GError **error)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(patterns, g_strdup_printf("/proc/%d/task/*/status", pid));
    for (guint i = 0; i < workers->len; i++)
        g_ptr_array_add(patterns,
                        g_strdup_printf("/proc/%d/status", g_array_index(workers, int, i)));
    g_ptr_array_add(patterns, NULL);
    g_autoptr(GHashTable) statuses =
        link_read_files(host, (const char *const *)patterns->pdata, error);
    return statuses && qemu_verify_threads(statuses, pid, pinning, error);
}

bool qemu_verify_huge_pages(Link *host, int pid, uint64_t memory_mib, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = link_read_file(host, path, error);
    g_autofree char *kib = status ? status_field(status, "HugetlbPages") : NULL;
    uint64_t mib = kib ? g_ascii_strtoull(kib, NULL, 10) / 1024 : 0;
    return status && (mib >= memory_mib ||
                      fail(error, "only %" PRIu64 " of the guest's %" PRIu64 " MiB are huge pages",
                           mib, memory_mib));
}

bool qemu_verify_open_files(Link *host, int pid, int vcpus, GError **error)
{
    g_autofree char *process = g_strdup_printf("%d", pid);
    g_autofree char *limit =
        process_read_field(host, process, "limits", "^Max open files +(\\d+)", error);
    if (!limit)
        return false;
    int needed = OTHER_FILES + FILES_PER_VCPU * vcpus;
    return g_ascii_strtoll(limit, NULL, 10) >= needed ||
           fail(error,
                "QEMU may open only %s files, and can need %d for %d vCPUs; raise max_files in "
                "libvirt's qemu.conf, or without a daemon the limit that 'ulimit -Hn' shows",
                limit, needed, vcpus);
}

bool qemu_read_memory_map(Link *host, int pid, char **numa_maps, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/numa_maps", pid);
    g_autoptr(GError) problem = NULL;
    *numa_maps = link_read_file(host, path, &problem);
    if (*numa_maps ||
        (link_uid(host) != 0 && error_is(problem, ERROR_FAILED) && !link_is_broken(host)))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

typedef struct {
    uint64_t on_node_kib;
    uint64_t elsewhere_kib;
} BoundMemory;

/* A line is "ADDRESS POLICY ... N0=PAGES N1=PAGES kernelpagesize_kB=SIZE". */
static void add_mapping(BoundMemory *memory, const char *line, int node)
{
    g_autofree char *policy = pattern_fetch("^\\S+ bind:(\\d+) ", line, 1);
    g_autofree char *size = pattern_fetch(" kernelpagesize_kB=(\\d+)", line, 1);
    if (!policy || !size || g_ascii_strtoll(policy, NULL, 10) != node)
        return;
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (char **word = words; *word; word++) {
        if (!pattern_matches("^N\\d+=\\d+$", *word))
            continue;
        char *equals = NULL;
        bool is_home = g_ascii_strtoll(*word + 1, &equals, 10) == node;
        uint64_t kib = g_ascii_strtoull(equals + 1, NULL, 10) * g_ascii_strtoull(size, NULL, 10);
        if (is_home)
            memory->on_node_kib += kib;
        else
            memory->elsewhere_kib += kib;
    }
}

bool qemu_verify_memory(const char *numa_maps, const Pinning *pinning, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(numa_maps, "\n", -1);
    for (guint i = 0; i < pinning->cells->len; i++) {
        const GuestCell *cell = &g_array_index(pinning->cells, GuestCell, i);
        BoundMemory memory = { 0 };
        for (char **line = lines; *line; line++)
            add_mapping(&memory, *line, cell->host_node);
        if (memory.elsewhere_kib > 0)
            return fail(error,
                        "%" PRIu64 " KiB of the guest's memory for NUMA node %d are on other nodes",
                        memory.elsewhere_kib, cell->host_node);
        if (memory.on_node_kib * 100 < cell->memory_mib * 1024 * LEAST_RESIDENT_PERCENT)
            return fail(error,
                        "only %" PRIu64 " of the guest's %" PRIu64
                        " MiB for NUMA node %d are bound to it and in memory",
                        memory.on_node_kib / 1024, cell->memory_mib, cell->host_node);
    }
    return true;
}
