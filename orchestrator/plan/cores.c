/*
 * A guest's CPUs can only be described as so many sockets of so many cores of so many threads. For
 * that description to be true, the guest takes cores of one kind, and equally many from each NUMA
 * node that it uses, each node becoming one socket. On a host with several nodes, every node keeps
 * a core for QEMU's own threads and the kernel's.
 */
#include "plan/placement.h"

#include "base/base.h"

/* The highest that an 8-bit interrupt destination can name; 255 is the broadcast address. */
#define HIGHEST_PLAIN_APIC_ID 254
/* A guest is spread over more nodes as long as it keeps this much of the size that fewer allow. */
#define LEAST_SPREAD_PERCENT 75
#define FULL_NODE_MIB 4096

typedef struct {
    const Core *core;
    bool is_isolated;
    int cores_on_cache; /* how many of the guest's cores share its L3 cache */
} Candidate;

typedef struct {
    int id;
    GArray *candidates; /* Candidate, the best first */
    int capacity;       /* how many of them the guest may take */
    bool has_first_cpu;
    bool is_full; /* it could not hold a small guest's memory */
} NodeCores;

static int threads_of(const Core *core)
{
    return cpuset_count(&core->threads);
}

static int first_cpu_of(const Core *core)
{
    return cpuset_next(&core->threads, 0);
}

static bool are_of_one_kind(const Core *first, const Core *second)
{
    return first->is_efficient == second->is_efficient && threads_of(first) == threads_of(second);
}

static CpuSet cpus_like(const Topology *found, const Core *model)
{
    CpuSet cpus = { 0 };
    for_each_struct(const Core, core, found->cores)
        if (are_of_one_kind(core, model))
            cpus = cpuset_union(&cpus, &core->threads);
    return cpus;
}

/* Performance cores win, then the kind with the most threads in all, then the larger core. */
static const Core *find_usual_core(const Topology *found)
{
    const Core *best = &g_array_index(found->cores, Core, 0);
    CpuSet best_cpus = cpus_like(found, best);
    for_each_struct(const Core, core, found->cores) {
        if (are_of_one_kind(core, best))
            continue;
        CpuSet cpus = cpus_like(found, core);
        int gain = cpuset_count(&cpus) - cpuset_count(&best_cpus);
        bool is_better = gain > 0 || (gain == 0 && threads_of(core) > threads_of(best));
        if (core->is_efficient != best->is_efficient)
            is_better = best->is_efficient;
        if (is_better) {
            best = core;
            best_cpus = cpus;
        }
    }
    return best;
}

CpuSet cores_of_other_kinds(const Topology *found)
{
    CpuSet usual = cpus_like(found, find_usual_core(found));
    return cpuset_difference(&found->online, &usual);
}

bool cores_need_iommu(int sockets, int cores_per_socket, int threads_per_core)
{
    /* In an APIC ID, the threads of a core and the cores of a socket each take whole bits. */
    int thread_bits = g_bit_nth_msf((gulong)threads_per_core - 1, -1) + 1;
    int core_bits = g_bit_nth_msf((gulong)cores_per_socket - 1, -1) + 1;
    int highest_core = ((sockets - 1) << core_bits) + cores_per_socket - 1;
    int highest = (highest_core << thread_bits) + threads_per_core - 1;
    return highest > HIGHEST_PLAIN_APIC_ID;
}

/*
 * Isolated cores go first, since a pinned vCPU can use them and QEMU's other threads cannot. Then
 * whole L3 caches are filled from the top, which leaves CPU 0 and its interrupts to the host.
 */
static int compare_for_taking(const void *first_data, const void *second_data)
{
    const Candidate *first = first_data;
    const Candidate *second = second_data;
    if (first->is_isolated != second->is_isolated)
        return first->is_isolated ? -1 : 1;
    if (first->core->cache != second->core->cache)
        return second->core->cache - first->core->cache;
    return first_cpu_of(second->core) - first_cpu_of(first->core);
}

/*
 * A guest that sees the host's caches takes each row of so many cores to share one. So the caches
 * that it has whole come first, where such a row begins at the right core.
 */
static int compare_for_numbering(const void *first_data, const void *second_data)
{
    const Candidate *first = first_data;
    const Candidate *second = second_data;
    if (first->cores_on_cache != second->cores_on_cache)
        return second->cores_on_cache - first->cores_on_cache;
    if (first->core->cache != second->core->cache)
        return first->core->cache - second->core->cache;
    return first_cpu_of(first->core) - first_cpu_of(second->core);
}

static int compare_by_capacity(const void *first_data, const void *second_data)
{
    const NodeCores *first = first_data;
    const NodeCores *second = second_data;
    if (first->capacity != second->capacity)
        return second->capacity - first->capacity;
    if (first->is_full != second->is_full)
        return first->is_full ? 1 : -1;
    if (first->has_first_cpu != second->has_first_cpu)
        return first->has_first_cpu ? 1 : -1;
    return second->id - first->id;
}

static int compare_by_id(const void *first, const void *second)
{
    return ((const NodeCores *)first)->id - ((const NodeCores *)second)->id;
}

static void clear_node_cores(void *usable)
{
    g_array_unref(((NodeCores *)usable)->candidates);
}

static NodeCores list_node_cores(const Topology *found, const CpuSet *usual, const Node *node)
{
    NodeCores usable = {
        .id = node->id,
        .candidates = g_array_new(false, false, sizeof(Candidate)),
        .is_full = node->available_mib < FULL_NODE_MIB,
    };
    for (guint i = 0; i < found->cores->len; i++) {
        const Core *core = &g_array_index(found->cores, Core, i);
        if (core->node != node->id || !cpuset_contains(usual, &core->threads))
            continue;
        Candidate candidate = { core, cpuset_contains(&found->isolated, &core->threads), 0 };
        g_array_append_val(usable.candidates, candidate);
        usable.has_first_cpu |= i == 0;
    }
    g_array_sort(usable.candidates, compare_for_taking);
    usable.capacity = (int)usable.candidates->len;
    if (found->nodes->len > 1 && usable.capacity > 1)
        usable.capacity--;
    return usable;
}

/*
 * Cuts `by_node`, which has the largest capacity first, down to the nodes that the guest uses.
 * Returns how many cores each gives.
 */
static int choose_nodes(GArray *by_node, int most_cores, int threads, bool is_exact,
                        bool lacks_iommu)
{
    g_autofree int *per_node = g_new0(int, by_node->len + 1); /* by the number of nodes in use */
    int largest = 0;
    int nodes = 0;
    for_each_struct(const NodeCores, node, by_node) {
        nodes++;
        int count = MIN(node->capacity, most_cores / nodes);
        while (count > 0 && lacks_iommu && cores_need_iommu(nodes, count, threads))
            count--;
        per_node[nodes] = count;
        largest = MAX(largest, nodes * count);
    }
    int least_percent = is_exact ? 100 : LEAST_SPREAD_PERCENT;
    while (nodes * per_node[nodes] * 100 < largest * least_percent)
        nodes--;
    g_array_set_size(by_node, nodes);
    return per_node[nodes];
}

GArray *cores_choose(const Topology *found, const GuestSpec *guest, const GuestLimits *limits)
{
    const Core *model = find_usual_core(found);
    CpuSet usual = cpus_like(found, model);
    int share = cpuset_count(&usual) * guest->cpu_percent / 100;
    if (guest->max_vcpus > 0)
        share = MIN(share, guest->max_vcpus);
    if (limits->most_vcpus > 0)
        share = MIN(share, limits->most_vcpus);
    int most_cores = MAX(share / threads_of(model), 1);

    g_autoptr(GArray) by_node = g_array_new(false, false, sizeof(NodeCores));
    g_array_set_clear_func(by_node, clear_node_cores);
    for_each_struct(const Node, node, found->nodes) {
        NodeCores usable = list_node_cores(found, &usual, node);
        /* A node ranks no higher for cores that the guest could not take. */
        usable.capacity = MIN(usable.capacity, most_cores);
        g_array_append_val(by_node, usable);
    }
    g_array_sort(by_node, compare_by_capacity);
    int count =
        choose_nodes(by_node, most_cores, threads_of(model), guest->is_exact, limits->lacks_iommu);

    g_array_sort(by_node, compare_by_id);
    GArray *cores = g_array_new(false, false, sizeof(Core));
    for_each_struct(const NodeCores, node, by_node) {
        GArray *taken = g_array_set_size(node->candidates, count);
        for_each_struct(Candidate, candidate, taken)
            for_each_struct(const Candidate, other, taken)
                candidate->cores_on_cache += other->core->cache == candidate->core->cache;
        g_array_sort(taken, compare_for_numbering);
        for_each_struct(const Candidate, candidate, taken)
            g_array_append_vals(cores, candidate->core, 1);
    }
    return cores;
}
