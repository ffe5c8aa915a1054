/*
 * Usage: execute IMAGE SIZE THREADS MEMORY_MIB WORKLOAD
 * Runs a built-in workload in a sandbox on this machine's CPUs, with ${threads} as for a larger
 * one. Prints its output to standard error, and to standard output its metrics and these lines:
 *
 *   seconds   how long its command took
 *   runnable  how many of THREADS CPUs its runnable tasks would have kept busy
 *   balanced  the CPU time of all its tasks, divided by that of the busiest
 *
 * The last two are taken over the middle of the command, which leaves out its untimed start and
 * end.
 */
#include "workload/execute.h"
#include "base/base.h"
#include "image/build.h"
#include "sandbox/sandbox.h"
#include "study/catalog.h"

#include <glob.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>

#define LOOK_EVERY_US 50000
#define EDGE_SHARE 0.25

typedef struct {
    int runnable;
    GHashTable *cpu_us; /* a task's directory -> its CPU time so far */
} Look;

typedef struct {
    int sandbox_pid;
    GArray *looks;
    GThread *thread;
    atomic_bool is_over;
} Watch;

static char *read_task_file(const char *task, const char *name)
{
    g_autofree char *path = g_build_filename(task, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static Look look_at_tasks(int sandbox_pid)
{
    Look look = { .cpu_us = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    g_autofree char *pattern = g_strdup_printf("/proc/%d/root/proc/[0-9]*/task/*", sandbox_pid);
    glob_t tasks = { 0 };
    glob(pattern, GLOB_NOSORT, NULL, &tasks);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        g_autofree char *state = read_task_file(tasks.gl_pathv[i], "stat");
        g_autofree char *times = read_task_file(tasks.gl_pathv[i], "schedstat");
        if (!state || !times)
            continue;
        look.runnable += strstr(state, ") R ") != NULL;
        g_hash_table_insert(look.cpu_us, g_strdup(tasks.gl_pathv[i]),
                            GSIZE_TO_POINTER(g_ascii_strtoull(times, NULL, 10) / 1000));
    }
    globfree(&tasks);
    return look;
}

static gpointer keep_looking(gpointer data)
{
    Watch *watch = data;
    /* Among hundreds of busy tasks a look would be slow. Only root is granted this. */
    setpriority(PRIO_PROCESS, gettid(), -20);
    while (!watch->is_over) {
        const Look look = look_at_tasks(watch->sandbox_pid);
        g_array_append_val(watch->looks, look);
        g_usleep(LOOK_EVERY_US);
    }
    return NULL;
}

static void start_watch(gpointer data)
{
    Watch *watch = data;
    watch->thread = g_thread_new("watch", keep_looking, watch);
}

static void stop_watch(gpointer data)
{
    Watch *watch = data;
    watch->is_over = true;
    g_thread_join(watch->thread);
}

/* A larger machine would shorten only the parallel stretches, so the others weigh more there. */
static double count_runnable(const Look *first, const Look *last, int cpus, int threads)
{
    double work = 0, time = 0;
    for (const Look *look = first; look <= last; look++) {
        work += MIN(look->runnable, cpus);
        time +=
            look->runnable ? (double)MIN(look->runnable, cpus) / MIN(look->runnable, threads) : 1;
    }
    return work / time;
}

static double count_balanced(const Look *first, const Look *last)
{
    double sum_us = 0, most_us = 1;
    table_foreach(task, cpu_us, last->cpu_us) {
        double used_us = (double)GPOINTER_TO_SIZE(cpu_us) -
                         (double)GPOINTER_TO_SIZE(g_hash_table_lookup(first->cpu_us, task));
        sum_us += used_us;
        most_us = MAX(most_us, used_us);
    }
    return sum_us / most_us;
}

static bool execute(const Workload *workload, ExecutionSite site, const Sandbox *sandbox, int cpus,
                    GError **error)
{
    g_autoptr(GArray) looks = g_array_new(false, false, sizeof(Look));
    Watch watch = { sandbox->pid, looks, NULL, false };
    if (workload->work_class == CLASS_PARALLEL) {
        site.before_command = start_watch;
        site.after_command = stop_watch;
        site.context = &watch;
    }
    g_autoptr(Execution) execution = workload_execute(workload, &site, error);
    if (!execution)
        return false;
    if (execution->result)
        fprintf(stderr, "%s%s", execution->result->out->str, execution->result->err->str);
    if (execution->failure || !execution->result)
        return fail(error, "%s", execution->failure);
    for (guint i = 0; i < workload->metrics->len; i++)
        printf("metric %s %.12g\n", ((Metric *)workload->metrics->pdata[i])->name,
               execution->values[i]);
    printf("seconds %.1f\n", (double)execution->result->duration_ns / 1e9);
    if (looks->len > 0) {
        guint edge = (guint)(looks->len * EDGE_SHARE);
        const Look *first = &g_array_index(looks, Look, edge);
        const Look *last = &g_array_index(looks, Look, looks->len - 1 - edge);
        printf("runnable %.1f\n", count_runnable(first, last, cpus, site.threads));
        printf("balanced %.1f\n", count_balanced(first, last));
    }
    for_each_struct(Look, look, looks)
        g_hash_table_unref(look->cpu_us);
    return true;
}

static bool open_and_execute(char **arguments, GError **error)
{
    WorkloadSize size;
    if (!workload_size_parse(arguments[1], &size, error))
        return false;
    g_autoptr(GPtrArray) workloads =
        catalog_matching_workloads((const char *const[]){ arguments[4], NULL }, size, error);
    g_autoptr(Link) host = workloads ? link_open_local(error) : NULL;
    g_autoptr(Image) image = host ? image_open(arguments[0], build_is_whole, error) : NULL;
    g_autoptr(SandboxBase) base = image ? sandbox_prepare(host, image, NULL, error) : NULL;
    if (!base)
        return false;
    cpu_set_t allowed;
    CpuSet cpus = { 0 };
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return fail(error, "cannot list the CPUs");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpuset_add(&cpus, cpu);
    const SandboxRequest request = { base, &cpus, g_ascii_strtoull(arguments[3], NULL, 10), -1 };
    g_autoptr(Sandbox) sandbox = sandbox_open(&request, error);
    if (!sandbox)
        return false;
    const ExecutionSite site = { sandbox->link, SANDBOX_SCRATCH,
                                 .threads = (int)g_ascii_strtoll(arguments[2], NULL, 10),
                                 .patience = 1, .memory_mib = request.memory_mib };
    return execute(workloads->pdata[0], site, sandbox, cpuset_count(&cpus), error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (argc == 6 && open_and_execute(argv + 1, &error))
        return 0;
    fprintf(stderr, "execute: %s\n", error ? error->message : "expected five arguments");
    return 1;
}
