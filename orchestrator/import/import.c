/*
 * Finds out what kind each file is, has it read into runs, and merges the runs that belong to one
 * comparison. All files are read before any PTS file becomes a run, because one file may tell how
 * the results of another are to be named.
 */
#include "import/import.h"

#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "import/limits.h"
#include "import/pts.h"
#include "import/samples.h"
#include "store/overlap.h"

#include <stdio.h>

#define LARGEST_FILE_MIB 256
#define LARGEST_EXPORT_MIB 16

typedef struct {
    const char *path;
    PtsFile *pts;    /* NULL for another kind */
    GPtrArray *runs; /* RunData */
} Input;

/* The parts of one comparison. */
typedef struct {
    GPtrArray *parts; /* RunData */
    bool is_of_pts;
} Group;

bool import_is_store(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool matches =
        file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    if (file)
        fclose(file);
    return matches;
}

char *import_resolve(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) ? g_build_filename(path, "composite.xml", NULL)
                                                 : g_strdup(path);
}

static GPtrArray *new_runs(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
}

static bool add_stored(Store *store, int64_t number, GPtrArray *runs, GError **error)
{
    RunData *run = store_load_run(store, number, error);
    if (!run)
        return false;
    run->source = run_data_keep(run, store_path(store));
    g_ptr_array_add(runs, run);
    return true;
}

static GPtrArray *read_store(const char *path, bool only_newest, GError **error)
{
    g_autoptr(Store) store = store_open_for_reading(path, error);
    int64_t newest = 0;
    if (!store || !store_find_run(store, NULL, &newest, error))
        return NULL;
    g_autoptr(GPtrArray) runs = new_runs();
    /* A listing counts the samples of every run. */
    if (only_newest)
        return add_stored(store, newest, runs, error) ? g_steal_pointer(&runs) : NULL;
    g_autoptr(GPtrArray) listings = store_list_runs(store, error);
    if (!listings)
        return NULL;
    for_each(const RunListing, listing, listings)
        if (!add_stored(store, listing->number, runs, error))
            return NULL;
    return g_steal_pointer(&runs);
}

static char *read_text(const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = source_read(path, LARGEST_FILE_MIB, error);
    g_autoptr(GError) problem = NULL;
    char *text = bytes ? source_decode(path, bytes, &problem) : NULL;
    if (problem && memchr(g_bytes_get_data(bytes, NULL), '\0', g_bytes_get_size(bytes)))
        refuse(error, "%s is not text, or is cut short; " EXPECTED_KINDS, path);
    else if (problem)
        g_propagate_error(error, g_steal_pointer(&problem));
    return text;
}

/* The samples' header is asked for first, since a title above it may look like anything. */
static PtsReader *find_pts_reader(const char *text)
{
    if (samples_csv_has_header(text))
        return NULL;
    if (pattern_matches("^\\s*<[?!A-Za-z]", text))
        return pts_xml_read;
    if (pattern_matches("^\\s*(\\[\\s*)?\\{\\s*[\"}]", text))
        return pts_json_read;
    if (pts_text_matches(text))
        return pts_text_read;
    return pts_csv_matches(text) ? pts_csv_read : NULL;
}

static bool read_input(Input *input, bool only_newest, GError **error)
{
    g_autofree char *path = import_resolve(input->path);
    if (import_is_store(path))
        return (input->runs = read_store(path, only_newest, error)) != NULL;
    g_autofree char *text = read_text(path, error);
    if (!text)
        return false;
    PtsReader *reader = find_pts_reader(text);
    if (!reader)
        return (input->runs = samples_csv_read(path, text, error)) != NULL;
    if (reader != pts_xml_read && strlen(text) > LARGEST_EXPORT_MIB << 20)
        return refuse(error,
                      "%s is larger than the limit of %d MiB for an export of PTS; use its "
                      "composite.xml",
                      path, LARGEST_EXPORT_MIB);
    input->pts = reader(path, text, error);
    for (const PtsFile *export = input->pts; export; export = export->next)
        if (!pts_check_content(export, error))
            return false;
    return input->pts != NULL;
}

static void free_input(gpointer data)
{
    Input *input = data;
    pts_file_free(input->pts);
    g_clear_pointer(&input->runs, g_ptr_array_unref);
    g_free(input);
}

/*
 * Configurations of one name join where they complete each other: other results, or other rounds.
 * Where both have a sample of the same thing, or are different systems, the later is renamed after
 * the `file` of its part.
 */
typedef struct {
    RunData *run;
    GHashTable *taken;  /* the keys of the samples so far */
    GHashTable *states; /* a configuration's name -> its first state, as text */
} Merger;

/* Adds the keys of the visit's samples under that name, or only asks whether any is there. */
static bool mark_samples(Merger *merger, const RunVisit *visit, const char *name, bool adds)
{
    for_each(const RunExecution, execution, visit->executions) {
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

static char *rename_configuration(Merger *merger, const RunData *part, const char *name)
{
    GString *renamed = g_string_new(name);
    do
        g_string_append_printf(renamed, " (%s)", part->file);
    while (run_data_configuration(merger->run, renamed->str) ||
           run_data_configuration(part, renamed->str));
    g_autofree char *warning = g_strdup_printf(
        "An earlier file has '%s' too, with the same results or as another system, so '%s' is "
        "kept apart.",
        name, renamed->str);
    run_data_add_warning(merger->run, warning);
    return g_string_free(renamed, false);
}

/* What the part's configurations are called in the whole, by position. */
static GStrv add_configurations(Merger *merger, const RunData *part)
{
    GStrv names = g_new0(char *, part->configurations->len + 1);
    for_each(const RunVisit, visit, part->visits) {
        char **name = &names[visit->configuration->position];
        if (!*name && clashes(merger, visit))
            *name = rename_configuration(merger, part, visit->record.configuration);
    }
    for_each(const RunConfiguration, configuration, part->configurations) {
        char **name = &names[configuration->position];
        if (!*name)
            *name = g_strdup(configuration->record.name);
        run_data_add_configuration(merger->run,
                                   &(ConfigurationRecord){ *name, configuration->record.place });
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
    for_each(const RunExecution, execution, visit->executions) {
        const ExecutionRecord taken = execution_record(execution);
        run_data_add_execution(merger->run, copy, &taken, execution->status);
    }
    mark_samples(merger, visit, name, true);
    if (!g_hash_table_lookup(merger->states, name))
        g_hash_table_insert(merger->states, (char *)copy->record.configuration,
                            (char *)copy->outcome.state);
}

static void add_part(Merger *merger, const RunData *part)
{
    RunData *whole = merger->run;
    g_auto(GStrv) names = add_configurations(merger, part);
    for_each(const RunWorkload, workload, part->workloads)
        run_data_add_workload(whole, workload->name);
    for_each(const RunVisit, visit, part->visits)
        add_visit(merger, visit, names[visit->configuration->position]);
    for_each(const char, own, part->warnings) {
        g_autofree char *warning = g_strconcat(part->file, ": ", own, NULL);
        run_data_add_warning(whole, warning);
    }
    if (whole->status == RUN_COMPLETE)
        whole->status = part->status;
    whole->record.emulated |= part->record.emulated;
    if (!whole->record.baseline)
        whole->record.baseline = run_data_keep(whole, part->record.baseline);
}

/* Takes a single part as it is. A store can take a merged run only if it has no rounds. */
static RunData *merge_runs(GPtrArray *parts)
{
    RunData *first = parts->pdata[0];
    if (parts->len == 1)
        return g_ptr_array_steal_index(parts, 0);
    RunRecord record = first->record;
    if (!run_data_has_own_id(first))
        record.uuid = NULL;
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) states = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GChecksum) content = g_checksum_new(G_CHECKSUM_SHA256);
    Merger merger = { run_data_new(&record, RUN_COMPLETE, NULL), taken, states };
    for_each(const RunData, part, parts) {
        add_part(&merger, part);
        g_checksum_update(content, (const guchar *)part->record.content_hash, -1);
    }
    run_data_identify(merger.run, content);
    return merger.run;
}

static bool has_copy(const GPtrArray *parts, const RunData *run)
{
    for_each(const RunData, part, parts)
        if (g_strcmp0(part->record.content_hash, run->record.content_hash) == 0)
            return true;
    return false;
}

/* Several exports in one file merge as they would from several files. */
static bool add_pts_run(Input *input, GError **error)
{
    g_autoptr(GPtrArray) parts = new_runs();
    size_t results = 0;
    guint number = 1;
    for (const PtsFile *export = input->pts; export; export = export->next, number++) {
        g_autoptr(RunData) run = pts_run_new(export, error);
        if (!run)
            return false;
        if (has_copy(parts, run))
            continue;
        g_autofree char *name = g_strdup_printf("export %u", number);
        run->file = run_data_keep(run, name);
        g_ptr_array_add(parts, g_steal_pointer(&run));
        results += export->results->len;
    }
    RunData *whole = merge_runs(parts);
    input->runs = new_runs();
    g_ptr_array_add(input->runs, whole);
    return limits_check_width(input->pts->name, whole, error) &&
           limits_check_cells(input->pts->name, results, whole->configurations->len, error);
}

/* Input, each with its runs. */
static GPtrArray *read_inputs(const char *const *paths, bool only_newest, GError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(free_input);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (; *paths; paths++) {
        Input *input = g_new0(Input, 1);
        input->path = *paths;
        g_ptr_array_add(inputs, input);
        if (!read_input(input, only_newest, error))
            return NULL;
        for (PtsFile *export = input->pts; export; export = export->next)
            g_ptr_array_add(files, export);
    }
    pts_name_results(files);
    for_each(Input, input, inputs) {
        if (input->pts && !add_pts_run(input, error))
            return NULL;
        for_each(RunData, run, input->runs)
            run->file = run_data_keep(run, input->path);
    }
    return g_steal_pointer(&inputs);
}

GPtrArray *import_file(const char *path, GError **error)
{
    g_autoptr(GPtrArray) inputs = read_inputs((const char *[]){ path, NULL }, false, error);
    if (!inputs)
        return NULL;
    Input *input = inputs->pdata[0];
    if (input->pts)
        pts_run_choose_baseline(input->runs->pdata[0]);
    run_data_sort_by_time(input->runs);
    return g_steal_pointer(&input->runs);
}

/* Equal for the runs that merge. The title of a PTS file names a sitting, and not a study. */
static char *key_of(const Input *input, const RunData *run)
{
    const RunRecord *record = &run->record;
    if (run->source)
        return g_strdup(record->uuid);
    return g_strdup_printf("%d\x1f%s\x1f%s\x1f%s", record->emulated,
                           record->host_name ? record->host_name : "",
                           record->study && !input->pts ? record->study : "",
                           run_data_has_own_id(run) ? run_data_id(run) : "");
}

static void free_group(gpointer data)
{
    Group *group = data;
    g_ptr_array_unref(group->parts);
    g_free(group);
}

/* The parts of a named run join as they do in the store, unless they contradict each other. */
static bool join_named_parts(Group *group, const RunData *run)
{
    if (group->parts->len != 1 || run->source || !run_data_has_own_id(run))
        return false;
    RunData *first = group->parts->pdata[0];
    g_autoptr(Overlap) overlap = overlap_new(first, run);
    if (overlap->conflict)
        return false;
    if (overlap_has_news(overlap)) {
        RunData *joined = overlap_join(overlap);
        joined->file = run_data_keep(joined, first->file);
        run_data_free(first);
        group->parts->pdata[0] = joined;
    }
    return true;
}

/* Takes the input's runs, but for those that were given before. */
static void sort_into_groups(Input *input, GPtrArray *groups, GHashTable *by_key)
{
    for (guint i = 0; i < input->runs->len; i++) {
        const RunData *run = input->runs->pdata[i];
        char *key = key_of(input, run);
        Group *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){ new_runs(), input->pts != NULL };
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_key, key, group);
        if (!has_copy(group->parts, run) && !join_named_parts(group, run))
            g_ptr_array_add(group->parts, g_steal_pointer(&input->runs->pdata[i]));
    }
}

GPtrArray *import_together(const char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) inputs = read_inputs(paths, true, error);
    if (!inputs)
        return NULL;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for_each(Input, input, inputs)
        sort_into_groups(input, groups, by_key);

    GPtrArray *runs = new_runs();
    for_each(const Group, group, groups) {
        RunData *run = merge_runs(group->parts);
        if (group->is_of_pts)
            pts_run_choose_baseline(run);
        g_ptr_array_add(runs, run);
    }
    return runs;
}
