/*
 * Several guests share the cores that one large guest would have had. That share has equally many
 * cores on each of its NUMA nodes. The nodes are put into groups, the guests are dealt out to the
 * groups in turn, and each guest takes equally many cores from each node of its group. A group is
 * one node wherever that leaves the guests large enough, as it is in production.
 *
 * Within a node the guests take their cores one after the other. Only a study that overcommits lets
 * them wrap around to cores that an earlier guest has.
 */
#include "plan/layout.h"

#include "base/base.h"

#include <math.h>

/* A way of grouping is as good as another if its guests have this much of the size. */
#define LEAST_SIZE_PERCENT 75
#define USUAL_FILLING_VCPUS 8

typedef struct {
    GArray *cores; /* Core, node by node */
    int nodes;
    int per_node;
    int threads;    /* of a core */
    int slots;      /* how many cores of guests a node holds, with overcommit */
    int most_cores; /* of one guest */
    bool lacks_iommu;
} Share;

typedef struct {
    int guests; /* with the neighbours */
    int groups;
    int span;  /* the nodes in a group */
    int cores; /* that a guest has on each node of its group */
} Grouping;

static int divide_up(int number, int divisor)
{
    return (number + divisor - 1) / divisor;
}

static Share find_share(const Topology *found, const GuestSpec *guest, const GuestLimits *limits)
{
    GuestSpec whole = { .cpu_percent = guest->cpu_percent };
    if (guest->count == GUESTS_FILL && guest->is_exact)
        whole.cpu_percent = GUEST_USUAL_PERCENT;
    Share share = { cores_choose(found, &whole, &(GuestLimits){ 0 }),
                    .lacks_iommu = limits->lacks_iommu };
    const Core *first = &g_array_index(share.cores, Core, 0);
    for_each_struct(const Core, core, share.cores)
        share.per_node += core->node == first->node;
    g_assert(share.per_node > 0);
    share.nodes = (int)share.cores->len / share.per_node;
    share.threads = cpuset_count(&first->threads);
    share.slots = (int)(share.per_node * MAX(guest->overcommit, 1) + 1e-9);

    int most_vcpus = guest->count == GUESTS_FILL ? USUAL_FILLING_VCPUS : G_MAXINT;
    if (guest->max_vcpus > 0)
        most_vcpus = guest->max_vcpus;
    if (limits->most_vcpus > 0)
        most_vcpus = MIN(most_vcpus, limits->most_vcpus);
    share.most_cores = MAX(most_vcpus / share.threads, 1);
    return share;
}

static Grouping group(const Share *share, int guests, int groups, int span)
{
    int cores = MIN(share->slots / divide_up(guests, groups), share->per_node);
    cores = MIN(cores, share->most_cores / span);
    while (cores > 0 && share->lacks_iommu && cores_need_iommu(span, cores, share->threads))
        cores--;
    return (Grouping){ guests, groups, span, cores };
}

static int size_of(const Grouping *grouping)
{
    return grouping->span * grouping->cores;
}

/* With more than `most_groups`, a neighbour is beside nobody, or a group is not overcommitted. */
static bool is_better(const Grouping *one, const Grouping *other, int most_groups)
{
    if ((one->groups <= most_groups) != (other->groups <= most_groups))
        return one->groups <= most_groups;
    if (one->span != other->span)
        return one->span < other->span;
    if (one->cores != other->cores)
        return one->cores > other->cores;
    return one->groups <= most_groups ? one->groups > other->groups : one->groups < other->groups;
}

/* Its `cores` are 0 if the guests do not fit. */
static Grouping group_by_count(const Share *share, const GuestSpec *guest)
{
    int guests = guest->count + guest->neighbours;
    g_autoptr(GArray) ways = g_array_new(false, false, sizeof(Grouping));
    int largest = 0;
    for (int span = 1; span <= share->nodes; span++) {
        for (int groups = 1; groups <= MIN(share->nodes / span, guests); groups++) {
            const Grouping way = group(share, guests, groups, span);
            g_array_append_val(ways, way);
            largest = MAX(largest, size_of(&way));
        }
    }
    int least_percent = guest->is_exact ? 100 : LEAST_SIZE_PERCENT;
    int most_groups = CLAMP((int)(guests / MAX(guest->overcommit, 1)), 1, guest->count);
    Grouping best = { .guests = guests };
    for_each_struct(const Grouping, way, ways)
        if (size_of(way) * 100 >= largest * least_percent &&
            (best.groups == 0 || is_better(way, &best, most_groups)))
            best = *way;
    return best;
}

/* A small host gets smaller guests rather than a single one. */
static Grouping group_to_fill(const Share *share, const GuestSpec *guest)
{
    int fewest_on_node = divide_up(MAX(2, guest->neighbours + 1), share->nodes);
    int cores = MIN(share->most_cores, share->per_node);
    if (!guest->is_exact)
        cores = CLAMP(share->slots / fewest_on_node, 1, cores);
    int on_node = MIN(share->slots / cores, MOST_GUESTS / share->nodes);
    if (on_node * share->nodes <= guest->neighbours)
        return (Grouping){ .guests = guest->neighbours + 1 };
    return (Grouping){ on_node * share->nodes, share->nodes, 1, cores };
}

/* Core, guest by guest. Nodes that are not needed are the first ones, where CPU 0 is. */
static GArray *deal_cores(const Share *share, const Grouping *grouping, double overcommit)
{
    int wanted = divide_up(grouping->guests, grouping->groups) * grouping->cores;
    int used = (int)ceil(wanted / MAX(overcommit, 1) - 1e-9);
    used = CLAMP(used, grouping->cores, share->per_node);
    int first_node = share->nodes - grouping->groups * grouping->span;
    GArray *cores = g_array_new(false, false, sizeof(Core));
    for (int guest = 0; guest < grouping->guests; guest++) {
        int first_core = guest / grouping->groups * grouping->cores;
        for (int i = 0; i < size_of(grouping); i++) {
            int node = first_node + guest % grouping->groups * grouping->span + i / grouping->cores;
            int core = node * share->per_node + (first_core + i % grouping->cores) % used;
            g_array_append_vals(cores, &g_array_index(share->cores, Core, core), 1);
        }
    }
    return cores;
}

static bool check_grouping(const Share *share, const Grouping *grouping, const GuestSpec *guest,
                           GError **error)
{
    if (grouping->cores == 0)
        return refuse(error,
                      "%d guests need a core each, and their share of this host has %u; ask for "
                      "fewer, or let them share cores with a higher overcommit",
                      grouping->guests, share->cores->len);
    int threads = guest->max_vcpus > 0 ? MIN(share->threads, guest->max_vcpus) : share->threads;
    return !guest->is_exact || size_of(grouping) * threads == guest->max_vcpus ||
           refuse(error,
                  "guests take whole cores, and on this host %d of them cannot have exactly %d "
                  "vCPUs each; the nearest is %d, and a higher overcommit makes room for more",
                  grouping->guests, guest->max_vcpus, size_of(grouping) * threads);
}

static Layout *begin(int count, const GuestSpec *guest)
{
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){ g_ptr_array_new_with_free_func((GDestroyNotify)placement_free),
                        count - guest->neighbours };
    return layout;
}

Layout *layout_new(const Topology *found, const GuestSpec *guest, const GuestLimits *limits,
                   GError **error)
{
    if (!guest_spec_has_several(guest)) {
        Placement *placement = placement_new(found, guest, limits, error);
        Layout *layout = placement ? begin(1, guest) : NULL;
        if (layout)
            g_ptr_array_add(layout->guests, placement);
        return layout;
    }
    const Share share = find_share(found, guest, limits);
    g_autoptr(GArray) shared = share.cores;
    const Grouping grouping =
        guest->count == GUESTS_FILL ? group_to_fill(&share, guest) : group_by_count(&share, guest);
    if (!check_grouping(&share, &grouping, guest, error))
        return NULL;
    g_assert(grouping.groups > 0);
    g_autoptr(GArray) cores = deal_cores(&share, &grouping, guest->overcommit);
    return layout_on_cores(found, guest, cores, grouping.guests, error);
}

/* Guests must be alike to be added up, so on each node each has what the tightest node can give. */
static GArray *share_memory(const Topology *found, const GArray *cores, guint cores_each)
{
    uint64_t least_mib = UINT64_MAX;
    for_each_struct(const Node, node, found->nodes) {
        guint guests = 0;
        for (guint i = 0, last = G_MAXUINT; i < cores->len; i++) {
            if (g_array_index(cores, Core, i).node == node->id && i / cores_each != last) {
                last = i / cores_each;
                guests++;
            }
        }
        if (guests > 0)
            least_mib = MIN(least_mib, node->available_mib / guests);
    }
    GArray *nodes = g_array_copy(found->nodes);
    for_each_struct(Node, node, nodes)
        node->available_mib = least_mib;
    return nodes;
}

/* Guests that float stay within the cores that any of them has. */
static void keep_to_own_cores(Layout *layout, const GArray *cores)
{
    CpuSet taken = { 0 };
    for_each_struct(const Core, core, cores)
        taken = cpuset_union(&taken, &core->threads);
    for_each(Placement, placement, layout->guests) {
        placement->spare = cpuset_difference(&placement->spare, &taken);
        for_each_struct(GuestCell, cell, placement->cells)
            cell->node_cpus = cpuset_intersection(&cell->node_cpus, &taken);
    }
}

Layout *layout_on_cores(const Topology *found, const GuestSpec *guest, const GArray *cores,
                        int count, GError **error)
{
    guint cores_each = cores->len / (guint)count;
    if (cores_each == 0 || count <= guest->neighbours)
        return null_after(fail(error, "the run's record has too few cores for %d guests", count));
    g_autoptr(Layout) layout = begin(count, guest);
    g_autoptr(GArray) nodes = count > 1 ? share_memory(found, cores, cores_each) : NULL;
    Topology topology = *found;
    topology.nodes = nodes ? nodes : found->nodes;
    for (int i = 0; i < count; i++) {
        g_autoptr(GArray) own = g_array_new(false, false, sizeof(Core));
        g_array_append_vals(own, &g_array_index(cores, Core, (gsize)i * cores_each), cores_each);
        Placement *placement = placement_on_cores(&topology, guest, own, error);
        if (!placement && count > 1)
            fail_prefix(error, "for each of %d guests, which share the memory equally", count);
        if (!placement)
            return NULL;
        g_ptr_array_add(layout->guests, placement);
    }
    if (guest_spec_has_several(guest))
        keep_to_own_cores(layout, cores);
    return g_steal_pointer(&layout);
}

void layout_free(Layout *layout)
{
    if (layout)
        g_ptr_array_unref(layout->guests);
    g_free(layout);
}

GArray *layout_cores(const Layout *layout)
{
    GArray *cores = g_array_new(false, false, sizeof(Core));
    for_each(const Placement, placement, layout->guests)
        g_array_append_vals(cores, placement->cores->data, placement->cores->len);
    return cores;
}

GPtrArray *layout_pin(const Layout *layout, const CpuSet *online, GError **error)
{
    g_autoptr(GPtrArray) pinnings = g_ptr_array_new_with_free_func((GDestroyNotify)pinning_free);
    for_each(const Placement, placement, layout->guests) {
        Pinning *pinning = pinning_new(placement, online, error);
        if (!pinning)
            return NULL;
        g_ptr_array_add(pinnings, pinning);
    }
    if (pinnings->len > 1)
        pinnings_join(pinnings, layout->guests->pdata[0], online);
    return g_steal_pointer(&pinnings);
}
