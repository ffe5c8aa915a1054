#include "watch/outlook.h"

#include "base/base.h"

#include <math.h>

#define MOST_NAMED 5

const char *const exit_kind_names[EXIT_KINDS] = { "halt", "port", "mmio", "interrupt", "other" };

const char *const fit_names[] = {
    [FIT_UNKNOWN] = "unknown", [FIT_WITHOUT_SMT_ALREADY] = "no_smt",
    [FIT_YES] = "fits",        [FIT_DOUBTFUL] = "doubtful",
    [FIT_NO] = "does_not_fit",
};

const char *const outlook_blind_spots[] = {
    "The guests' own mitigations, since a system call causes no exit.",
    "Applications' latency and throughput. A forecast is of CPU time.",
    ("What the host's mitigations cost QEMU and vhost, BHI's loop at each exit, and refilling the "
     "branch predictors after a barrier."),
    "Any load but that of the time watched.",
    NULL,
};

const char *outlook_name_presence(const ObservedVm *vm)
{
    if (vm->has_started)
        return vm->has_ended ? "passed" : "started";
    return vm->has_ended ? "ended" : "running";
}

static void add_scenarios(Outlook *outlook)
{
    const Defences *now = &outlook->watch->defences;
    for (Flushing mode = 0; now->flushing != FLUSHING_NONE && mode < FLUSHING_MODES; mode++)
        if (mode != now->flushing)
            outlook->scenarios[outlook->scenario_count++] =
                (Scenario){ CHARGE_FLUSH, flushing_names[mode], forecast_with_flushing(now, mode) };
    switched_charge_foreach(charge)
        if (now->charges[charge] != CHARGE_ABSENT)
            outlook->scenarios[outlook->scenario_count++] =
                (Scenario){ charge, now->charges[charge] == CHARGE_ON ? "off" : "on",
                            forecast_with_switched(now, charge) };
}

static VmOutlook look_ahead(const Outlook *outlook, const ObservedVm *vm, const Activity *activity)
{
    const double *per_s = activity->per_s;
    double other = per_s[EVENT_EXIT] - per_s[EVENT_HALT] - per_s[EVENT_PORT] - per_s[EVENT_MMIO] -
                   per_s[EVENT_INTERRUPT];
    /* The counters are not read at one instant, so the kinds may add up to a little more. */
    VmOutlook own = { vm, *activity,
                      .exits_per_s = { per_s[EVENT_HALT], per_s[EVENT_PORT], per_s[EVENT_MMIO],
                                       per_s[EVENT_INTERRUPT], other < 0 ? 0 : other } };
    const Watch *watch = outlook->watch;
    for (int i = 0; i < outlook->scenario_count; i++)
        own.forecasts[i] = forecast_change(activity, &watch->prices, &watch->defences,
                                           &outlook->scenarios[i].defences);
    return own;
}

static int compare_loads(gconstpointer first, gconstpointer second)
{
    const VmOutlook *one = first;
    const VmOutlook *other = second;
    double more = fmax(other->activity.cpus, -1) - fmax(one->activity.cpus, -1);
    if (more == 0)
        return strcmp(one->vm->name, other->vm->name);
    return more > 0 ? 1 : -1;
}

static void add_vms(Outlook *outlook)
{
    Activity sum = { 0 };
    for_each(const ObservedVm, vm, outlook->watch->observation->vms) {
        const Activity activity = observed_activity(vm);
        const VmOutlook own = look_ahead(outlook, vm, &activity);
        g_array_append_val(outlook->vms, own);
        outlook->load.most_vcpus = MAX(outlook->load.most_vcpus, vm->vcpus);
        if (isnan(activity.per_s[EVENT_EXIT]) || vm->has_started || vm->has_ended)
            continue;
        outlook->summed++;
        sum.cpus += activity.cpus;
        for (Event event = 0; event < EVENT_KINDS; event++)
            sum.per_s[event] += activity.per_s[event];
    }
    g_array_sort(outlook->vms, compare_loads);
    outlook->total = look_ahead(outlook, NULL, &sum);
}

static bool has_started(const ObservedVm *vm)
{
    return vm->has_started;
}

static bool has_ended(const ObservedVm *vm)
{
    return vm->has_ended;
}

static bool was_spared(const ObservedVm *vm)
{
    return vm->route == ROUTE_NONE && vm->is_real_time;
}

static bool lacks_counters(const ObservedVm *vm)
{
    return vm->route == ROUTE_NONE && !vm->is_real_time;
}

static const struct {
    bool (*applies)(const ObservedVm *vm);
    const char *before;
    const char *after;
} vm_warnings[] = {
    { has_started, "Started meanwhile", "A VM's figures need two readings of it." },
    { has_ended, "Ended meanwhile", "A VM's figures need two readings of it." },
    { was_spared, "Real-time, and so without KVM's counters",
      "Asking libvirt could interrupt the vCPUs. Root reads debugfs, which does not." },
    { lacks_counters, "Without KVM's counters, and so without a forecast",
      "They need a VM under KVM, and either libvirt 8.9 with QEMU 7.1, or root and a mounted "
      "debugfs on a kernel that is not locked down." },
};

static void add_warnings(Outlook *outlook)
{
    const Watch *watch = outlook->watch;
    if (watch->facts->is_emulated)
        texts_add(outlook->warnings,
                  "This host is emulated, so its times say nothing of real CPUs.");
    if (watch->has_setting_changed)
        texts_add(outlook->warnings, "The flush mode was changed meanwhile, so the rates belong to "
                                     "no one mode, and nothing is forecast from them.");
    for_each_row(warning, vm_warnings) {
        g_autoptr(GString) names = g_string_new(NULL);
        int count = 0;
        for_each(const ObservedVm, vm, watch->observation->vms)
            if (warning->applies(vm) && ++count <= MOST_NAMED)
                text_append_item(names, ", ", "%s", vm->name);
        if (count > MOST_NAMED)
            g_string_append_printf(names, " and %d more", count - MOST_NAMED);
        if (count > 0)
            texts_add(outlook->warnings, "%s: %s. %s", warning->before, names->str, warning->after);
    }
    for_each(const char, warning, watch->warnings)
        texts_add(outlook->warnings, "%s", warning);
    if (watch->cut_short)
        texts_add(outlook->warnings, "The watch was cut short: %s.", watch->cut_short->message);
}

Outlook *outlook_new(const Watch *watch)
{
    const Topology *topology = &watch->facts->topology;
    Outlook *outlook = g_new(Outlook, 1);
    *outlook = (Outlook){
        .watch = watch,
        .vms = g_array_new(false, false, sizeof(VmOutlook)),
        .load = { .cores = (int)topology->cores->len,
                  .threads = cpuset_count(&topology->online),
                  .peak_cpus = watch->observation->peak_cpus },
        .mean_cpus = observation_mean_cpus(watch->observation),
        .warnings = texts_new(),
    };
    if (!watch->has_setting_changed)
        add_scenarios(outlook);
    add_vms(outlook);
    outlook->smt = forecast_without_smt(&outlook->load);
    add_warnings(outlook);
    return outlook;
}

void outlook_free(Outlook *outlook)
{
    g_array_unref(outlook->vms);
    g_ptr_array_unref(outlook->warnings);
    g_free(outlook);
}
