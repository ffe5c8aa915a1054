#include "run/sample.h"

#include "base/progress.h"
#include "run/peer.h"
#include "workload/execute.h"

typedef struct {
    const Visit *visit;
    Counters before;
    Counters change;
} CounterWatch;

static void start_watch(gpointer context)
{
    CounterWatch *watch = context;
    watch->before = watch->visit->place->read_counters(watch->visit);
}

static void stop_watch(gpointer context)
{
    CounterWatch *watch = context;
    watch->change =
        counters_between(watch->before, watch->visit->place->read_counters(watch->visit));
}

static bool commit(const Visit *visit, const Workload *workload, const Execution *execution,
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
    return store_add_execution(visit->run->store, visit->id, &record, error);
}

/* What cannot run in one place may still run in the other. */
static bool note_failure(const Visit *visit, ScheduledWorkload *entry, const char *failure,
                         GError **error)
{
    Run *run = visit->run;
    Place place = visit->order->configuration->place;
    Place other = place == PLACE_GUEST ? PLACE_HOST : PLACE_GUEST;
    run->failed_samples++;
    progress_tell(PROGRESS_WARNING, "%s failed: %s", entry->workload->name, failure);
    if (g_strcmp0(entry->last_failure[place], failure) != 0) {
        g_free(entry->last_failure[place]);
        entry->last_failure[place] = g_strdup(failure);
        return true;
    }
    entry->dropped_from[place] = true;
    entry->scheduled = study_has_place(run->study, other) && !entry->dropped_from[other] &&
                       !(other == PLACE_HOST && entry->workload->guest_only);
    g_autofree char *warning =
        g_strdup_printf("%s failed the same way twice and was dropped from place %s.",
                        entry->workload->name, place_names[place]);
    return run_warn(run, warning, error);
}

bool sample_take(const Visit *visit, ScheduledWorkload *entry, GError **error)
{
    CounterWatch watch = { visit, .change = { COUNTER_UNAVAILABLE, COUNTER_UNAVAILABLE } };
    const ExecutionSite site = {
        .link = visit->link,
        .scratch = visit->place->scratch,
        .threads = visit->pinning->vcpus,
        .patience = visit->patience,
        .before_command = start_watch,
        .after_command = stop_watch,
        .context = &watch,
        .peer = visit->peer ? visit->peer->link : NULL,
        .peer_address = visit->peer ? PEER_ADDRESS : NULL,
    };
    g_autoptr(Execution) execution = workload_execute(entry->workload, &site, error);
    Guardian *guardian = visit->run->guardian;
    if (execution && execution->failure && guardian && !guardian_check(guardian, error))
        return false;
    if (!execution || !commit(visit, entry->workload, execution, watch.change, error))
        return false;
    return !execution->failure || note_failure(visit, entry, execution->failure, error);
}
