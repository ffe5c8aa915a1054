#include "run/sample.h"

#include "base/base.h"
#include "base/files.h"
#include "base/json.h"
#include "base/progress.h"
#include "host/capacity.h"
#include "report/figures.h"
#include "run/evidence.h"
#include "run/record.h"
#include "workload/together.h"

#define LEAST_OVERLAP 0.8
/* An emulated guest takes a tenth of a second or more to start a program. */
#define LEAST_EMULATED_OVERLAP 0.5
#define NO_OVERLAP                                                                                 \
    "the guests did not run it at the same time; a command must last well beyond its start"

/* One try at a sample. */
typedef struct {
    const Company *company;
    Evidence evidence;
    int64_t elapsed_ms; /* of the whole sample */
    bool is_retake;
} Take;

/* A profile's log may lack a metric, as any output may an optional one. Its value is then 0. */
static bool is_measured(const Metric *metric, double value)
{
    return value > 0 || metric->may_be_zero;
}

/* GuestValue. A single guest's are the sample's own, and are not listed again. */
static GArray *list_guest_values(const Workload *workload, const GPtrArray *executions)
{
    GArray *parts = g_array_new(false, false, sizeof(GuestValue));
    for (guint guest = 0; executions->len > 1 && guest < executions->len; guest++) {
        const Execution *execution = executions->pdata[guest];
        for (guint i = 0; i < workload->metrics->len; i++) {
            const Metric *metric = workload->metrics->pdata[i];
            const GuestValue part = { (int)guest + 1, metric->name, execution->values[i] };
            if (is_measured(metric, part.value))
                g_array_append_val(parts, part);
        }
    }
    return parts;
}

/* What is stored of a sample. The last two are NULL if it failed. */
typedef struct {
    const Execution *execution; /* for the command and its output */
    const json_t *evidence;
    const double *combined;
    const GArray *guest_values;
} Outcome;

static bool commit(const Workload *workload, const Outcome *outcome, const Take *take,
                   GError **error)
{
    const Execution *execution = outcome->execution;
    size_t count = 0;
    g_autofree ValueRecord *values = g_new0(ValueRecord, workload->metrics->len);
    for (guint i = 0; outcome->combined && i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        if (is_measured(metric, outcome->combined[i]))
            values[count++] =
                (ValueRecord){ metric->name,         metric->unit,     metric->better,
                               outcome->combined[i], metric->is_aside, metric->may_be_zero };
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
        .elapsed_ms = take->elapsed_ms,
        .counters = counters_list(&take->evidence.change),
        .values = values,
        .value_count = count,
        .guest_values = outcome->guest_values,
        .evidence = json_object_size(outcome->evidence) > 0 ? outcome->evidence : NULL,
        .is_retake = take->is_retake,
    };
    return store_add_execution(take->company->place->run->store, take->company->visit_id, &record,
                               error);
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

/* The first guest's output is the one that is shown, and each guest's files are kept apart. */
static JointExecution *execute(Take *take, const Workload *workload, const char *kept,
                               GError **error)
{
    const Company *company = take->company;
    g_autofree ExecutionSite *sites = g_new(ExecutionSite, company->measured);
    g_autoptr(GPtrArray) directories = texts_new();
    for (guint i = 0; i < company->measured; i++) {
        texts_add(directories, "%s/guest-%u", kept, i + 1);
        sites[i] = sample_site(company->machines->pdata[i]);
        sites[i].kept_directory = company->measured > 1 ? directories->pdata[i] : kept;
    }
    sites->before_command = evidence_start;
    sites->after_command = evidence_stop;
    sites->context = &take->evidence;
    sites->live_output = company->place->run->request.live_output;
    int64_t started_us = g_get_monotonic_time();
    JointExecution *joint = together_execute(workload_on(workload, company->configuration->system),
                                             sites, company->measured, error);
    evidence_finish(&take->evidence);
    take->elapsed_ms = MAX((g_get_monotonic_time() - started_us) / 1000, 1);
    return joint;
}

static bool has_overlapped(const Company *company, const JointExecution *joint)
{
    double least = company->place->run->is_emulated ? LEAST_EMULATED_OVERLAP : LEAST_OVERLAP;
    return company->measured == 1 || together_overlap(joint->spans, company->measured) >= least;
}

/* The index of the guest that stands for a failure: one that is lost, or else the first. Or -1. */
static int find_failure(const Company *company, const JointExecution *joint)
{
    const Machine *lost = company_find_lost(company);
    if (lost && ((const Execution *)joint->executions->pdata[lost->index])->failure)
        return (int)lost->index;
    for (guint i = 0; i < joint->executions->len; i++)
        if (((const Execution *)joint->executions->pdata[i])->failure)
            return (int)i;
    return -1;
}

static void note_spans(json_t *evidence, const JointExecution *joint)
{
    guint count = joint->executions->len;
    if (count == 1)
        return;
    json_t *spans = json_array();
    for (const Span *span = joint->spans; span < joint->spans + count; span++)
        json_array_append_new(spans, json_pack("[f, f]", span->start_s, span->end_s));
    json_object_set_new(evidence, "spans_s", spans);
    json_object_set_new(evidence, "overlap", json_real(together_overlap(joint->spans, count)));
}

static SampleResult store_failure(const Take *take, const Workload *workload,
                                  const JointExecution *joint, const char *kept, GError **error)
{
    int failed = find_failure(take->company, joint);
    const Machine *machine = take->company->machines->pdata[MAX(failed, 0)];
    Execution *execution = joint->executions->pdata[MAX(failed, 0)];
    if (failed < 0)
        execution->failure = g_strdup(NO_OVERLAP);
    SampleResult blame = find_blame(machine, error);
    if (blame != SAMPLE_WORKLOAD_FAILED)
        return blame;
    g_autoptr(json_t) evidence = gather_evidence(machine, execution);
    note_kept_files(evidence, kept);
    if (failed < 0)
        note_spans(evidence, joint);
    else if (joint->executions->len > 1)
        json_object_set_new(evidence, "guest", json_integer(failed + 1));
    bool is_stored = commit(workload, &(Outcome){ execution, .evidence = evidence }, take, error) &&
                     note_failure(machine, workload, execution->failure, error);
    return is_stored ? SAMPLE_WORKLOAD_FAILED : SAMPLE_ABORTED;
}

/* Sets `disturbance` to what disturbed a sample that gave its values, and else leaves it. */
static SampleResult take_once(Company *company, const Workload *workload, bool is_retake,
                              char **disturbance, GError **error)
{
    const Run *run = company->place->run;
    const Machine *first = company->machines->pdata[0];
    Take take = { company, .is_retake = is_retake };
    g_autofree char *kept = name_kept_directory(first, workload);
    if (!capacity_check_store(store_path(run->store), error) ||
        !evidence_prepare(&take.evidence, company, workload, error))
        return SAMPLE_ABORTED;
    g_autoptr(JointExecution) joint = execute(&take, workload, kept, error);
    if (!joint)
        return SAMPLE_ABORTED;
    if (find_failure(company, joint) >= 0 || !has_overlapped(company, joint))
        return store_failure(&take, workload, joint, kept, error);

    *disturbance = disturbance_judge(&take.evidence.disturbance);
    g_autoptr(json_t) evidence = disturbance_to_json(&take.evidence.disturbance);
    note_kept_files(evidence, kept);
    note_spans(evidence, joint);
    if (*disturbance)
        json_object_set_new(evidence, DISTURBANCE_KEY, json_text(*disturbance));
    g_autofree double *combined = together_combine(workload, joint->executions);
    g_autoptr(GArray) parts = list_guest_values(workload, joint->executions);
    const Outcome outcome = { joint->executions->pdata[0], evidence, combined, parts };
    if (!commit(workload, &outcome, &take, error))
        return SAMPLE_ABORTED;
    tell_values(first, workload, combined);
    return SAMPLE_TAKEN;
}

SampleResult sample_take(Company *company, const Workload *workload, GError **error)
{
    const Run *run = company->place->run;
    g_autofree char *first = NULL;
    g_autofree char *second = NULL;
    if (run->request.live_output &&
        !store_add_warning(
            run->store, run->number,
            "The workloads' output was shown live, which slows one that prints much.", error))
        return SAMPLE_ABORTED;
    SampleResult result = take_once(company, workload, false, &first, error);
    const char *remaining = result == SAMPLE_TAKEN ? first : NULL;
    /* Samples of smoke size only show that things work, and are not worth a second try. */
    if (remaining && workload->size != SIZE_SMOKE && run_time_left_s(run) > 0) {
        progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and is taken again: %s",
                      company->label, workload->name, first);
        result = take_once(company, workload, true, &second, error);
        if (result != SAMPLE_WORKLOAD_FAILED)
            remaining = result == SAMPLE_TAKEN ? second : NULL;
    }
    if (remaining)
        progress_tell(PROGRESS_WARNING, "%s: %s was disturbed, and counts all the same: %s",
                      company->label, workload->name, remaining);
    if (remaining && !company->disturbance)
        company->disturbance = g_strdup_printf("during %s, %s", workload->name, remaining);
    return result;
}
