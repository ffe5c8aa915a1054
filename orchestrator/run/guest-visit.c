/* A visit in a guest: a fresh boot, witnessed by its pinning, its clock and KVM's counters. */
#include "run/guest-visit.h"

#include "host/setting.h"
#include "run/places.h"
#include "run/record.h"

#define CLOCK_TOLERANCE 0.01
#define EMULATED_CLOCK_TOLERANCE 0.1

GuestRequest guest_visit_request(const Run *run, const Configuration *configuration,
                                 const Pinning *pinning, const char *name)
{
    return (GuestRequest){
        .hypervisor = run->hypervisor,
        .storage = run->storages[configuration->system],
        .name = name,
        .pinning = pinning,
        .hardware = &configuration->guest,
        .features = (const char *const *)configuration->guest_features,
        .scratch_mib = places_scratch_disk_mib(run->study, configuration->system),
        .machine_id = run->preflight->found->machine_id,
        .amd_host = facts_has_cpu_flag(run->preflight->found, "svm"),
        .patience = run->emulated ? EMULATED_PATIENCE : 1,
        .abort_fd = run->guardian ? guardian_lost_fd(run->guardian) : -1,
    };
}

char *guest_visit_next_name(Run *run)
{
    return g_strdup_printf("%s%d", run->guest_name_prefix, ++run->boots);
}

void guest_visit_describe(const Visit *visit, json_t *system, const char *file_system,
                          json_t *state)
{
    const Pinning *pinning = visit->pinning;
    const Configuration *configuration = visit->order->configuration;
    g_auto(Arena) arena = { 0 };
    const VisitState part = {
        .facts[PLACE_GUEST].all = arena_keep_json(&arena, system),
        .parameters[PLACE_GUEST] = (const char *const *)configuration->guest_parameters,
        .guest_features = (const char *const *)configuration->guest_features,
        .devices = record_describe_devices(&configuration->guest, &arena),
        .pinning = visit_describe_pinning(pinning, &arena),
        .file_system = file_system,
    };
    visit_state_write(&part, state);
}

Counters guest_visit_read_counters(const Visit *visit)
{
    if (visit->run->hypervisor->why_emulated)
        return (Counters){ 0 };
    return counters_read(visit->guest);
}

bool guest_visit_open(Visit *visit, GError **error)
{
    const Run *run = visit->run;
    if (visit->guest->is_memory_unverified &&
        !store_add_warning(run->store, run->number,
                           "The guest's memory was bound to its NUMA nodes, but that is not "
                           "verified: only root can read QEMU's numa_maps.",
                           error))
        return false;
    visit->opening_counters = guest_visit_read_counters(visit);
    return clock_read(visit->link, &visit->opening_clock, error);
}

bool guest_visit_check_closing(const Visit *visit, GError **error)
{
    Setting setting =
        setting_resolve(&visit->order->configuration->setting, visit->run->preflight->found);
    const Counters closing = guest_visit_read_counters(visit);
    const Counters change = counters_between(&visit->opening_counters, &closing);
    int64_t exits = counter_value(counters_list(&change), COUNTER_EXITS);
    int64_t flushes = counter_value(counters_list(&change), COUNTER_FLUSHES);
    double tolerance = visit->emulated ? EMULATED_CLOCK_TOLERANCE : CLOCK_TOLERANCE;
    ClockReading closing_clock;
    return guest_verify_pinning(visit->guest, error) &&
           setting_verify_counters(setting.values[KNOB_FLUSH], exits, flushes, error) &&
           clock_read(visit->link, &closing_clock, error) &&
           clock_verify(&visit->opening_clock, &closing_clock, tolerance, error);
}

bool guest_visit_stop(Visit *visit, GError **error)
{
    visit->link = NULL;
    return guest_stop(visit->guest, error);
}
