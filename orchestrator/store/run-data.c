/*
 * A run may have 100,000 samples, and a file thousands of runs, so the layout saves memory: equal
 * texts are kept once, and executions share what they have in common as a RunInvocation.
 */
#include "store/run-data.h"

#include "base/base.h"

/* For an invocation to share. A command may differ from one configuration to the next. */
#define EXECUTIONS_SEARCHED 16
/* A file may hold thousands of runs, each with only a few short texts. */
#define TEXT_BLOCK_BYTES 256

const char *const run_status_names[] = { "running",     "complete", "incomplete",
                                         "interrupted", "failed",   NULL };
const char *const sample_status_names[] = { "pending", "ok", "void", "failed", NULL };

/* Equal texts are kept once, so that within one run they have equal addresses. */
const char *run_data_keep(RunData *run, const char *text)
{
    return text ? g_string_chunk_insert_const(run->strings, text) : NULL;
}

static void free_output(GString *output)
{
    if (output)
        g_string_free(output, true);
}

static void free_invocation(gpointer data)
{
    RunInvocation *invocation = data;
    free_output(invocation->out);
    free_output(invocation->err);
    g_free(invocation);
}

static void free_visit(gpointer data)
{
    RunVisit *visit = data;
    g_ptr_array_unref(visit->executions);
    g_free(visit);
}

static void free_workload(gpointer data)
{
    RunWorkload *workload = data;
    g_ptr_array_unref(workload->executions);
    g_free(workload);
}

RunData *run_data_new(const RunRecord *record, RunStatus status, const char *reason)
{
    RunData *run = g_new0(RunData, 1);
    run->strings = g_string_chunk_new(TEXT_BLOCK_BYTES);
    run->invocations = g_ptr_array_new_with_free_func(free_invocation);
    run->configurations = g_ptr_array_new_with_free_func(g_free);
    run->workloads = g_ptr_array_new_with_free_func(free_workload);
    run->visits = g_ptr_array_new_with_free_func(free_visit);
    run->warnings = g_ptr_array_new();
    run->counter_names = g_ptr_array_new();
    run->workloads_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    run->visits_by_round =
        g_hash_table_new_full(g_int_hash, g_int_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    run->status = status;
    run->reason = run_data_keep(run, reason);

    run->record = *record;
    run->record.uuid = run_data_keep(run, record->uuid);
    run->record.host_uuid = run_data_keep(run, record->host_uuid);
    run->record.host_name = run_data_keep(run, record->host_name);
    run->record.started = run_data_keep(run, record->started);
    run->record.study = run_data_keep(run, record->study);
    run->record.baseline = run_data_keep(run, record->baseline);
    run->record.image_hash = run_data_keep(run, record->image_hash);
    run->record.label = run_data_keep(run, record->label);
    run->record.content_hash = run_data_keep(run, record->content_hash);
    run->spec = run_spec_read(record->resolved_study, record->software);
    return run;
}

void run_data_free(RunData *run)
{
    if (!run)
        return;
    run_spec_unref(run->spec);
    g_hash_table_unref(run->visits_by_round);
    g_hash_table_unref(run->workloads_by_name);
    g_ptr_array_unref(run->counter_names);
    g_ptr_array_unref(run->warnings);
    g_ptr_array_unref(run->visits);
    g_ptr_array_unref(run->workloads);
    g_ptr_array_unref(run->configurations);
    g_ptr_array_unref(run->invocations);
    g_string_chunk_free(run->strings);
    g_free(run);
}

void run_data_identify(RunData *run, GChecksum *content)
{
    run->record.content_hash = run_data_keep(run, g_checksum_get_string(content));
    g_autofree char *uuid = text_uuid_from_hash(run->record.content_hash);
    if (!run->record.uuid)
        run->record.uuid = run_data_keep(run, uuid);
}

const char *run_data_id(const RunData *run)
{
    return run->record.label ? run->record.label : run->record.uuid;
}

const char *run_data_title(const RunData *run)
{
    const char *title = run->spec->title;
    return title && *title ? title : NULL;
}

bool run_data_has_own_id(const RunData *run)
{
    const char *hash = run->record.content_hash;
    g_autofree char *derived = hash ? text_uuid_from_hash(hash) : NULL;
    return g_strcmp0(run_data_id(run), derived) != 0;
}

bool run_data_reached_end(const RunData *run)
{
    return run->status == RUN_COMPLETE || run->status == RUN_INCOMPLETE;
}

bool run_data_is_emulated_in(const RunData *run, const RunConfiguration *configuration)
{
    return run->record.emulated &&
           !(configuration->record.place == PLACE_HOST && run->spec->host.emulated == FLAG_NO);
}

static const char *time_for_sorting(const RunData *run)
{
    return run->sorts_at ? run->sorts_at : run->record.started;
}

int run_data_compare_starts(gconstpointer first, gconstpointer second)
{
    const char *one = time_for_sorting(*(const RunData *const *)first);
    const char *other = time_for_sorting(*(const RunData *const *)second);
    return one && other ? strcmp(one, other) : !one - !other;
}

/* A clock that was once ahead must not put its run after all that follow. */
void run_data_sort_by_time(GPtrArray *runs)
{
    g_autoptr(GDateTime) clock = g_date_time_new_now_utc();
    g_autofree char *now = g_date_time_format(clock, "%Y-%m-%dT%H:%M:%SZ");
    const char *earliest_since = NULL;
    for (guint i = runs->len; i-- > 0;) {
        RunData *run = runs->pdata[i];
        const char *time = time_for_sorting(run);
        if (time && strcmp(time, now) > 0)
            run->sorts_at = run_data_keep(run, earliest_since);
        else if (time && (!earliest_since || strcmp(time, earliest_since) < 0))
            earliest_since = time;
    }
    g_ptr_array_sort(runs, run_data_compare_starts);
}

/* An import knows its host only by name. */
bool run_data_share_history(const RunRecord *run, const RunRecord *other)
{
    bool is_same_host = run->host_uuid && other->host_uuid
                            ? g_str_equal(run->host_uuid, other->host_uuid)
                            : g_strcmp0(run->host_name, other->host_name) == 0;
    return is_same_host && g_strcmp0(run->study, other->study) == 0 &&
           run->emulated == other->emulated;
}

bool visit_is_of_last_segment(const RunVisit *visit)
{
    const RunVisit *last = visit->round ? visit->round->pdata[visit->round->len - 1] : NULL;
    return last && last->outcome.segment == visit->outcome.segment;
}

void run_data_add_warning(RunData *run, const char *warning)
{
    const char *kept = run_data_keep(run, warning);
    if (!g_ptr_array_find(run->warnings, kept, NULL))
        g_ptr_array_add(run->warnings, (char *)kept);
}

const RunConfiguration *run_data_configuration(const RunData *run, const char *name)
{
    for_each(const RunConfiguration, configuration, run->configurations)
        if (g_strcmp0(configuration->record.name, name) == 0)
            return configuration;
    return NULL;
}

RunConfiguration *run_data_add_configuration(RunData *run, const ConfigurationRecord *record)
{
    const RunConfiguration *known = run_data_configuration(run, record->name);
    if (known)
        return run->configurations->pdata[known->position];
    RunConfiguration *configuration = g_new0(RunConfiguration, 1);
    configuration->record = *record;
    configuration->record.name = run_data_keep(run, record->name);
    configuration->position = run->configurations->len;
    g_ptr_array_add(run->configurations, configuration);
    return configuration;
}

const RunWorkload *run_data_workload(const RunData *run, const char *name)
{
    return g_hash_table_lookup(run->workloads_by_name, name);
}

RunWorkload *run_data_add_workload(RunData *run, const char *name)
{
    RunWorkload *workload = g_hash_table_lookup(run->workloads_by_name, name);
    if (workload)
        return workload;
    workload = g_new0(RunWorkload, 1);
    workload->name = run_data_keep(run, name);
    workload->executions = g_ptr_array_new();
    g_ptr_array_add(run->workloads, workload);
    g_hash_table_insert(run->workloads_by_name, (char *)workload->name, workload);
    return workload;
}

static void join_round(RunData *run, RunVisit *visit)
{
    GPtrArray *round = g_hash_table_lookup(run->visits_by_round, &visit->record.round);
    if (!round) {
        round = g_ptr_array_new();
        g_hash_table_insert(run->visits_by_round, &visit->record.round, round);
    }
    g_ptr_array_add(round, visit);
    visit->round = round;
}

RunVisit *run_data_add_visit(RunData *run, const VisitRecord *record, const VisitOutcome *outcome)
{
    RunVisit *visit = g_new0(RunVisit, 1);
    visit->configuration =
        run_data_add_configuration(run, &(ConfigurationRecord){ .name = record->configuration });
    visit->record = *record;
    visit->record.configuration = visit->configuration->record.name;
    visit->record.boot_id = run_data_keep(run, record->boot_id);
    visit->outcome = *outcome;
    visit->outcome.reason = run_data_keep(run, outcome->reason);
    visit->outcome.state = run_data_keep(run, outcome->state);
    visit->executions = g_ptr_array_new_with_free_func(g_free);
    if (record->round > 0)
        join_round(run, visit);
    g_ptr_array_add(run->visits, visit);
    return visit;
}

static GString *copy_end(const GString *output)
{
    if (!output)
        return NULL;
    size_t length = MIN(output->len, FAILURE_OUTPUT_BYTES);
    return g_string_new_len(output->str + output->len - length, (gssize)length);
}

static bool is_invocation_of(const RunInvocation *known, const ExecutionRecord *record)
{
    return !known->out && !known->err && known->origin == record->origin &&
           g_strcmp0(known->command, record->command) == 0 &&
           g_strcmp0(known->version, record->version) == 0 &&
           g_strcmp0(known->definition_hash, record->definition_hash) == 0 &&
           g_strcmp0(known->ending, record->ending) == 0 &&
           g_strcmp0(known->failure, record->failure) == 0 &&
           g_strcmp0(known->disturbance, record->disturbance) == 0;
}

static const RunInvocation *find_invocation(const RunWorkload *workload,
                                            const ExecutionRecord *record)
{
    const GPtrArray *executions = workload->executions;
    for (guint back = 1; back <= MIN(executions->len, EXECUTIONS_SEARCHED); back++) {
        const RunExecution *earlier = executions->pdata[executions->len - back];
        if (is_invocation_of(earlier->invocation, record))
            return earlier->invocation;
    }
    return NULL;
}

static const RunInvocation *keep_invocation(RunData *run, const RunWorkload *workload,
                                            const ExecutionRecord *record, SampleStatus status)
{
    bool has_output = status == SAMPLE_FAILED && (record->out || record->err);
    const RunInvocation *known = has_output ? NULL : find_invocation(workload, record);
    if (known)
        return known;
    RunInvocation *invocation = g_new(RunInvocation, 1);
    *invocation = (RunInvocation){
        .workload = workload->name,
        .definition_hash = run_data_keep(run, record->definition_hash),
        .origin = record->origin,
        .version = run_data_keep(run, record->version),
        .command = run_data_keep(run, record->command),
        .ending = run_data_keep(run, record->ending),
        .failure = run_data_keep(run, record->failure),
        .disturbance = run_data_keep(run, record->disturbance),
        .out = has_output ? copy_end(record->out) : NULL,
        .err = has_output ? copy_end(record->err) : NULL,
    };
    g_ptr_array_add(run->invocations, invocation);
    return invocation;
}

/* `guess` is a text of the run or NULL. Comparing with it is cheaper than hashing. */
static const char *keep_name(RunData *run, const char *name, const char *guess)
{
    if (!name)
        name = "";
    return guess && strcmp(name, guess) == 0 ? guess : run_data_keep(run, name);
}

static void copy_values(RunData *run, const RunWorkload *workload, const ValueRecord *values,
                        RunExecution *execution)
{
    const GPtrArray *earlier = workload->executions;
    const RunExecution *last = earlier->len ? earlier->pdata[earlier->len - 1] : NULL;
    for (guint i = 0; i < execution->value_count; i++) {
        const ValueRecord *alike = last && i < last->value_count ? &last->values[i] : NULL;
        ValueRecord *copy = &execution->values[i];
        *copy = values[i];
        copy->metric = keep_name(run, copy->metric, alike ? alike->metric : NULL);
        copy->unit = keep_name(run, copy->unit, alike ? alike->unit : NULL);
    }
}

static CounterList copy_counters(RunData *run, CounterList counters, Counter *room)
{
    size_t count = 0;
    for (size_t i = 0; i < counters.count; i++) {
        if (counters.items[i].value < 0)
            continue;
        const char *name = run_data_keep(run, counters.items[i].name);
        if (!g_ptr_array_find(run->counter_names, name, NULL))
            g_ptr_array_add(run->counter_names, (char *)name);
        room[count++] = (Counter){ name, counters.items[i].value };
    }
    return (CounterList){ room, count };
}

GPtrArray *run_data_list_counters(const RunData *const *runs, guint count)
{
    GPtrArray *names = g_ptr_array_new();
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        g_ptr_array_add(names, (char *)kind->name);
    for (guint i = 0; i < count; i++)
        for_each(char, name, runs[i]->counter_names)
            if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, name);
    return names;
}

void run_data_add_execution(RunData *run, RunVisit *visit, const ExecutionRecord *record,
                            SampleStatus status)
{
    RunWorkload *workload = run_data_add_workload(run, record->workload);
    /* One block holds the execution, its values and its counters. */
    RunExecution *execution =
        g_malloc(sizeof(RunExecution) + record->value_count * sizeof(ValueRecord) +
                 record->counters.count * sizeof(Counter));
    Counter *counters = (Counter *)(execution->values + record->value_count);
    *execution = (RunExecution){
        .invocation = keep_invocation(run, workload, record, status),
        .visit = visit,
        .duration_ns = record->duration_ns,
        .elapsed_ms = record->elapsed_ms,
        .counters = copy_counters(run, record->counters, counters),
        .stated_mean = record->stated_mean,
        .status = status,
        .value_count = (guint)record->value_count,
    };
    copy_values(run, workload, record->values, execution);
    g_ptr_array_add(visit->executions, execution);
    g_ptr_array_add(workload->executions, execution);
}

ExecutionRecord execution_record(const RunExecution *execution)
{
    const RunInvocation *invocation = execution->invocation;
    return (ExecutionRecord){
        .workload = invocation->workload,
        .definition_hash = invocation->definition_hash,
        .origin = invocation->origin,
        .version = invocation->version,
        .command = invocation->command,
        .ending = invocation->ending,
        .failure = invocation->failure,
        .disturbance = invocation->disturbance,
        .out = invocation->out,
        .err = invocation->err,
        .duration_ns = execution->duration_ns,
        .elapsed_ms = execution->elapsed_ms,
        .counters = execution->counters,
        .values = execution->values,
        .value_count = execution->value_count,
        .stated_mean = execution->stated_mean,
    };
}

static bool has_ok_execution(const RunVisit *visit, const char *workload)
{
    for_each(const RunExecution, execution, visit->executions)
        if (execution->status == SAMPLE_OK &&
            strcmp(execution->invocation->workload, workload) == 0)
            return true;
    return false;
}

bool execution_counts(const RunExecution *execution)
{
    if (execution->status != SAMPLE_OK)
        return false;
    const RunVisit *visit = execution->visit;
    for (guint i = 0; visit->round && i < visit->round->len; i++) {
        const RunVisit *other = visit->round->pdata[i];
        if (other->outcome.segment > visit->outcome.segment)
            return false;
        if (other->outcome.segment == visit->outcome.segment &&
            other->configuration == visit->configuration &&
            other->record.attempt > visit->record.attempt &&
            has_ok_execution(other, execution->invocation->workload))
            return false;
    }
    return true;
}

bool visit_names_disturbed_samples(const RunVisit *visit)
{
    for_each(const RunExecution, execution, visit->executions)
        if (execution->invocation->disturbance)
            return true;
    return false;
}

bool visit_counts(const RunVisit *visit)
{
    for (guint i = 0; i < visit->executions->len; i++)
        if (execution_counts(visit->executions->pdata[i]))
            return true;
    return false;
}

bool run_data_has_sample(const RunData *run, guint position)
{
    for_each(const RunVisit, visit, run->visits)
        if (visit->configuration->position == position && visit_counts(visit))
            return true;
    return false;
}

/* Any other void execution is void with its whole visit. */
bool execution_was_replaced(const RunExecution *execution)
{
    return execution->status == SAMPLE_VOID && execution->visit->outcome.status == SAMPLE_OK;
}
