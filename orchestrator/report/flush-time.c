#include "report/flush-time.h"

#include "base/json.h"
#include "base/pattern.h"
#include "report/json-values.h"
#include "report/mitigation-states.h"

#include <math.h>

/* Fewer would leave the time to the noise. */
#define FEWEST_MORE_FLUSHES_PER_EXIT 0.5

/* The report has no state for a configuration that it does not show, so this asks the run. */
static json_t *load_state(const RunData *run, guint position)
{
    for (guint i = 0; i < run->visits->len; i++) {
        const RunVisit *visit = run->visits->pdata[i];
        if (visit->configuration->position == position && visit->outcome.status == SAMPLE_OK &&
            visit->outcome.state)
            return json_loads(visit->outcome.state, JSON_ALLOW_NUL, NULL);
    }
    return NULL;
}

/*
 * Before Linux 6.8 and its backports, KVM cleared the buffers against MDS only under `never`, so
 * an exit there costs more than one that `cond` does not flush. Such a kernel has no RFDS file.
 */
static bool clears_in_place_of_flushing(const json_t *state)
{
    const char *mode = json_string_value(state_member(state, "host", "flush_mode"));
    return g_strcmp0(mode, "never") == 0 &&
           mitigation_state_costs(state_of_mitigation(state, "host", mitigation_find("mds"))) &&
           !json_object_get(state_member(state, "host", "vulnerabilities"),
                            "reg_file_data_sampling");
}

/* What `l1tf=` does to SMT shows in the state by itself. */
static json_t *list_other_host_parameters(const json_t *state)
{
    const json_t *words = json_object_get(state, "host_parameters");
    json_t *others = json_array();
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (!word || !pattern_matches("^(l1tf|kvm[-_]intel\\.vmentry[-_]l1d[-_]flush)=", word))
            json_array_append(others, json_array_get(words, i));
    }
    return others;
}

/* All that a study can vary, but for the flush mode. */
static json_t *describe_all_but_flushing(const json_t *state)
{
    static const char *const sections[] = { "system", "guest_parameters", "guest_features",
                                            "devices", "pinning" };
    static const char *const host[] = { "kernel", "smt_active", "online_cpus", "nx_huge_pages" };
    json_t *all = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        json_put(all, sections[i], json_incref(json_object_get(state, sections[i])));
    for (size_t i = 0; i < G_N_ELEMENTS(host); i++)
        json_put(all, host[i], json_incref(state_member(state, "host", host[i])));
    json_put(all, "guest_kernel", json_incref(state_member(state, "guest", "kernel")));
    json_put(all, "host_parameters", list_other_host_parameters(state));
    return all;
}

/* Without their states, as after an import, nobody knows what else two configurations differ in. */
static bool serves_as_reference(const RunData *run, guint position, guint own_position)
{
    g_autoptr(json_t) state = load_state(run, position);
    g_autoptr(json_t) own_state = load_state(run, own_position);
    if (!state || !own_state || clears_in_place_of_flushing(state))
        return false;
    g_autoptr(json_t) rest = describe_all_but_flushing(state);
    g_autoptr(json_t) own_rest = describe_all_but_flushing(own_state);
    return json_equal(rest, own_rest);
}

double flush_time_ns(const Report *report, const RunConfiguration *configuration)
{
    const Comparison *comparison = report->comparison;
    for (guint i = 0; i < comparison->results->len; i++) {
        const Series *series = g_array_index(comparison->results, ComparedResult, i).series;
        if (!g_str_equal(series->workload, "vm-exit") || !g_str_equal(series->unit, "ns"))
            continue;
        const Cell *own = &series->cells[configuration->position];
        const Cell *fewest = own;
        for (guint j = 0; j < series->cell_count; j++)
            if (cell_counter(&series->cells[j], COUNTER_FLUSHES).per_exit <
                    cell_counter(fewest, COUNTER_FLUSHES).per_exit &&
                serves_as_reference(report->run, j, configuration->position))
                fewest = &series->cells[j];
        double more = cell_counter(own, COUNTER_FLUSHES).per_exit -
                      cell_counter(fewest, COUNTER_FLUSHES).per_exit;
        double lost_ns = cell_mean(own) - cell_mean(fewest);
        return more >= FEWEST_MORE_FLUSHES_PER_EXIT && lost_ns > 0 ? lost_ns / more : NAN;
    }
    return NAN;
}
