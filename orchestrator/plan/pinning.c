/*
 * Lays the vCPUs of one visit on the threads that the placement's cores have online. vCPUs that
 * float are as many as pinned ones would be, and QEMU's other threads keep the same CPUs. But they
 * may run anywhere on their node, so they share those CPUs too. An unpinned guest is as libvirt
 * makes one that is told nothing: all its threads may run anywhere, and its memory has no node.
 */
#include "plan/placement.h"

#include "base/base.h"

/* A core's vCPUs are numbered in a row, which is how the guest numbers siblings. */
static bool pin_core(Pinning *pinning, const Placement *placement, const Core *core,
                     const CpuSet *online, GError **error)
{
    CpuSet threads = cpuset_intersection(&core->threads, online);
    int vcpus = placement->threads_per_core;
    if (placement->without_smt == VCPUS_SHRINK)
        vcpus = MIN(vcpus, cpuset_count(&threads));
    if (cpuset_count(&threads) == 0 || (pinning->vcpus > 0 && vcpus != pinning->threads_per_core)) {
        g_autofree char *list = cpuset_format(&core->threads);
        return fail(error,
                    "the guest's core with CPUs %s is offline, isolated or outside the cpuset; "
                    "make it available again",
                    list);
    }
    pinning->threads_per_core = vcpus;

    for (int i = 0, cpu = -1; i < vcpus; i++) {
        cpu = cpuset_next(&threads, cpu + 1);
        if (cpu < 0)
            cpu = cpuset_next(&threads, 0);
        pinning->host_cpu[pinning->vcpus++] = cpu;
        cpuset_add(&pinning->guest_cpus, cpu);
    }
    return true;
}

/*
 * QEMU's other threads need CPUs among which the kernel moves them, so isolated ones come last.
 * An idle sibling is still the guest's core, but better than a vCPU's own thread.
 */
static void choose_housekeeping(Pinning *pinning, const Placement *placement, CpuSet taken,
                                const CpuSet *online)
{
    if (placement->is_unpinned) {
        pinning->housekeeping = *online;
        pinning->housekeeping_is_shared = true;
        return;
    }
    const CpuSet balanced = cpuset_difference(online, &placement->isolated);
    const CpuSet choices[] = {
        cpuset_intersection(&placement->spare, &balanced),
        cpuset_intersection(&placement->spare, online),
        cpuset_difference(online, &taken),
        cpuset_intersection(&taken, &balanced),
        taken,
    };
    const CpuSet *choice = choices;
    while (cpuset_count(choice) == 0)
        choice++;
    pinning->housekeeping = *choice;
    pinning->housekeeping_is_shared = !cpuset_contains(&placement->spare, choice);
}

/* No two vCPUs stay on one core, so the guest is told of no siblings. */
static void let_float(Pinning *pinning)
{
    pinning->is_floating = true;
    pinning->cores_per_socket *= pinning->threads_per_core;
    pinning->threads_per_core = 1;
    pinning->guest_cpus = pinning_node_cpus(pinning);
    pinning->housekeeping_is_shared |= cpuset_overlap(&pinning->housekeeping, &pinning->guest_cpus);
}

Pinning *pinning_new(const Placement *placement, const CpuSet *online, GError **error)
{
    g_autoptr(Pinning) pinning = g_new(Pinning, 1);
    *pinning = (Pinning){
        .sockets = (int)placement->cells->len,
        .cores_per_socket = (int)(placement->cores->len / placement->cells->len),
        .host_cpu = g_new(int, placement->vcpus),
        .cells = g_array_copy(placement->cells),
        .is_unpinned = placement->is_unpinned,
        .binds_memory = placement->binds_memory && !placement->is_unpinned,
        .memory_mib = placement->memory_mib,
    };
    for_each_struct(const Core, core, placement->cores)
        if (!pin_core(pinning, placement, core, online, error))
            return NULL;

    for (int i = 0; i < pinning->sockets; i++) {
        GuestCell *cell = &g_array_index(pinning->cells, GuestCell, i);
        cell->vcpus = pinning->vcpus / pinning->sockets;
        cell->first_vcpu = i * cell->vcpus;
        cell->node_cpus =
            placement->is_unpinned ? *online : cpuset_intersection(&cell->node_cpus, online);
    }
    choose_housekeeping(pinning, placement, pinning->guest_cpus, online);
    if (placement->is_floating)
        let_float(pinning);
    pinning->overcommit = (double)pinning->vcpus / cpuset_count(&pinning->guest_cpus);
    return g_steal_pointer(&pinning);
}

CpuSet pinnings_cpus(const GPtrArray *pinnings)
{
    CpuSet cpus = { 0 };
    for_each(const Pinning, pinning, pinnings)
        cpus = cpuset_union(&cpus, &pinning->guest_cpus);
    return cpus;
}

void pinnings_join(GPtrArray *pinnings, const Placement *any, const CpuSet *online)
{
    const CpuSet taken = pinnings_cpus(pinnings);
    for_each(Pinning, pinning, pinnings) {
        choose_housekeeping(pinning, any, taken, online);
        pinning->overcommit = (double)pinning->vcpus * pinnings->len / cpuset_count(&taken);
    }
}

bool pinnings_give_same_guest(const Pinning *first, const Pinning *second)
{
    return first->vcpus == second->vcpus && first->sockets == second->sockets &&
           first->threads_per_core == second->threads_per_core &&
           first->memory_mib == second->memory_mib;
}

CpuSet pinning_allowed_cpus(const Pinning *pinning, int vcpu)
{
    if (pinning->is_floating) {
        int cell = vcpu / (pinning->vcpus / pinning->sockets);
        return g_array_index(pinning->cells, GuestCell, cell).node_cpus;
    }
    CpuSet own = { 0 };
    cpuset_add(&own, pinning->host_cpu[vcpu]);
    return own;
}

CpuSet pinning_node_cpus(const Pinning *pinning)
{
    CpuSet cpus = { 0 };
    for_each_struct(const GuestCell, cell, pinning->cells)
        cpus = cpuset_union(&cpus, &cell->node_cpus);
    return cpus;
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
    for_each_struct(const Core, core, found->cores)
        cpuset_add(&online, cpuset_next(&core->threads, 0));
    return online;
}
