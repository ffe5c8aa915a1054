/*
 * The kernel has no counter of other work on a CPU. A vCPU is pinned, so in a guest's case other
 * work is the CPU's time less the vCPUs'. A sandbox's processes move among the CPUs, so there the
 * threads outside it are read too, each with the CPU that it last ran on.
 *
 * /proc/schedstat is not used. Many kernels lack it, and it charges a task's time only when the
 * task leaves the CPU, which may be a sample later.
 */
#include "host/load.h"

#include "base/base.h"
#include "host/facts.h"
#include "host/process.h"

#include <math.h>

#define TICKS_PER_S 100.0
#define KERNEL_THREAD_FLAG 0x00200000U /* PF_KTHREAD */
#define DEEPEST_PROCESS_TREE 1000

/* The numbers in a CPU's line of /proc/stat. */
enum {
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_IOWAIT,
    CPU_STEAL = 7,
    CPU_FIELDS
};

/* The numbers in a task's stat, counted from its parent's id. */
enum {
    TASK_PARENT,
    TASK_FLAGS = 5,
    TASK_USER = 10,
    TASK_SYSTEM,
    TASK_CHILDREN_USER,
    TASK_CHILDREN_SYSTEM,
    TASK_THREADS = 16,
    TASK_STARTED = 18,
    TASK_CPU = 35,
    TASK_FIELDS
};

typedef struct {
    int id;
    int parent;
    bool is_kernel_thread;
    CpuTime own;
    CpuTime children; /* of those that it has waited for */
    int threads;
    double started_s; /* after the host's boot */
    int cpu;          /* that it last ran on */
} Task;

static const char *file_of(GHashTable *files, const char *path)
{
    return files ? g_hash_table_lookup(files, path) : NULL;
}

/* Whether `text` starts with `count` whole numbers on one line. It may be NULL. */
static bool parse_numbers(const char *text, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        if (!text)
            return false;
        text += strspn(text, " ");
        if (!g_ascii_isdigit(*text) && *text != '-')
            return false;
        char *end = NULL;
        numbers[i] = (double)g_ascii_strtoll(text, &end, 10);
        text = end;
    }
    return true;
}

static int to_int(double number)
{
    return (int)CLAMP(number, -1, G_MAXINT);
}

/* The name in parentheses may hold anything, and a letter for the state follows it. */
static bool parse_task(const char *stat, Task *task)
{
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    double id = 0;
    double fields[TASK_FIELDS];
    if (!name_end || strlen(name_end) < strlen(") S") || !parse_numbers(stat, &id, 1) ||
        !parse_numbers(name_end + strlen(") S"), fields, TASK_FIELDS))
        return false;
    *task = (Task){
        .id = to_int(id),
        .parent = to_int(fields[TASK_PARENT]),
        .is_kernel_thread =
            ((guint)CLAMP(fields[TASK_FLAGS], 0, G_MAXUINT) & KERNEL_THREAD_FLAG) != 0,
        .own = { fields[TASK_USER] / TICKS_PER_S, fields[TASK_SYSTEM] / TICKS_PER_S },
        .children = { fields[TASK_CHILDREN_USER] / TICKS_PER_S,
                      fields[TASK_CHILDREN_SYSTEM] / TICKS_PER_S },
        .threads = to_int(fields[TASK_THREADS]),
        .started_s = fields[TASK_STARTED] / TICKS_PER_S,
        .cpu = to_int(fields[TASK_CPU]),
    };
    return true;
}

static bool find_process(GHashTable *files, int pid, Task *process)
{
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return parse_task(file_of(files, path), process);
}

static bool is_outsider(GHashTable *processes, Task task, int sandbox_pid)
{
    if (task.is_kernel_thread)
        return false;
    for (int depth = 0; depth < DEEPEST_PROCESS_TREE && task.id != sandbox_pid; depth++)
        if (!find_process(processes, task.parent, &task))
            return true;
    return false;
}

/* The programs' processes outside the sandbox, as Task. Empty if the sandbox is not in sight. */
static GArray *list_outsiders(GHashTable *processes, int sandbox_pid)
{
    GArray *outsiders = g_array_new(false, false, sizeof(Task));
    Task task;
    if (!find_process(processes, sandbox_pid, &task))
        return outsiders;
    GHashTableIter files;
    g_hash_table_iter_init(&files, processes);
    for (gpointer stat; g_hash_table_iter_next(&files, NULL, &stat);)
        if (parse_task(stat, &task) && is_outsider(processes, task, sandbox_pid))
            g_array_append_val(outsiders, task);
    return outsiders;
}

static void read_own(LoadReading *reading, Link *host, Link *sandbox, int qemu_pid)
{
    if (sandbox)
        reading->sandbox =
            link_read_files(sandbox, (const char *[]){ "/proc/[0-9]*/stat", NULL }, NULL);
    if (!qemu_pid)
        return;
    g_autofree char *process = g_strdup_printf("/proc/%d/stat", qemu_pid);
    g_autofree char *threads = g_strdup_printf("/proc/%d/task/*/stat", qemu_pid);
    g_autofree char *delays = g_strdup_printf("/proc/%d/task/*/schedstat", qemu_pid);
    reading->qemu = link_read_files(host, (const char *[]){ process, threads, delays, NULL }, NULL);
}

/* A process's stat names only the CPU of its first thread. */
static void read_outsiders(LoadReading *reading, Link *host, const LoadScope *surroundings)
{
    if (surroundings->qemu_pid)
        return;
    reading->processes = link_read_files(host, (const char *[]){ "/proc/[0-9]*/stat", NULL }, NULL);
    g_autoptr(GArray) outsiders = list_outsiders(reading->processes, surroundings->sandbox_pid);
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < outsiders->len; i++) {
        const Task *process = &g_array_index(outsiders, Task, i);
        if (process->threads > 1)
            texts_add(patterns, "/proc/%d/task/*/stat", process->id);
    }
    g_ptr_array_add(patterns, NULL);
    reading->threads = link_read_files(host, (const char *const *)patterns->pdata, NULL);
}

static void read_cpus(LoadReading *reading, Link *host)
{
    static const char *const patterns[] = {
        "/proc/uptime",
        "/proc/stat",
        CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/*_throttle_count",
        CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/*_throttle_total_time_ms",
        NULL,
    };
    reading->cpus = link_read_files(host, patterns, NULL);
}

/*
 * The workload's own time is read first before the command, and last after it. What it does during
 * a reading then cannot pass for other work.
 */
LoadReading load_read_before(Link *host, Link *sandbox, const LoadScope *surroundings)
{
    LoadReading reading = { .started_us = g_get_monotonic_time() };
    read_own(&reading, host, sandbox, surroundings->qemu_pid);
    read_outsiders(&reading, host, surroundings);
    read_cpus(&reading, host);
    reading.ended_us = g_get_monotonic_time();
    return reading;
}

LoadReading load_read_after(Link *host, Link *sandbox, const LoadScope *surroundings)
{
    LoadReading reading = { .started_us = g_get_monotonic_time() };
    read_cpus(&reading, host);
    read_outsiders(&reading, host, surroundings);
    read_own(&reading, host, sandbox, surroundings->qemu_pid);
    reading.ended_us = g_get_monotonic_time();
    return reading;
}

void load_reading_clear(LoadReading *reading)
{
    g_clear_pointer(&reading->cpus, g_hash_table_unref);
    g_clear_pointer(&reading->qemu, g_hash_table_unref);
    g_clear_pointer(&reading->sandbox, g_hash_table_unref);
    g_clear_pointer(&reading->processes, g_hash_table_unref);
    g_clear_pointer(&reading->threads, g_hash_table_unref);
}

static int compare_cpu(const void *cpu, const void *load)
{
    return *(const int *)cpu - ((const CpuLoad *)load)->cpu;
}

/* NULL unless it is one of the workload's. */
static CpuLoad *find_cpu(const Load *load, int cpu)
{
    return bsearch(&cpu, load->cpus, (size_t)load->count, sizeof(CpuLoad), compare_cpu);
}

/* Here and below, `sign` is -1 for the reading before and 1 for the reading after. */
static void add_time(CpuTime *sum, CpuTime time, double sign)
{
    sum->user_s += sign * time.user_s;
    sum->system_s += sign * time.system_s;
}

static double uptime_s(const LoadReading *reading)
{
    const char *text = file_of(reading->cpus, "/proc/uptime");
    return text ? g_ascii_strtod(text, NULL) : NAN;
}

static void add_cpu_times(Load *load, const LoadReading *reading, double sign)
{
    CpuSet seen = { 0 };
    double now_s = uptime_s(reading);
    const char *line = file_of(reading->cpus, "/proc/stat");
    while (line && (line = strstr(line, "\ncpu"))) {
        double numbers[1 + CPU_FIELDS];
        const double *ticks = numbers + 1;
        line += strlen("\ncpu");
        if (!parse_numbers(line, numbers, G_N_ELEMENTS(numbers)))
            continue;
        CpuLoad *cpu = find_cpu(load, to_int(numbers[0]));
        if (!cpu)
            continue;
        const CpuTime busy = { (ticks[CPU_USER] + ticks[CPU_NICE]) / TICKS_PER_S,
                               ticks[CPU_SYSTEM] / TICKS_PER_S };
        double away_s = (ticks[CPU_IDLE] + ticks[CPU_IOWAIT] + ticks[CPU_STEAL]) / TICKS_PER_S;
        add_time(&cpu->busy, busy, sign);
        cpu->awake_s += sign * (now_s - away_s);
        cpu->stolen_s += sign * ticks[CPU_STEAL] / TICKS_PER_S;
        cpuset_add(&seen, cpu->cpu);
    }
    for (CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++)
        if (!cpuset_has(&seen, cpu->cpu))
            cpu->busy.user_s = cpu->busy.system_s = cpu->awake_s = cpu->stolen_s = NAN;
}

/* Returns the vCPUs' sum, which is NAN if one of them is missing. */
static CpuTime add_vcpus(Load *load, const LoadReading *reading, const LoadScope *surroundings,
                         double sign)
{
    CpuTime sum = { 0 };
    int found = 0;
    g_autoptr(GList) stats = reading->qemu ? g_hash_table_get_values(reading->qemu) : NULL;
    for (const GList *stat = stats; stat; stat = stat->next) {
        Task thread;
        const char *name = strchr(stat->data, '(');
        int vcpu = name ? process_vcpu_of_thread(name + 1) : -1;
        if (vcpu < 0 || vcpu >= surroundings->vcpus || !parse_task(stat->data, &thread))
            continue;
        g_autofree char *path =
            g_strdup_printf("/proc/%d/task/%d/schedstat", surroundings->qemu_pid, thread.id);
        double ns[2];
        /* A kernel that does not keep these times lacks the file, or shows zeros. */
        bool has_delay = parse_numbers(file_of(reading->qemu, path), ns, 2) && ns[0] > 0;
        CpuLoad *cpu = find_cpu(load, surroundings->host_cpu[vcpu]);
        cpu->delay_s += has_delay ? sign * ns[1] / 1e9 : NAN;
        add_time(&cpu->vcpus, thread.own, sign);
        add_time(&sum, thread.own, 1);
        found++;
    }
    if (found >= surroundings->vcpus)
        return sum;
    for (CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++)
        cpu->vcpus.user_s = cpu->vcpus.system_s = cpu->delay_s = NAN;
    return (CpuTime){ NAN, NAN };
}

static CpuTime sandbox_time(const LoadReading *reading)
{
    if (!reading->sandbox)
        return (CpuTime){ NAN, NAN };
    CpuTime sum = { 0 };
    g_autoptr(GList) stats = g_hash_table_get_values(reading->sandbox);
    for (const GList *stat = stats; stat; stat = stat->next) {
        Task process;
        if (!parse_task(stat->data, &process))
            continue;
        add_time(&sum, process.own, 1);
        add_time(&sum, process.children, 1);
    }
    return sum;
}

static void add_own_time(Load *load, const LoadReading *reading, const LoadScope *surroundings,
                         double sign)
{
    if (surroundings->sandbox_pid)
        add_time(&load->unpinned, sandbox_time(reading), sign);
    if (!surroundings->qemu_pid)
        return;
    CpuTime vcpus = add_vcpus(load, reading, surroundings, sign);
    if (!surroundings->shared)
        return;
    Task qemu = { .own = { NAN, NAN } };
    find_process(reading->qemu, surroundings->qemu_pid, &qemu);
    add_time(&load->unpinned, qemu.own, sign);
    add_time(&load->unpinned, vcpus, -sign);
}

/* Kernel threads are out of sight in a container and under hidepid, and so are others' programs. */
static double sum_outsiders(const LoadReading *reading, const GArray *outsiders)
{
    Task kthreadd;
    if (outsiders->len == 0 || !find_process(reading->processes, 2, &kthreadd) ||
        !kthreadd.is_kernel_thread)
        return NAN;
    CpuTime sum = { 0 };
    for (guint i = 0; i < outsiders->len; i++) {
        add_time(&sum, g_array_index(outsiders, Task, i).own, 1);
        add_time(&sum, g_array_index(outsiders, Task, i).children, 1);
    }
    return sum.user_s + sum.system_s;
}

/* A thread that came from a spare CPU may have done all its work there, so it is left out. */
static void add_outsider(Load *load, const Task *now, const char *stat_before, double before_s)
{
    CpuLoad *cpu = find_cpu(load, now->cpu);
    Task then = { 0 };
    bool is_new = now->started_s > before_s;
    bool was_here = parse_task(stat_before, &then) && find_cpu(load, then.cpu);
    if (!cpu || (!is_new && !was_here))
        return;
    CpuTime time = now->own;
    if (then.started_s == now->started_s)
        add_time(&time, then.own, -1);
    cpu->outsiders_s += time.user_s + time.system_s;
}

static void add_outsiders(Load *load, const LoadReading *before, const LoadReading *after, int pid)
{
    g_autoptr(GArray) earlier = list_outsiders(before->processes, pid);
    g_autoptr(GArray) later = list_outsiders(after->processes, pid);
    load->outsiders_s = sum_outsiders(after, later) - sum_outsiders(before, earlier);
    double before_s = uptime_s(before);
    for (guint i = 0; i < later->len; i++) {
        const Task *process = &g_array_index(later, Task, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", process->id);
        if (process->threads <= 1)
            add_outsider(load, process, file_of(before->processes, path), before_s);
    }
    g_autoptr(GList) paths = after->threads ? g_hash_table_get_keys(after->threads) : NULL;
    for (const GList *path = paths; path; path = path->next) {
        Task thread;
        if (parse_task(file_of(after->threads, path->data), &thread))
            add_outsider(load, &thread, file_of(before->threads, path->data), before_s);
    }
}

static double thermal_increase(const LoadReading *before, const LoadReading *after, int cpu,
                               const char *name)
{
    g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%d/thermal_throttle/%s", cpu, name);
    double then = 0;
    double now = 0;
    bool is_known = parse_numbers(file_of(before->cpus, path), &then, 1) &&
                    parse_numbers(file_of(after->cpus, path), &now, 1);
    return is_known ? now - then : NAN;
}

static void add_heat(CpuLoad *cpu, const LoadReading *before, const LoadReading *after)
{
    double core_ms = thermal_increase(before, after, cpu->cpu, "core_throttle_total_time_ms");
    double package_ms = thermal_increase(before, after, cpu->cpu, "package_throttle_total_time_ms");
    cpu->throttled_s = fmax(core_ms, package_ms) / 1000;
    cpu->throttles = thermal_increase(before, after, cpu->cpu, "core_throttle_count") +
                     fmax(thermal_increase(before, after, cpu->cpu, "package_throttle_count"), 0);
}

Load load_between(const LoadReading *before, const LoadReading *after,
                  const LoadScope *surroundings)
{
    Load load = {
        .seconds = (double)(after->started_us - before->ended_us) / G_USEC_PER_SEC,
        .window_s = (double)(after->ended_us - before->started_us) / G_USEC_PER_SEC,
        .cpus = g_new(CpuLoad, cpuset_count(surroundings->cpus)),
    };
    cpuset_foreach(cpu, surroundings->cpus) {
        load.cpus[load.count] = (CpuLoad){ cpu, .delay_s = surroundings->qemu_pid ? 0 : NAN };
        add_heat(&load.cpus[load.count++], before, after);
    }
    add_cpu_times(&load, before, -1);
    add_cpu_times(&load, after, 1);
    add_own_time(&load, before, surroundings, -1);
    add_own_time(&load, after, surroundings, 1);
    add_outsiders(&load, before, after, surroundings->sandbox_pid);
    return load;
}

void load_clear(Load *load)
{
    g_clear_pointer(&load->cpus, g_free);
}
