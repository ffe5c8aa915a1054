#include "run/sample.h"

#include "base/progress.h"
#include "guest/counters.h"
#include "workload/execute.h"

typedef struct {
    const Guest *guest;
    Counters before;
    Counters change;
} CounterWatch;

static void start_watch(gpointer context)
{
    CounterWatch *watch = context;
    watch->before = counters_read(watch->guest);
}

static void stop_watch(gpointer context)
{
    CounterWatch *watch = context;
    watch->change = counters_between(watch->before, counters_read(watch->guest));
}

static bool commit(const SampleSite *site, const Workload *workload, const Execution *execution,
                   Counters counters, GError **error)
{
    size_t count = execution->failure ? 0 : workload->metrics->len;
    g_autofree ValueRecord *values = g_new0(ValueRecord, count);
    for (size_t i = 0; i < count; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        values[i] =
            (ValueRecord){ metric->name, metric->unit, metric->better, execution->values[i] };
    }
    const CommandResult *result = execution->result;
    g_autofree char *ending = result ? command_describe_end(result) : NULL;
    const ExecutionRecord record = {
        .workload = workload->name,
        .definition_hash = workload->hash,
        .origin = workload->origin,
        .version = execution->version,
        .command = execution->command,
        .ending = ending,
        .failure = execution->failure,
        .out = result ? result->out : NULL,
        .err = result ? result->err : NULL,
        .duration_ns = result ? result->duration_ns : 0,
        .exits = counters.exits,
        .flushes = counters.flushes,
        .values = values,
        .value_count = count,
    };
    return store_add_execution(site->run->store, site->visit_id, &record, error);
}

static bool note_failure(Run *run, ScheduledWorkload *entry, const char *failure, GError **error)
{
    run->failed_samples++;
    progress_tell(PROGRESS_WARNING, "%s failed: %s", entry->workload->name, failure);
    if (g_strcmp0(entry->last_failure, failure) != 0) {
        g_free(entry->last_failure);
        entry->last_failure = g_strdup(failure);
        return true;
    }
    entry->scheduled = false;
    g_autofree char *warning = g_strdup_printf(
        "%s failed the same way twice and was dropped from the run.", entry->workload->name);
    progress_tell(PROGRESS_WARNING, "%s", warning);
    return store_add_warning(run->store, run->number, warning, error);
}

bool sample_take(const SampleSite *site, ScheduledWorkload *entry, GError **error)
{
    CounterWatch watch = { site->guest, .change = { COUNTER_UNAVAILABLE, COUNTER_UNAVAILABLE } };
    bool has_counters = !site->run->hypervisor->why_emulated;
    const ExecutionSite execution_site = {
        .link = site->guest->link,
        .scratch = GUEST_SCRATCH,
        .threads = site->guest->pinning->vcpus,
        .patience = site->patience,
        .before_command = has_counters ? start_watch : NULL,
        .after_command = has_counters ? stop_watch : NULL,
        .context = &watch,
    };
    g_autoptr(Execution) execution = workload_execute(entry->workload, &execution_site, error);
    Guardian *guardian = site->run->guardian;
    if (execution && execution->failure && guardian && !guardian_check(guardian, error))
        return false;
    if (!execution || !commit(site, entry->workload, execution, watch.change, error))
        return false;
    return !execution->failure || note_failure(site->run, entry, execution->failure, error);
}
