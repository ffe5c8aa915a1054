/*
 * A run may have 100,000 samples, and a file thousands of runs, so the layout saves memory: equal
 * texts are kept once, and executions share what they have in common as a RunInvocation.
 */
#include "store/run-data.h"

#include "base/base.h"
#include "base/interrupt.h"

/* For an invocation to share. A command may differ from one configuration to the next. */
#define EXECUTIONS_SEARCHED 16

const char *const run_status_names[] = { "running",     "complete", "incomplete",
                                         "interrupted", "failed",   NULL };
const char *const note_kind_names[] = { "note", "accepted", NULL };
const char *const sample_status_names[] = { "pending", "ok", "void", "failed", NULL };

/* Equal texts are kept once, so that within one run they have equal addresses. */
const char *run_data_keep(RunData *run, const char *text)
{
    return text ? g_string_chunk_insert_const(run->strings, text) : NULL;
}

RunData *run_data_new(const RunRecord *record, RunStatus status, const char *reason)
{
    RunData *run = g_new0(RunData, 1);
    Arena *arena = &run->arena;
    /* The blocks are small, since each of a file's runs may have only a few short texts. */
    run->strings = arena_own(arena, g_string_chunk_new(256), (GDestroyNotify)g_string_chunk_free);
    run->configurations = arena_list(arena, g_free);
    run->workloads = arena_list(arena, g_free);
    run->visits = arena_list(arena, g_free);
    run->warnings = arena_list(arena, NULL);
    run->notes = arena_list(arena, g_free);
    run->counter_names = arena_list(arena, NULL);
    run->workloads_by_name = arena_table(arena, NULL, NULL);
    run->visits_by_round = g_hash_table_new(g_int_hash, g_int_equal);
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
    arena_clear(&run->arena);
    g_free(run);
}

void run_data_identify(RunData *run, GChecksum *content)
{
    run->record.content_hash = run_data_keep(run, g_checksum_get_string(content));
    g_autofree char *uuid = text_uuid_from_hash(run->record.content_hash);
    if (!run->record.uuid)
        run->record.uuid = run_data_keep(run, uuid);
}

void run_data_add_note(RunData *run, const RunNote *note)
{
    const RunNote copy = { note->kind, run_data_keep(run, note->written),
                           run_data_keep(run, note->text) };
    g_ptr_array_add(run->notes, g_memdup2(&copy, sizeof(copy)));
}

const char *run_data_why_accepted(const RunData *run)
{
    const char *reason = NULL;
    for_each(const RunNote, note, run->notes)
        if (note->kind == NOTE_ACCEPTED)
            reason = note->text;
    return reason;
}

json_t *run_note_to_json(const RunNote *note)
{
    return json_pack("{s:s, s:o, s:o}", "kind", note_kind_names[note->kind], "written",
                     json_text(note->written), "text", json_text(note->text));
}

const char *run_data_id(const RunData *run)
{
    return text_or(run->record.label, run->record.uuid);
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

/* Of all imports, only those from CSV have a record of their software, which may be empty. */
bool run_data_is_from_pts(const RunData *run)
{
    return run->record.imported && !run->record.software;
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

int run_data_compare_starts(gconstpointer first, gconstpointer second)
{
    const RunData *runs[] = { *(const RunData *const *)first, *(const RunData *const *)second };
    const char *one = text_or(runs[0]->sorts_at, runs[0]->record.started);
    const char *other = text_or(runs[1]->sorts_at, runs[1]->record.started);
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
        const char *time = text_or(run->sorts_at, run->record.started);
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

bool visit_was_cut_short(const RunVisit *visit)
{
    const char *reason = text_or(visit->outcome.reason, "");
    return visit->outcome.status == SAMPLE_VOID &&
           (g_str_has_prefix(reason, INTERRUPTED_BY) || g_str_equal(reason, UNFINISHED_ROUND));
}

bool visit_is_of_last_segment(const RunVisit *visit)
{
    const RunVisit *last = visit->round ? visit->round->pdata[visit->round->len - 1] : NULL;
    return last && last->outcome.segment == visit->outcome.segment;
}

/* Adds the text to a list of the run, unless it is there. Returns the run's copy. */
static const char *keep_once(RunData *run, GPtrArray *list, const char *text)
{
    const char *kept = run_data_keep(run, text);
    if (!g_ptr_array_find(list, kept, NULL))
        g_ptr_array_add(list, (char *)kept);
    return kept;
}

void run_data_add_warning(RunData *run, const char *warning)
{
    keep_once(run, run->warnings, warning);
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
    configuration->record =
        (ConfigurationRecord){ run_data_keep(run, record->name), record->place };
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
    workload->executions = arena_list(&run->arena, NULL);
    g_ptr_array_add(run->workloads, workload);
    g_hash_table_insert(run->workloads_by_name, (char *)workload->name, workload);
    return workload;
}

void run_data_copy_workload(RunData *run, const RunWorkload *original)
{
    RunWorkload *workload = run_data_add_workload(run, original->name);
    if (workload->work_class == CLASS_NONE)
        workload->work_class = original->work_class;
    workload->is_classified |= original->is_classified;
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
    visit->executions = arena_list(&run->arena, g_free);
    g_ptr_array_add(run->visits, visit);
    if (record->round > 0) {
        GPtrArray *round = g_hash_table_lookup(run->visits_by_round, &record->round);
        if (!round) {
            round = arena_list(&run->arena, NULL);
            g_hash_table_insert(run->visits_by_round, &visit->record.round, round);
        }
        g_ptr_array_add(round, visit);
        visit->round = round;
    }
    return visit;
}

static void free_output(gpointer output)
{
    g_string_free(output, true);
}

static const GString *keep_end(RunData *run, const GString *output)
{
    if (!output)
        return NULL;
    size_t length = MIN(output->len, FAILURE_OUTPUT_BYTES);
    return arena_own(&run->arena,
                     g_string_new_len(output->str + output->len - length, (gssize)length),
                     free_output);
}

static const RunInvocation *keep_invocation(RunData *run, const RunWorkload *workload,
                                            const ExecutionRecord *record, SampleStatus status)
{
    bool has_output = status == SAMPLE_FAILED && (record->out || record->err);
    const GPtrArray *earlier = workload->executions;
    for (guint back = 1; !has_output && back <= MIN(earlier->len, EXECUTIONS_SEARCHED); back++) {
        const RunExecution *execution = earlier->pdata[earlier->len - back];
        const RunInvocation *known = execution->invocation;
        if (!known->out && !known->err && known->origin == record->origin &&
            g_strcmp0(known->command, record->command) == 0 &&
            g_strcmp0(known->version, record->version) == 0 &&
            g_strcmp0(known->definition_hash, record->definition_hash) == 0 &&
            g_strcmp0(known->ending, record->ending) == 0 &&
            g_strcmp0(known->failure, record->failure) == 0 &&
            g_strcmp0(known->disturbance, record->disturbance) == 0)
            return known;
    }

    RunInvocation *invocation = arena_array(&run->arena, RunInvocation, 1);
    *invocation = (RunInvocation){
        .workload = workload->name,
        .definition_hash = run_data_keep(run, record->definition_hash),
        .origin = record->origin,
        .version = run_data_keep(run, record->version),
        .command = run_data_keep(run, record->command),
        .ending = run_data_keep(run, record->ending),
        .failure = run_data_keep(run, record->failure),
        .disturbance = run_data_keep(run, record->disturbance),
        .out = has_output ? keep_end(run, record->out) : NULL,
        .err = has_output ? keep_end(run, record->err) : NULL,
    };
    return invocation;
}

/* `guess` is a text of the run or NULL. Comparing with it is cheaper than hashing. */
static const char *keep_name(RunData *run, const char *name, const char *guess)
{
    name = text_or(name, "");
    return guess && strcmp(name, guess) == 0 ? guess : run_data_keep(run, name);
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
        .counters.items = counters,
        .stated_mean = record->stated_mean,
        .status = status,
        .value_count = (guint)record->value_count,
    };
    for (size_t i = 0; i < record->counters.count; i++) {
        const Counter *counter = &record->counters.items[i];
        if (counter->value >= 0)
            counters[execution->counters.count++] =
                (Counter){ keep_once(run, run->counter_names, counter->name), counter->value };
    }

    const GPtrArray *earlier = workload->executions;
    const RunExecution *last = earlier->len ? earlier->pdata[earlier->len - 1] : NULL;
    for (guint i = 0; i < execution->value_count; i++) {
        const ValueRecord *alike = last && i < last->value_count ? &last->values[i] : NULL;
        ValueRecord *copy = &execution->values[i];
        *copy = record->values[i];
        copy->metric = keep_name(run, copy->metric, alike ? alike->metric : NULL);
        copy->unit = keep_name(run, copy->unit, alike ? alike->unit : NULL);
    }
    g_ptr_array_add(visit->executions, execution);
    g_ptr_array_add(workload->executions, execution);
}

ExecutionRecord execution_record(const RunExecution *execution)
{
    ExecutionRecord record = *execution->invocation;
    record.duration_ns = execution->duration_ns;
    record.elapsed_ms = execution->elapsed_ms;
    record.counters = execution->counters;
    record.values = execution->values;
    record.value_count = execution->value_count;
    record.stated_mean = execution->stated_mean;
    return record;
}

bool execution_counts(const RunExecution *execution)
{
    const RunVisit *visit = execution->visit;
    if (execution->status != SAMPLE_OK || !visit->round)
        return execution->status == SAMPLE_OK;
    for_each(const RunVisit, other, visit->round) {
        if (other->outcome.segment > visit->outcome.segment)
            return false;
        if (other->outcome.segment < visit->outcome.segment ||
            other->configuration != visit->configuration ||
            other->record.attempt <= visit->record.attempt)
            continue;
        for_each(const RunExecution, later, other->executions)
            if (later->status == SAMPLE_OK &&
                g_str_equal(later->invocation->workload, execution->invocation->workload))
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
    for_each(const RunExecution, execution, visit->executions)
        if (execution_counts(execution))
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
