/* Cores and NUMA nodes from the files of /sys and /proc, which may be a guest's and so hostile. */
#include "host/facts.h"

#include "base/base.h"

#define MAX_NODES 1024 /* Linux's own limit */
#define MAX_THREADS_PER_CORE 8
#define MAX_LIST_LENGTH (CPUSET_CAPACITY * 5)
#define MAX_KIB (UINT64_C(1) << 44) /* keeps all sums far from overflowing */

bool sysfs_read_cpus(GHashTable *files, const char *path, CpuSet *cpus, GError **error)
{
    const char *list = g_hash_table_lookup(files, path);
    *cpus = (CpuSet){ 0 };
    if (!list || (strlen(list) <= MAX_LIST_LENGTH && cpuset_parse(list, cpus, NULL)))
        return true;
    g_autofree char *shown = text_printable(list, (gssize)MIN(strcspn(list, "\n"), 40));
    return fail(error, "%s reads '%s', which is not a list of CPUs", path, shown);
}

/* From "Key:  123 kB", which in a node's file follows "Node 0 ". 0 if it is absent. */
static uint64_t meminfo_kib(const char *meminfo, const char *key)
{
    for (const char *at = meminfo; at && (at = strstr(at, key)); at++)
        if (at == meminfo || g_ascii_isspace(at[-1]))
            return MIN(g_ascii_strtoull(at + strlen(key), NULL, 10), MAX_KIB);
    return 0;
}

/* Nodes have no MemAvailable. Shared memory is not on the file lists, so it is rightly left out. */
static uint64_t available_mib(const char *meminfo)
{
    uint64_t kib = meminfo_kib(meminfo, "MemAvailable:");
    if (kib == 0)
        kib = meminfo_kib(meminfo, "MemFree:") + meminfo_kib(meminfo, "Active(file):") +
              meminfo_kib(meminfo, "Inactive(file):") + meminfo_kib(meminfo, "SReclaimable:");
    return kib / 1024;
}

static bool read_core(GHashTable *files, int cpu, const CpuSet *unassigned, Core *core,
                      GError **error)
{
    char path[128];
    g_snprintf(path, sizeof path, CPU_DIRECTORY "/cpu%d/topology/thread_siblings_list", cpu);
    CpuSet siblings;
    if (!sysfs_read_cpus(files, path, &siblings, error))
        return false;
    if (cpuset_count(&siblings) > MAX_THREADS_PER_CORE)
        return fail(error, "%s gives one core %d threads", path, cpuset_count(&siblings));
    core->threads = cpuset_intersection(&siblings, unassigned);
    cpuset_add(&core->threads, cpu);

    /* A kernel that does not know the package says -1. */
    g_snprintf(path, sizeof path, CPU_DIRECTORY "/cpu%d/topology/physical_package_id", cpu);
    const char *package = g_hash_table_lookup(files, path);
    gint64 number = package ? g_ascii_strtoll(package, NULL, 10) : 0;
    core->package = (int)CLAMP(number, 0, G_MAXINT);

    g_snprintf(path, sizeof path, CPU_DIRECTORY "/cpu%d/cache/index3/shared_cpu_list", cpu);
    CpuSet sharers;
    if (!sysfs_read_cpus(files, path, &sharers, error))
        return false;
    core->cache = MAX(cpuset_next(&sharers, 0), 0);
    return true;
}

static bool read_node(GHashTable *files, int id, Topology *topology, GError **error)
{
    char path[128];
    g_snprintf(path, sizeof path, NODE_DIRECTORY "/node%d/cpulist", id);
    if (!g_hash_table_contains(files, path))
        return true;
    CpuSet cpus;
    if (!sysfs_read_cpus(files, path, &cpus, error))
        return false;

    g_snprintf(path, sizeof path, NODE_DIRECTORY "/node%d/meminfo", id);
    const char *meminfo = g_hash_table_lookup(files, path);
    bool has_memory = meminfo_kib(meminfo, "MemTotal:") > 0;
    const Node node = { id, has_memory ? available_mib(meminfo) : 0 };
    g_array_append_val(topology->nodes, node);
    /* A node without memory claims no core, since a guest's cell could not be bound to it. */
    for_each_struct(Core, core, topology->cores)
        if (has_memory && core->node < 0 && cpuset_has(&cpus, cpuset_next(&core->threads, 0)))
            core->node = id;
    return true;
}

/* For a core that no node claims: its package's node, or else the one with most memory. */
static int find_nearest_node(const Topology *topology, int package)
{
    for_each_struct(const Core, core, topology->cores)
        if (core->node >= 0 && core->package == package)
            return core->node;
    const Node *largest = &g_array_index(topology->nodes, Node, 0);
    for_each_struct(const Node, node, topology->nodes)
        if (node->available_mib > largest->available_mib)
            largest = node;
    return largest->id;
}

bool sysfs_read_topology(GHashTable *files, Topology *topology, GError **error)
{
    topology->cores = g_array_new(false, true, sizeof(Core));
    topology->nodes = g_array_new(false, true, sizeof(Node));
    if (!sysfs_read_cpus(files, CPU_DIRECTORY "/online", &topology->online, error))
        return false;
    if (cpuset_count(&topology->online) == 0)
        return fail(error, CPU_DIRECTORY "/online is missing or empty; is /sys mounted?");
    CpuSet efficient, low_power;
    if (!sysfs_read_cpus(files, ISOLATED_CPUS_PATH, &topology->isolated, error) ||
        !sysfs_read_cpus(files, EFFICIENT_CPUS_PATH, &efficient, error) ||
        !sysfs_read_cpus(files, LOW_POWER_CPUS_PATH, &low_power, error))
        return false;
    efficient = cpuset_union(&efficient, &low_power);

    CpuSet unassigned = topology->online;
    cpuset_foreach(cpu, &unassigned) {
        Core core = { .node = -1, .is_efficient = cpuset_has(&efficient, cpu) };
        if (!read_core(files, cpu, &unassigned, &core, error))
            return false;
        unassigned = cpuset_difference(&unassigned, &core.threads);
        g_array_append_val(topology->cores, core);
    }
    for (int id = 0; id < MAX_NODES; id++)
        if (!read_node(files, id, topology, error))
            return false;

    /* Where one node is all there is, the kernel's own estimate is the better one. */
    const char *meminfo = g_hash_table_lookup(files, "/proc/meminfo");
    if (topology->nodes->len == 0)
        g_array_set_size(topology->nodes, 1);
    if (topology->nodes->len == 1 && meminfo)
        g_array_index(topology->nodes, Node, 0).available_mib = available_mib(meminfo);

    for_each_struct(Core, core, topology->cores)
        if (core->node < 0)
            core->node = find_nearest_node(topology, core->package);
    return true;
}
