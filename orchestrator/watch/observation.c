/* Each count has its own first and last reading, so one that was missing once costs no other. */
#include "watch/observation.h"

#include "base/base.h"

#include <math.h>

/* In less, a few ticks more or fewer would make a peak. */
#define FEWEST_TICKS_PER_CPU 50

static void free_vm(gpointer data)
{
    ObservedVm *vm = data;
    g_free(vm->name);
    g_free(vm);
}

Observation *observation_new(void)
{
    Observation *observation = g_new(Observation, 1);
    *observation = (Observation){
        .vms = g_ptr_array_new_with_free_func(free_vm),
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
        .peak_cpus = NAN,
    };
    return observation;
}

void observation_free(Observation *observation)
{
    g_hash_table_unref(observation->names);
    g_hash_table_unref(observation->by_identity);
    g_ptr_array_unref(observation->vms);
    g_free(observation);
}

/* A count that has fallen was reset, so it starts anew. */
static void extend(Rise *rise, double value, int64_t time_us)
{
    if (isnan(value))
        return;
    if (rise->first_us == 0 || value < rise->last)
        *rise = (Rise){ .first = value, .first_us = time_us };
    rise->last = value;
    rise->last_us = time_us;
}

static double seconds_of(const Rise *rise)
{
    return (double)(rise->last_us - rise->first_us) / G_USEC_PER_SEC;
}

static double rate_of(const Rise *rise)
{
    return seconds_of(rise) > 0 ? (rise->last - rise->first) / seconds_of(rise) : NAN;
}

static ObservedVm *add_vm(Observation *observation, const VmReading *reading)
{
    ObservedVm *vm = g_new0(ObservedVm, 1);
    vm->has_started = observation->readings > 0;
    vm->name = g_strdup(reading->name);
    for (int number = 2; g_hash_table_contains(observation->names, vm->name); number++) {
        g_free(vm->name);
        vm->name = g_strdup_printf("%s #%d", reading->name, number);
    }
    g_hash_table_add(observation->names, vm->name);
    g_hash_table_insert(observation->by_identity, g_strdup(reading->identity), vm);
    g_ptr_array_add(observation->vms, vm);
    return vm;
}

void observation_add_vms(Observation *observation, const GPtrArray *vms, const char *const *names)
{
    for_each(ObservedVm, vm, observation->vms)
        vm->has_ended = true;
    for_each(const VmReading, reading, vms) {
        if (!vm_is_chosen(names, reading->name))
            continue;
        ObservedVm *vm = g_hash_table_lookup(observation->by_identity, reading->identity);
        if (!vm)
            vm = add_vm(observation, reading);
        vm->has_ended = false;
        vm->is_real_time |= reading->is_real_time;
        vm->vcpus = MAX(vm->vcpus, reading->vcpus);
        if (reading->route != ROUTE_NONE)
            vm->route = reading->route;
        extend(&vm->cpu_s, reading->cpu_s, reading->time_us);
        for (Event event = 0; event < EVENT_KINDS; event++)
            extend(&vm->counts[event], reading->counts[event], reading->counts_time_us);
    }
    observation->readings++;
}

static double count_busy(CpuTicks before, CpuTicks after)
{
    double all = after.all - before.all;
    if (before.cpus != after.cpus || all <= 0)
        return NAN;
    /* The kernel's count of waiting for I/O can fall. */
    return after.cpus * CLAMP((after.busy - before.busy) / all, 0, 1);
}

void observation_add_ticks(Observation *observation, CpuTicks ticks)
{
    const CpuTicks last = observation->last_ticks;
    if (last.cpus != ticks.cpus) {
        observation->first_ticks = ticks;
    } else if (ticks.all - last.all >= FEWEST_TICKS_PER_CPU * ticks.cpus) {
        observation->peak_cpus = fmax(observation->peak_cpus, count_busy(last, ticks));
    } else {
        return;
    }
    observation->last_ticks = ticks;
}

double observation_mean_cpus(const Observation *observation)
{
    return count_busy(observation->first_ticks, observation->last_ticks);
}

Activity observed_activity(const ObservedVm *vm)
{
    Activity activity = { .cpus = rate_of(&vm->cpu_s) };
    for (Event event = 0; event < EVENT_KINDS; event++)
        activity.per_s[event] = rate_of(&vm->counts[event]);
    return activity;
}

double observed_seconds(const ObservedVm *vm)
{
    return fmax(seconds_of(&vm->cpu_s), seconds_of(&vm->counts[EVENT_EXIT]));
}
