#include "base/json.h"
#include "host/disturbance.h"
#include "support/host-files.h"

#include <math.h>
#include <sched.h>
#include <time.h>

#define QEMU_PID 7000
#define SANDBOX_PID 900
#define FIRST_CPU 16 /* those below it are spare, and always busy */
#define MOST_CPUS 400
#define BOOT_S 1000

/* What really happened on one CPU, as shares of the sample's time. */
typedef struct {
    double own;
    double waited;  /* by its vCPUs */
    double kernel;  /* in the kernel's threads */
    double program; /* in an outside program */
    double stolen;
    double away; /* that the outside program, though last seen here, spent on spare CPUs */
} Truth;

typedef enum {
    DELAYS_KEPT,
    DELAYS_ZERO,
    DELAYS_ABSENT
} Delays;

/* A host whose kernel counts what happened as a real one does: by sampling and rounding down. */
typedef struct {
    int cpus;
    int vcpus_per_cpu; /* 0 in place host */
    double seconds;
    bool has_floating_vcpus;
    int hz; /* 0 counts without noise */
    bool has_ticking_idle;
    bool wakes_with_tick; /* each tick finds the workload running */
    bool hides_processes;
    bool loses_children; /* nobody waits for the sandbox's */
    bool hog_has_threads;
    Delays delays;
    double own_user; /* the share of user time in the workload's */
    int throttles;
    int throttled_ms;
    Truth truth[MOST_CPUS];
} Host;

typedef struct {
    int id;
    const char *name;
    int parent;
    bool is_kernel_thread;
    double user_s;
    double system_s;
    int threads;
    int cpu;
} Thread;

static GHashTable *new_files(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* `process` is 0 for the stat of a whole process. */
static void put_stat(GHashTable *files, int process, Thread thread)
{
    char *path = process ? g_strdup_printf("/proc/%d/task/%d/stat", process, thread.id)
                         : g_strdup_printf("/proc/%d/stat", thread.id);
    g_hash_table_insert(
        files, path,
        g_strdup_printf("%d (%s) S %d 1 1 0 -1 %d 9 9 9 9 %d %d 0 0 20 0 %d 0 50 9 9 "
                        "18446744073709551615 9 9 9 0 0 0 0 0 0 0 0 0 17 %d 0 0 0 0 0",
                        thread.id, thread.name, thread.parent,
                        thread.is_kernel_thread ? 0x208040 : 0x400100, (int)(100 * thread.user_s),
                        (int)(100 * thread.system_s), thread.threads, thread.cpu));
}

/* Each tick falls on user time, system time or neither. */
static CpuTime count_ticks(const Host *host, GRand *random, double seconds, double user,
                           double system)
{
    if (host->hz == 0)
        return (CpuTime){ seconds * user, seconds * system };
    CpuTime counted = { 0 };
    for (int tick = 0; tick < (int)(seconds * host->hz); tick++) {
        double draw = g_rand_double(random);
        if (draw < user)
            counted.user_s += 1.0 / host->hz;
        else if (draw < user + system)
            counted.system_s += 1.0 / host->hz;
    }
    return counted;
}

/* A counter stands anywhere between two hundredths when the sample begins. */
static double head_start(int counter)
{
    return 10 + 0.001 * (counter * 7 % 10) + 0.0005;
}

static void put_cpus(const Host *host, GRand *random, double seconds, GHashTable *files)
{
    GString *stat = g_string_new("cpu  9 9 9 9 9 9 9 9 9 9\n");
    for (int cpu = 0; cpu < FIRST_CPU; cpu++)
        g_string_append_printf(stat, "cpu%d %d 0 0 0 0 0 0 0 0 0\n", cpu, (int)(100 * seconds));
    for (int i = 0; i < host->cpus; i++) {
        const Truth *truth = &host->truth[i];
        double others = truth->kernel + truth->program + truth->stolen;
        double own = host->wakes_with_tick && truth->own > 0 ? 1 - others : truth->own;
        CpuTime busy = count_ticks(host, random, seconds, own * host->own_user + truth->program,
                                   own * (1 - host->own_user) + truth->kernel);
        double idle_s = seconds * (1 - truth->own - others);
        if (host->has_ticking_idle)
            idle_s = seconds * (1 - truth->stolen) - busy.user_s - busy.system_s;
        g_string_append_printf(stat, "cpu%d %d 0 %d %d 0 7 7 %d 0 0\n", FIRST_CPU + i,
                               (int)(100 * (head_start(i) + busy.user_s)),
                               (int)(100 * (head_start(i + 3) + busy.system_s)),
                               (int)(100 * (head_start(i + 5) + idle_s)),
                               (int)(100 * (head_start(i) + seconds * truth->stolen)));
        if (host->throttles == 0)
            continue;
        g_autofree char *thermal =
            g_strdup_printf(CPU_DIRECTORY "/cpu%d/thermal_throttle/core_throttle_", FIRST_CPU + i);
        bool is_hot = seconds > 0 && i == 1;
        g_hash_table_insert(files, g_strconcat(thermal, "count", NULL),
                            g_strdup_printf("%d", 4 + is_hot * host->throttles));
        g_hash_table_insert(files, g_strconcat(thermal, "total_time_ms", NULL),
                            g_strdup_printf("%d", 900 + is_hot * host->throttled_ms));
    }
    g_hash_table_insert(files, g_strdup("/proc/stat"), g_string_free(stat, false));
    g_hash_table_insert(files, g_strdup("/proc/uptime"),
                        g_strdup_printf("%.2f 9.00", BOOT_S + seconds));
}

static void put_qemu(const Host *host, double seconds, GHashTable *files)
{
    put_stat(files, QEMU_PID, (Thread){ QEMU_PID, "qemu-system-x86", .user_s = seconds });
    double own_s = 0;
    for (int i = 0; i < host->cpus; i++)
        own_s += seconds * host->truth[i].own;
    put_stat(files, 0,
             (Thread){ QEMU_PID, "qemu-system-x86", .user_s = own_s * host->own_user,
                       .system_s = own_s * (1 - host->own_user) });
    for (int vcpu = 0; vcpu < host->cpus * host->vcpus_per_cpu; vcpu++) {
        const Truth *truth = &host->truth[vcpu / host->vcpus_per_cpu];
        double ran_s = seconds * truth->own / host->vcpus_per_cpu;
        double waited_s = seconds * truth->waited / host->vcpus_per_cpu;
        int id = QEMU_PID + 1 + vcpu;
        g_autofree char *name = g_strdup_printf("CPU %d/KVM", vcpu);
        put_stat(files, QEMU_PID,
                 (Thread){ id, name, .user_s = head_start(vcpu + 1) + ran_s * host->own_user,
                           .system_s = head_start(vcpu + 2) + ran_s * (1 - host->own_user) });
        if (host->delays == DELAYS_ABSENT)
            continue;
        g_hash_table_insert(
            files, g_strdup_printf("/proc/%d/task/%d/schedstat", QEMU_PID, id),
            host->delays == DELAYS_ZERO
                ? g_strdup("0 0 0")
                : g_strdup_printf("%.0f %.0f 3", 1e9 * (20 + ran_s), 1e9 * waited_s));
    }
}

/* The sandbox has a server that does all its work. One outside program keeps a spare CPU busy. */
static void put_processes(const Host *host, double seconds, LoadReading *reading)
{
    double own_s = 0;
    for (int i = 0; !host->loses_children && i < host->cpus; i++)
        own_s += seconds * host->truth[i].own;
    Thread server = { SANDBOX_PID + 1,
                      "a) S 1 (b",
                      SANDBOX_PID,
                      .threads = 1,
                      .cpu = FIRST_CPU,
                      .user_s = own_s * host->own_user,
                      .system_s = own_s * (1 - host->own_user) };
    put_stat(reading->sandbox, 0, server);
    put_stat(reading->processes, 0, server);
    put_stat(reading->processes, 0, (Thread){ SANDBOX_PID, "vmtax-agent", 1, .threads = 1 });
    if (host->hides_processes)
        return;
    put_stat(reading->processes, 0,
             (Thread){ 1, "init", .user_s = host->loses_children ? 0 : seconds, .threads = 1 });
    put_stat(reading->processes, 0, (Thread){ 2, "kthreadd", .is_kernel_thread = true });
    for (int i = 0; i < host->cpus; i++) {
        const Truth *truth = &host->truth[i];
        put_stat(
            reading->processes, 0,
            (Thread){ 1000 + i, "kworker", 2, true, 0, seconds * truth->kernel, 1, FIRST_CPU + i });
        Thread program = {
            2000 + i, "hog", 1, false, seconds * (truth->program + truth->away), 0, 1, FIRST_CPU + i
        };
        if (host->hog_has_threads) {
            Thread worker = program;
            worker.id += MOST_CPUS;
            put_stat(reading->threads, program.id, worker);
            program.threads = 2;
            program.cpu = 0;
        }
        put_stat(reading->processes, 0, program);
    }
}

static LoadReading read_host(const Host *host, GRand *random, double seconds)
{
    int64_t now_us = (int64_t)(seconds * G_USEC_PER_SEC);
    LoadReading reading = { .cpus = new_files(), .started_us = now_us, .ended_us = now_us };
    put_cpus(host, random, seconds, reading.cpus);
    if (host->vcpus_per_cpu > 0) {
        reading.qemu = new_files();
        put_qemu(host, seconds, reading.qemu);
        return reading;
    }
    reading.sandbox = new_files();
    reading.processes = new_files();
    reading.threads = new_files();
    put_processes(host, seconds, &reading);
    return reading;
}

static Disturbance watch(const Host *host, GRand *random)
{
    CpuSet cpus = { 0 };
    int host_cpu[2 * MOST_CPUS];
    for (int i = 0; i < host->cpus; i++)
        cpuset_add(&cpus, FIRST_CPU + i);
    for (int vcpu = 0; vcpu < host->cpus * host->vcpus_per_cpu; vcpu++)
        host_cpu[vcpu] = FIRST_CPU + vcpu / host->vcpus_per_cpu;
    LoadOwner qemu = { QEMU_PID, host->cpus * host->vcpus_per_cpu, .host_cpu = host_cpu };
    LoadScope guest = { &cpus, NULL, &qemu, 1 };
    if (host->has_floating_vcpus) {
        guest.shared = &cpus;
        qemu.host_cpu = NULL;
    }
    const LoadScope sandbox = { &cpus, &cpus, &(LoadOwner){ .sandbox_pid = SANDBOX_PID }, 1 };
    g_auto(LoadReading) before = read_host(host, random, 0);
    g_auto(LoadReading) after = read_host(host, random, host->seconds);
    return disturbance_between(&before, &after, host->vcpus_per_cpu ? &guest : &sandbox);
}

static Host even_host(int vcpus_per_cpu, Truth each)
{
    Host host = { 64, vcpus_per_cpu, .seconds = 10, .own_user = 1 };
    for (int i = 0; i < host.cpus; i++)
        host.truth[i] = each;
    return host;
}

static void expect_reason(const Host *host, const char *expected)
{
    Disturbance seen = watch(host, NULL);
    g_autofree char *reason = disturbance_judge(&seen);
    g_assert_cmpstr(reason, ==, expected);
}

static void test_each_cpu_is_judged(void)
{
    const struct {
        int vcpus_per_cpu;
        Truth each;
        Truth fifth;
        const char *reason;
    } cases[] = {
        /* Overcommitted, as asked. */
        { 2, { 1, .waited = 1 }, { 1, .waited = 1 }, NULL },
        /* Work on one CPU does not explain waiting on the others. */
        { 1, { 0.002, .waited = 0.001 }, { .kernel = 0.6 }, NULL },
        { 2, { 1, .waited = 1 }, { .kernel = 0.6 }, NULL },
        { 0, { .own = 0.1 }, { .kernel = 0.9 }, NULL },
        { 0, { .own = 1 }, { 0.98, .program = 0.02, .away = 0.9 }, NULL },
        { 1, { .own = 1 }, { 0.5, 0.5, .program = 0.5 }, "other work took 50% of CPU 20" },
        { 0, { .own = 1 }, { 0.5, .program = 0.5 }, "other work took 50% of CPU 20" },
        { 1, { .own = 0 }, { .program = 1 }, "other work took 100% of CPU 20" },
        { 1,
          { .own = 1 },
          { 0.8, 0.2, .kernel = 0.2 },
          "vCPUs waited while other work took 20% of CPU 20" },
        { 1,
          { 0.93, 0.07, .kernel = 0.07 },
          { 0.93, 0.07, .kernel = 0.07 },
          "vCPUs waited while other work took 7% of the workload's CPUs" },
        { 0,
          { 0.8, .program = 0.2 },
          { 0.8, .program = 0.2 },
          "other work took 20% of the workload's CPUs" },
        { 1,
          { .own = 1 },
          { 0.6, .stolen = 0.4 },
          "the hypervisor around the host took 40% of CPU 20" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Host host = even_host(cases[i].vcpus_per_cpu, cases[i].each);
        host.truth[4] = cases[i].fifth;
        expect_reason(&host, cases[i].reason);
    }
}

static void test_heat_is_judged_by_its_time(void)
{
    Host host = even_host(1, (Truth){ .own = 1 });
    host.throttles = 3;
    host.throttled_ms = 20;
    expect_reason(&host, NULL);
    host.throttled_ms = 600;
    expect_reason(&host, "CPU 17 was throttled for heat for 600 ms");
}

static void test_lost_children_are_no_other_work(void)
{
    Host host = even_host(0, (Truth){ .own = 1 });
    host.loses_children = true;
    expect_reason(&host, NULL);
}

static void test_hidden_hog_is_seen_beside_a_light_workload(void)
{
    Host host = even_host(0, (Truth){ .own = 0 });
    host.hides_processes = true;
    host.truth[0].own = 0.2;
    host.truth[4].program = 1;
    expect_reason(&host, "other work took 80% of CPU 20");
}

static double number_at(const json_t *evidence, const char *key)
{
    const json_t *value = json_object_get(evidence, key);
    g_assert_true(json_is_number(value));
    return json_number_value(value);
}

static void test_evidence_has_the_sums(void)
{
    Host host = even_host(2, (Truth){ 0.5, 0.25, .kernel = 0.01, .stolen = 0.02 });
    host.throttles = 3;
    host.throttled_ms = 20;
    Disturbance seen = watch(&host, NULL);
    g_autoptr(json_t) evidence = disturbance_to_json(&seen);
    g_assert_cmpfloat(number_at(evidence, "seconds"), ==, 10);
    g_assert_cmpfloat(number_at(evidence, "own_cpu_s"), ==, 320);
    g_assert_cmpfloat(number_at(evidence, "run_queue_delay_s"), ==, 160);
    g_assert_cmpfloat(number_at(evidence, "other_cpu_s"), ==, 6.4);
    g_assert_cmpfloat(number_at(evidence, "stolen_s"), ==, 12.8);
    g_assert_cmpfloat(number_at(evidence, "throttles"), ==, 3);
    g_assert_cmpfloat(number_at(evidence, "throttled_s"), ==, 0.02);
    g_assert_true(json_is_null(json_object_get(evidence, "mhz")));
}

static void test_what_the_host_does_not_show_is_unknown_and_no_disturbance(void)
{
    CpuSet cpus = { 0 };
    cpuset_add(&cpus, FIRST_CPU);
    const LoadOwner qemu = { QEMU_PID, 1, .host_cpu = (const int[]){ FIRST_CPU } };
    const LoadScope surroundings = { &cpus, NULL, &qemu, 1 };
    const Host host = even_host(1, (Truth){ .own = 1 });
    for (int lost = 0; lost < 2; lost++) {
        g_auto(LoadReading) before = read_host(&host, NULL, 0);
        g_auto(LoadReading) after = read_host(&host, NULL, 10);
        g_clear_pointer(lost ? &after.cpus : &after.qemu, g_hash_table_unref);
        Disturbance seen = disturbance_between(&before, &after, &surroundings);
        g_assert_true(isnan(seen.other_s) && seen.throttles < 0);
        g_assert_null(disturbance_judge(&seen));
    }
}

static Host random_host(GRand *random)
{
    static const int rates[] = { 100, 250, 1000 };
    Host host = { .cpus = g_rand_int_range(random, 64, MOST_CPUS + 1) };
    host.vcpus_per_cpu = g_rand_int_range(random, 0, 3);
    host.seconds = 1 + 9 * pow(g_rand_double(random), 3);
    host.hz = rates[g_rand_int_range(random, 0, 3)];
    host.has_ticking_idle = g_rand_int_range(random, 0, 4) == 0;
    host.wakes_with_tick = !host.has_ticking_idle && g_rand_int_range(random, 0, 4) == 0;
    host.hog_has_threads = g_rand_boolean(random);
    host.delays = (Delays)g_rand_int_range(random, DELAYS_KEPT, DELAYS_ABSENT + 1);
    host.own_user = g_rand_double(random);
    /* Some hosts are idle and some are saturated. */
    double level = g_rand_double_range(random, -0.3, 1.3);
    for (int i = 0; i < host.cpus; i++) {
        Truth *truth = &host.truth[i];
        truth->kernel = g_rand_double_range(random, 0, 0.02);
        truth->program = g_rand_double_range(random, 0, 0.005);
        truth->own = CLAMP(level, 0, 1) * (1 - truth->kernel - truth->program);
        truth->waited = truth->own * (host.vcpus_per_cpu == 2 ? truth->own : 0.3);
    }
    return host;
}

/* The scheduler gives a hog an equal share with each busy thread, and all of the idle time. */
static void add_hog(Host *host, int index)
{
    Truth *truth = &host->truth[index];
    double room = 1 - truth->kernel;
    double share = host->vcpus_per_cpu == 2 && host->seconds >= 5 ? 0.4 : 0.5;
    truth->own = fmin(truth->own, room * (1 - share));
    truth->program = room - truth->own;
    truth->waited += truth->own;
}

static void test_large_hosts_are_disturbed_by_a_hog_and_by_nothing_less(void)
{
    for (guint32 seed = 1; seed <= (g_test_thorough() ? 10000 : 150); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        Host host = random_host(random);
        host.has_floating_vcpus = host.vcpus_per_cpu > 0 && seed % 3 == 0;
        Disturbance seen = watch(&host, random);
        g_autofree char *honest = disturbance_judge(&seen);
        if (honest)
            g_error("seed %u: without a hog, %s", seed, honest);

        /* In a shorter sample, the ticks of a slow clock may hide the hog. */
        host.seconds += 2;
        host.has_floating_vcpus = false;
        int index = g_rand_int_range(random, 0, host.cpus);
        add_hog(&host, index);
        seen = watch(&host, random);
        g_autofree char *reason = disturbance_judge(&seen);
        g_autofree char *ending = g_strdup_printf(" of CPU %d", FIRST_CPU + index);
        if (!reason || !g_str_has_suffix(reason, ending))
            g_error("seed %u: the hog%s gave '%s'", seed, ending, reason ? reason : "");
    }
}

/* The link's agent stands for the sandbox. This thread is the outsider, in the real /proc. */
static void test_real_thread_is_found_on_its_cpu(void)
{
    g_autoptr(Link) link = link_open_local(NULL);
    g_autofree char *agent = link_read_file(link, "/proc/self/stat", NULL);
    CpuSet cpus = { 0 };
    cpuset_add(&cpus, sched_getcpu());
    g_assert_no_errno(sched_setaffinity(0, sizeof cpus, (const cpu_set_t *)&cpus));
    const LoadOwner sandbox = { .sandbox_pid = (int)g_ascii_strtoll(agent, NULL, 10) };
    const LoadScope surroundings = { &cpus, &cpus, &sandbox, 1 };
    g_auto(LoadReading) last = load_read_before(link, &surroundings, &(LoadReading){ 0 });
    /* A reading that has just been taken serves again, and an old one does not. */
    last.started_us = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    g_auto(LoadReading) again = load_read_before(link, &surroundings, &last);
    g_assert_true(again.processes == last.processes);
    last.started_us = g_get_monotonic_time() - G_TIME_SPAN_SECOND;
    g_auto(LoadReading) before = load_read_before(link, &surroundings, &last);
    g_assert_true(before.processes != last.processes);

    for (clock_t end = clock() + CLOCKS_PER_SEC; clock() <= end;)
        continue;
    g_auto(LoadReading) after = load_read_after(link, &surroundings, &before);
    g_auto(Load) load = load_between(&before, &after, &surroundings);
    g_assert_cmpfloat(load.cpus[0].outsiders_s, >, 0.8);
}

static void test_floating_vcpus_are_judged_over_all_their_cpus(void)
{
    const struct {
        Truth each;
        const char *reason;
    } cases[] = {
        { { 1, .waited = 1 }, NULL },
        /* vhost's threads and the disk's share the vCPUs' CPUs. */
        { { 0.8, 1, .kernel = 0.2 }, NULL },
        { { 0.5, 0, .program = 0.07 }, NULL },
        { { 0.93, 1, .program = 0.07 },
          "vCPUs waited while other work took 7% of the workload's CPUs" },
        { { 0.8, 1, .program = 0.2 }, "other work took 20% of the workload's CPUs" },
    };
    for_each_row(row, cases) {
        Host host = even_host(2, row->each);
        host.has_floating_vcpus = true;
        expect_reason(&host, row->reason);
    }

    /* The vCPUs make way for a program on one CPU, so none of them falls behind. */
    Host host = even_host(2, (Truth){ 1, .waited = 0.25 });
    host.has_floating_vcpus = true;
    host.truth[4] = (Truth){ 0.5, 0.25, .program = 0.5 };
    expect_reason(&host, NULL);
    Disturbance seen = watch(&host, NULL);
    g_assert_cmpfloat_with_epsilon(seen.own_s, 635, 0.1);
    g_assert_cmpfloat_with_epsilon(seen.other_s, 5, 0.1);
    g_assert_cmpfloat_with_epsilon(seen.delay_s, 160, 0.1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/disturbance/each-cpu-is-judged", test_each_cpu_is_judged);
    g_test_add_func("/disturbance/heat", test_heat_is_judged_by_its_time);
    g_test_add_func("/disturbance/lost-children", test_lost_children_are_no_other_work);
    g_test_add_func("/disturbance/hidden-hog", test_hidden_hog_is_seen_beside_a_light_workload);
    g_test_add_func("/disturbance/evidence", test_evidence_has_the_sums);
    g_test_add_func("/disturbance/large-hosts",
                    test_large_hosts_are_disturbed_by_a_hog_and_by_nothing_less);
    g_test_add_func("/disturbance/what-the-host-does-not-show-is-unknown-and-no-disturbance",
                    test_what_the_host_does_not_show_is_unknown_and_no_disturbance);
    g_test_add_func("/disturbance/real-thread", test_real_thread_is_found_on_its_cpu);
    g_test_add_func("/disturbance/floating-vcpus-are-judged-over-all-their-cpus",
                    test_floating_vcpus_are_judged_over_all_their_cpus);
    return g_test_run();
}
