#include "host/sysfs-topology.h"

#include "base/base.h"
#include "host/facts.h"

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

static bool read_cores(GHashTable *files, Topology *topology, GError **error)
{
    CpuSet efficient, low_power;
    if (!sysfs_read_cpus(files, EFFICIENT_CPUS_PATH, &efficient, error) ||
        !sysfs_read_cpus(files, LOW_POWER_CPUS_PATH, &low_power, error))
        return false;
    efficient = cpuset_union(&efficient, &low_power);

    CpuSet unassigned = topology->online;
    cpuset_foreach(cpu, &unassigned) {
        Core core = { .node = -1, .is_efficient = cpuset_has(&efficient, cpu) };
        if (!read_core(files, cpu, &unassigned, &core, error))
            return false;
        cpuset_foreach(thread, &core.threads)
            cpuset_remove(&unassigned, thread);
        g_array_append_val(topology->cores, core);
    }
    return true;
}

static int compare_nodes(const void *first, const void *second)
{
    return ((const Node *)first)->id - ((const Node *)second)->id;
}

static void list_nodes(GHashTable *files, GArray *nodes)
{
    static const char prefix[] = NODE_DIRECTORY "/node";
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, files);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const char *path = key;
        if (!g_str_has_prefix(path, prefix))
            continue;
        guint64 id = g_ascii_strtoull(path + strlen(prefix), NULL, 10);
        g_autofree char *canonical = g_strdup_printf("%s%" G_GUINT64_FORMAT "/cpulist", prefix, id);
        Node node = { .id = (int)MIN(id, MAX_NODES) };
        if (id < MAX_NODES && g_str_equal(path, canonical))
            g_array_append_val(nodes, node);
    }
    g_array_sort(nodes, compare_nodes);
}

/* A node without memory claims no core, since a guest's cell could not be bound to it. */
static bool read_node(GHashTable *files, Node *node, GArray *cores, GError **error)
{
    g_autofree char *list_path = g_strdup_printf(NODE_DIRECTORY "/node%d/cpulist", node->id);
    g_autofree char *meminfo_path = g_strdup_printf(NODE_DIRECTORY "/node%d/meminfo", node->id);
    const char *meminfo = g_hash_table_lookup(files, meminfo_path);
    CpuSet cpus;
    if (!sysfs_read_cpus(files, list_path, &cpus, error))
        return false;
    if (meminfo_kib(meminfo, "MemTotal:") == 0)
        return true;

    node->available_mib = available_mib(meminfo);
    for (guint i = 0; i < cores->len; i++) {
        Core *core = &g_array_index(cores, Core, i);
        if (core->node < 0 && cpuset_has(&cpus, cpuset_next(&core->threads, 0)))
            core->node = node->id;
    }
    return true;
}

/* For a core that no node claims: its package's node, or else the one with most memory. */
static int find_nearest_node(const Topology *topology, int package)
{
    for (guint i = 0; i < topology->cores->len; i++) {
        const Core *core = &g_array_index(topology->cores, Core, i);
        if (core->node >= 0 && core->package == package)
            return core->node;
    }
    const Node *largest = &g_array_index(topology->nodes, Node, 0);
    for (guint i = 1; i < topology->nodes->len; i++)
        if (g_array_index(topology->nodes, Node, i).available_mib > largest->available_mib)
            largest = &g_array_index(topology->nodes, Node, i);
    return largest->id;
}

static bool read_nodes(GHashTable *files, Topology *topology, GError **error)
{
    GArray *nodes = topology->nodes;
    list_nodes(files, nodes);
    for (guint i = 0; i < nodes->len; i++)
        if (!read_node(files, &g_array_index(nodes, Node, i), topology->cores, error))
            return false;

    /* Where one node is all there is, the kernel's own estimate is the better one. */
    const char *meminfo = g_hash_table_lookup(files, "/proc/meminfo");
    if (nodes->len == 0)
        g_array_set_size(nodes, 1);
    if (nodes->len == 1 && meminfo)
        g_array_index(nodes, Node, 0).available_mib = available_mib(meminfo);

    for (guint i = 0; i < topology->cores->len; i++) {
        Core *core = &g_array_index(topology->cores, Core, i);
        if (core->node < 0)
            core->node = find_nearest_node(topology, core->package);
    }
    return true;
}

bool sysfs_read_topology(GHashTable *files, Topology *topology, GError **error)
{
    topology->cores = g_array_new(false, true, sizeof(Core));
    topology->nodes = g_array_new(false, true, sizeof(Node));
    if (!sysfs_read_cpus(files, CPU_DIRECTORY "/online", &topology->online, error))
        return false;
    if (cpuset_count(&topology->online) == 0)
        return fail(error, CPU_DIRECTORY "/online is missing or empty; is /sys mounted?");
    return sysfs_read_cpus(files, ISOLATED_CPUS_PATH, &topology->isolated, error) &&
           read_cores(files, topology, error) && read_nodes(files, topology, error);
}
