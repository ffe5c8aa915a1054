/*
 * Configurations of one name join where they complete each other: other results, or other rounds.
 * Where both have a sample of the same thing, or are different systems, the later is renamed.
 */
#include "import/merge.h"

typedef struct {
    RunData *run;
    GHashTable *taken;  /* the keys of the samples so far */
    GHashTable *states; /* a configuration's name -> its first state, as text */
} Merger;

/* Adds the keys of the visit's samples under that name, or only asks whether any is there. */
static bool mark_samples(Merger *merger, const RunVisit *visit, const char *name, bool adds)
{
    for (guint i = 0; i < visit->executions->len; i++) {
        const RunExecution *execution = visit->executions->pdata[i];
        const RunInvocation *invocation = execution->invocation;
        for (size_t j = 0; execution->status == SAMPLE_OK && j < execution->value_count; j++) {
            g_autofree char *key = g_strdup_printf(
                "%s\x1f%d\x1f%s\x1f%s\x1f%s\x1f%s", name, visit->record.round, invocation->workload,
                invocation->version ? invocation->version : "", execution->values[j].metric,
                execution->values[j].unit);
            if (adds)
                g_hash_table_add(merger->taken, g_steal_pointer(&key));
            else if (g_hash_table_contains(merger->taken, key))
                return true;
        }
    }
    return false;
}

static bool clashes(Merger *merger, const RunVisit *visit)
{
    const char *name = visit->record.configuration;
    /* An earlier file may have only named it, as its baseline. */
    if (!g_hash_table_contains(merger->states, name))
        return false;
    const RunConfiguration *known = run_data_configuration(merger->run, name);
    g_autoptr(VisitState) earlier = visit_state_parse(g_hash_table_lookup(merger->states, name));
    g_autoptr(VisitState) own = visit_state_parse(visit->outcome.state);
    bool is_elsewhere = known->record.place != visit->configuration->record.place;
    return (is_elsewhere && !earlier->all.json == !own->all.json) ||
           visit_states_contradict(earlier, own) || mark_samples(merger, visit, name, false);
}

static char *rename_configuration(Merger *merger, const MergePart *part, const char *name)
{
    GString *renamed = g_string_new(name);
    do
        g_string_append_printf(renamed, " (%s)", part->file);
    while (run_data_configuration(merger->run, renamed->str) ||
           run_data_configuration(part->run, renamed->str));
    g_autofree char *warning = g_strdup_printf(
        "An earlier file has '%s' too, with the same results or as another system, so '%s' is "
        "kept apart.",
        name, renamed->str);
    run_data_add_warning(merger->run, warning);
    return g_string_free(renamed, false);
}

/* What the part's configurations are called in the whole, by position. */
static GStrv add_configurations(Merger *merger, const MergePart *part)
{
    const RunData *run = part->run;
    GStrv names = g_new0(char *, run->configurations->len + 1);
    for (guint i = 0; i < run->visits->len; i++) {
        const RunVisit *visit = run->visits->pdata[i];
        char **name = &names[visit->configuration->position];
        if (!*name && clashes(merger, visit))
            *name = rename_configuration(merger, part, visit->record.configuration);
    }
    for (guint i = 0; i < run->configurations->len; i++) {
        const ConfigurationRecord *record =
            &((RunConfiguration *)run->configurations->pdata[i])->record;
        if (!names[i])
            names[i] = g_strdup(record->name);
        run_data_add_configuration(merger->run, &(ConfigurationRecord){ names[i], record->place });
    }
    return names;
}

static void add_visit(Merger *merger, const RunVisit *visit, const char *name)
{
    VisitRecord record = visit->record;
    record.configuration = name;
    run_data_add_configuration(merger->run, &(ConfigurationRecord){ .name = name })->record.place =
        visit->configuration->record.place;
    RunVisit *copy = run_data_add_visit(merger->run, &record, &visit->outcome);
    for (guint i = 0; i < visit->executions->len; i++) {
        const RunExecution *execution = visit->executions->pdata[i];
        const ExecutionRecord taken = execution_record(execution);
        run_data_add_execution(merger->run, copy, &taken, execution->status);
    }
    mark_samples(merger, visit, name, true);
    if (!g_hash_table_lookup(merger->states, name))
        g_hash_table_insert(merger->states, (char *)copy->record.configuration,
                            (char *)copy->outcome.state);
}

static void add_part(Merger *merger, const MergePart *part)
{
    RunData *whole = merger->run;
    const RunData *run = part->run;
    g_auto(GStrv) names = add_configurations(merger, part);
    for (guint i = 0; i < run->workloads->len; i++)
        run_data_add_workload(whole, ((const RunWorkload *)run->workloads->pdata[i])->name);
    for (guint i = 0; i < run->visits->len; i++) {
        const RunVisit *visit = run->visits->pdata[i];
        add_visit(merger, visit, names[visit->configuration->position]);
    }
    for (guint i = 0; i < run->warnings->len; i++) {
        g_autofree char *warning = g_strconcat(part->file, ": ", run->warnings->pdata[i], NULL);
        run_data_add_warning(whole, warning);
    }
    if (whole->status == RUN_COMPLETE)
        whole->status = run->status;
    whole->record.emulated |= run->record.emulated;
    if (!whole->record.baseline)
        whole->record.baseline = run_data_keep(whole, run->record.baseline);
}

RunData *merge_runs(const MergePart *parts, guint count)
{
    RunRecord record = parts[0].run->record;
    if (!run_data_has_own_id(parts[0].run))
        record.uuid = NULL;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) states = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GChecksum) content = g_checksum_new(G_CHECKSUM_SHA256);
    Merger merger = { run_data_new(&record, RUN_COMPLETE, NULL), taken, states };
    for (guint i = 0; i < count; i++) {
        add_part(&merger, &parts[i]);
        g_checksum_update(content, (const guchar *)parts[i].run->record.content_hash, -1);
    }
    run_data_identify(merger.run, content);
    return merger.run;
}
