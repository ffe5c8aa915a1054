#include "run/places.h"

#include "base/base.h"
#include "guest/sweep.h"
#include "host/capacity.h"

static const PlaceOperations *operations_for(const Configuration *configuration)
{
    return configuration->place == PLACE_HOST ? &host_place : &guest_place;
}

RunPlace *places_find(const Run *run, const Configuration *configuration)
{
    for_each(RunPlace, place, run->places)
        if (place->operations == operations_for(configuration) &&
            place->source.system == configuration->system)
            return place;
    return NULL;
}

static void free_place(gpointer data)
{
    RunPlace *place = data;
    sandbox_base_free(place->sandboxes);
    guest_disk_free(place->disk);
    g_free(place);
}

static RunPlace *place_new(Run *run, const Configuration *configuration)
{
    const ImageSource *source = sources_find(&run->plan->sources, configuration->system);
    bool is_guest = configuration->place == PLACE_GUEST;
    RunPlace *place = g_new(RunPlace, 1);
    *place = (RunPlace){
        .operations = operations_for(configuration),
        .run = run,
        .source = *source,
        .name = is_guest ? source->kind->guest->plural : "place host",
        .starting = is_guest ? source->kind->guest->booting : "starting the sandbox",
    };
    for_each(const Workload, workload, run->study->workloads) {
        const Workload *here = workload_on(workload, source->system);
        place->scratch_mib = MAX(place->scratch_mib, here ? here->scratch_mib : 0);
    }
    for_each(const Configuration, other, run->study->configurations)
        if (other->place == configuration->place && other->system == configuration->system)
            place->most_machines =
                MAX(place->most_machines, (int)plan_layout(run->plan, other)->guests->len);
    return place;
}

bool places_check_room(const RunPlace *place, bool visit_has_begun, GError **error)
{
    const Store *store = place->run->store;
    return (!store || capacity_check_store(store_path(store), error)) &&
           place->operations->check_room(place, visit_has_begun, error);
}

bool places_prepare(Run *run, GError **error)
{
    run->places = g_ptr_array_new_with_free_func(free_place);
    /* Guests come first, so that the host's sandboxes can use what they have put in the pool. */
    for (Place side = PLACE_GUEST; side <= PLACE_HOST; side++)
        for_each(const Configuration, configuration, run->study->configurations)
            if (configuration->place == side && !places_find(run, configuration))
                g_ptr_array_add(run->places, place_new(run, configuration));
    const char *pool_copy = NULL;
    for_each(RunPlace, place, run->places) {
        if (!place->operations->prepare(place, pool_copy, error))
            return false;
        if (place->disk && !place->source.kind->why_no_sandbox)
            pool_copy = storage_pool_base(place->disk->storage);
    }
    for_each(const RunPlace, place, run->places)
        if (!places_check_room(place, false, error))
            return false;
    return true;
}

bool places_try_out(Run *run, GError **error)
{
    for_each(const Configuration, configuration, run->study->configurations) {
        RunPlace *place = places_find(run, configuration);
        if (place->operations->try_out && !place->operations->try_out(place, configuration, error))
            return false;
    }
    return true;
}

bool places_clear_up(const Run *run, GError **error)
{
    Hypervisor *hypervisor = run->host.hypervisor;
    if (!hypervisor)
        return true;
    if (!hypervisor_revive(hypervisor, error))
        return false;
    g_auto(GStrv) guests = sweep_guests(hypervisor, error);
    g_auto(GStrv) volumes = guests ? storage_pool_sweep(hypervisor, false, error) : NULL;
    return volumes != NULL;
}

void places_clear(Run *run)
{
    g_clear_pointer(&run->places, g_ptr_array_unref);
}
