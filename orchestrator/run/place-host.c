/* A visit on the host: a fresh sandbox on the CPUs that a guest would have. */
#include "run/visit.h"

#include "base/error.h"

static bool warn(const Run *run, const char *warning, GError **error)
{
    return store_add_warning(run->store, run->number, warning, error);
}

static bool start(Visit *visit, GError **error)
{
    const Run *run = visit->run;
    const SandboxRequest request = {
        .base = run->sandbox_base,
        .cpus = &visit->pinning->guest_cpus,
        .memory_mib = visit->pinning->memory_mib,
        .abort_fd = visit->abort_fd,
    };
    visit->sandbox = sandbox_open(&request, error);
    if (!visit->sandbox)
        return false;
    visit->link = visit->sandbox->link;
    if (run->sandbox_base->is_apart_from_pool &&
        !warn(run,
              "The host's scratch files were not on the file system of the guest's scratch disk, "
              "since only root can write to libvirt's pool.",
              error))
        return false;
    return visit->sandbox->memory_mib > 0 ||
           warn(run,
                "Workloads on the host had no memory limit, since this user cannot make a memory "
                "cgroup here.",
                error);
}

static bool verify_cpus(const Visit *visit, const CpuSet *allowed, GError **error)
{
    if (cpuset_equal(allowed, &visit->pinning->guest_cpus))
        return true;
    g_autofree char *actual = cpuset_format(allowed);
    g_autofree char *wanted = cpuset_format(&visit->pinning->guest_cpus);
    return fail(error, "the sandbox may run on CPUs %s, not on %s", actual, wanted);
}

static bool check_opening(Visit *visit, json_t *state, GError **error)
{
    CpuSet allowed = { 0 };
    g_autofree char *file_system = sandbox_read_file_system(visit->sandbox, error);
    if (!file_system || !sandbox_read_cpus(visit->sandbox, &allowed, error))
        return false;
    g_auto(Arena) arena = { 0 };
    PinningRecord pinning = visit_describe_pinning(visit->pinning, &arena);
    int *cpus = arena_array(&arena, int, cpuset_count(&allowed));
    pinning.host_cpus = cpus;
    pinning.host_cpu_count = 0;
    cpuset_foreach(cpu, &allowed)
        cpus[pinning.host_cpu_count++] = cpu;
    pinning.memory_mib =
        visit->sandbox->memory_mib ? (int64_t)visit->sandbox->memory_mib : NO_LIMIT;
    visit_state_write(&(VisitState){ .pinning = pinning, .file_system = file_system }, state);
    return verify_cpus(visit, &allowed, error);
}

static bool check_closing(const Visit *visit, GError **error)
{
    CpuSet allowed = { 0 };
    return sandbox_read_cpus(visit->sandbox, &allowed, error) &&
           verify_cpus(visit, &allowed, error);
}

static Counters read_counters(const Visit *visit G_GNUC_UNUSED)
{
    return (Counters){ 0 };
}

static bool stop(Visit *visit, GError **error)
{
    g_autofree char *scratch = g_strdup(visit->sandbox->workspace->path);
    visit->link = NULL;
    g_clear_pointer(&visit->sandbox, sandbox_close);
    PathFacts left;
    return link_inspect_path(visit->run->preflight->host, scratch, &left, error) &&
           (!left.exists || fail(error, "cannot remove %s", scratch));
}

const PlaceOperations host_place = {
    .noun = "sandbox",
    .starting = "starting the sandbox",
    .scratch = SANDBOX_SCRATCH,
    .start = start,
    .check_opening = check_opening,
    .check_closing = check_closing,
    .read_counters = read_counters,
    .stop = stop,
};
