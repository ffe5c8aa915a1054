/* The guest's description and the checks on it, for hosts that cannot be emulated here. */
#include "base/error.h"
#include "base/pattern.h"
#include "guest/counters.h"
#include "guest/devices.h"
#include "guest/domain-xml.h"
#include "guest/guest.h"
#include "guest/qemu-process.h"
#include "guest/windows.h"
#include "run/clock-check.h"
#include "support/host-files.h"

#include <string.h>

static Pinning *pin(const HostShape *shape, SmtMode smt)
{
    g_autoptr(Facts) facts = host_facts_shaped(shape);
    g_autoptr(Placement) placement = placement_new(
        &facts->topology, &(GuestSpec){ .cpu_percent = 80 }, &(GuestLimits){ 0 }, NULL);
    CpuSet online = topology_expect_online(&facts->topology, smt);
    return pinning_new(placement, &online, NULL);
}

/* libvirt's test driver runs nothing, but checks the XML against the real schema and parser. */
static char *accepted(const DomainSpec *spec)
{
    char *xml = domain_xml(spec);
    g_autoptr(GString) for_test_driver = g_string_new(xml);
    g_string_replace(for_test_driver, "type='kvm'", "type='test'", 1);
    g_string_replace(for_test_driver, " arch='x86_64' machine='q35'", "", 1);
    virConnect *connection = virConnectOpen("test:///default");
    virDomain *domain =
        virDomainDefineXMLFlags(connection, for_test_driver->str, VIR_DOMAIN_DEFINE_VALIDATE);
    g_assert_nonnull(domain);
    virDomainUndefine(domain);
    virDomainFree(domain);
    virConnectClose(connection);
    return xml;
}

static DomainSpec usual_spec(const Pinning *pinning, const char *path)
{
    static const char *const parameters[] = { "pti=on", NULL };
    static const GuestSpec hardware = { .disk_cache = "none", .disk_io = "threads" };
    return (DomainSpec){
        .name = "vmtax-test",
        .pinning = pinning,
        .hardware = &hardware,
        .parameters = parameters,
        .kernel_path = path,
        .initrd_path = path,
        .base_path = path,
        .base_format = "raw",
        .disk_path = path,
        .scratch_path = path,
        .tap = "vmtax0",
        .ssh_port = 20022,
    };
}

static char *accepted_xml(const Pinning *pinning, const char *path)
{
    const DomainSpec spec = usual_spec(pinning, path);
    return accepted(&spec);
}

static void test_huge_pages_a_model_and_a_network_are_accepted(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 2, .cores_per_node = 4, .threads = 2 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, "/a/b");
    spec.hardware = &(GuestSpec){ .huge_page_mib = 1024,
                                  .cpu_model = "Skylake-Server",
                                  .disk_cache = "none",
                                  .disk_io = "io_uring",
                                  .network = "lan" };
    spec.network_mac = "52:54:00:01:02:03";
    spec.chassis.disk_bus = BUS_SATA;
    g_autofree char *xml = accepted(&spec);
    g_assert_nonnull(strstr(xml, "<page size='1024' unit='MiB'/>"));
    g_assert_nonnull(strstr(xml, "check='partial'><model fallback='forbid'>Skylake-Server<"));
    g_assert_nonnull(strstr(xml, "<interface type='network'><source network='lan'/>"));
    g_assert_nonnull(strstr(xml, "<target dev='sda' bus='sata'/>"));
}

static void test_the_card_to_the_peer_has_a_queue_for_each_vcpu_up_to_a_cap(void)
{
    static const struct {
        HostShape shape;
        const char *driver;
    } cases[] = {
        { { .nodes = 1, .cores_per_node = 2, .threads = 1 }, NULL },
        { { .nodes = 1, .cores_per_node = 4, .threads = 2 }, "<driver queues='6'/>" },
        { { .nodes = 2, .cores_per_node = 20, .threads = 2 }, "<driver queues='16'/>" },
    };
    for_each_row(row, cases) {
        g_autoptr(Pinning) pinning = pin(&row->shape, SMT_ON);
        g_autofree char *xml = accepted_xml(pinning, "/a/b");
        g_autofree char *driver = pattern_fetch("(<driver queues[^>]*>)", xml, 1);
        g_assert_cmpstr(driver, ==, row->driver);
    }
}

static void test_windows_gets_its_clock_its_card_and_no_hypervisor(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 4, .threads = 2 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, NULL);
    spec.traits = windows_guest.traits;
    spec.disk_path = "/a/b";
    spec.tap = NULL;
    spec.features = (const char *[]){ "+svm", NULL };
    spec.chassis = (Chassis){ .disk_bus = BUS_SATA, .card_model = "e1000e" };
    g_autofree char *xml = accepted(&spec);
    static const char *const wanted[] = { "<stimer state='on'/>",
                                          "name='hypervclock' present='yes'",
                                          "policy='disable' name='vmx'",
                                          "policy='require' name='svm'",
                                          "type='qcow2' cache='none' io='threads'",
                                          "<on_reboot>restart",
                                          "'e1000e,netdev=ssh," };
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        g_assert_nonnull(strstr(xml, wanted[i]));
    g_assert_null(strstr(xml, "policy='disable' name='svm'"));
}

static void test_libvirt_is_told_to_leave_the_users_disk_alone(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 4, .threads = 2 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, "/a/b");
    g_autofree char *usual = accepted(&spec);
    g_assert_null(strstr(usual, "<seclabel"));
    spec.uuid = GUEST_UUID;
    spec.base_path = "/a/original";
    spec.base_format = "qcow2";
    spec.keeps_base_owner = true;
    g_autofree char *xml = accepted(&spec);
    g_assert_nonnull(strstr(xml, "<uuid>" GUEST_UUID "</uuid>"));
    g_assert_true(g_regex_match_simple(
        "'qcow2'/><source file='/a/original'>\\s*<seclabel model='dac' relabel='no'/>", xml, 0, 0));
}

static void test_a_guest_on_vsock_needs_no_arguments_for_qemu(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 4, .threads = 2 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, "/a/b");
    spec.has_vsock = true;
    g_autofree char *xml = accepted(&spec);
    g_assert_nonnull(strstr(xml, "<vsock model='virtio'><cid auto='yes'/>"));
    g_assert_null(strstr(xml, "<qemu:"));
}

static void test_two_sockets_get_two_bound_cells(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 2, .cores_per_node = 20, .threads = 2 }, SMT_ON);
    g_autofree char *xml = accepted_xml(pinning, "/a/b");
    g_assert_nonnull(strstr(xml, "<vcpu>64</vcpu>"));
    g_assert_nonnull(strstr(xml, "<topology sockets='2' cores='16' threads='2'/>"));
    g_assert_nonnull(strstr(xml, "<cell id='1' cpus='32-63' memory='32768' unit='MiB'/>"));
    g_assert_nonnull(strstr(xml, "<memnode cellid='1' mode='strict' nodeset='1'/>"));
    g_assert_nonnull(strstr(xml, "restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:20022-:22"));
    g_assert_null(strstr(xml, "iommu"));
}

static void test_a_huge_guest_gets_interrupt_remapping(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 8, .cores_per_node = 64, .threads = 2 }, SMT_OFF);
    g_autofree char *xml = accepted_xml(pinning, "/a/b");
    g_assert_nonnull(strstr(xml, "<vcpupin vcpu='815'"));
    g_assert_nonnull(strstr(xml, "<driver intremap='on' eim='on'/>"));
}

/* Three sockets of 34 cores have only 204 vCPUs, but APIC IDs up to 2 * 128 + 67. */
static void test_the_iommu_goes_by_the_highest_apic_id(void)
{
    g_autoptr(Pinning) three = pin(&(HostShape){ 3, 43, .threads = 2 }, SMT_ON);
    g_autofree char *with = accepted_xml(three, "/a/b");
    g_assert_nonnull(strstr(with, "<topology sockets='3' cores='34' threads='2'/>"));
    g_assert_nonnull(strstr(with, "<driver intremap='on' eim='on'/>"));
    g_autoptr(Pinning) two = pin(&(HostShape){ 2, 64, .threads = 2 }, SMT_ON);
    g_autofree char *without = accepted_xml(two, "/a/b");
    g_assert_nonnull(strstr(without, "<vcpu>204</vcpu>"));
    g_assert_null(strstr(without, "iommu"));
    g_assert_false(cores_need_iommu(1, 255, 1));
    g_assert_true(cores_need_iommu(2, 64, 2));
}

static void test_only_a_kvm_guest_with_the_hosts_cpu_sees_its_caches(void)
{
    g_autoptr(Pinning) pinning = pin(&(HostShape){ 1, 4, .threads = 2 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, "/a/b");
    g_autofree char *usual = accepted(&spec);
    g_assert_nonnull(strstr(usual, "<cache mode='passthrough'/>"));
    spec.emulated = true;
    g_autofree char *emulated = domain_xml(&spec);
    g_assert_null(strstr(emulated, "<cache"));
}

static void test_one_emulated_vcpu_gets_an_empty_socket(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 2, .threads = 1 }, SMT_ON);
    DomainSpec spec = usual_spec(pinning, "/a/b");
    g_autofree char *real = accepted(&spec);
    g_assert_nonnull(strstr(real, "<vcpu>1</vcpu>"));
    spec.emulated = true;
    g_autofree char *emulated = domain_xml(&spec);
    g_assert_nonnull(strstr(emulated, "<vcpu current='1'>2</vcpu>"));
    g_assert_nonnull(strstr(emulated, "sockets='2' cores='1' threads='1'"));
}

static void test_a_cpuset_narrows_the_placement(void)
{
    g_autoptr(Facts) facts =
        host_facts_shaped(&(HostShape){ .nodes = 2, .cores_per_node = 5, .threads = 2 });
    CpuSet second_node;
    g_assert_true(cpuset_parse("5-9,15-19", &second_node, NULL));
    Topology usable = topology_without(&facts->topology, &second_node);
    g_autoptr(Placement) placement =
        placement_new(&usable, &(GuestSpec){ .cpu_percent = 80 }, &(GuestLimits){ 0 }, NULL);
    g_autoptr(Pinning) pinning = pinning_new(placement, &usable.online, NULL);
    assert_cpus(&pinning->guest_cpus, "1-4,11-14");
    assert_cpus(&pinning->housekeeping, "0,10");
    topology_clear(&usable);
}

static void test_paths_stay_text(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 1, .threads = 1 }, SMT_ON);
    g_autofree char *xml = accepted_xml(pinning, "/R&D/it's <here>");
    g_assert_nonnull(strstr(xml, "/R&amp;D/it&apos;s &lt;here&gt;"));
}

static void add_thread(GHashTable *statuses, int id, const char *name, const char *cpus)
{
    g_hash_table_insert(
        statuses, g_strdup_printf("/proc/10/task/%d/status", id),
        g_strdup_printf("Name:\t%s\nCpus_allowed:\tff\nCpus_allowed_list:\t%s", name, cpus));
}

static void test_pinning_is_read_back_thread_by_thread(void)
{
    Pinning pinning = { .vcpus = 2, .host_cpu = (int[]){ 1, 3 } };
    g_assert_true(cpuset_parse("0,2", &pinning.housekeeping, NULL));
    g_autoptr(GHashTable) statuses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GError *error = NULL;
    g_assert_false(qemu_verify_threads(statuses, 10, &pinning, &error));
    assert_error_says(&error, ERROR_FAILED, "QEMU is gone");

    add_thread(statuses, 10, "qemu-system-x86", "0,2");
    add_thread(statuses, 11, "CPU 0/KVM", "1");
    g_assert_false(qemu_verify_threads(statuses, 10, &pinning, &error));
    assert_error_says(&error, ERROR_FAILED, "threads for 1 of 2 vCPUs");

    add_thread(statuses, 12, "CPU 1/KVM", "0-3");
    g_assert_false(qemu_verify_threads(statuses, 10, &pinning, &error));
    assert_error_says(&error, ERROR_FAILED, "vCPU 1 may run on CPUs 0-3, but was pinned to 3");

    add_thread(statuses, 12, "CPU 1/KVM", "3");
    g_assert_true(qemu_verify_threads(statuses, 10, &pinning, NULL));

    add_thread(statuses, 13, "vhost-10", "0-3");
    g_assert_false(qemu_verify_threads(statuses, 10, &pinning, &error));
    assert_error_says(&error, ERROR_FAILED, "vhost-10 may run on CPUs 0-3, but was pinned to 0,2");
    add_thread(statuses, 13, "vhost-10", "2");
    g_assert_true(qemu_verify_threads(statuses, 10, &pinning, NULL));

    add_thread(statuses, 10, "qemu-system-x86", "0-3");
    g_assert_false(qemu_verify_threads(statuses, 10, &pinning, &error));
    assert_error_says(&error, ERROR_FAILED, "main thread");
}

static void assert_memory(const char *second_cell, const char *complaint)
{
    static const char rest[] =
        "55d0 default file=/usr/bin/qemu mapped=900 N1=900 kernelpagesize_kB=4\n"
        "7f00 bind:0 anon=524288 dirty=524288 N0=524288 kernelpagesize_kB=4\n"
        "7f80 default\n";
    g_autoptr(Pinning) pinning = pin(&(HostShape){ 2, 2, .threads = 2 }, SMT_ON);
    g_assert_cmpuint(pinning->memory_mib, ==, 4096);
    g_autofree char *numa_maps = g_strconcat(rest, second_cell, NULL);
    GError *error = NULL;
    g_assert_cmpint(qemu_verify_memory(numa_maps, pinning, &error), ==, !complaint);
    if (complaint)
        assert_error_says(&error, ERROR_FAILED, complaint);
}

static void test_each_cells_memory_is_read_back(void)
{
    assert_memory("7e00 bind:1 anon=524288 N1=524288 kernelpagesize_kB=4", NULL);
    assert_memory("7e00 bind:1 file=/memfd:m\\040(deleted) huge N1=2 kernelpagesize_kB=1048576",
                  NULL);
    assert_memory("7e00 default anon=524288 N1=524288 kernelpagesize_kB=4",
                  "only 0 of the guest's 2048 MiB for NUMA node 1");
    assert_memory("7e00 bind:0-1 anon=524288 N1=524288 kernelpagesize_kB=4", "only 0 of");
    assert_memory("7e00 bind:1 anon=25600 N1=25600 kernelpagesize_kB=4", "only 100 of");
    assert_memory("7e00 bind:1 anon=524288 N0=2 N1=524286 kernelpagesize_kB=4",
                  "8 KiB of the guest's memory for NUMA node 1 are on other nodes");
}

static void test_a_missing_counter_is_never_zero(void)
{
    Counters change = counters_between(
        &(Counters){ 2, { { COUNTER_EXITS, 5 }, { COUNTER_FLUSHES, COUNTER_UNAVAILABLE } } },
        &(Counters){ 2, { { COUNTER_EXITS, 12 }, { COUNTER_FLUSHES, 7 } } });
    g_assert_cmpint(counter_value(counters_list(&change), COUNTER_EXITS), ==, 7);
    g_assert_cmpint(counter_value(counters_list(&change), COUNTER_FLUSHES), ==,
                    COUNTER_UNAVAILABLE);
    change = counters_between(
        &(Counters){ 2, { { COUNTER_EXITS, 0 }, { COUNTER_FLUSHES, 4 } } },
        &(Counters){ 2, { { COUNTER_EXITS, COUNTER_UNAVAILABLE }, { COUNTER_FLUSHES, 4 } } });
    g_assert_cmpint(counter_value(counters_list(&change), COUNTER_EXITS), ==, COUNTER_UNAVAILABLE);
    g_assert_cmpint(counter_value(counters_list(&change), COUNTER_FLUSHES), ==, 0);
}

static bool clock_passes(double guest_s)
{
    const int64_t second = 1000000000;
    const ClockReading first = { 0, 500 * second, second };
    const ClockReading last = { 100 * second, (int64_t)((500 + guest_s) * 1e9), 101 * second };
    return clock_verify(&first, &last, 0.01, NULL);
}

static void test_a_drifting_clock_is_caught(void)
{
    g_assert_true(clock_passes(99));
    g_assert_true(clock_passes(102));
    g_assert_false(clock_passes(97.9));
    g_assert_false(clock_passes(102.1));
    g_assert_false(clock_passes(-100));
}

static void test_floating_vcpus_are_given_their_node_and_held_to_it(void)
{
    g_autoptr(Facts) facts = host_facts_shaped(&(HostShape){ 2, 2, 1, .free_mib_per_node = 8000 });
    const GuestSpec guest = { .cpu_percent = 50, .placement = VCPUS_FLOATING };
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &guest, &(GuestLimits){ 0 }, NULL);
    g_autoptr(Pinning) pinning = pinning_new(placement, &facts->topology.online, NULL);
    g_autofree char *xml = accepted_xml(pinning, "/a/b");
    g_assert_nonnull(strstr(xml, "<vcpupin vcpu='0' cpuset='0-1'/>"));
    g_assert_nonnull(strstr(xml, "<vcpupin vcpu='1' cpuset='2-3'/>"));

    g_autoptr(GHashTable) statuses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    add_thread(statuses, 10, "qemu-system-x86", "0,2");
    add_thread(statuses, 11, "CPU 0/KVM", "0-1");
    add_thread(statuses, 12, "CPU 1/KVM", "2-3");
    g_assert_true(qemu_verify_threads(statuses, 10, pinning, NULL));
    const char *const wrong[] = { "3", "0-1", "0-3" };
    for_each_row(cpus, wrong) {
        GError *error = NULL;
        add_thread(statuses, 12, "CPU 1/KVM", *cpus);
        g_assert_false(qemu_verify_threads(statuses, 10, pinning, &error));
        assert_error_says(&error, ERROR_FAILED, "but was pinned to 2-3");
    }
}

static void test_threads_queues_and_vhost_are_accepted(void)
{
    g_autoptr(Pinning) pinning =
        pin(&(HostShape){ .nodes = 1, .cores_per_node = 4, .threads = 2 }, SMT_ON);
    GuestSpec hardware = { .disk_cache = "none",
                           .disk_io = "threads",
                           .io_threads = IO_THREADS_AUTO,
                           .disk_queues = 2,
                           .net_queues = 3,
                           .vhost = SWITCH_OFF,
                           .bridge = "br0",
                           .qemu = "/opt/a&b" };
    DomainSpec spec = usual_spec(pinning, "/a/b");
    spec.hardware = &hardware;
    spec.network_mac = "52:54:00:01:02:03";
    g_autofree char *xml = accepted(&spec);
    g_assert_nonnull(strstr(xml, "<emulator>/opt/a&amp;b</emulator>"));
    g_assert_nonnull(strstr(xml, "<iothreadpin iothread='1' cpuset='0,4'/>"));
    g_assert_nonnull(strstr(xml, "<driver queues='2' iothread='1' "));
    g_assert_true(pattern_matches("(?s)(<driver name='qemu' queues='3'/>.*){2}", xml));

    /* Only libvirt 10 has these elements in its schema. */
    unsigned long version = 0;
    virGetVersion(&version, NULL, NULL);
    hardware.io_threads = 2;
    g_autofree char *several = version >= 10000000 ? accepted(&spec) : domain_xml(&spec);
    g_assert_true(
        pattern_matches("'report'>\\s*<iothreads>\\s*<iothread id='1'/>\\s*<iothread id='2'/>"
                        "\\s*</iothreads>\\s*</driver>",
                        several));

    /* Windows writes to its system disk, and one on SATA can have no I/O thread. */
    spec.traits = windows_guest.traits;
    spec.chassis.disk_bus = BUS_SATA;
    g_assert_false(devices_check_models(&spec, NULL));
    hardware = (GuestSpec){ .io_threads = IO_THREADS_AUTO };
    g_assert_true(devices_check_models(&spec, NULL));
    g_assert_cmpint(domain_io_threads(&spec), ==, 0);
}

static void test_io_threads_are_counted_and_held_to_the_spare_cpus(void)
{
    Pinning pinning = { 0 };
    cpuset_add(&pinning.housekeeping, 0);
    g_autoptr(GHashTable) statuses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    add_thread(statuses, 11, "IO mon_iothread", "0");
    g_assert_true(qemu_verify_io_threads(statuses, 0, &pinning, NULL));
    g_assert_false(qemu_verify_io_threads(statuses, 1, &pinning, NULL));
    add_thread(statuses, 12, "IO iothread1", "0");
    add_thread(statuses, 13, "IO iothread1", "0");
    g_assert_true(qemu_verify_io_threads(statuses, 1, &pinning, NULL));
    g_assert_false(qemu_verify_io_threads(statuses, 2, &pinning, NULL));
    add_thread(statuses, 14, "IO iothread2", "0-1");
    g_autoptr(GError) error = NULL;
    g_assert_false(qemu_verify_io_threads(statuses, 2, &pinning, &error));
    g_assert_cmpstr(error->message, ==, "I/O thread 2 may run on CPUs 0-1, but was pinned to 0");
}

static void test_an_unpinned_guest_has_all_cpus_and_no_node(void)
{
    g_autoptr(Facts) facts =
        host_facts_shaped(&(HostShape){ .nodes = 2, .cores_per_node = 4, .threads = 2 });
    const GuestSpec guest = { .cpu_percent = 25, .placement = VCPUS_UNPINNED };
    g_autoptr(Placement) placement =
        placement_new(&facts->topology, &guest, &(GuestLimits){ 0 }, NULL);
    g_autoptr(Pinning) pinning = pinning_new(placement, &facts->topology.online, NULL);
    g_autofree char *xml = accepted_xml(pinning, "/a/b");
    g_assert_true(pattern_matches("(<vcpupin vcpu='.' cpuset='0-15'/>\\s*){4}"
                                  "<emulatorpin cpuset='0-15'/>",
                                  xml));
    g_assert_null(strstr(xml, "numa"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/domain/two-sockets", test_two_sockets_get_two_bound_cells);
    g_test_add_func("/domain/huge", test_a_huge_guest_gets_interrupt_remapping);
    g_test_add_func("/domain/apic-ids", test_the_iommu_goes_by_the_highest_apic_id);
    g_test_add_func("/domain/caches", test_only_a_kvm_guest_with_the_hosts_cpu_sees_its_caches);
    g_test_add_func("/guest/memory", test_each_cells_memory_is_read_back);
    g_test_add_func("/domain/choices", test_huge_pages_a_model_and_a_network_are_accepted);
    g_test_add_func("/domain/original", test_libvirt_is_told_to_leave_the_users_disk_alone);
    g_test_add_func("/domain/paths", test_paths_stay_text);
    g_test_add_func("/guest/empty-socket", test_one_emulated_vcpu_gets_an_empty_socket);
    g_test_add_func("/guest/cpuset", test_a_cpuset_narrows_the_placement);
    g_test_add_func("/guest/pinning", test_pinning_is_read_back_thread_by_thread);
    g_test_add_func("/guest/counters", test_a_missing_counter_is_never_zero);
    g_test_add_func("/guest/clock", test_a_drifting_clock_is_caught);
    g_test_add_func("/guest/windows-gets-its-clock-its-card-and-no-hypervisor",
                    test_windows_gets_its_clock_its_card_and_no_hypervisor);
    g_test_add_func("/guest/the-card-to-the-peer-has-a-queue-for-each-vcpu-up-to-a-cap",
                    test_the_card_to_the_peer_has_a_queue_for_each_vcpu_up_to_a_cap);
    g_test_add_func("/guest/floating-vcpus-are-given-their-node-and-held-to-it",
                    test_floating_vcpus_are_given_their_node_and_held_to_it);
    g_test_add_func("/guest/a-guest-on-vsock-needs-no-arguments-for-qemu",
                    test_a_guest_on_vsock_needs_no_arguments_for_qemu);
    g_test_add_func("/guest/backends", test_threads_queues_and_vhost_are_accepted);
    g_test_add_func("/guest/io-threads", test_io_threads_are_counted_and_held_to_the_spare_cpus);
    g_test_add_func("/guest/unpinned", test_an_unpinned_guest_has_all_cpus_and_no_node);
    return g_test_run();
}
