#include "cli/plan-json.h"

#include "base/base.h"
#include "base/json.h"
#include "cli/plan-text.h"
#include "host/warnings.h"
#include "run/sharing.h"

#include <math.h>

static json_t *describe_cpus(const CpuSet *cpus)
{
    json_t *list = json_array();
    cpuset_foreach(cpu, cpus)
        json_array_append_new(list, json_integer(cpu));
    return list;
}

static json_t *describe_cell(const GuestCell *cell, const Pinning *pinning)
{
    CpuSet allowed = cpuset_intersection(&cell->node_cpus, &pinning->guest_cpus);
    return json_pack("{s:i, s:i, s:I, s:o}", "node", cell->host_node, "vcpus", cell->vcpus,
                     "memory_mib", (json_int_t)cell->memory_mib, "allowed_cpus",
                     describe_cpus(&allowed));
}

static json_t *describe_configuration(const Configuration *configuration, const GPtrArray *pinnings)
{
    json_t *host_cpus = json_array();
    json_t *cells = json_array();
    for_each(const Pinning, each, pinnings) {
        for (int vcpu = 0; vcpu < each->vcpus; vcpu++)
            json_array_append_new(host_cpus, json_integer(each->host_cpu[vcpu]));
        for_each_struct(const GuestCell, cell, each->cells)
            if (!each->is_unpinned)
                json_array_append_new(cells, describe_cell(cell, each));
    }
    const Pinning *pinning = pinnings->pdata[0];
    int neighbours = configuration->guest.neighbours;
    int guests = configuration->place == PLACE_GUEST ? (int)pinnings->len - neighbours : 0;
    return json_pack("{s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:I, s:s, s:f, s:o, s:o, s:o}", "name",
                     json_text(configuration->name), "place", place_names[configuration->place],
                     "guests", guests, "neighbours", neighbours, "vcpus", pinning->vcpus, "sockets",
                     pinning->sockets, "threads_per_core", pinning->threads_per_core, "memory_mib",
                     (json_int_t)pinning->memory_mib, "placement",
                     vcpu_placement_names[configuration->guest.placement], "overcommit",
                     pinning->overcommit, "host_cpus", host_cpus, "housekeeping_cpus",
                     describe_cpus(&pinning->housekeeping), "cells", cells);
}

static json_t *describe_workloads(const Study *study, const RunData *basis)
{
    json_t *list = json_array();
    for_each(const Workload, workload, study->workloads) {
        json_int_t round_s = llround(estimate_workload_s(study, workload, basis));
        json_array_append_new(list, json_pack("{s:s, s:s, s:I}", "name", workload->name, "size",
                                              workload_size_names[workload->size], "round_seconds",
                                              round_s));
    }
    return list;
}

bool plan_json_print(const Plan *plan, const Facts *found, const RunData *basis, GStrv warnings,
                     GError **error)
{
    const Study *study = plan->study;
    g_autoptr(json_t) configurations = json_array();
    g_auto(Sharing) sharing = sharing_plan(plan, found);
    for_each(const Configuration, configuration, study->configurations) {
        g_autoptr(GPtrArray) pinnings = plan_expect_pinnings(plan, configuration, found, error);
        if (!pinnings)
            return false;
        json_t *description = describe_configuration(configuration, pinnings);
        guint boot = sharing.boots[json_array_size(configurations)];
        json_object_set_new(description, "guest_boot", json_integer(boot + 1));
        json_array_append_new(configurations, description);
        if (!study_reboots(study))
            continue;
        g_autofree char *line = plan_text_trial_line(plan, found, configuration, error);
        if (!line)
            return false;
        json_object_set_new(description, "host_command_line", json_text(line));
    }
    const Forecast estimate = estimate_study(plan, found, basis);
    g_auto(GStrv) losses = warnings_of_changes(study, found);
    g_autoptr(json_t) document = json_pack(
        "{s:i, s:o, s:b, s:I, s:i, s:I, s:b, s:o, s:o, s:O, s:o}", "schema", 1, "study",
        json_text(study->name), "from_snapshot", found->is_snapshot, "least_seconds",
        (json_int_t)estimate.least_s, "least_rounds", estimate.fewest_rounds, "budget_seconds",
        (json_int_t)study->method.budget_s, "changes_host", plan->changes_host, "lost_protections",
        json_text_array(TEXTS(losses)), "warnings", json_text_array(TEXTS(warnings)),
        "configurations", configurations, "workloads", describe_workloads(study, basis));
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
    return true;
}
