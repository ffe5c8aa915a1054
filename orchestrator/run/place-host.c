/* A visit on the host: a fresh sandbox on the CPUs that a guest would have. */
#include "run/places.h"

#include "base/base.h"
#include "host/capacity.h"

typedef struct {
    Machine machine;
    Sandbox *sandbox;
} HostMachine;

static bool prepare(RunPlace *place, const char *pool_copy, GError **error)
{
    const Run *run = place->run;
    place->sandboxes = sandbox_prepare(run->host.link, run->image, pool_copy, error);
    return place->sandboxes != NULL;
}

static bool check_room(const RunPlace *place, bool has_begun, GError **error)
{
    return place->scratch_mib == 0 ||
           capacity_check_disk(place->sandboxes->host, place->sandboxes->scratch_parent,
                               has_begun ? 0 : place->scratch_mib * (uint64_t)place->most_machines,
                               "the workloads' files", error);
}

static Sandbox *sandbox_of(const Machine *machine)
{
    return ((const HostMachine *)machine)->sandbox;
}

static bool start(Machine *machine, GError **error)
{
    const Run *run = machine->place->run;
    const SandboxRequest request = {
        .base = machine->place->sandboxes,
        .cpus = &machine->pinning->guest_cpus,
        .memory_mib = machine->pinning->memory_mib,
        .abort_fd = machine->abort_fd,
    };
    Sandbox *sandbox = sandbox_open(&request, error);
    if (!sandbox)
        return false;
    ((HostMachine *)machine)->sandbox = sandbox;
    machine->link = sandbox->link;
    machine->scratch = SANDBOX_SCRATCH;
    machine->owner = (LoadOwner){ .sandbox_pid = sandbox->pid, .sandbox = sandbox->link };
    if (!run->number)
        return true;
    static const char apart[] =
        "The host's scratch files were not on the file system of the guest's scratch disk, since "
        "only root can write to libvirt's pool.";
    static const char unlimited[] = "Workloads on the host had no memory limit, since this user "
                                    "cannot make a memory cgroup here.";
    return (!request.base->is_apart_from_pool ||
            store_add_warning(run->store, run->number, apart, error)) &&
           (sandbox->memory_mib > 0 ||
            store_add_warning(run->store, run->number, unlimited, error));
}

static bool verify_cpus(const Machine *machine, const CpuSet *allowed, GError **error)
{
    if (cpuset_equal(allowed, &machine->pinning->guest_cpus))
        return true;
    g_autofree char *actual = cpuset_format(allowed);
    g_autofree char *wanted = cpuset_format(&machine->pinning->guest_cpus);
    return fail(error, "the sandbox may run on CPUs %s, not on %s", actual, wanted);
}

static bool check_opening(Machine *machine, PinningRecord pinning, VisitState *state, Arena *arena,
                          GError **error)
{
    CpuSet allowed = { 0 };
    const Sandbox *sandbox = sandbox_of(machine);
    char *file_system = sandbox_read_file_system(sandbox, error);
    arena_keep(arena, file_system);
    if (!file_system || !sandbox_read_cpus(sandbox, &allowed, error))
        return false;
    pinning.memory_mib = sandbox->memory_mib ? (int64_t)sandbox->memory_mib : NO_LIMIT;
    *state = (VisitState){ .pinning = pinning, .file_system = file_system };
    return verify_cpus(machine, &allowed, error);
}

static bool check_closing(const Machine *machine, GError **error)
{
    CpuSet allowed = { 0 };
    return sandbox_read_cpus(sandbox_of(machine), &allowed, error) &&
           verify_cpus(machine, &allowed, error);
}

static Counters read_counters(const Machine *machine G_GNUC_UNUSED)
{
    return (Counters){ 0 };
}

static void clear(Machine *machine)
{
    g_clear_pointer(&((HostMachine *)machine)->sandbox, sandbox_close);
}

static bool stop(Machine *machine, GError **error)
{
    g_autofree char *scratch = g_strdup(sandbox_of(machine)->workspace->path);
    machine->link = NULL;
    clear(machine);
    PathFacts left;
    return link_inspect_path(machine->place->sandboxes->host, scratch, &left, error) &&
           (!left.exists || fail(error, "cannot remove %s", scratch));
}

const PlaceOperations host_place = {
    .noun = "sandbox",
    .machine_size = sizeof(HostMachine),
    .prepare = prepare,
    .check_room = check_room,
    .start = start,
    .check_opening = check_opening,
    .check_closing = check_closing,
    .read_counters = read_counters,
    .stop = stop,
    .clear = clear,
};
