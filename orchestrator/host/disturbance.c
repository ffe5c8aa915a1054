#include "host/disturbance.h"

#include "host/facts.h"

#include <math.h>
#include <string.h>

#define TICKS_PER_S 100.0
/* The kernel counts load in ticks, which say little of a shorter time. */
#define SHORTEST_JUDGED_S 1.0
#define MOST_OTHER_LOAD 0.1 /* of the CPUs' time */
#define MOST_DELAY 0.05     /* of the vCPUs' own time */
#define LEAST_DELAY_S 0.1

/* Of a line in /proc/stat, and of a process's after its name. */
enum {
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_STEAL = 7
};
enum {
    PROCESS_USER = 11,
    PROCESS_SYSTEM,
    CHILDREN_USER
};

LoadReading load_read(Link *host, Link *sandbox, const Surroundings *surroundings)
{
    int pid = surroundings->qemu_pid;
    g_autofree char *process = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *names = g_strdup_printf("/proc/%d/task/*/comm", pid);
    g_autofree char *times = g_strdup_printf("/proc/%d/task/*/schedstat", pid);
    const char *patterns[] = {
        "/proc/stat",
        CPU_DIRECTORY "/cpu[0-9]*/cpufreq/scaling_cur_freq",
        CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/*_throttle_count",
        pid ? process : NULL,
        names,
        times,
        NULL,
    };
    const char *own[] = { "/proc/[0-9]*/stat", NULL };
    LoadReading reading = { .host = link_read_files(host, patterns, NULL) };
    reading.sandbox = sandbox ? link_read_files(sandbox, own, NULL) : NULL;
    reading.taken_us = g_get_monotonic_time();
    return reading;
}

void load_reading_clear(LoadReading *reading)
{
    g_clear_pointer(&reading->host, g_hash_table_unref);
    g_clear_pointer(&reading->sandbox, g_hash_table_unref);
}

/* Counting words from 0. NAN if the line has no such number. */
static double word_at(const char *line, int index)
{
    for (int i = 0; line && i < index; i++) {
        line += strspn(line, " ");
        line += strcspn(line, " \n");
    }
    line = line ? line + strspn(line, " ") : "";
    return g_ascii_isdigit(*line) ? g_ascii_strtod(line, NULL) : NAN;
}

static double cpu_seconds(const LoadReading *reading, const CpuSet *cpus, int field)
{
    const char *line = g_hash_table_lookup(reading->host, "/proc/stat");
    double ticks = 0;
    int found = 0;
    while (line && (line = strstr(line, "\ncpu"))) {
        char *end = NULL;
        guint64 cpu = g_ascii_strtoull(line += strlen("\ncpu"), &end, 10);
        if (cpu < CPUSET_CAPACITY && cpuset_has(cpus, (int)cpu)) {
            ticks += word_at(end, field);
            found++;
        }
    }
    return found == cpuset_count(cpus) ? ticks / TICKS_PER_S : NAN;
}

static double process_seconds(const char *stat, int field)
{
    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    return after_name ? word_at(after_name + 1, field) / TICKS_PER_S : NAN;
}

/* Field 0 is the time that they ran, and 1 the time that they waited. */
static double vcpu_seconds(const LoadReading *reading, int field)
{
    double ns = NAN;
    GHashTableIter files;
    g_hash_table_iter_init(&files, reading->host);
    for (gpointer path, name; g_hash_table_iter_next(&files, &path, &name);) {
        if (!g_str_has_suffix(path, "/comm") || !g_str_has_prefix(name, "CPU "))
            continue;
        g_autofree char *thread = g_path_get_dirname(path);
        g_autofree char *times = g_build_filename(thread, "schedstat", NULL);
        ns = (isnan(ns) ? 0 : ns) + word_at(g_hash_table_lookup(reading->host, times), field);
    }
    return ns / 1e9;
}

static double own_seconds(const LoadReading *reading, const Surroundings *surroundings)
{
    if (surroundings->qemu_pid && !surroundings->qemu_shares)
        return vcpu_seconds(reading, 0);
    if (surroundings->qemu_pid) {
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", surroundings->qemu_pid);
        const char *stat = g_hash_table_lookup(reading->host, path);
        return process_seconds(stat, PROCESS_USER) + process_seconds(stat, PROCESS_SYSTEM);
    }
    if (!reading->sandbox)
        return NAN;
    double seconds = 0;
    g_autoptr(GList) stats = g_hash_table_get_values(reading->sandbox);
    for (const GList *stat = stats; stat; stat = stat->next)
        seconds +=
            process_seconds(stat->data, PROCESS_USER) + process_seconds(stat->data, CHILDREN_USER);
    return seconds;
}

/* On the host, the kernel's threads work for the workload too, so only user time tells. */
static double busy_seconds(const LoadReading *reading, const Surroundings *surroundings)
{
    const CpuSet *cpus = surroundings->cpus;
    return cpu_seconds(reading, cpus, CPU_USER) + cpu_seconds(reading, cpus, CPU_NICE) +
           (surroundings->qemu_pid ? cpu_seconds(reading, cpus, CPU_SYSTEM) : 0);
}

/* The sum over those of the CPUs that have the file, and how many do. */
static double sum_files(const LoadReading *reading, const CpuSet *cpus, const char *name,
                        int *count)
{
    double sum = 0;
    cpuset_foreach(cpu, cpus) {
        g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%d/%s", cpu, name);
        double value = word_at(g_hash_table_lookup(reading->host, path), 0);
        sum += isnan(value) ? 0 : value;
        *count += !isnan(value);
    }
    return sum;
}

static double count_throttles(const LoadReading *reading, const CpuSet *cpus)
{
    int files = 0;
    double count = sum_files(reading, cpus, "thermal_throttle/core_throttle_count", &files) +
                   sum_files(reading, cpus, "thermal_throttle/package_throttle_count", &files);
    return files ? count : NAN;
}

static double at_least_zero(double value)
{
    return value < 0 ? 0 : value;
}

Disturbance disturbance_between(const LoadReading *before, const LoadReading *after,
                                const Surroundings *surroundings)
{
    const CpuSet *cpus = surroundings->cpus;
    if (!before->host || !after->host)
        return (Disturbance){ NAN, cpuset_count(cpus), NAN, NAN, NAN, NAN, NAN, -1 };
    int clocks = 0;
    double khz = sum_files(after, cpus, "cpufreq/scaling_cur_freq", &clocks);
    double own_s = own_seconds(after, surroundings) - own_seconds(before, surroundings);
    double busy_s = busy_seconds(after, surroundings) - busy_seconds(before, surroundings);
    double throttles = count_throttles(after, cpus) - count_throttles(before, cpus);
    return (Disturbance){
        .seconds = (double)(after->taken_us - before->taken_us) / G_USEC_PER_SEC,
        .cpus = cpuset_count(cpus),
        .own_s = at_least_zero(own_s),
        .delay_s = at_least_zero(vcpu_seconds(after, 1) - vcpu_seconds(before, 1)),
        .other_s = at_least_zero(busy_s - own_s),
        .stolen_s = at_least_zero(cpu_seconds(after, cpus, CPU_STEAL) -
                                  cpu_seconds(before, cpus, CPU_STEAL)),
        .mhz = clocks ? khz / clocks / 1000 : NAN,
        .throttles = throttles >= 0 && throttles < 1e15 ? (int64_t)throttles : -1,
    };
}

/*
 * A vCPU also waits to be woken, and behind another vCPU where the configuration overcommits. So
 * only as much of the delay counts as others' work can have caused.
 */
char *disturbance_judge(const Disturbance *disturbance)
{
    double capacity_s = disturbance->seconds * disturbance->cpus;
    double displaced_s =
        disturbance->delay_s < disturbance->other_s ? disturbance->delay_s : disturbance->other_s;
    if (disturbance->throttles > 0)
        return g_strdup("the CPUs were throttled for heat");
    if (!(disturbance->seconds >= SHORTEST_JUDGED_S))
        return NULL;
    if (disturbance->other_s > MOST_OTHER_LOAD * capacity_s)
        return g_strdup_printf("other work took %.0f%% of the workload's CPUs",
                               fmin(100 * disturbance->other_s / capacity_s, 100));
    if (disturbance->stolen_s > MOST_OTHER_LOAD * capacity_s)
        return g_strdup_printf("the hypervisor around the host took %.0f%% of the workload's CPUs",
                               fmin(100 * disturbance->stolen_s / capacity_s, 100));
    if (!isnan(disturbance->delay_s) && displaced_s > LEAST_DELAY_S &&
        displaced_s > MOST_DELAY * disturbance->own_s)
        return g_strdup_printf("the vCPUs waited %.0f ms behind other work", 1000 * displaced_s);
    return NULL;
}

static json_t *rounded(double value)
{
    return isfinite(value) ? json_real(round(value * 1e4) / 1e4) : json_null();
}

json_t *disturbance_to_json(const Disturbance *disturbance)
{
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "seconds", rounded(disturbance->seconds),
        "own_cpu_s", rounded(disturbance->own_s), "run_queue_delay_s",
        rounded(disturbance->delay_s), "other_cpu_s", rounded(disturbance->other_s), "stolen_s",
        rounded(disturbance->stolen_s), "mhz", rounded(disturbance->mhz), "throttles",
        disturbance->throttles < 0 ? json_null() : json_integer(disturbance->throttles));
}
