#include "run/cpu-flags.h"

void cpu_flags_note(const Run *run, const Configuration *configuration, const VisitState *state)
{
    const FactsRecord *facts = &state->facts[configuration->place];
    g_autoptr(GString) missing = g_string_new(NULL);
    bool is_any_left = false;
    for (guint i = 0; i < run->study->workloads->len; i++) {
        const Workload *workload = run->study->workloads->pdata[i];
        if (workload->cpu_flag && facts_record_lacks_flag(facts, workload->cpu_flag))
            g_string_append_printf(missing, "%s ", workload->cpu_flag);
        else
            is_any_left |= configuration_can_run(configuration, workload);
    }
    /* With nothing else to measure, the workloads are tried, so that the run does not pass empty.
     */
    run_state_of(run, configuration)->missing_cpu_flags =
        is_any_left ? g_intern_string(missing->str) : NULL;
}

bool cpu_flags_allow(const Run *run, const Configuration *configuration, const Workload *workload)
{
    const char *missing = run_state_of(run, configuration)->missing_cpu_flags;
    if (!missing || !workload->cpu_flag)
        return true;
    g_auto(GStrv) flags = g_strsplit(missing, " ", -1);
    return !g_strv_contains((const char *const *)flags, workload->cpu_flag);
}
