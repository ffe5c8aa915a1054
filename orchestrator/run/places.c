#include "run/places.h"

#include "base/array.h"
#include "guest/sweep.h"
#include "host/room.h"

static const PlaceOperations *operations_for(const Configuration *configuration)
{
    return configuration->place == PLACE_HOST ? &host_place : &guest_place;
}

static RunPlace *find(const GPtrArray *places, const Configuration *configuration)
{
    for_each(RunPlace, place, places)
        if (place->operations == operations_for(configuration) &&
            place->source->system == configuration->system)
            return place;
    return NULL;
}

RunPlace *places_find(const Run *run, const Configuration *configuration)
{
    return find(run->places, configuration);
}

static void clear_place(RunPlace *place)
{
    g_clear_pointer(&place->sandboxes, sandbox_base_free);
    g_clear_pointer(&place->disk, guest_disk_free);
}

static void free_place(gpointer data)
{
    RunPlace *place = data;
    clear_place(place);
    for (guint i = 0; i < place->run->study->workloads->len; i++)
        g_free(place->failures[i].last);
    g_free(place->failures);
    g_free(place);
}

static RunPlace *place_new(Run *run, const Configuration *configuration)
{
    const ImageSource *source = sources_find(&run->preflight->sources, configuration->system);
    bool is_guest = configuration->place == PLACE_GUEST;
    RunPlace *place = g_new(RunPlace, 1);
    *place = (RunPlace){
        .operations = operations_for(configuration),
        .run = run,
        .source = source,
        .name = is_guest ? source->kind->guest->plural : "place host",
        .starting = is_guest ? source->kind->guest->booting : "starting the sandbox",
        .failures = g_new0(WorkloadFailures, run->study->workloads->len),
    };
    for_each(const Workload, workload, run->study->workloads) {
        const Workload *here = workload_on(workload, source->system);
        place->scratch_mib = MAX(place->scratch_mib, here ? here->scratch_mib : 0);
    }
    return place;
}

/* Guests come first, so that the host's sandboxes can use what they have put in the pool. */
GPtrArray *places_new(Run *run)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(free_place);
    for (Place side = PLACE_GUEST; side <= PLACE_HOST; side++)
        for_each(const Configuration, configuration, run->study->configurations)
            if (configuration->place == side && !find(places, configuration))
                g_ptr_array_add(places, place_new(run, configuration));
    return places;
}

bool places_check_room(const Run *run, const Configuration *configuration, bool visit_has_begun,
                       GError **error)
{
    const RunPlace *place = places_find(run, configuration);
    return room_check_store(store_path(run->store), error) &&
           place->operations->check_room(place, visit_has_begun, error);
}

bool places_prepare(Run *run, GError **error)
{
    const char *pool_copy = NULL;
    for_each(RunPlace, place, run->places) {
        if (!place->operations->prepare(place, pool_copy, error))
            return false;
        if (place->disk && !place->source->kind->why_no_sandbox)
            pool_copy = storage_pool_base(place->disk->storage);
    }
    for_each(const Configuration, configuration, run->study->configurations)
        if (!places_check_room(run, configuration, false, error))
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
    bool has_guests = false;
    for_each(const RunPlace, place, run->places)
        has_guests |= place->disk != NULL;
    if (!has_guests)
        return true;
    if (!hypervisor_revive(run->hypervisor, error))
        return false;
    g_auto(GStrv) guests = sweep_guests(run->hypervisor, error);
    g_auto(GStrv) volumes = guests ? storage_pool_sweep(run->hypervisor, false, error) : NULL;
    return volumes != NULL;
}

void places_clear(Run *run)
{
    for_each(RunPlace, place, run->places)
        clear_place(place);
}
