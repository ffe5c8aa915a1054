#include "base/error.h"
#include "host/facts.h"
#include "plan/placement.h"
#include "support/host-files.h"

static const GuestSpec usual = { .cpu_percent = 80 };
static const HostShape reference = { .nodes = 2, .cores_per_node = 20, .threads = 2 };

static Pinning *pin_files(GHashTable *files, const GuestSpec *guest, SmtMode smt)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Facts) facts = host_facts(files);
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, guest, &(GuestLimits){ 0 }, &error);
    g_assert_no_error(error);
    CpuSet online = topology_expect_online(&facts->topology, smt);
    Pinning *pinning = pinning_new(placement, &online, &error);
    g_assert_no_error(error);
    return pinning;
}

static Pinning *pin(const HostShape *shape, const GuestSpec *guest, SmtMode smt)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, shape);
    return pin_files(files, guest, smt);
}

static void assert_shape(const Pinning *pinning, int sockets, int cores, int threads)
{
    g_assert_cmpint(pinning->sockets, ==, sockets);
    g_assert_cmpint(pinning->cores_per_socket, ==, cores);
    g_assert_cmpint(pinning->threads_per_core, ==, threads);
    g_assert_cmpint(pinning->vcpus, ==, sockets * cores * threads);
}

typedef struct {
    int host_node;
    int first_vcpu;
    int vcpus;
    uint64_t memory_mib;
} CellShape;

static void assert_cell(const Pinning *pinning, guint index, CellShape expected)
{
    g_assert_cmpuint(index, <, pinning->cells->len);
    const GuestCell *cell = &g_array_index(pinning->cells, GuestCell, index);
    g_assert_cmpint(cell->host_node, ==, expected.host_node);
    g_assert_cmpint(cell->first_vcpu, ==, expected.first_vcpu);
    g_assert_cmpint(cell->vcpus, ==, expected.vcpus);
    g_assert_cmpuint(cell->memory_mib, ==, expected.memory_mib);
}

static void test_reference_host_gives_64_vcpus(void)
{
    g_autoptr(Pinning) pinning = pin(&reference, &usual, SMT_ON);
    assert_shape(pinning, 2, 16, 2);
    assert_cpus(&pinning->guest_cpus, "4-19,24-39,44-59,64-79");
    assert_cpus(&pinning->housekeeping, "0-3,20-23,40-43,60-63");
    g_assert_false(pinning->housekeeping_is_shared);
    for (int vcpu = 0; vcpu < 64; vcpu += 2)
        g_assert_cmpint(pinning->host_cpu[vcpu + 1], ==, pinning->host_cpu[vcpu] + 40);
    assert_cell(pinning, 0, (CellShape){ 0, 0, 32, 32768 });
    assert_cell(pinning, 1, (CellShape){ 1, 32, 32, 32768 });
    g_assert_cmpfloat(pinning->overcommit, ==, 1);
}

static void test_keep_doubles_up_without_smt(void)
{
    g_autoptr(Pinning) pinning = pin(&reference, &usual, SMT_OFF);
    assert_shape(pinning, 2, 16, 2);
    assert_cpus(&pinning->guest_cpus, "4-19,24-39");
    assert_cpus(&pinning->housekeeping, "0-3,20-23");
    for (int vcpu = 0; vcpu < 64; vcpu += 2)
        g_assert_cmpint(pinning->host_cpu[vcpu + 1], ==, pinning->host_cpu[vcpu]);
    g_assert_cmpfloat(pinning->overcommit, ==, 2);
}

static void test_shrink_keeps_cores_and_memory(void)
{
    GuestSpec guest = { .cpu_percent = 80, .without_smt = VCPUS_SHRINK };
    g_autoptr(Pinning) pinning = pin(&reference, &guest, SMT_OFF);
    assert_shape(pinning, 2, 16, 1);
    assert_cpus(&pinning->guest_cpus, "4-19,24-39");
    assert_cell(pinning, 1, (CellShape){ 1, 16, 16, 32768 });
    g_assert_cmpfloat(pinning->overcommit, ==, 1);
}

static void test_adjacent_siblings(void)
{
    HostShape shape = { .nodes = 1, .cores_per_node = 4, .threads = 2, .adjacent_siblings = true };
    g_autoptr(Pinning) pinning = pin(&shape, &usual, SMT_ON);
    assert_shape(pinning, 1, 3, 2);
    for (int vcpu = 0; vcpu < 6; vcpu++)
        g_assert_cmpint(pinning->host_cpu[vcpu], ==, vcpu + 2);
    g_assert_false(pinning->binds_memory);
    g_autoptr(Pinning) without = pin(&shape, &usual, SMT_OFF);
    assert_cpus(&without->guest_cpus, "2,4,6");
}

static void test_holes_in_the_online_list(void)
{
    /* Core 2 is gone and core 5 has lost a thread: six whole cores, of which 80% is four. */
    HostShape shape = { .nodes = 1, .cores_per_node = 8, .threads = 2, .offline = "2,10,13" };
    g_autoptr(Pinning) pinning = pin(&shape, &usual, SMT_ON);
    assert_shape(pinning, 1, 4, 2);
    assert_cpus(&pinning->guest_cpus, "3-4,6-7,11-12,14-15");
    assert_cpus(&pinning->housekeeping, "0-1,5,8-9");
}

static void test_no_smt(void)
{
    g_autoptr(GHashTable) files = host_files_load("not-affected");
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_OFF);
    assert_shape(pinning, 1, 3, 1);
    assert_cpus(&pinning->guest_cpus, "1-3");
    g_assert_cmpuint(pinning->memory_mib, ==, 3072);
}

static void test_hybrid_cores(void)
{
    HostShape shape = { 1, 8, 2, .small_cores_per_node = 8, .adjacent_siblings = true };
    g_autoptr(Pinning) large = pin(&shape, &usual, SMT_ON);
    assert_shape(large, 1, 6, 2);
    assert_cpus(&large->guest_cpus, "4-15");
    assert_cpus(&large->housekeeping, "0-3,16-23");
    g_autoptr(Pinning) small =
        pin(&shape, &(GuestSpec){ .cpu_percent = 80, .max_vcpus = 2 }, SMT_ON);
    assert_shape(small, 1, 1, 2);
    assert_cpus(&small->guest_cpus, "14-15");
}

/* Without SMT, only the kernel's own list tells the kinds apart. */
static void test_efficiency_cores_are_left_out_however_many(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 1, .cores_per_node = 24, .threads = 1 });
    host_files_set(files, EFFICIENT_CPUS_PATH, "8-23");
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_AS_FOUND);
    assert_cpus(&pinning->guest_cpus, "2-7");
}

static void test_an_odd_number_of_cores_gives_equal_sockets(void)
{
    g_autoptr(Pinning) pinning = pin(&(HostShape){ 2, 16, .threads = 2 }, &usual, SMT_ON);
    assert_shape(pinning, 2, 12, 2);
    g_autoptr(Pinning) small = pin(&(HostShape){ 2, 6, .threads = 1 }, &usual, SMT_ON);
    assert_shape(small, 2, 4, 1);
}

static void test_every_node_keeps_a_core(void)
{
    g_autoptr(Pinning) eight = pin(&(HostShape){ 8, 4, .threads = 2 }, &usual, SMT_OFF);
    assert_shape(eight, 8, 3, 2);
    assert_cpus(&eight->housekeeping, "0,4,8,12,16,20,24,28");
    g_autoptr(Pinning) whole = pin(&reference, &(GuestSpec){ .cpu_percent = 100 }, SMT_ON);
    assert_cpus(&whole->housekeeping, "0,20,40,60");
}

static void test_a_small_guest_takes_fewer_nodes(void)
{
    g_autoptr(Pinning) three =
        pin(&reference, &(GuestSpec){ .cpu_percent = 80, .max_vcpus = 6 }, SMT_ON);
    assert_shape(three, 1, 3, 2);
    g_autoptr(Pinning) five =
        pin(&reference, &(GuestSpec){ .cpu_percent = 80, .max_vcpus = 10 }, SMT_ON);
    assert_shape(five, 2, 2, 2);
    g_autoptr(Pinning) exact = pin(
        &reference, &(GuestSpec){ .cpu_percent = 100, .max_vcpus = 10, .is_exact = true }, SMT_ON);
    assert_shape(exact, 1, 5, 2);
}

static void test_a_small_guest_avoids_a_full_node(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &reference);
    host_files_set_node(files, 1, "20-39,60-79", 220);
    g_autoptr(Pinning) pinning = pin_files(
        files, &(GuestSpec){ .cpu_percent = 80, .max_vcpus = 2, .memory_mib = 512 }, SMT_ON);
    assert_cell(pinning, 0, (CellShape){ 0, 0, 2, 512 });
}

static void test_the_limits_of_the_machine_type_hold(void)
{
    GError *error = NULL;
    g_autoptr(Facts) genoa = host_facts_load("made-up-genoa-2x96");
    const GuestLimits q35 = { .most_vcpus = 288 };
    g_autoptr(Placement) capped = placement_new(&genoa->topology, &usual, &q35, NULL);
    g_assert_cmpint(capped->vcpus, ==, 288);
    g_assert_cmpint(capped->unlimited_vcpus, ==, 304);
    const GuestSpec exact = { .cpu_percent = 100, .max_vcpus = 300, .is_exact = true };
    g_assert_null(placement_new(&genoa->topology, &exact, &q35, &error));
    assert_error_says(&error, ERROR_REFUSED, "machine type 300 vCPUs; the nearest is 288");

    /* A 33rd core on each of three sockets would double the distance between their APIC IDs. */
    g_autoptr(Facts) granite = host_facts_load("made-up-gnr-1x128-snc3");
    const GuestLimits pc = { .most_vcpus = 255, .lacks_iommu = true };
    g_autoptr(Placement) plain = placement_new(&granite->topology, &usual, &pc, NULL);
    g_assert_cmpint(plain->vcpus, ==, 192);
}

static void test_isolated_cores_get_vcpus_and_no_other_threads(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 1, .cores_per_node = 8, .threads = 2 });
    host_files_set(files, ISOLATED_CPUS_PATH, "1-5,9-13");
    g_autoptr(Pinning) pinning = pin_files(files, &(GuestSpec){ .cpu_percent = 50 }, SMT_ON);
    assert_cpus(&pinning->guest_cpus, "2-5,10-13");
    assert_cpus(&pinning->housekeeping, "0,6-8,14-15");
}

static void test_whole_caches_are_numbered_first(void)
{
    static const char *const caches[] = { "0,3,6,9", "1,4,7,10", "2,5,8,11" };
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 1, .cores_per_node = 12, .threads = 1 });
    for (int cpu = 0; cpu < 12; cpu++) {
        g_autofree char *path =
            g_strdup_printf(CPU_DIRECTORY "/cpu%d/cache/index3/shared_cpu_list", cpu);
        host_files_set(files, path, caches[cpu % 3]);
    }
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_AS_FOUND);
    const int expected[] = { 1, 4, 7, 10, 2, 5, 8, 11, 9 };
    g_assert_cmpmem(pinning->host_cpu, pinning->vcpus * sizeof(int), expected, sizeof expected);
}

static void test_one_cpu_is_shared(void)
{
    g_autoptr(GHashTable) files = host_files_load("no-smt");
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_AS_FOUND);
    assert_shape(pinning, 1, 1, 1);
    assert_cpus(&pinning->housekeeping, "0");
    g_assert_true(pinning->housekeeping_is_shared);
    g_assert_cmpuint(pinning->memory_mib, ==, 2048);
}

static void test_limit_may_be_under_one_core(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    g_autoptr(Pinning) whole = pin_files(files, &usual, SMT_ON);
    assert_shape(whole, 1, 1, 2);
    g_autoptr(Pinning) half =
        pin_files(files, &(GuestSpec){ .cpu_percent = 80, .max_vcpus = 1 }, SMT_ON);
    assert_shape(half, 1, 1, 1);
    assert_cpus(&half->housekeeping, "1");
    g_assert_true(half->housekeeping_is_shared);
}

static void test_1024_cpus_on_8_nodes(void)
{
    /* 80% is 819 threads, so 409 cores: 51 on each node, and one too many. */
    g_autoptr(Pinning) pinning = pin(&(HostShape){ 8, 64, .threads = 2 }, &usual, SMT_ON);
    assert_shape(pinning, 8, 51, 2);
    for (int node = 0; node < 8; node++)
        assert_cell(pinning, node, (CellShape){ node, 102 * node, 102, UINT64_C(1024) * 102 });
}

static void test_nodes_without_memory_or_cpus(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 2, .cores_per_node = 4, .threads = 1 });
    host_files_set_node(files, 1, "4-5", 65536);
    host_files_set_node(files, 2, "6-7", 0);
    host_files_set_node(files, 10, "", 999999);
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_AS_FOUND);
    g_assert_cmpuint(pinning->cells->len, ==, 2);
    assert_cell(pinning, 0, (CellShape){ 0, 0, 3, 3072 });
    assert_cell(pinning, 1, (CellShape){ 1, 3, 3, 3072 });
}

static void test_memory_takes_half_a_node_at_most(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &reference);
    host_files_set_node(files, 1, "20-39,60-79", 10003);
    g_autoptr(Pinning) pinning = pin_files(files, &usual, SMT_ON);
    assert_cell(pinning, 1, (CellShape){ 1, 32, 32, 5000 });
    g_assert_cmpuint(pinning->memory_mib, ==, 32768 + 5000);
    g_autoptr(Pinning) asked =
        pin_files(files, &(GuestSpec){ .cpu_percent = 80, .memory_mib = 16001 }, SMT_ON);
    assert_cell(asked, 0, (CellShape){ 0, 0, 32, 8000 });
    assert_cell(asked, 1, (CellShape){ 1, 32, 32, 8001 });
}

/* Divided evenly, the sum would not fit on the full node. */
static void test_a_later_boot_keeps_each_cells_memory(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &reference);
    host_files_set_node(files, 1, "20-39,60-79", 10003);
    g_autoptr(Facts) facts = host_facts(files);
    g_autoptr(Placement) first = placement_new(&facts->topology, &usual, &(GuestLimits){ 0 }, NULL);
    g_autoptr(GArray) cell_mib = g_array_new(false, false, sizeof(uint64_t));
    for (guint i = 0; i < first->cells->len; i++)
        g_array_append_val(cell_mib, g_array_index(first->cells, GuestCell, i).memory_mib);
    const GuestSpec kept = { .cpu_percent = 80,
                             .memory_mib = first->memory_mib,
                             .cell_mib = cell_mib };
    g_autoptr(Placement) later = placement_on_cores(&facts->topology, &kept, first->cores, NULL);
    g_assert_cmpuint(g_array_index(later->cells, GuestCell, 0).memory_mib, ==, 32768);
    g_assert_cmpuint(g_array_index(later->cells, GuestCell, 1).memory_mib, ==, 5000);
}

static void test_memory_that_does_not_fit_is_refused(void)
{
    GError *error = NULL;
    g_autoptr(Facts) facts = host_facts_shaped(&(HostShape){ 2, 4, 1, .free_mib_per_node = 200 });
    g_assert_null(placement_new(&facts->topology, &usual, &(GuestLimits){ 0 }, &error));
    assert_error_says(&error, ERROR_REFUSED, "NUMA node 0 has 200 MiB");
    g_assert_null(placement_new(&facts->topology,
                                &(GuestSpec){ .cpu_percent = 80, .memory_mib = 400 },
                                &(GuestLimits){ 0 }, &error));
    assert_error_says(&error, ERROR_REFUSED, "400 MiB of memory do not fit");
    g_assert_null(placement_new(&facts->topology,
                                &(GuestSpec){ .cpu_percent = 80, .memory_mib = 1 },
                                &(GuestLimits){ 0 }, &error));
    assert_error_says(&error, ERROR_REFUSED, "cannot be spread");
}

static void test_lost_core_is_an_error(void)
{
    GError *error = NULL;
    g_autoptr(Facts) facts = host_facts_load("not-affected");
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &usual, &(GuestLimits){ 0 }, NULL);
    CpuSet online = facts->topology.online;
    cpuset_remove(&online, 2);
    g_assert_null(pinning_new(placement, &online, &error));
    assert_error_says(&error, ERROR_FAILED, "CPUs 2 is offline");
}

static void test_floating_vcpus_have_all_cores_of_their_node(void)
{
    const GuestSpec guest = { .cpu_percent = 80, .placement = VCPUS_FLOATING };
    g_autoptr(Pinning) off = pin(&reference, &guest, SMT_OFF);
    assert_shape(off, 2, 32, 1);
    assert_cpus(&off->guest_cpus, "0-39");
    assert_cpus(&off->housekeeping, "0-3,20-23");
    g_assert_true(off->housekeeping_is_shared);
    g_assert_cmpfloat(off->overcommit, ==, 1.6);

    g_autoptr(Pinning) on = pin(&reference, &guest, SMT_ON);
    assert_shape(on, 2, 32, 1);
    CpuSet last_of_first_cell = pinning_allowed_cpus(on, 31);
    CpuSet first_of_second_cell = pinning_allowed_cpus(on, 32);
    assert_cpus(&last_of_first_cell, "0-19,40-59");
    assert_cpus(&first_of_second_cell, "20-39,60-79");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement/reference-host-gives-64-vcpus", test_reference_host_gives_64_vcpus);
    g_test_add_func("/placement/keep-doubles-up-without-smt", test_keep_doubles_up_without_smt);
    g_test_add_func("/placement/shrink-keeps-cores-and-memory", test_shrink_keeps_cores_and_memory);
    g_test_add_func("/placement/adjacent-siblings", test_adjacent_siblings);
    g_test_add_func("/placement/holes-in-the-online-list", test_holes_in_the_online_list);
    g_test_add_func("/placement/no-smt", test_no_smt);
    g_test_add_func("/placement/hybrid-cores", test_hybrid_cores);
    g_test_add_func("/placement/one-cpu-is-shared", test_one_cpu_is_shared);
    g_test_add_func("/placement/limit-may-be-under-one-core", test_limit_may_be_under_one_core);
    g_test_add_func("/placement/1024-cpus-on-8-nodes", test_1024_cpus_on_8_nodes);
    g_test_add_func("/placement/nodes-without-memory-or-cpus", test_nodes_without_memory_or_cpus);
    g_test_add_func("/placement/memory-takes-half-a-node-at-most",
                    test_memory_takes_half_a_node_at_most);
    g_test_add_func("/placement/memory-that-does-not-fit-is-refused",
                    test_memory_that_does_not_fit_is_refused);
    g_test_add_func("/placement/lost-core-is-an-error", test_lost_core_is_an_error);
    g_test_add_func("/placement/efficiency-cores-are-left-out-however-many",
                    test_efficiency_cores_are_left_out_however_many);
    g_test_add_func("/placement/an-odd-number-of-cores-gives-equal-sockets",
                    test_an_odd_number_of_cores_gives_equal_sockets);
    g_test_add_func("/placement/every-node-keeps-a-core", test_every_node_keeps_a_core);
    g_test_add_func("/placement/a-small-guest-takes-fewer-nodes",
                    test_a_small_guest_takes_fewer_nodes);
    g_test_add_func("/placement/the-limits-of-the-machine-type-hold",
                    test_the_limits_of_the_machine_type_hold);
    g_test_add_func("/placement/isolated-cores-get-vcpus-and-no-other-threads",
                    test_isolated_cores_get_vcpus_and_no_other_threads);
    g_test_add_func("/placement/whole-caches-are-numbered-first",
                    test_whole_caches_are_numbered_first);
    g_test_add_func("/placement/a-later-boot-keeps-each-cells-memory",
                    test_a_later_boot_keeps_each_cells_memory);
    g_test_add_func("/placement/a-small-guest-avoids-a-full-node",
                    test_a_small_guest_avoids_a_full_node);
    g_test_add_func("/placement/floating-vcpus-have-all-cores-of-their-node",
                    test_floating_vcpus_have_all_cores_of_their_node);
    return g_test_run();
}
