/*
 * Gives the guest its NUMA cells and their memory, once for a whole run. The guest has one cell for
 * each host node that its cores are on, and all cells have equally many vCPUs. Memory that the
 * study does not set is sized by a rule: 1 GiB a vCPU, but at most half of what each node has
 * available.
 */
#include "plan/placement.h"

#include "base/base.h"

#define MIB_PER_VCPU 1024
#define USUAL_MINIMUM_MIB 2048
#define BOOTABLE_MIB 256
#define HUGE_PAGE_MIB 2
/* Memory is preallocated and strictly bound: a node filled to the brim calls the OOM killer. */
#define FILLABLE_PERCENT 90

/* The limit can be under the one core that every guest gets. */
static int count_threads(const GArray *cores, const GuestSpec *guest)
{
    int threads = cpuset_count(&g_array_index(cores, Core, 0).threads);
    return guest->max_vcpus > 0 ? MIN(threads, guest->max_vcpus) : threads;
}

static int count_vcpus(const GArray *cores, const GuestSpec *guest)
{
    return (int)cores->len * count_threads(cores, guest);
}

static CpuSet find_node_cpus(const Topology *found, int node)
{
    CpuSet cpus = { 0 };
    for_each_struct(const Core, core, found->cores)
        if (core->node == node)
            cpus = cpuset_union(&cpus, &core->threads);
    CpuSet other_kinds = cores_of_other_kinds(found);
    return cpuset_difference(&cpus, &other_kinds);
}

static bool make_cells(Placement *placement, const Topology *found, GError **error)
{
    GuestCell *cell = NULL;
    for_each_struct(const Core, core, placement->cores) {
        if (!cell || cell->host_node != core->node) {
            GuestCell next = { .host_node = core->node,
                               .first_vcpu = placement->vcpus,
                               .node_cpus = find_node_cpus(found, core->node) };
            g_array_append_val(placement->cells, next);
            cell = &g_array_index(placement->cells, GuestCell, placement->cells->len - 1);
        }
        cell->vcpus += placement->threads_per_core;
        placement->vcpus += placement->threads_per_core;
        placement->spare = cpuset_difference(&placement->spare, &core->threads);
    }

    /* The cores may have been chosen in another boot. */
    for_each_struct(const GuestCell, made, placement->cells) {
        if (!topology_find_node(found, made->host_node))
            return refuse(error, "the guest's NUMA node %d is gone", made->host_node);
        if (made->vcpus * (int)placement->cells->len != placement->vcpus)
            return refuse(error, "the guest's NUMA nodes would differ in size");
    }
    return true;
}

static uint64_t whole_huge_pages(const Placement *placement, uint64_t mib)
{
    return mib - mib % (uint64_t)MAX(placement->huge_page_mib, HUGE_PAGE_MIB);
}

/* Shares the memory among the cells in proportion to their vCPUs. */
static void divide_memory(Placement *placement, uint64_t total_mib)
{
    g_assert(placement->vcpus > 0);
    uint64_t given_mib = 0;
    for_each_struct(GuestCell, cell, placement->cells) {
        int end = cell->first_vcpu + cell->vcpus;
        uint64_t end_mib = end == placement->vcpus
                               ? total_mib
                               : whole_huge_pages(placement, total_mib * end / placement->vcpus);
        cell->memory_mib = end_mib - given_mib;
        given_mib = end_mib;
    }
}

static char *name_node(const Placement *placement, const GuestCell *cell)
{
    return placement->binds_memory ? g_strdup_printf("NUMA node %d", cell->host_node)
                                   : g_strdup("this host");
}

static uint64_t usual_mib(const Placement *placement)
{
    return MAX((uint64_t)placement->vcpus * MIB_PER_VCPU, USUAL_MINIMUM_MIB);
}

static bool size_memory_by_rule(Placement *placement, const Topology *found, GError **error)
{
    divide_memory(placement, usual_mib(placement));
    uint64_t least_mib = MAX(BOOTABLE_MIB / placement->cells->len, HUGE_PAGE_MIB);
    for_each_struct(GuestCell, cell, placement->cells) {
        uint64_t available_mib = topology_find_node(found, cell->host_node)->available_mib;
        cell->memory_mib = MIN(cell->memory_mib, whole_huge_pages(placement, available_mib / 2));
        placement->memory_mib += cell->memory_mib;
        if (cell->memory_mib < least_mib) {
            g_autofree char *where = name_node(placement, cell);
            return refuse(error,
                          "%s has %" PRIu64 " MiB of memory available, and the guest, which takes "
                          "at most half, needs %" PRIu64 " MiB there; free some memory",
                          where, available_mib, least_mib);
        }
    }
    return true;
}

static bool size_memory_as_asked(Placement *placement, const Topology *found, uint64_t asked_mib,
                                 const GArray *cell_mib, GError **error)
{
    placement->memory_mib = asked_mib;
    divide_memory(placement, asked_mib);
    /* The rule gives a full node less than the others, which the sum alone would not bring back. */
    if (cell_mib && cell_mib->len == placement->cells->len)
        for (guint i = 0; i < cell_mib->len; i++)
            g_array_index(placement->cells, GuestCell, i).memory_mib =
                g_array_index(cell_mib, uint64_t, i);

    for_each_struct(const GuestCell, cell, placement->cells) {
        uint64_t available_mib = topology_find_node(found, cell->host_node)->available_mib;
        uint64_t most_mib = available_mib * FILLABLE_PERCENT / 100;
        g_autofree char *where = name_node(placement, cell);
        if (cell->memory_mib == 0)
            return refuse(error,
                          "the guest's %" PRIu64 " MiB of memory cannot be spread over %u NUMA "
                          "nodes; give it more in the study",
                          asked_mib, placement->cells->len);
        /* Huge pages are set aside, so they are no part of what is available. */
        if (cell->memory_mib > most_mib && !placement->huge_page_mib)
            return refuse(error,
                          "the guest's %" PRIu64 " MiB of memory do not fit: %s can spare %" PRIu64
                          " MiB (%d%% of what is available) and would have to give %" PRIu64
                          " MiB; ask for less in the study, or free some memory",
                          asked_mib, where, most_mib, FILLABLE_PERCENT, cell->memory_mib);
    }
    return true;
}

Placement *placement_on_cores(const Topology *found, const GuestSpec *guest, GArray *cores,
                              GError **error)
{
    g_autoptr(Placement) placement = g_new(Placement, 1);
    *placement = (Placement){
        .cores = g_array_ref(cores),
        .threads_per_core = count_threads(cores, guest),
        .unlimited_vcpus = count_vcpus(cores, guest),
        .spare = found->online,
        .isolated = found->isolated,
        .huge_page_mib = guest->huge_page_mib,
        .binds_memory = found->nodes->len > 1,
        .without_smt = guest->without_smt,
        .is_floating = guest->placement != VCPUS_PINNED,
        .is_unpinned = guest->placement == VCPUS_UNPINNED,
        .cells = g_array_new(false, false, sizeof(GuestCell)),
    };
    if (!make_cells(placement, found, error))
        return NULL;
    uint64_t asked_mib =
        guest->huge_page_mib && !guest->memory_mib ? usual_mib(placement) : guest->memory_mib;
    bool fits = asked_mib
                    ? size_memory_as_asked(placement, found, asked_mib, guest->cell_mib, error)
                    : size_memory_by_rule(placement, found, error);
    return fits ? g_steal_pointer(&placement) : NULL;
}

Placement *placement_new(const Topology *found, const GuestSpec *guest, const GuestLimits *limits,
                         GError **error)
{
    g_autoptr(GArray) cores = cores_choose(found, guest, limits);
    g_autoptr(GArray) unlimited = cores_choose(found, guest, &(GuestLimits){ 0 });
    int unlimited_vcpus = count_vcpus(unlimited, guest);
    int vcpus = count_vcpus(cores, guest);
    if (guest->is_exact && vcpus != guest->max_vcpus) {
        CpuSet others = cores_of_other_kinds(found);
        if (vcpus < unlimited_vcpus)
            refuse(error,
                   "this host's libvirt and QEMU cannot give the guest's machine type %d vCPUs; "
                   "the nearest is %d",
                   guest->max_vcpus, vcpus);
        else
            refuse(error,
                   "a guest takes whole cores%s%s, and on this host cannot have exactly %d vCPUs; "
                   "the nearest is %d",
                   cpuset_count(&others) > 0 ? " of one kind" : "",
                   found->nodes->len > 1 ? ", equally many but not all from each NUMA node" : "",
                   guest->max_vcpus, vcpus);
        return NULL;
    }
    Placement *placement = placement_on_cores(found, guest, cores, error);
    if (placement)
        placement->unlimited_vcpus = unlimited_vcpus;
    return placement;
}

void placement_free(Placement *placement)
{
    if (!placement)
        return;
    g_array_unref(placement->cores);
    g_array_unref(placement->cells);
    g_free(placement);
}
