/*
 * The kernel has no counter of other work on a CPU. A vCPU is pinned, so in a guest's case other
 * work is the CPU's time less the vCPUs'. A sandbox's processes move among the CPUs, so there the
 * threads outside it are read too, each with the CPU that it last ran on. vCPUs that float have no
 * CPU of their own, so their time is known only over all the CPUs.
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
/* A program can do less in this time than the limits allow for the noise of the ticks. */
#define OLDEST_PROCESSES_S 0.1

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
    CpuTime with_children; /* those that it has waited for */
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
    for (int i = 0; text && i < count; i++) {
        text += strspn(text, " ");
        if (!g_ascii_isdigit(*text) && *text != '-')
            return false;
        char *end = NULL;
        numbers[i] = (double)g_ascii_strtoll(text, &end, 10);
        text = end;
    }
    return text != NULL;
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
        .with_children = { (fields[TASK_USER] + fields[TASK_CHILDREN_USER]) / TICKS_PER_S,
                           (fields[TASK_SYSTEM] + fields[TASK_CHILDREN_SYSTEM]) / TICKS_PER_S },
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

static bool is_sandbox(const LoadScope *scope, int pid)
{
    for (int i = 0; i < scope->owner_count; i++)
        if (scope->owners[i].sandbox_pid == pid)
            return true;
    return false;
}

/* The programs' processes outside the sandboxes, as Task. Empty if those are not in sight. */
static GArray *list_outsiders(GHashTable *processes, const LoadScope *scope)
{
    GArray *outsiders = g_array_new(false, false, sizeof(Task));
    Task task;
    if (!find_process(processes, scope->owners->sandbox_pid, &task))
        return outsiders;
    table_foreach(path, stat, processes) {
        if (!parse_task(stat, &task) || task.is_kernel_thread)
            continue;
        Task above = task;
        for (int depth = 0; depth < DEEPEST_PROCESS_TREE && !is_sandbox(scope, above.id); depth++) {
            if (!find_process(processes, above.parent, &above)) {
                g_array_append_val(outsiders, task);
                break;
            }
        }
    }
    return outsiders;
}

/* NULL unless all could be read. */
static GHashTable *read_sandboxes(const LoadScope *scope)
{
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int i = 0; i < scope->owner_count; i++) {
        Link *link = scope->owners[i].sandbox;
        g_autoptr(GHashTable) own =
            link ? link_read_files(link, (const char *[]){ "/proc/[0-9]*/stat", NULL }, NULL)
                 : NULL;
        if (!own)
            return NULL;
        table_foreach(path, stat, own)
            g_hash_table_insert(all, g_strdup_printf("%d%s", i, (char *)path), g_strdup(stat));
    }
    return g_steal_pointer(&all);
}

static void read_own(LoadReading *reading, Link *host, const LoadScope *scope)
{
    reading->sandbox = read_sandboxes(scope);
    if (!scope->owners->qemu_pid)
        return;
    GPtrArray *list = texts_new();
    for (int i = 0; i < scope->owner_count; i++) {
        texts_add(list, "/proc/%d/stat", scope->owners[i].qemu_pid);
        texts_add(list, "/proc/%d/task/*/stat", scope->owners[i].qemu_pid);
        texts_add(list, "/proc/%d/task/*/schedstat", scope->owners[i].qemu_pid);
        const GArray *workers = scope->owners[i].workers;
        for (guint j = 0; workers && j < workers->len; j++) {
            texts_add(list, "/proc/%d/task/*/stat", g_array_index(workers, int, j));
            texts_add(list, "/proc/%d/task/*/schedstat", g_array_index(workers, int, j));
        }
    }
    g_auto(GStrv) patterns = texts_end(list);
    reading->qemu = link_read_files(host, TEXTS(patterns), NULL);
}

/* A process's stat names only the CPU of its first thread. */
static void read_outsiders(LoadReading *reading, Link *host, const LoadScope *scope)
{
    if (scope->owners->qemu_pid)
        return;
    reading->processes = link_read_files(host, (const char *[]){ "/proc/[0-9]*/stat", NULL }, NULL);
    g_autoptr(GArray) outsiders = list_outsiders(reading->processes, scope);
    GPtrArray *list = texts_new();
    for_each_struct(const Task, process, outsiders)
        if (process->threads > 1)
            texts_add(list, "/proc/%d/task/*/stat", process->id);
    g_auto(GStrv) patterns = texts_end(list);
    reading->threads = link_read_files(host, TEXTS(patterns), NULL);
}

static void read_cpus(LoadReading *reading, Link *host)
{
    static const char *const patterns[] = {
        "/proc/uptime",
        "/proc/stat",
        CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/*_throttle_count",
        CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/*_throttle_total_time_ms",
        POWER_ZONES "*/name",
        POWER_ZONES "*/*energy*_uj",
        NULL,
    };
    reading->cpus = link_read_files(host, patterns, NULL);
}

static double seconds_between(int64_t first_us, int64_t second_us)
{
    return (double)(second_us - first_us) / G_USEC_PER_SEC;
}

/* A large host has thousands of threads, which take longer to read than a short sample lasts. */
static bool reuse_outsiders(LoadReading *reading, const LoadReading *last)
{
    double age_s = last->processes_age_s + seconds_between(last->started_us, reading->started_us);
    if (!last->processes || !last->threads || age_s > OLDEST_PROCESSES_S)
        return false;
    reading->processes = g_hash_table_ref(last->processes);
    reading->threads = g_hash_table_ref(last->threads);
    reading->processes_age_s = age_s;
    return true;
}

/*
 * The workload's own time is read first before the command, and last after it. What it does during
 * a reading then cannot pass for other work.
 */
LoadReading load_read_before(Link *host, const LoadScope *scope, const LoadReading *last)
{
    LoadReading reading = { .started_us = g_get_monotonic_time() };
    read_own(&reading, host, scope);
    if (!reuse_outsiders(&reading, last))
        read_outsiders(&reading, host, scope);
    read_cpus(&reading, host);
    reading.ended_us = g_get_monotonic_time();
    return reading;
}

LoadReading load_read_after(Link *host, const LoadScope *scope, const LoadReading *before)
{
    LoadReading reading = { .started_us = g_get_monotonic_time() };
    read_cpus(&reading, host);
    if (seconds_between(before->ended_us, reading.started_us) >= SHORTEST_JUDGED_S)
        read_outsiders(&reading, host, scope);
    read_own(&reading, host, scope);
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

/* Returns the pinned vCPUs' sum, which is NAN if one of them is missing. */
static CpuTime add_vcpus(Load *load, const LoadReading *reading, const LoadOwner *guest,
                         double sign)
{
    CpuTime sum = { 0 };
    int found = 0;
    g_autofree char *own = g_strdup_printf("/proc/%d/", guest->qemu_pid);
    g_autoptr(GList) paths = reading->qemu ? g_hash_table_get_keys(reading->qemu) : NULL;
    for (const GList *each = paths; each; each = each->next) {
        if (!g_str_has_prefix(each->data, own))
            continue;
        Task thread;
        const char *stat = file_of(reading->qemu, each->data);
        const char *name = strchr(stat, '(');
        int vcpu = name ? process_vcpu_of_thread(name + 1) : -1;
        if (vcpu < 0 || vcpu >= guest->vcpus || !parse_task(stat, &thread))
            continue;
        g_autofree char *path =
            g_strdup_printf("/proc/%d/task/%d/schedstat", guest->qemu_pid, thread.id);
        double ns[2];
        /* A kernel that does not keep these times lacks the file, or shows zeros. */
        bool has_delay = parse_numbers(file_of(reading->qemu, path), ns, 2) && ns[0] > 0;
        double delay_s = has_delay ? sign * ns[1] / 1e9 : NAN;
        found++;
        if (!guest->host_cpu) {
            load->floating_delay_s += delay_s;
            continue;
        }
        CpuLoad *cpu = find_cpu(load, guest->host_cpu[vcpu]);
        cpu->delay_s += delay_s;
        add_time(&cpu->vcpus, thread.own, sign);
        add_time(&sum, thread.own, 1);
    }
    if (found >= guest->vcpus)
        return sum;
    for (CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++)
        cpu->vcpus.user_s = cpu->vcpus.system_s = cpu->delay_s = NAN;
    return (CpuTime){ NAN, NAN };
}

static void add_own_time(Load *load, const LoadReading *reading, const LoadScope *scope,
                         double sign)
{
    if (scope->owners->sandbox_pid && !reading->sandbox) {
        load->unpinned = (CpuTime){ NAN, NAN };
    } else if (scope->owners->sandbox_pid) {
        CpuTime sum = { 0 };
        Task process;
        table_foreach(path, stat, reading->sandbox)
            if (parse_task(stat, &process))
                add_time(&sum, process.with_children, 1);
        add_time(&load->unpinned, sum, sign);
    }
    for (int i = 0; scope->owners->qemu_pid && i < scope->owner_count; i++) {
        CpuTime vcpus = add_vcpus(load, reading, &scope->owners[i], sign);
        if (!scope->shared)
            continue;
        Task qemu = { .own = { NAN, NAN } };
        find_process(reading->qemu, scope->owners[i].qemu_pid, &qemu);
        add_time(&load->unpinned, qemu.own, sign);
        add_time(&load->unpinned, vcpus, -sign);
    }
}

/* Kernel threads are out of sight in a container and under hidepid, and so are others' programs. */
static double sum_outsiders(const LoadReading *reading, const GArray *outsiders)
{
    Task kthreadd;
    if (outsiders->len == 0 || !find_process(reading->processes, 2, &kthreadd) ||
        !kthreadd.is_kernel_thread)
        return NAN;
    CpuTime sum = { 0 };
    for_each_struct(const Task, process, outsiders)
        add_time(&sum, process->with_children, 1);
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

static void add_outsiders(Load *load, const LoadReading *before, const LoadReading *after,
                          const LoadScope *scope)
{
    load->outsiders_s = NAN;
    if (!after->processes)
        return;
    g_autoptr(GArray) earlier = list_outsiders(before->processes, scope);
    g_autoptr(GArray) later = list_outsiders(after->processes, scope);
    load->outsiders_s = sum_outsiders(after, later) - sum_outsiders(before, earlier);
    double before_s = uptime_s(before) - before->processes_age_s;
    for_each_struct(const Task, process, later) {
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

Load load_between(const LoadReading *before, const LoadReading *after, const LoadScope *scope)
{
    Load load = {
        .seconds = seconds_between(before->ended_us, after->started_us),
        .window_s = seconds_between(before->started_us, after->ended_us),
        .cpus = g_new(CpuLoad, cpuset_count(scope->cpus)),
    };
    cpuset_foreach(cpu, scope->cpus) {
        double core_ms = thermal_increase(before, after, cpu, "core_throttle_total_time_ms");
        double package_ms = thermal_increase(before, after, cpu, "package_throttle_total_time_ms");
        double core_events = thermal_increase(before, after, cpu, "core_throttle_count");
        double package_events = thermal_increase(before, after, cpu, "package_throttle_count");
        load.cpus[load.count++] = (CpuLoad){ cpu, .delay_s = scope->owners->qemu_pid ? 0 : NAN,
                                             .throttled_s = fmax(core_ms, package_ms) / 1000,
                                             .throttles = core_events + fmax(package_events, 0) };
    }
    add_cpu_times(&load, before, -1);
    add_cpu_times(&load, after, 1);
    add_own_time(&load, before, scope, -1);
    add_own_time(&load, after, scope, 1);
    add_outsiders(&load, before, after, scope);
    return load;
}

void load_clear(Load *load)
{
    g_clear_pointer(&load->cpus, g_free);
}
