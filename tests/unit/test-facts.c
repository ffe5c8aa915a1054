#include "base/error.h"
#include "base/json.h"
#include "host/environment.h"
#include "host/facts.h"
#include "support/host-files.h"

#include <fnmatch.h>
#include <string.h>

#define L1TF_PATH CPU_DIRECTORY "/vulnerabilities/l1tf"

static void test_recorded_host_is_read(void)
{
    g_autoptr(Facts) facts = host_facts_load("default");
    g_assert_cmpstr(facts->kernel, ==, "6.1.0-59-amd64");
    g_assert_cmpstr(facts->cpu_model, ==, "Intel(R) Core(TM) i7-4770 CPU @ 3.40GHz");
    g_assert_cmpstr(facts->microcode, ==, "");
    g_assert_cmpstr(facts->flush_mode, ==, "cond");
    g_assert_cmpstr(facts->smt_control, ==, "on");
    g_assert_true(facts->smt_active);
    g_assert_true(facts_has_cpu_flag(facts, "pti"));
    g_assert_false(facts_has_cpu_flag(facts, "pt"));
    g_assert_false(facts_has_cpu_flag(facts, "preemption_timer"));
    g_assert_cmpstr(facts_vulnerability(facts, "meltdown"), ==, "Mitigation: PTI");
    g_assert_null(facts_vulnerability(facts, "ghostwrite"));
    g_auto(GStrv) names = facts_vulnerability_names(facts);
    g_assert_cmpuint(g_strv_length(names), ==, 17);
    g_assert_cmpstr(names[0], ==, "gather_data_sampling");
    g_assert_cmpstr(names[16], ==, "vmscape");
    g_assert_cmpuint(facts->topology.cores->len, ==, 1);
    assert_cpus(&g_array_index(facts->topology.cores, Core, 0).threads, "0-1");
    g_assert_cmpuint(topology_find_node(&facts->topology, 0)->available_mib, ==, 6144);
}

static void test_patterns_cover_the_fixtures(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 11, .cores_per_node = 1, .threads = 2 });
    g_auto(GStrv) patterns = facts_list_patterns();
    g_autoptr(GList) paths = g_hash_table_get_keys(files);
    for (const GList *path = paths; path; path = path->next) {
        int matches = 0;
        for (char **pattern = patterns; *pattern; pattern++)
            matches += fnmatch(*pattern, path->data, FNM_PATHNAME) == 0;
        g_assert_cmpint(matches, ==, 1);
    }
}

static void test_kvm_needs_flag_and_module(void)
{
    const char *names[] = { "default", "not-affected", "ept0", "nomodule", "no-vmx" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GHashTable) files = host_files_load(names[i]);
        g_autoptr(Facts) facts = host_facts(files);
        g_assert_cmpint(facts->has_kvm, ==, i < 3);
        host_files_set(files, "/proc/cpuinfo", "flags\t\t: fpu hypervisor");
        g_autoptr(Facts) flagless = host_facts(files);
        g_assert_false(flagless->has_kvm);
    }
}

static void test_emulators_are_told_from_hardware(void)
{
    const struct {
        const char *bios, *vendor, *clocks, *cpuinfo;
        bool is_emulated;
    } cases[] = {
        { "The Bochs Project", "", "tsc acpi_pm", "flags : vmx pcid", true },
        { "SeaBIOS", "QEMU", "tsc hpet acpi_pm", "flags : svm hypervisor", true },
        { "SeaBIOS", "QEMU", "tsc hpet acpi_pm", "flags : fpu", true },
        { "", "", "tsc", "model name : QEMU TCG CPU version 2.5+", true },
        { "SeaBIOS", "QEMU", "kvm-clock tsc", "model name : QEMU Virtual CPU", false },
        { "Bochs", "Bochs", "kvm-clock tsc", "flags : hypervisor", false },
        { "SeaBIOS", "QEMU", "tsc hpet", "flags : tsc_deadline_timer", false },
        { "Dell Inc.", "Dell Inc.", "tsc hpet acpi_pm", "flags : vmx", false },
        { "", "", "tsc", "flags : hypervisor", false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GHashTable) files = host_files_load("default");
        host_files_set(files, "/sys/class/dmi/id/bios_vendor", cases[i].bios);
        host_files_set(files, "/sys/class/dmi/id/sys_vendor", cases[i].vendor);
        host_files_set(files, "/sys/devices/system/clocksource/clocksource0/available_clocksource",
                       cases[i].clocks);
        host_files_set(files, "/proc/cpuinfo", cases[i].cpuinfo);
        g_autoptr(Facts) facts = host_facts(files);
        g_assert_cmpint(facts->is_emulated, ==, cases[i].is_emulated);
    }
}

static char *machine_id_of(const char *secret, const char *name)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    if (secret)
        host_files_set(files, "/etc/machine-id", secret);
    host_files_set(files, "/proc/sys/kernel/hostname", name);
    g_autoptr(Facts) facts = host_facts(files);
    g_assert_true(g_uuid_string_is_valid(facts->machine_id));
    return g_strdup(facts->machine_id);
}

static void test_machine_id_is_stable(void)
{
    /* Stores know their hosts by this, so the derivation can never change. */
    g_autofree char *derived = machine_id_of("0123456789abcdef0123456789abcdef", "lab1");
    g_assert_cmpstr(derived, ==, "ebe892cb-31d5-4bae-832b-836a6e83d949");

    g_autofree char *missing = machine_id_of(NULL, "lab1");
    g_autofree char *empty = machine_id_of("", "lab1");
    g_autofree char *first_boot = machine_id_of("uninitialized", "lab1");
    g_autofree char *other = machine_id_of("", "lab2");
    g_assert_cmpstr(missing, ==, empty);
    g_assert_cmpstr(missing, ==, first_boot);
    g_assert_cmpstr(missing, !=, other);
}

static void test_state_is_json(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_set(files, "/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never");
    host_files_set(files, "/sys/module/kvm/parameters/halt_poll_ns", "200000");
    g_autoptr(Facts) facts = host_facts(files);
    g_autoptr(json_t) state = facts_to_json(facts);
    const char *expected[][2] = { { "transparent_huge_pages", "madvise" },
                                  { "halt_poll_ns", "200000" },
                                  { "nx_huge_pages", "Y" },
                                  { "ept", "Y" },
                                  { "online_cpus", "0-1" },
                                  { "flush_mode", "cond" } };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        g_assert_cmpstr(json_string_value(json_object_get(state, expected[i][0])), ==,
                        expected[i][1]);
    json_t *l1tf = json_object_get(json_object_get(state, "vulnerabilities"), "l1tf");
    g_assert_cmpstr(json_string_value(l1tf), ==, g_hash_table_lookup(files, L1TF_PATH));
}

static void test_reclaimable_memory_is_available(void)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, &(HostShape){ .nodes = 2, .cores_per_node = 1, .threads = 1 });
    host_files_set(files, NODE_DIRECTORY "/node1/meminfo",
                   "Node 1 MemTotal: 999999 kB\nNode 1 MemFree: 1024 kB\n"
                   "Node 1 Inactive(file): 2048 kB\nNode 1 Active(file): 4096 kB\n"
                   "Node 1 Shmem: 65536 kB\nNode 1 SReclaimable: 8192 kB");
    g_autoptr(Facts) facts = host_facts(files);
    g_assert_cmpuint(topology_find_node(&facts->topology, 1)->available_mib, ==, 15);
}

static void test_bad_topology_is_an_error(void)
{
    const char *cases[][3] = {
        { CPU_DIRECTORY "/online", "", "missing or empty" },
        { CPU_DIRECTORY "/online", "0-99999\033[2J", "'0-99999?[2J'" },
        { CPU_DIRECTORY "/cpu0/topology/thread_siblings_list", "0-8191", "8192 threads" },
        { NODE_DIRECTORY "/node0/cpulist", "all", "node0/cpulist" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GHashTable) files = host_files_load("default");
        GError *error = NULL;
        host_files_set(files, cases[i][0], cases[i][1]);
        g_assert_null(facts_from_files(files, &error));
        assert_error_says(&error, ERROR_FAILED, cases[i][2]);
    }
}

static void assert_sound(const Facts *facts)
{
    CpuSet covered = { 0 };
    int threads = 0;
    for (guint i = 0; i < facts->topology.cores->len; i++) {
        const Core *core = &g_array_index(facts->topology.cores, Core, i);
        g_assert_nonnull(topology_find_node(&facts->topology, core->node));
        covered = cpuset_union(&covered, &core->threads);
        threads += cpuset_count(&core->threads);
    }
    g_assert_true(cpuset_equal(&covered, &facts->topology.online));
    g_assert_cmpint(threads, ==, cpuset_count(&covered));

    g_autoptr(json_t) state = facts_to_json(facts);
    g_autofree char *text = json_dumps(state, 0);
    g_assert_nonnull(text);
    g_assert_null(strstr(text, "\\u001B"));
}

static void test_hostile_files_do_no_harm(void)
{
    const char *junk[] = { "",
                           "\033[2J\xff",
                           "-1",
                           "0-7",
                           "3,40",
                           "99999999999999999999999",
                           "[",
                           "flags",
                           "flags:\033 \xc3",
                           "MemTotal:-1 MemFree:-1",
                           "\n\n" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;
    for (int i = 0; i < 500; i++) {
        g_autoptr(GHashTable) files = host_files_load("default");
        host_files_shape(files, &(HostShape){ .nodes = 2, .cores_per_node = 2, .threads = 2 });
        host_files_set(files, CPU_DIRECTORY "/vulnerabilities/\033\xff", "x");
        host_files_set(files, NODE_DIRECTORY "/node-1/cpulist", "0");
        g_autoptr(GList) paths = g_hash_table_get_keys(files);
        for (const GList *path = paths; path; path = path->next)
            if (g_rand_int_range(random, 0, 8) == 0)
                host_files_set(files, path->data,
                               junk[g_rand_int_range(random, 0, G_N_ELEMENTS(junk))]);
        g_autoptr(Facts) facts = facts_from_files(files, NULL);
        if (facts)
            assert_sound(facts);
        accepted += facts != NULL;
    }
    g_assert_cmpint(accepted, >, 100);
}

static void test_sources_of_noise_are_named(void)
{
    g_autoptr(Facts) facts = host_facts_shaped(&(HostShape){ 1, 4, .threads = 2 });
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    host_files_set(files, CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor", "performance");
    host_files_set(files, CPU_DIRECTORY "/intel_pstate/no_turbo", "1");
    host_files_set(files, "/proc/loadavg", "0.08 0.90 1.00 1/200 7");
    g_auto(GStrv) quiet = environment_name_noise(files, facts);
    g_assert_null(quiet[0]);
    host_files_set(files, CPU_DIRECTORY "/cpu1/cpufreq/scaling_governor", "powersave");
    host_files_set(files, "/sys/kernel/mm/ksm/run", "1");
    g_auto(GStrv) noisy = environment_name_noise(files, facts);
    g_assert_cmpuint(g_strv_length(noisy), ==, 2);
    g_assert_nonnull(strstr(noisy[0], "cpupower"));
    g_assert_nonnull(strstr(noisy[1], "KSM"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/facts/recorded-host-is-read", test_recorded_host_is_read);
    g_test_add_func("/facts/patterns-cover-the-fixtures", test_patterns_cover_the_fixtures);
    g_test_add_func("/facts/kvm-needs-flag-and-module", test_kvm_needs_flag_and_module);
    g_test_add_func("/facts/emulators-are-told-from-hardware",
                    test_emulators_are_told_from_hardware);
    g_test_add_func("/facts/machine-id-is-stable", test_machine_id_is_stable);
    g_test_add_func("/facts/state-is-json", test_state_is_json);
    g_test_add_func("/facts/reclaimable-memory-is-available", test_reclaimable_memory_is_available);
    g_test_add_func("/facts/bad-topology-is-an-error", test_bad_topology_is_an_error);
    g_test_add_func("/facts/hostile-files-do-no-harm", test_hostile_files_do_no_harm);
    g_test_add_func("/facts/sources-of-noise-are-named", test_sources_of_noise_are_named);
    return g_test_run();
}
