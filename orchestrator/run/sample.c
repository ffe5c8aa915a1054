#include "run/sample.h"

#include "base/base.h"
#include "base/files.h"
#include "base/json.h"
#include "base/progress.h"
#include "host/capacity.h"
#include "host/disturbance.h"
#include "report/figures.h"
#include "run/record.h"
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

/* A profile's log may lack a metric, as any output may an optional one. Its value is then 0. */
static bool is_measured(const Metric *metric, double value)
{
    return value > 0 || metric->may_be_zero;
}

static bool commit(const Workload *workload, const Execution *execution, const Watch *watch,
                   const json_t *evidence, GError **error)
{
    const Machine *machine = watch->machine;
    size_t count = 0;
    g_autofree ValueRecord *values = g_new0(ValueRecord, workload->metrics->len);
    for (guint i = 0; !execution->failure && i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        if (is_measured(metric, execution->values[i]))
            values[count++] =
                (ValueRecord){ metric->name,         metric->unit,     metric->better,
                               execution->values[i], metric->is_aside, metric->may_be_zero };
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
        .evidence = json_object_size(evidence) > 0 ? evidence : NULL,
        .is_retake = watch->is_retake,
    };
    return store_add_execution(machine->place->run->store, machine->visit_id, &record, error);
}

/* The failure gains words that are the same each time, so that a second like it is known. */
static json_t *gather_evidence(const Machine *machine, Execution *execution)
{
    const PlaceOperations *operations = machine->place->operations;
    g_autofree char *console = operations->read_console ? operations->read_console(machine) : NULL;
    json_t *evidence = json_object();
    if (execution->server_output)
        json_object_set_new(evidence, SERVER_OUTPUT_KEY, json_text(execution->server_output));
    if (!console)
        return evidence;
    if (strstr(console, "Out of memory")) {
        g_autofree char *bare = execution->failure;
        execution->failure = g_strconcat("the guest ran out of memory, and ", bare, NULL);
    }
    json_object_set_new(evidence, "console", json_text(console));
    return evidence;
}

static void tell_values(const Machine *machine, const Workload *workload, const double *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_named = workload->metrics->len > 1;
    for (guint i = 0; i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        if (is_measured(metric, values[i]))
            text_append_item(text, ", ", "%s%s%s %s", is_named ? metric->name : "",
                             is_named ? " " : "", figure_mean(values[i]).text, metric->unit);
    }
    progress_tell(PROGRESS_RESULT, "%s: %s = %s", machine->label, workload->name, text->str);
}

static bool note_failure(const Machine *machine, const Workload *workload, const char *failure,
                         GError **error)
{
    Run *run = machine->place->run;
    progress_tell(PROGRESS_WARNING, "%s failed: %s", workload->name, failure);
    return !tally_add_failure(&run->tally, machine->configuration, workload, failure) ||
           record_warn(run, error, "%s failed the same way twice and was dropped from %s.",
                       workload->name, machine->place->name);
}

/* A workload is not blamed for the loss of its host or of libvirt, nor for a full disk. */
static SampleResult find_blame(const Machine *machine, GError **error)
{
    const HostSession *host = &machine->place->run->host;
    if (!session_check_held(host, error) || !places_check_room(machine->place, true, error))
        return SAMPLE_ABORTED;
    if (!machine->place->operations->uses_libvirt || hypervisor_is_alive(host->hypervisor))
        return SAMPLE_WORKLOAD_FAILED;
    fail(error, "the connection to libvirt was lost");
    return SAMPLE_LOST_LIBVIRT;
}

ExecutionSite sample_site(const Machine *machine)
{
    return (ExecutionSite){
        .link = machine->link,
        .scratch = machine->scratch,
        .threads = machine->threads,
        .memory_mib = machine->pinning->memory_mib,
        .patience = machine->patience,
        .peer = machine->peer,
        .peer_address = machine->peer_address,
    };
}

/* A sample that is taken again gets a directory of its own. */
static char *name_kept_directory(const Machine *machine, const Workload *workload)
{
    const Run *run = machine->place->run;
    g_autofree char *top = files_kept_of_run(store_path(run->store), run->uuid);
    g_autofree char *name = g_strdup_printf("%s.%s.%d", workload->name,
                                            machine->configuration->name, run->progress.rounds + 1);
    g_autofree char *path = g_build_filename(top, g_strdelimit(name, "/", '_'), NULL);
    return files_unused_name(path);
}

static void note_kept_files(json_t *evidence, const char *directory)
{
    if (g_file_test(directory, G_FILE_TEST_IS_DIR))
        json_object_set_new(evidence, KEPT_FILES_KEY, json_text(directory));
}

/* Sets `disturbance` to what disturbed a sample that gave its values, and else leaves it. */
static SampleResult take_once(const Machine *machine, const Workload *workload, bool is_retake,
                              char **disturbance, GError **error)
{
    const Run *run = machine->place->run;
    int64_t started_us = g_get_monotonic_time();
    Watch watch = { machine, run->host.link, .is_retake = is_retake };
    g_autofree char *kept = name_kept_directory(machine, workload);
    ExecutionSite site = sample_site(machine);
    site.before_command = start_watch;
    site.after_command = stop_watch;
    site.context = &watch;
    site.live_output = run->request.live_output;
    site.kept_directory = kept;
    if (!capacity_check_store(store_path(run->store), error))
        return SAMPLE_ABORTED;
    g_autoptr(Execution) execution =
        workload_execute(workload_on(workload, machine->configuration->system), &site, error);
    load_reading_clear(&watch.load);
    watch.elapsed_ms = MAX((g_get_monotonic_time() - started_us) / 1000, 1);
    if (!execution)
        return SAMPLE_ABORTED;
    if (execution->failure) {
        SampleResult blame = find_blame(machine, error);
        if (blame != SAMPLE_WORKLOAD_FAILED)
            return blame;
        g_autoptr(json_t) evidence = gather_evidence(machine, execution);
        note_kept_files(evidence, kept);
        bool is_stored = commit(workload, execution, &watch, evidence, error) &&
                         note_failure(machine, workload, execution->failure, error);
        return is_stored ? SAMPLE_WORKLOAD_FAILED : SAMPLE_ABORTED;
    }
    *disturbance = disturbance_judge(&watch.disturbance);
    g_autoptr(json_t) evidence = disturbance_to_json(&watch.disturbance);
    note_kept_files(evidence, kept);
    if (*disturbance)
        json_object_set_new(evidence, DISTURBANCE_KEY, json_text(*disturbance));
    if (!commit(workload, execution, &watch, evidence, error))
        return SAMPLE_ABORTED;
    tell_values(machine, workload, execution->values);
    return SAMPLE_TAKEN;
}

SampleResult sample_take(Machine *machine, const Workload *workload, GError **error)
{
    const Run *run = machine->place->run;
    g_autofree char *first = NULL;
    g_autofree char *second = NULL;
    if (run->request.live_output &&
        !store_add_warning(
            run->store, run->number,
            "The workloads' output was shown live, which slows one that prints much.", error))
        return SAMPLE_ABORTED;
    SampleResult result = take_once(machine, workload, false, &first, error);
    const char *remaining = result == SAMPLE_TAKEN ? first : NULL;
    /* Samples of smoke size only show that things work, and are not worth a second try. */
    if (remaining && workload->size != SIZE_SMOKE && run_time_left_s(run) > 0) {
        progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and is taken again: %s",
                      machine->label, workload->name, first);
        result = take_once(machine, workload, true, &second, error);
        if (result != SAMPLE_WORKLOAD_FAILED)
            remaining = result == SAMPLE_TAKEN ? second : NULL;
    }
    if (remaining)
        progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and counts all the same: %s",
                      machine->label, workload->name, remaining);
    if (remaining && !machine->disturbance)
        machine->disturbance = g_strdup_printf("during %s, %s", workload->name, remaining);
    return result;
}
