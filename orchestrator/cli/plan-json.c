#include "cli/plan-json.h"

#include "base/json.h"
#include "host/warnings.h"

#include <stdlib.h>

static json_t *describe_cells(const Pinning *pinning)
{
    json_t *cells = json_array();
    for (guint i = 0; i < pinning->cells->len; i++) {
        const GuestCell *cell = &g_array_index(pinning->cells, GuestCell, i);
        json_array_append_new(cells,
                              json_pack("{s:i, s:i, s:I}", "node", cell->host_node, "vcpus",
                                        cell->vcpus, "memory_mib", (json_int_t)cell->memory_mib));
    }
    return cells;
}

static json_t *describe_configuration(const Configuration *configuration, const Pinning *pinning)
{
    json_t *host_cpus = json_array();
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++)
        json_array_append_new(host_cpus, json_integer(pinning->host_cpu[vcpu]));
    json_t *housekeeping = json_array();
    cpuset_foreach(cpu, &pinning->housekeeping)
        json_array_append_new(housekeeping, json_integer(cpu));
    return json_pack("{s:o, s:s, s:i, s:i, s:i, s:i, s:I, s:o, s:o, s:o}", "name",
                     json_text(configuration->name), "place", place_names[configuration->place],
                     "guests", configuration->place == PLACE_GUEST, "vcpus", pinning->vcpus,
                     "sockets", pinning->sockets, "threads_per_core", pinning->threads_per_core,
                     "memory_mib", (json_int_t)pinning->memory_mib, "host_cpus", host_cpus,
                     "housekeeping_cpus", housekeeping, "cells", describe_cells(pinning));
}

GString *plan_to_json(const Preflight *preflight, const Forecast *estimate,
                      const char *const *warnings, GError **error)
{
    const Study *study = preflight->study;
    g_autoptr(json_t) configurations = json_array();
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        g_autoptr(Pinning) pinning = preflight_pinning(preflight, configuration, error);
        if (!pinning)
            return NULL;
        json_array_append_new(configurations, describe_configuration(configuration, pinning));
    }
    g_auto(GStrv) losses = study_name_lost_protections(study, preflight->found);
    g_autoptr(json_t) plan = json_pack(
        "{s:i, s:o, s:b, s:I, s:b, s:o, s:o, s:O}", "schema", 1, "study", json_text(study->name),
        "from_snapshot", preflight->found->is_snapshot, "least_seconds",
        (json_int_t)estimate->least_s, "changes_host", preflight->changes_host, "lost_protections",
        json_text_array((const char *const *)losses), "warnings", json_text_array(warnings),
        "configurations", configurations);
    char *dumped = json_dumps(plan, JSON_INDENT(2));
    GString *text = g_string_new(dumped);
    free(dumped);
    return g_string_append_c(text, '\n');
}
