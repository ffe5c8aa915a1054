/* What must hold on any host, checked on seeded random ones. */
#include "plan/placement.h"
#include "support/host-files.h"

static Facts *random_host(GRand *random)
{
    HostShape shape = { .nodes = g_rand_int_range(random, 1, 5) };
    shape.cores_per_node = g_rand_int_range(random, 1, g_rand_int_range(random, 0, 10) ? 9 : 70);
    shape.threads = 1 << g_rand_int_range(random, 0, 3);
    shape.small_cores_per_node = g_rand_boolean(random) ? g_rand_int_range(random, 0, 5) : 0;
    shape.adjacent_siblings = g_rand_boolean(random);
    shape.free_mib_per_node = g_rand_int_range(random, 600, 40000);
    CpuSet offline = { 0 };
    for (int holes = g_rand_int_range(random, -10, 20); holes > 0; holes--)
        cpuset_add(&offline, g_rand_int_range(random, 1, 64));
    g_autofree char *list = cpuset_format(&offline);
    shape.offline = list;
    return host_facts_shaped(&shape);
}

/* The kernel, not vmtax, chooses which thread of a core survives. */
static CpuSet random_survivors(const Topology *topology, GRand *random)
{
    CpuSet online = { 0 };
    for (guint i = 0; i < topology->cores->len; i++) {
        const CpuSet *threads = &g_array_index(topology->cores, Core, i).threads;
        int cpu = cpuset_next(threads, 0);
        for (int skip = g_rand_int_range(random, 0, cpuset_count(threads)); skip > 0; skip--)
            cpu = cpuset_next(threads, cpu + 1);
        cpuset_add(&online, cpu);
    }
    return online;
}

static int core_of(const Topology *topology, int cpu)
{
    guint core = 0;
    while (!cpuset_has(&g_array_index(topology->cores, Core, core).threads, cpu))
        g_assert_cmpuint(++core, <, topology->cores->len);
    return (int)core;
}

static void check_cells(const Pinning *pinning, const Topology *topology)
{
    int vcpu = 0;
    uint64_t memory_mib = 0;
    for (guint i = 0; i < pinning->cells->len; i++) {
        const GuestCell *cell = &g_array_index(pinning->cells, GuestCell, i);
        g_assert_cmpint(cell->first_vcpu, ==, vcpu);
        g_assert_cmpint(cell->vcpus * pinning->sockets, ==, pinning->vcpus);
        for (; vcpu < cell->first_vcpu + cell->vcpus; vcpu++) {
            int core = core_of(topology, pinning->host_cpu[vcpu]);
            g_assert_cmpint(g_array_index(topology->cores, Core, core).node, ==, cell->host_node);
        }
        g_assert_cmpuint(2 * cell->memory_mib, <=,
                         topology_find_node(topology, cell->host_node)->available_mib);
        memory_mib += cell->memory_mib;
    }
    g_assert_cmpint(vcpu, ==, pinning->vcpus);
    g_assert_cmpuint(memory_mib, ==, pinning->memory_mib);
}

/* Returns the indexes of the cores in use. */
static CpuSet check_pinning(const Pinning *pinning, const Topology *topology, const CpuSet *online)
{
    CpuSet cores = { 0 };
    g_assert_cmpint(pinning->vcpus, >, 0);
    g_assert_cmpint(pinning->vcpus, ==,
                    pinning->sockets * pinning->cores_per_socket * pinning->threads_per_core);
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++) {
        int core = core_of(topology, pinning->host_cpu[vcpu]);
        int sibling = vcpu - vcpu % pinning->threads_per_core;
        g_assert_true(cpuset_has(online, pinning->host_cpu[vcpu]));
        g_assert_cmpint(core, ==, core_of(topology, pinning->host_cpu[sibling]));
        cpuset_add(&cores, core);
    }
    g_assert_cmpint(cpuset_count(&pinning->housekeeping), >, 0);
    cpuset_foreach(cpu, &pinning->housekeeping) {
        g_assert_true(cpuset_has(online, cpu));
        g_assert_cmpint(cpuset_has(&cores, core_of(topology, cpu)), ==,
                        pinning->housekeeping_is_shared);
    }
    check_cells(pinning, topology);
    return cores;
}

static void check_every_node_keeps_a_core(const Placement *placement, const Topology *topology)
{
    for (guint i = 0; topology->nodes->len > 1 && i < placement->cells->len; i++) {
        const GuestCell *cell = &g_array_index(placement->cells, GuestCell, i);
        int cores = 0;
        for (guint j = 0; j < topology->cores->len; j++)
            cores += g_array_index(topology->cores, Core, j).node == cell->host_node;
        g_assert_cmpint(cell->vcpus / placement->threads_per_core, <=, MAX(cores - 1, 1));
    }
}

static void check_host(const Topology *topology, const GuestSpec *guest, const GuestLimits *limits,
                       GRand *random)
{
    g_autoptr(Placement) placement = placement_new(topology, guest, limits, NULL);
    g_assert_nonnull(placement);
    CpuSet survivors = random_survivors(topology, random);
    g_autoptr(Pinning) with = pinning_new(placement, &topology->online, NULL);
    g_autoptr(Pinning) without = pinning_new(placement, &survivors, NULL);
    CpuSet cores_with = check_pinning(with, topology, &topology->online);
    CpuSet cores_without = check_pinning(without, topology, &survivors);

    g_assert_true(cpuset_equal(&cores_with, &cores_without));
    g_assert_cmpuint(with->memory_mib, ==, without->memory_mib);
    g_assert_cmpfloat(with->overcommit, ==, 1);
    g_assert_cmpint(with->vcpus, ==, placement->vcpus);
    g_assert_cmpint(with->threads_per_core, ==, placement->threads_per_core);
    g_assert_cmpint(with->vcpus, <=, limits->most_vcpus);
    g_assert_false(limits->lacks_iommu &&
                   cores_need_iommu(with->sockets, with->cores_per_socket, with->threads_per_core));
    check_every_node_keeps_a_core(placement, topology);
    if (guest->max_vcpus)
        g_assert_cmpint(with->vcpus, <=, guest->max_vcpus);
    if (placement->cores->len > 1)
        g_assert_cmpint(with->vcpus * 100, <=,
                        cpuset_count(&topology->online) * guest->cpu_percent);
    if (guest->without_smt == VCPUS_KEEP) {
        g_assert_cmpint(without->vcpus, ==, with->vcpus);
        g_assert_cmpint(without->sockets, ==, with->sockets);
        g_assert_cmpint(without->threads_per_core, ==, with->threads_per_core);
    } else {
        g_assert_cmpint(without->vcpus, ==, placement->cores->len);
    }
}

static void test_same_online_cores_in_every_configuration(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(20180814);
    for (int i = 0; i < 1000; i++) {
        g_autoptr(Facts) facts = random_host(random);
        GuestSpec guest = { .cpu_percent = g_rand_int_range(random, 1, 101) };
        int limit = g_rand_int_range(random, -20, 12);
        guest.max_vcpus = MAX(limit, 0);
        guest.without_smt = g_rand_boolean(random) ? VCPUS_KEEP : VCPUS_SHRINK;
        const GuestLimits limits = { g_rand_int_range(random, 240, 300), g_rand_boolean(random) };
        check_host(&facts->topology, &guest, &limits, random);
    }
}

static void check_floating(const Pinning *floating, const Pinning *pinned, const Topology *topology,
                           const CpuSet *online)
{
    g_assert_cmpint(floating->vcpus, ==, pinned->vcpus);
    g_assert_cmpint(floating->vcpus, ==, floating->sockets * floating->cores_per_socket);
    g_assert_true(cpuset_equal(&floating->housekeeping, &pinned->housekeeping));
    g_assert_cmpint(
        cores_need_iommu(floating->sockets, floating->cores_per_socket, 1), <=,
        cores_need_iommu(pinned->sockets, pinned->cores_per_socket, pinned->threads_per_core));
    for_each_struct(const GuestCell, cell, floating->cells) {
        int vcpu = cell->first_vcpu + cell->vcpus - 1;
        const Core *own =
            &g_array_index(topology->cores, Core, core_of(topology, pinned->host_cpu[vcpu]));
        CpuSet allowed = pinning_allowed_cpus(floating, vcpu);
        g_assert_true(cpuset_contains(&floating->guest_cpus, &allowed));
        for_each_struct(const Core, core, topology->cores) {
            bool is_alike = core->node == own->node &&
                            cpuset_count(&core->threads) == cpuset_count(&own->threads);
            CpuSet expected =
                is_alike ? cpuset_intersection(&core->threads, online) : (CpuSet){ 0 };
            CpuSet actual = cpuset_intersection(&core->threads, &allowed);
            g_assert_true(cpuset_equal(&actual, &expected));
        }
    }
}

static void test_a_floating_vcpu_has_just_the_like_cores_of_its_node(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(20180815);
    for (int i = 0; i < 200; i++) {
        g_autoptr(Facts) facts = random_host(random);
        const Topology *topology = &facts->topology;
        GuestSpec guest = { .cpu_percent = g_rand_int_range(random, 1, 101) };
        guest.without_smt = g_rand_boolean(random) ? VCPUS_KEEP : VCPUS_SHRINK;
        CpuSet online =
            g_rand_boolean(random) ? topology->online : random_survivors(topology, random);
        g_autoptr(Placement) usual = placement_new(topology, &guest, &(GuestLimits){ 0 }, NULL);
        guest.placement = VCPUS_FLOATING;
        g_autoptr(Placement) loose = placement_new(topology, &guest, &(GuestLimits){ 0 }, NULL);
        g_autoptr(Pinning) pinned = pinning_new(usual, &online, NULL);
        g_autoptr(Pinning) floating = pinning_new(loose, &online, NULL);
        check_floating(floating, pinned, topology, &online);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement-properties/same-online-cores-in-every-configuration",
                    test_same_online_cores_in_every_configuration);
    g_test_add_func("/placement-properties/a-floating-vcpu-has-just-the-like-cores-of-its-node",
                    test_a_floating_vcpu_has_just_the_like_cores_of_its_node);
    return g_test_run();
}
