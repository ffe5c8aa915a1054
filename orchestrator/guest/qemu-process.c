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
/* A pair of queues has the tap's and vhost's, and three events in each direction. */
#define FILES_PER_TAP_QUEUE 8
#define FILES_PER_IO_THREAD 4
#define OTHER_FILES 128
/* A page that the kernel is moving or merging into a huge one is missing from the count. */
#define LEAST_RESIDENT_PERCENT 99

static int pid_of_path(const char *path)
{
    return (int)g_ascii_strtoll(path + strlen("/proc/"), NULL, 10);
}

/*
 * A pattern for the names of the kernel's threads that must leave the guest's CPUs, which captures
 * their QEMU's id, or NULL. Only root may move them. Anyone else can do without, except for those
 * of a card on vhost, since the others sleep nearly always.
 */
static const char *worker_pattern(Link *host, const DomainSpec *domain)
{
    if (link_uid(host) == 0)
        return "^(?:vhost-|kvm-pit/|kvm-nx-lpage-recovery-)(\\d+)$";
    return domain->tap || domain->network_mac ? "^vhost-(\\d+)$" : NULL;
}

bool qemu_find_process(Link *host, const DomainSpec *domain, int *pid, GArray *workers,
                       GError **error)
{
    const char *patterns[] = { "/proc/[0-9]*/comm", NULL };
    g_autoptr(GHashTable) names = link_read_files(host, patterns, error);
    if (!names)
        return false;
    /* The program may have any name, so it is known by a whole argument that libvirt gives it. */
    const char *argv[] = { "sh", "-c", "grep -lsz \"^guest=$0,\" /proc/[0-9]*/cmdline",
                           domain->name, NULL };
    const Command search = { argv, .timeout_ms = TOOL_TIMEOUT_MS };
    g_autoptr(CommandResult) found = link_run(host, &search, error);
    if (!found)
        return false;
    if (!g_str_has_prefix(found->out->str, "/proc/"))
        return fail(error,
                    "cannot see the guest's QEMU in /proc, so its pinning cannot be checked; "
                    "run vmtax as root, outside any container");
    *pid = pid_of_path(found->out->str);

    /* From Linux 6.4 on, vhost's are threads of QEMU itself, and so are pinned with it. */
    const char *pattern = worker_pattern(host, domain);
    table_foreach(path, name, names) {
        g_autofree char *owner = pattern ? pattern_fetch(pattern, name, 1) : NULL;
        int worker = pid_of_path(path);
        if (owner && g_ascii_strtoll(owner, NULL, 10) == *pid)
            g_array_append_val(workers, worker);
    }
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
    return g_str_equal(actual, wanted) ||
           fail(error, "%s may run on CPUs %s, but was pinned to %s", role, actual, wanted);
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
    for_each_struct(const int, worker, workers) {
        g_autofree char *id = g_strdup_printf("%d", *worker);
        g_autofree char *path = g_strdup_printf("/proc/%s/status", id);
        g_autofree char *status = link_read_file(host, path, error);
        if (!status)
            return false;
        g_autofree char *name = status_field(status, "Name");
        if (keeps_to(status, &pinning->housekeeping))
            continue;
        const char *move[] = { "taskset", "-pc", cpus, id, NULL };
        if (!link_run_tool(host, move, TOOL_TIMEOUT_MS, error))
            return fail_prefix(error, "cannot move %s off the guest's CPUs, which needs root",
                               name);
    }
    return true;
}

/* Each is called "IO iothread" and its number. A thread that one starts may have its name too. */
bool qemu_verify_io_threads(GHashTable *statuses, int count, const Pinning *pinning, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    table_foreach(path, status, statuses) {
        g_autofree char *name = status_field(status, "Name");
        if (!g_str_has_prefix(name, "IO iothread"))
            continue;
        g_autofree char *role = g_strconcat("I/O thread ", name + strlen("IO iothread"), NULL);
        if (!verify_thread(status, role, &pinning->housekeeping, error))
            return false;
        g_hash_table_add(seen, g_steal_pointer(&name));
    }
    return (int)g_hash_table_size(seen) == count ||
           fail(error, "QEMU has %u of %d I/O threads", g_hash_table_size(seen), count);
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
    table_foreach(path, status, statuses) {
        g_autofree char *name = status_field(status, "Name");
        if (g_str_has_prefix(name, "vhost-") && !keeps_to(status, &pinning->housekeeping))
            return verify_thread(status, name, &pinning->housekeeping, error);
        int vcpu = process_vcpu_of_thread(name);
        if (vcpu < 0 || vcpu >= pinning->vcpus)
            continue;
        CpuSet expected = pinning_allowed_cpus(pinning, vcpu);
        g_autofree char *role = g_strdup_printf("vCPU %d", vcpu);
        if (!verify_thread(status, role, &expected, error))
            return false;
        cpuset_add(&seen, vcpu);
    }
    return cpuset_count(&seen) == pinning->vcpus ||
           fail(error, "QEMU has threads for %d of %d vCPUs", cpuset_count(&seen), pinning->vcpus);
}

static GHashTable *read_statuses(Link *host, int pid, const GArray *workers, GError **error)
{
    GPtrArray *list = texts_new();
    texts_add(list, "/proc/%d/task/*/status", pid);
    for_each_struct(const int, worker, workers)
        texts_add(list, "/proc/%d/status", *worker);
    g_auto(GStrv) patterns = texts_end(list);
    return link_read_files(host, TEXTS(patterns), error);
}

bool qemu_pin_other_threads(Link *host, int pid, const GArray *workers, const Pinning *pinning,
                            GError **error)
{
    g_autoptr(GHashTable) statuses = read_statuses(host, pid, workers, error);
    if (!statuses)
        return false;
    /* A thread of QEMU's pool may end at any moment. */
    GPtrArray *words = texts_new();
    texts_add(words, "sh");
    texts_add(words, "-c");
    texts_add(words, "for id; do taskset -pc $0 $id || [ ! -e /proc/$id ] || exit; done");
    g_ptr_array_add(words, cpuset_format(&pinning->housekeeping));
    guint fixed = words->len;
    table_foreach(path, status, statuses) {
        g_autofree char *name = status_field(status, "Name");
        if (process_vcpu_of_thread(name) < 0 &&
            !verify_thread(status, name, &pinning->housekeeping, NULL))
            g_ptr_array_add(words, status_field(status, "Pid"));
    }
    bool has_any = words->len > fixed;
    g_auto(GStrv) argv = texts_end(words);
    return !has_any || link_run_tool(host, TEXTS(argv), TOOL_TIMEOUT_MS, error) ||
           fail_prefix(error, "cannot move QEMU's threads");
}

bool qemu_verify_pinning(Link *host, int pid, const GArray *workers, const DomainSpec *domain,
                         GError **error)
{
    g_autoptr(GHashTable) statuses = read_statuses(host, pid, workers, error);
    return statuses && qemu_verify_threads(statuses, pid, domain->pinning, error) &&
           qemu_verify_io_threads(statuses, domain_io_threads(domain), domain->pinning, error);
}

bool qemu_count_vhost_threads(Link *host, int pid, const GArray *workers, int *count,
                              GError **error)
{
    g_autoptr(GHashTable) statuses = read_statuses(host, pid, workers, error);
    if (!statuses)
        return false;
    *count = 0;
    table_foreach(path, status, statuses)
        *count += pattern_matches("(?m)^Name:\\tvhost-\\d+$", status);
    return true;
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

bool qemu_verify_open_files(Link *host, int pid, const DomainSpec *domain, GError **error)
{
    g_autofree char *process = g_strdup_printf("%d", pid);
    g_autofree char *limit =
        process_read_field(host, process, "limits", "^Max open files +(\\d+)", error);
    if (!limit)
        return false;
    int vcpus = domain->pinning->vcpus;
    int pairs = domain_tap_queues(domain) + domain_network_queues(domain);
    int needed = OTHER_FILES + FILES_PER_VCPU * vcpus + FILES_PER_TAP_QUEUE * pairs +
                 FILES_PER_IO_THREAD * domain_io_threads(domain);
    return g_ascii_strtoll(limit, NULL, 10) >= needed ||
           fail(error,
                "QEMU may open only %s files, and can need %d for %d vCPUs; raise max_files in "
                "libvirt's qemu.conf, or without a daemon the limit that 'ulimit -Hn' shows",
                limit, needed, vcpus);
}

/* A line is "ADDRESS POLICY ... N0=PAGES N1=PAGES kernelpagesize_kB=SIZE". */
static void add_mapping(const char *line, int node, uint64_t *on_node_kib, uint64_t *elsewhere_kib)
{
    g_autofree char *policy = pattern_fetch("^\\S+ bind:(\\d+) ", line, 1);
    g_autofree char *size = pattern_fetch(" kernelpagesize_kB=(\\d+)", line, 1);
    if (!policy || !size || g_ascii_strtoll(policy, NULL, 10) != node)
        return;
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for_each_text(word, words) {
        if (!pattern_matches("^N\\d+=\\d+$", word))
            continue;
        char *equals = NULL;
        uint64_t *sum =
            g_ascii_strtoll(word + 1, &equals, 10) == node ? on_node_kib : elsewhere_kib;
        *sum += g_ascii_strtoull(equals + 1, NULL, 10) * g_ascii_strtoull(size, NULL, 10);
    }
}

bool qemu_verify_memory(const char *numa_maps, const Pinning *pinning, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(numa_maps, "\n", -1);
    for_each_struct(const GuestCell, cell, pinning->cells) {
        uint64_t on_node_kib = 0;
        uint64_t elsewhere_kib = 0;
        for_each_text(line, lines)
            add_mapping(line, cell->host_node, &on_node_kib, &elsewhere_kib);
        if (elsewhere_kib > 0)
            return fail(error,
                        "%" PRIu64 " KiB of the guest's memory for NUMA node %d are on other nodes",
                        elsewhere_kib, cell->host_node);
        if (on_node_kib * 100 < cell->memory_mib * 1024 * LEAST_RESIDENT_PERCENT)
            return fail(error,
                        "only %" PRIu64 " of the guest's %" PRIu64
                        " MiB for NUMA node %d are bound to it and in memory",
                        on_node_kib / 1024, cell->memory_mib, cell->host_node);
    }
    return true;
}
