#include "run/sample.h"

#include "base/error.h"
#include "base/json.h"
#include "base/progress.h"
#include "host/disturbance.h"
#include "host/room.h"
#include "run/host-setup.h"
#include "run/places.h"
#include "workload/execute.h"

/* What the host sees of the measured command. */
typedef struct {
    const Machine *machine;
    Link *host;
    Counters before;
    Counters change;
    LoadReading load;
    Disturbance disturbance;
    int64_t elapsed_ms; /* of the whole sample */
    bool is_retake;
} Watch;

/* libvirt's daemon may gather the counters on a guest's CPU, so that is kept out of the load. */
static void start_watch(gpointer context)
{
    Watch *watch = context;
    const Machine *machine = watch->machine;
    watch->before = machine->place->operations->read_counters(machine);
    watch->load = load_read_before(watch->host, machine->watched_sandbox, &machine->surroundings);
}

static void stop_watch(gpointer context)
{
    Watch *watch = context;
    const Machine *machine = watch->machine;
    g_auto(LoadReading) after =
        load_read_after(watch->host, machine->watched_sandbox, &machine->surroundings);
    const Counters counted = machine->place->operations->read_counters(machine);
    watch->change = counters_between(&watch->before, &counted);
    watch->disturbance = disturbance_between(&watch->load, &after, &machine->surroundings);
}

static bool commit(const Visit *visit, const Workload *workload, const Execution *execution,
                   const Watch *watch, const json_t *evidence, GError **error)
{
    size_t count = 0;
    g_autofree ValueRecord *values = g_new0(ValueRecord, workload->metrics->len);
    for (guint i = 0; !execution->failure && i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        if (execution->values[i] > 0)
            values[count++] =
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
        .elapsed_ms = watch->elapsed_ms,
        .counters = counters_list(&watch->change),
        .values = values,
        .value_count = count,
        .evidence = evidence,
        .is_retake = watch->is_retake,
    };
    return store_add_execution(visit->run->store, visit->id, &record, error);
}

bool sample_count_failure(RunPlace *place, const ScheduledWorkload *entry, const char *failure)
{
    WorkloadFailures *failures = &place->failures[entry - place->run->workloads];
    place->run->failed_samples++;
    failures->is_dropped |= g_strcmp0(failures->last, failure) == 0;
    g_free(failures->last);
    failures->last = g_strdup(failure);
    return failures->is_dropped;
}

/* The failure gains words that are the same each time, so that a second like it is known. */
static json_t *gather_evidence(const Visit *visit, Execution *execution)
{
    const PlaceOperations *operations = visit->place->operations;
    g_autofree char *console =
        operations->read_console ? operations->read_console(visit->machine) : NULL;
    if (!console)
        return NULL;
    if (strstr(console, "Out of memory")) {
        g_autofree char *bare = execution->failure;
        execution->failure = g_strconcat("the guest ran out of memory, and ", bare, NULL);
    }
    return json_pack("{s:o}", "console", json_text(console));
}

static json_t *describe_load(const Watch *watch, const char *disturbance)
{
    json_t *evidence = disturbance_to_json(&watch->disturbance);
    if (disturbance)
        json_object_set_new(evidence, DISTURBANCE_KEY, json_text(disturbance));
    return evidence;
}

static bool note_failure(const Visit *visit, ScheduledWorkload *entry, const char *failure,
                         GError **error)
{
    progress_tell(PROGRESS_WARNING, "%s failed: %s", entry->workload->name, failure);
    if (!sample_count_failure(visit->place, entry, failure))
        return true;
    g_autofree char *warning =
        g_strdup_printf("%s failed the same way twice and was dropped from %s.",
                        entry->workload->name, visit->place->name);
    return run_warn(visit->run, warning, error);
}

static void tell_values(const Visit *visit, const Workload *workload, const double *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < workload->metrics->len; i++)
        if (values[i] > 0)
            g_string_append_printf(text, "%s%g %s", text->len ? ", " : "", values[i],
                                   ((const Metric *)workload->metrics->pdata[i])->unit);
    progress_tell(PROGRESS_RESULT, "%s: %s = %s", visit->order->label, workload->name, text->str);
}

/* A workload is not blamed for the loss of its host or of libvirt, nor for a full disk. */
static bool check_surroundings(Visit *visit, GError **error)
{
    const Run *run = visit->run;
    if (!host_setup_check_held(run, error) ||
        !places_check_room(run, visit->order->configuration, true, error))
        return false;
    visit->is_worth_repeating =
        visit->place->operations->uses_libvirt && !hypervisor_is_alive(run->hypervisor);
    return !visit->is_worth_repeating || fail(error, "the connection to libvirt was lost");
}

/* Sets `disturbance` to what disturbed a sample that gave its values, and else to NULL. */
static bool take_once(Visit *visit, ScheduledWorkload *entry, bool is_retake, char **disturbance,
                      GError **error)
{
    int64_t started_us = g_get_monotonic_time();
    const Machine *machine = visit->machine;
    Watch watch = { machine, visit->run->preflight->host, .is_retake = is_retake };
    const ExecutionSite site = {
        .link = machine->link,
        .scratch = machine->scratch,
        .threads = machine->threads,
        .patience = visit->patience,
        .before_command = start_watch,
        .after_command = stop_watch,
        .context = &watch,
        .peer = machine->peer,
        .peer_address = machine->peer_address,
    };
    if (!room_check_store(store_path(visit->run->store), error))
        return false;
    g_autoptr(Execution) execution = workload_execute(
        workload_on(entry->workload, machine->configuration->system), &site, error);
    load_reading_clear(&watch.load);
    watch.elapsed_ms = MAX((g_get_monotonic_time() - started_us) / 1000, 1);
    if (!execution || (execution->failure && !check_surroundings(visit, error)))
        return false;
    visit->has_failed_sample = execution->failure != NULL;
    *disturbance = execution->failure ? NULL : disturbance_judge(&watch.disturbance);
    g_autoptr(json_t) evidence = execution->failure ? gather_evidence(visit, execution)
                                                    : describe_load(&watch, *disturbance);
    if (!commit(visit, entry->workload, execution, &watch, evidence, error))
        return false;
    if (execution->failure)
        return note_failure(visit, entry, execution->failure, error);
    tell_values(visit, entry->workload, execution->values);
    return true;
}

/* The visit's reason is the first disturbance that stays in the figures. */
static void keep_disturbed(Visit *visit, const Workload *workload, const char *disturbance)
{
    progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and counts all the same: %s",
                  visit->order->label, workload->name, disturbance);
    if (!visit->disturbance)
        visit->disturbance = g_strdup_printf("during %s, %s", workload->name, disturbance);
}

bool sample_take(Visit *visit, ScheduledWorkload *entry, GError **error)
{
    const Workload *workload = entry->workload;
    g_autofree char *first = NULL;
    if (!take_once(visit, entry, false, &first, error))
        return false;
    if (!first)
        return true;
    /* Samples of smoke size only show that things work, and are not worth a second try. */
    if (visit->run->study->method.size == SIZE_SMOKE || run_time_left_s(visit->run) <= 0) {
        keep_disturbed(visit, workload, first);
        return true;
    }
    progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and is taken again: %s",
                  visit->order->label, workload->name, first);
    g_autofree char *second = NULL;
    if (!take_once(visit, entry, true, &second, error))
        return false;
    const char *remaining = visit->has_failed_sample ? first : second;
    if (remaining)
        keep_disturbed(visit, workload, remaining);
    return true;
}
