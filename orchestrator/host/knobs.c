#include "host/knobs.h"

G_STATIC_ASSERT(FLUSH_NEVER < FLUSH_COND && FLUSH_COND < FLUSH_ALWAYS);

FlushMode knob_flush_mode(const Facts *facts)
{
    for (FlushMode mode = FLUSH_NEVER; mode <= FLUSH_ALWAYS; mode++)
        if (g_str_equal(facts->flush_mode, flush_mode_names[mode]))
            return mode;
    return FLUSH_AS_FOUND;
}

bool knob_flush_is_weaker(FlushMode mode, FlushMode other)
{
    return mode != FLUSH_AS_FOUND && mode < other;
}

bool knob_smt_is_switchable(const Facts *found)
{
    return g_str_equal(found->smt_control, found->smt_active ? "on" : "off");
}

Setting setting_resolve(const Setting *setting, const Facts *found)
{
    Setting resolved = *setting;
    if (resolved.values[KNOB_FLUSH] == FLUSH_AS_FOUND)
        resolved.values[KNOB_FLUSH] = knob_flush_mode(found);
    if (resolved.values[KNOB_SMT] == SMT_AS_FOUND && knob_smt_is_switchable(found))
        resolved.values[KNOB_SMT] = found->smt_active ? SMT_ON : SMT_OFF;
    return resolved;
}

Setting setting_effective(const Setting *setting, const Facts *found)
{
    Setting effective = setting_resolve(setting, found);
    if (!knob_smt_is_switchable(found))
        effective.values[KNOB_SMT] = found->smt_active ? SMT_ON : SMT_OFF;
    return effective;
}

/* One thread of each core: whichever the kernel left online, else the lowest. */
static CpuSet one_thread_each(const Topology *topology, const CpuSet *online)
{
    CpuSet threads = { 0 };
    for (guint i = 0; i < topology->cores->len; i++) {
        const Core *core = &g_array_index(topology->cores, Core, i);
        CpuSet survivors = cpuset_intersection(&core->threads, online);
        int cpu = cpuset_next(&survivors, 0);
        cpuset_add(&threads, cpu >= 0 ? cpu : cpuset_next(&core->threads, 0));
    }
    return threads;
}

static CpuSet expect_cpus(SmtMode smt, const Facts *found, const Facts *now)
{
    if ((smt == SMT_ON) == found->smt_active)
        return found->topology.online;
    if (smt == SMT_OFF)
        return one_thread_each(&found->topology, &now->topology.online);
    if (found->with_smt.cores)
        return found->with_smt.online;
    CpuSet siblings = topology_whole_cores(&now->topology, &found->topology.online);
    return cpuset_union(&siblings, &found->topology.online);
}

void knob_find_wrong_cpus(const Setting *setting, const Facts *found, const Facts *now,
                          CpuSet *surplus, CpuSet *missing)
{
    CpuSet expected = expect_cpus(setting_effective(setting, found).values[KNOB_SMT], found, now);
    *surplus = cpuset_difference(&now->topology.online, &expected);
    *missing = cpuset_difference(&expected, &now->topology.online);
}
