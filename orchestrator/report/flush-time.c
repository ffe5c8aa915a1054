#include "report/flush-time.h"

#include "base/json.h"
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
static bool clears_in_place_of_flushing(const RunData *run, guint position)
{
    g_autoptr(json_t) state = load_state(run, position);
    const char *mode = json_string_value(state_member(state, "host", "flush_mode"));
    return g_strcmp0(mode, "never") == 0 &&
           mitigation_state_costs(state_of_mitigation(state, "host", mitigation_find("mds"))) &&
           !json_object_get(state_member(state, "host", "vulnerabilities"),
                            "reg_file_data_sampling");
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
            if (cell_flushes_per_exit(&series->cells[j]) < cell_flushes_per_exit(fewest) &&
                !clears_in_place_of_flushing(report->run, j))
                fewest = &series->cells[j];
        double more = cell_flushes_per_exit(own) - cell_flushes_per_exit(fewest);
        double lost_ns = cell_mean(own) - cell_mean(fewest);
        return more >= FEWEST_MORE_FLUSHES_PER_EXIT && lost_ns > 0 ? lost_ns / more : NAN;
    }
    return NAN;
}
