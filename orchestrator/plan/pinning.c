/* Lays the vCPUs of one visit on the threads that the placement's cores have online. */
#include "plan/placement.h"

#include "base/error.h"

/* A core's vCPUs are numbered in a row, which is how the guest numbers siblings. */
static bool pin_core(Pinning *pinning, const Placement *placement, const Core *core,
                     const CpuSet *online, GError **error)
{
    CpuSet threads = cpuset_intersection(&core->threads, online);
    if (cpuset_count(&threads) == 0) {
        g_autofree char *list = cpuset_format(&core->threads);
        return fail(error, "the guest's core with CPUs %s is offline; bring it back online", list);
    }

    int vcpus = cpuset_count(placement->without_smt == VCPUS_KEEP ? &core->threads : &threads);
    vcpus = MIN(vcpus, placement->vcpus);
    bool is_alike = pinning->vcpus == 0 || pinning->threads_per_core == vcpus;
    pinning->threads_per_core = is_alike ? vcpus : 1;

    for (int i = 0, cpu = -1; i < vcpus; i++) {
        cpu = cpuset_next(&threads, cpu + 1);
        if (cpu < 0)
            cpu = cpuset_next(&threads, 0);
        pinning->host_cpu[pinning->vcpus++] = cpu;
        cpuset_add(&pinning->guest_cpus, cpu);
    }
    return true;
}

static bool pin_cell(Pinning *pinning, const Placement *placement, const GuestCell *planned,
                     const CpuSet *online, GError **error)
{
    GuestCell cell = *planned;
    cell.first_vcpu = pinning->vcpus;
    for (guint i = 0; i < placement->cores->len; i++) {
        const Core *core = &g_array_index(placement->cores, Core, i);
        if (core->node == cell.host_node && !pin_core(pinning, placement, core, online, error))
            return false;
    }
    cell.vcpus = pinning->vcpus - cell.first_vcpu;
    if (placement->binds_memory)
        g_array_append_val(pinning->cells, cell);
    return true;
}

/* Sockets must all be of one size, so unequal cells become parts of a single socket. */
static int count_sockets(const GArray *cells)
{
    for (guint i = 1; i < cells->len; i++)
        if (g_array_index(cells, GuestCell, i).vcpus != g_array_index(cells, GuestCell, 0).vcpus)
            return 1;
    return MAX((int)cells->len, 1);
}

static void place_housekeeping(Pinning *pinning, const Placement *placement, const CpuSet *online)
{
    pinning->housekeeping = cpuset_intersection(&placement->spare, online);
    if (cpuset_count(&pinning->housekeeping) > 0)
        return;

    /* An idle sibling is still the guest's core, but better than a vCPU's own thread. */
    pinning->housekeeping_is_shared = true;
    pinning->housekeeping = cpuset_difference(online, &pinning->guest_cpus);
    if (cpuset_count(&pinning->housekeeping) == 0)
        pinning->housekeeping = pinning->guest_cpus;
}

Pinning *pinning_new(const Placement *placement, const CpuSet *online, GError **error)
{
    g_autoptr(Pinning) pinning = g_new0(Pinning, 1);
    pinning->host_cpu = g_new(int, placement->vcpus);
    pinning->cells = g_array_new(false, false, sizeof(GuestCell));
    pinning->memory_mib = placement->memory_mib;
    pinning->threads_per_core = 1;
    for (guint i = 0; i < placement->cells->len; i++)
        if (!pin_cell(pinning, placement, &g_array_index(placement->cells, GuestCell, i), online,
                      error))
            return NULL;

    pinning->sockets = count_sockets(pinning->cells);
    pinning->cores_per_socket = pinning->vcpus / pinning->sockets / pinning->threads_per_core;
    pinning->overcommit = (double)pinning->vcpus / cpuset_count(&pinning->guest_cpus);
    place_housekeeping(pinning, placement, online);
    return g_steal_pointer(&pinning);
}

void pinning_free(Pinning *pinning)
{
    if (!pinning)
        return;
    g_free(pinning->host_cpu);
    g_array_unref(pinning->cells);
    g_free(pinning);
}

CpuSet topology_expect_online(const Topology *found, SmtMode smt)
{
    if (smt != SMT_OFF)
        return found->online;
    CpuSet online = { 0 };
    for (guint i = 0; i < found->cores->len; i++)
        cpuset_add(&online, cpuset_next(&g_array_index(found->cores, Core, i).threads, 0));
    return online;
}
