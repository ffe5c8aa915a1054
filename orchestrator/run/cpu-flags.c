#include "run/cpu-flags.h"

static bool is_missing(const json_t *flags, const char *flag)
{
    if (!flag || json_array_size(flags) == 0)
        return false;
    for (size_t i = 0; i < json_array_size(flags); i++)
        if (g_strcmp0(json_string_value(json_array_get(flags, i)), flag) == 0)
            return false;
    return true;
}

void cpu_flags_note(const Run *run, const Configuration *configuration, const json_t *state)
{
    const char *side = configuration->place == PLACE_HOST ? "host" : "guest";
    const json_t *flags = json_object_get(json_object_get(state, side), "cpu_flags");
    g_autoptr(GString) missing = g_string_new(NULL);
    bool is_any_left = false;
    for (guint i = 0; i < run->study->workloads->len; i++) {
        const Workload *workload = run->study->workloads->pdata[i];
        if (is_missing(flags, workload->cpu_flag))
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
