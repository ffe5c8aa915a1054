/* Where several guests go: known hosts, and what must hold on seeded random ones. */
#include "base/base.h"
#include "plan/layout.h"
#include "support/host-files.h"

static const GuestLimits no_limits = { 0 };

static GuestSpec guests(int count)
{
    return (GuestSpec){ .count = count, .overcommit = 1, .cpu_percent = 80 };
}

static GPtrArray *pin(const HostShape *shape, GuestSpec guest)
{
    g_autoptr(Facts) facts = host_facts_shaped(shape);
    g_autoptr(GError) error = NULL;
    g_autoptr(Layout) layout = layout_new(&facts->topology, &guest, &no_limits, &error);
    g_assert_no_error(error);
    return layout_pin(layout, &facts->topology.online, NULL);
}

static const Pinning *nth(const GPtrArray *pinnings, guint index)
{
    g_assert_cmpuint(index, <, pinnings->len);
    return pinnings->pdata[index];
}

static const HostShape reference = { .nodes = 2, .cores_per_node = 20, .threads = 2 };

static void test_four_guests_take_a_quarter_each_within_a_node(void)
{
    g_autoptr(GPtrArray) pinnings = pin(&reference, guests(4));
    assert_cpus(&nth(pinnings, 0)->guest_cpus, "4-11,44-51");
    assert_cpus(&nth(pinnings, 1)->guest_cpus, "24-31,64-71");
    assert_cpus(&nth(pinnings, 2)->guest_cpus, "12-19,52-59");
    assert_cpus(&nth(pinnings, 3)->guest_cpus, "32-39,72-79");
    assert_cpus(&nth(pinnings, 3)->housekeeping, "0-3,20-23,40-43,60-63");
}

static void test_a_neighbour_is_on_the_nodes_of_a_measured_guest(void)
{
    GuestSpec guest = guests(1);
    guest.neighbours = 1;
    g_autoptr(GPtrArray) pinnings = pin(&reference, guest);
    assert_cpus(&nth(pinnings, 0)->guest_cpus, "4-11,24-31,44-51,64-71");
    assert_cpus(&nth(pinnings, 1)->guest_cpus, "12-19,32-39,52-59,72-79");
}

static void test_overcommit_is_reached_by_large_guests_and_by_small_ones(void)
{
    for (int most_vcpus = 0; most_vcpus <= 2; most_vcpus += 2) {
        GuestSpec guest = guests(2);
        guest.overcommit = 2;
        guest.max_vcpus = most_vcpus;
        g_autoptr(GPtrArray) pinnings = pin(&reference, guest);
        g_assert_cmpint(nth(pinnings, 0)->vcpus, ==, most_vcpus ? 2 : 64);
        g_assert_cmpfloat(nth(pinnings, 1)->overcommit, ==, 2);
    }
}

static void test_a_host_is_filled_with_guests_that_float_on_their_own_cores(void)
{
    GuestSpec guest = guests(GUESTS_FILL);
    guest.placement = VCPUS_FLOATING;
    g_autoptr(GPtrArray) pinnings = pin(&reference, guest);
    g_assert_cmpuint(pinnings->len, ==, 8);
    g_assert_cmpint(nth(pinnings, 7)->vcpus, ==, 8);
    assert_cpus(&nth(pinnings, 7)->guest_cpus, "24-39,64-79");
    g_autoptr(GPtrArray) on_a_laptop = pin(&(HostShape){ 1, 4, .threads = 2 }, guest);
    g_assert_cmpuint(on_a_laptop->len, ==, 3);
}

static void test_sixty_four_guests_fit_on_512_threads(void)
{
    g_autoptr(GPtrArray) pinnings = pin(&(HostShape){ 4, 64, .threads = 2 }, guests(64));
    const CpuSet taken = pinnings_cpus(pinnings);
    g_assert_cmpint(nth(pinnings, 63)->vcpus, ==, 6);
    g_assert_cmpint(cpuset_count(&taken), ==, 64 * 6);
}

static void test_guests_that_do_not_fit_are_refused(void)
{
    HostShape shape = reference;
    shape.free_mib_per_node = 8192;
    g_autoptr(Facts) facts = host_facts_shaped(&shape);
    GError *error = NULL;
    GuestSpec guest = guests(33);
    g_assert_null(layout_new(&facts->topology, &guest, &no_limits, &error));
    assert_error_says(&error, ERROR_REFUSED, "33 guests need a core each");
    guest = guests(4);
    guest.memory_mib = 4096;
    g_assert_null(layout_new(&facts->topology, &guest, &no_limits, &error));
    assert_error_says(&error, ERROR_REFUSED, "for each of 4 guests");
    guest = (GuestSpec){ 4, .cpu_percent = 100, .max_vcpus = 32, .is_exact = true };
    g_assert_null(layout_new(&facts->topology, &guest, &no_limits, &error));
    assert_error_says(&error, ERROR_REFUSED, "cannot have exactly 32 vCPUs each");
}

/* 0 half of the time. */
static int draw_below(GRand *random, int limit)
{
    return g_rand_boolean(random) ? 0 : g_rand_int_range(random, 1, limit);
}

static GuestSpec random_guests(GRand *random)
{
    GuestSpec guest =
        guests(g_rand_int_range(random, 0, 5) ? g_rand_int_range(random, 2, 12) : GUESTS_FILL);
    guest.cpu_percent = g_rand_int_range(random, 30, 101);
    guest.neighbours = draw_below(random, 4);
    guest.max_vcpus = draw_below(random, 17);
    guest.overcommit = 1 + draw_below(random, 9) / 4.0;
    guest.without_smt = g_rand_boolean(random) ? VCPUS_KEEP : VCPUS_SHRINK;
    return guest;
}

static void check_memory(const Topology *topology, const GPtrArray *pinnings)
{
    for_each_struct(const Node, node, topology->nodes) {
        uint64_t mib = 0;
        for_each(const Pinning, pinning, pinnings)
            for_each_struct(const GuestCell, cell, pinning->cells)
                mib += cell->host_node == node->id ? cell->memory_mib : 0;
        g_assert_cmpuint(2 * mib, <=, node->available_mib);
    }
}

static void check_pinnings(const Topology *topology, const GuestSpec *guest,
                           const GPtrArray *pinnings)
{
    CpuSet cores = { 0 };
    for_each(const Pinning, pinning, pinnings) {
        g_assert_cmpint(pinning->vcpus, ==, nth(pinnings, 0)->vcpus);
        g_assert_cmpuint(pinning->memory_mib, ==, nth(pinnings, 0)->memory_mib);
        g_assert_true(!guest->max_vcpus || pinning->vcpus <= guest->max_vcpus);
        g_assert_true(cpuset_equal(&pinning->housekeeping, &nth(pinnings, 0)->housekeeping));
        const CpuSet own = topology_whole_cores(topology, &pinning->guest_cpus);
        g_assert_true(guest->overcommit > 1 || !cpuset_overlap(&own, &cores));
        cores = cpuset_union(&cores, &own);
    }
    const Pinning *first = nth(pinnings, 0);
    g_assert_true(first->housekeeping_is_shared || !cpuset_overlap(&first->housekeeping, &cores));
    check_memory(topology, pinnings);
}

static void check_layout(const Topology *topology, const GuestSpec *guest, const Layout *layout)
{
    g_assert_cmpint(layout->measured, >=, 1);
    g_assert_true(guest->count == GUESTS_FILL || layout->measured == guest->count);
    g_assert_cmpint(layout->guests->len, ==, layout->measured + guest->neighbours);
    g_autoptr(GPtrArray) with_smt = layout_pin(layout, &topology->online, NULL);
    check_pinnings(topology, guest, with_smt);
    g_assert_cmpfloat(nth(with_smt, 0)->overcommit, <=, guest->overcommit + 1e-9);
    const CpuSet survivors = topology_expect_online(topology, SMT_OFF);
    g_autoptr(GPtrArray) without_smt = layout_pin(layout, &survivors, NULL);
    check_pinnings(topology, guest, without_smt);

    /* After a reboot, the record of the cores must give the same guests. */
    g_autoptr(GArray) cores = layout_cores(layout);
    g_autoptr(Layout) again =
        layout_on_cores(topology, guest, cores, (int)layout->guests->len, NULL);
    g_autoptr(GPtrArray) recalled = layout_pin(again, &topology->online, NULL);
    for (guint i = 0; i < with_smt->len; i++)
        g_assert_true(cpuset_equal(&nth(with_smt, i)->guest_cpus, &nth(recalled, i)->guest_cpus));
}

static void test_guests_are_alike_and_share_no_core_unless_asked(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    int placed = 0;
    for (int trial = 0; trial < 400; trial++) {
        const HostShape shape = {
            .nodes = g_rand_int_range(random, 1, 5),
            .cores_per_node = g_rand_int_range(random, 1, 20),
            .threads = g_rand_int_range(random, 1, 3),
            .small_cores_per_node = draw_below(random, 3),
            .adjacent_siblings = g_rand_boolean(random),
            .free_mib_per_node = g_rand_int_range(random, 8000, 200000),
        };
        g_autoptr(Facts) facts = host_facts_shaped(&shape);
        const GuestSpec guest = random_guests(random);
        g_autoptr(GError) error = NULL;
        g_autoptr(Layout) layout = layout_new(&facts->topology, &guest, &no_limits, &error);
        g_assert_true(layout || error_is(error, ERROR_REFUSED));
        if (layout)
            check_layout(&facts->topology, &guest, layout);
        placed += layout != NULL;
    }
    g_assert_cmpint(placed, >, 250);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layout/four-guests", test_four_guests_take_a_quarter_each_within_a_node);
    g_test_add_func("/layout/neighbour", test_a_neighbour_is_on_the_nodes_of_a_measured_guest);
    g_test_add_func("/layout/overcommit",
                    test_overcommit_is_reached_by_large_guests_and_by_small_ones);
    g_test_add_func("/layout/fill",
                    test_a_host_is_filled_with_guests_that_float_on_their_own_cores);
    g_test_add_func("/layout/512-threads", test_sixty_four_guests_fit_on_512_threads);
    g_test_add_func("/layout/refusals", test_guests_that_do_not_fit_are_refused);
    g_test_add_func("/layout/properties", test_guests_are_alike_and_share_no_core_unless_asked);
    return g_test_run();
}
