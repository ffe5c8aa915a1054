/* A watch as JSON. Scripts depend on it: members may be added, and none changed. */
#include "report/json.h"

#include "report/prices.h"
#include "watch/outlook.h"

static json_t *measured_json(const VmOutlook *vm)
{
    const double *per_s = vm->activity.per_s;
    json_t *kinds = json_object();
    for (ExitKind kind = 0; kind < EXIT_KINDS; kind++)
        json_put(kinds, exit_kind_names[kind], json_real(vm->exits_per_s[kind]));
    json_t *object = json_object();
    json_put(object, "cpus", json_real(vm->activity.cpus));
    json_put(object, "exits_per_second", json_real(per_s[EVENT_EXIT]));
    json_put(object, "exits_by_kind", kinds);
    json_put(object, "returns_per_second", json_real(per_s[EVENT_RETURN]));
    json_put(object, "flushes_per_second", json_real(per_s[EVENT_FLUSH]));
    return object;
}

static json_t *forecasts_json(const Outlook *outlook, const VmOutlook *vm)
{
    json_t *array = json_array();
    for (int i = 0; i < outlook->scenario_count; i++) {
        const Scenario *scenario = &outlook->scenarios[i];
        const Forecast *forecast = &vm->forecasts[i];
        json_t *object = json_add_object(array);
        json_put(object, "setting", json_string(charge_kinds[scenario->charge].name));
        json_put(object, "value", json_string(scenario->value));
        json_put(object, "flushes_per_second", bounds_to_json(forecast->flushes_per_s));
        json_put(object, "added_cpus", bounds_to_json(forecast->added_cpus));
        json_put(object, "added_share", bounds_to_json(forecast->added_share));
    }
    return array;
}

static json_t *vm_json(const Outlook *outlook, const VmOutlook *own)
{
    const ObservedVm *vm = own->vm;
    json_t *object = json_object();
    if (vm) {
        json_put(object, "name", json_text(vm->name));
        json_put(object, "presence", json_string(outlook_name_presence(vm)));
        json_put(object, "counters_from", json_text(route_names[vm->route]));
        json_put(object, "vcpus", json_positive(vm->vcpus));
        json_put(object, "seconds", json_real(observed_seconds(vm)));
    }
    json_put(object, "measured", measured_json(own));
    json_put(object, "forecasts", forecasts_json(outlook, own));
    return object;
}

static json_t *host_json(const Outlook *outlook)
{
    const Facts *facts = outlook->watch->facts;
    json_t *object = json_object();
    json_put(object, "name", json_text(facts->name));
    json_put(object, "cpu_model", json_text(facts->cpu_model));
    json_put(object, "microcode", json_text(facts->microcode));
    json_put(object, "emulated", json_boolean(facts->is_emulated));
    json_put(object, "flush_mode", json_text(flushing_names[outlook->watch->defences.flushing]));
    json_put(object, "cores", json_integer(outlook->load.cores));
    json_put(object, "threads", json_integer(outlook->load.threads));
    json_put(object, "measured",
             json_pack("{s:o?, s:o?}", "mean_cpus", json_real(outlook->mean_cpus), "peak_cpus",
                       json_real(outlook->load.peak_cpus)));
    json_put(object, "forecast_without_smt",
             json_pack("{s:s, s:o}", "verdict", fit_names[outlook->smt.fit], "cores_needed",
                       bounds_to_json(outlook->smt.cores_needed)));
    return object;
}

void outlook_write_json(const Outlook *outlook, GString *out)
{
    const Watch *watch = outlook->watch;
    json_t *vms = json_array();
    for_each_struct(const VmOutlook, vm, outlook->vms)
        json_array_append_new(vms, vm_json(outlook, vm));
    json_t *prices = json_array();
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++)
        if (watch->defences.charges[charge] != CHARGE_ABSENT)
            json_array_append_new(prices, prices_to_json(&watch->prices, charge));

    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(JSON_SCHEMA));
    json_put(document, "seconds", json_real(watch->seconds));
    json_put(document, "is_complete", json_boolean(!watch->cut_short));
    json_put(document, "host", host_json(outlook));
    json_put(document, "vms", vms);
    json_put(document, "together", outlook->summed > 0 ? vm_json(outlook, &outlook->total) : NULL);
    json_put(document, "prices", prices);
    json_put(document, "cannot_see", json_text_array(outlook_blind_spots));
    json_put(document, "warnings", json_append_texts(json_array(), outlook->warnings));
    g_autoptr(GString) text = json_dump_text(document);
    g_string_append_printf(out, "%s\n", text->str);
}
