/*
 * Finds out what kind each file is, has it read into runs, and merges the runs that belong to one
 * comparison. All files are read before any PTS file becomes a run, because one file may tell how
 * the results of another are to be named.
 */
#include "import/import.h"

#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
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

static bool read_store(const char *path, bool only_newest, GPtrArray *runs, GError **error)
{
    g_autoptr(Store) store = store_open_for_reading(path, error);
    int64_t number = 0;
    if (!store || !store_find_run(store, NULL, &number, error))
        return false;
    /* A listing counts the samples of every run, so the newest alone is read without one. */
    g_autoptr(GPtrArray) listings = NULL;
    if (!only_newest && !(listings = store_list_runs(store, error)))
        return false;
    for (guint i = 0; i < (listings ? listings->len : 1); i++) {
        if (listings)
            number = ((const RunListing *)listings->pdata[i])->number;
        RunData *run = store_load_run(store, number, error);
        if (!run)
            return false;
        run->source = run_data_keep(run, path);
        g_ptr_array_add(runs, run);
    }
    return true;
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
        return read_store(path, only_newest, input->runs, error);
    g_autoptr(GBytes) bytes = source_read(path, LARGEST_FILE_MIB, error);
    if (!bytes)
        return false;
    g_autoptr(GError) problem = NULL;
    g_autofree char *text = source_decode(path, bytes, &problem);
    if (!text && memchr(g_bytes_get_data(bytes, NULL), '\0', g_bytes_get_size(bytes)))
        return refuse(error, "%s is not text, or is cut short; " EXPECTED_KINDS, path);
    if (!text)
        return fail_with(error, &problem);
    g_clear_pointer(&bytes, g_bytes_unref);

    PtsReader *reader = find_pts_reader(text);
    if (!reader)
        return samples_csv_read(path, text, input->runs, error);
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
            g_autofree char *key =
                g_strdup_printf("%s\x1f%d\x1f%s\x1f%s\x1f%s\x1f%s", name, visit->record.round,
                                invocation->workload, text_or(invocation->version, ""),
                                execution->values[j].metric, execution->values[j].unit);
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

/* What the part's configurations are called in the whole, by position. */
static GStrv add_configurations(Merger *merger, const RunData *part)
{
    GStrv names = g_new0(char *, part->configurations->len + 1);
    for_each(const RunVisit, visit, part->visits) {
        char **name = &names[visit->configuration->position];
        if (*name || !clashes(merger, visit))
            continue;
        GString *renamed = g_string_new(visit->record.configuration);
        do
            g_string_append_printf(renamed, " (%s)", part->file);
        while (run_data_configuration(merger->run, renamed->str) ||
               run_data_configuration(part, renamed->str));
        *name = g_string_free(renamed, false);
        g_autofree char *warning = g_strdup_printf(
            "An earlier file has '%s' too, with the same results or as another system, "
            "so '%s' is kept apart.",
            visit->record.configuration, *name);
        run_data_add_warning(merger->run, warning);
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

static void add_part(Merger *merger, const RunData *part)
{
    RunData *whole = merger->run;
    g_auto(GStrv) names = add_configurations(merger, part);
    for_each(const RunWorkload, workload, part->workloads)
        run_data_copy_workload(whole, workload);
    for_each(const RunVisit, visit, part->visits) {
        VisitRecord record = visit->record;
        const char *name = record.configuration = names[visit->configuration->position];
        run_data_add_configuration(whole, &(ConfigurationRecord){ .name = name })->record.place =
            visit->configuration->record.place;
        RunVisit *copy = run_data_add_visit(whole, &record, &visit->outcome);
        for_each(const RunExecution, execution, visit->executions) {
            const ExecutionRecord taken = execution_record(execution);
            run_data_add_execution(whole, copy, &taken, execution->status);
        }
        mark_samples(merger, visit, name, true);
        if (!g_hash_table_lookup(merger->states, name))
            g_hash_table_insert(merger->states, (char *)copy->record.configuration,
                                (char *)copy->outcome.state);
    }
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
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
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
    g_ptr_array_add(input->runs, whole);
    return fields_check_width(input->pts->name, whole, error) &&
           fields_check_cells(input->pts->name, results, whole->configurations->len, error);
}

/* Input, each with its runs. The arena owns it all. */
static GPtrArray *read_inputs(const char *const *paths, bool only_newest, Arena *arena,
                              GError **error)
{
    GPtrArray *inputs = arena_list(arena, g_free);
    GPtrArray *files = arena_list(arena, NULL);
    for (; *paths; paths++) {
        Input *input = g_new0(Input, 1);
        input->path = *paths;
        g_ptr_array_add(inputs, input);
        input->runs = arena_list(arena, (GDestroyNotify)run_data_free);
        bool ok = read_input(input, only_newest, error);
        arena_own(arena, input->pts, (GDestroyNotify)pts_file_free);
        if (!ok)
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
    return inputs;
}

GPtrArray *import_file(const char *path, GError **error)
{
    g_auto(Arena) arena = { 0 };
    GPtrArray *inputs = read_inputs((const char *[]){ path, NULL }, false, &arena, error);
    if (!inputs)
        return NULL;
    Input *input = inputs->pdata[0];
    if (input->pts)
        pts_run_choose_baseline(input->runs->pdata[0]);
    run_data_sort_by_time(input->runs);
    return g_ptr_array_ref(input->runs);
}

/* Equal for the runs that merge. The title of a PTS file names a sitting, and not a study. */
static char *key_of(const Input *input, const RunData *run)
{
    const RunRecord *record = &run->record;
    if (run->source)
        return g_strdup(record->uuid);
    return g_strdup_printf("%d\x1f%s\x1f%s\x1f%s", record->emulated, text_or(record->host_name, ""),
                           input->pts ? "" : text_or(record->study, ""),
                           run_data_has_own_id(run) ? run_data_id(run) : "");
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
    if (overlap->has_news) {
        RunData *joined = overlap_join(overlap);
        joined->file = run_data_keep(joined, first->file);
        run_data_free(first);
        group->parts->pdata[0] = joined;
    }
    return true;
}

GPtrArray *import_together(const char *const *paths, GError **error)
{
    g_auto(Arena) arena = { 0 };
    GPtrArray *inputs = read_inputs(paths, true, &arena, error);
    if (!inputs)
        return NULL;
    GPtrArray *groups = arena_list(&arena, g_free);
    GHashTable *by_key = arena_table(&arena, g_free, NULL);
    for_each(Input, input, inputs) {
        for (guint i = 0; i < input->runs->len; i++) {
            const RunData *run = input->runs->pdata[i];
            char *key = key_of(input, run);
            Group *group = g_hash_table_lookup(by_key, key);
            if (!group) {
                group = g_new(Group, 1);
                *group = (Group){ arena_list(&arena, (GDestroyNotify)run_data_free),
                                  input->pts != NULL };
                g_ptr_array_add(groups, group);
            }
            g_hash_table_insert(by_key, key, group);
            if (!has_copy(group->parts, run) && !join_named_parts(group, run))
                g_ptr_array_add(group->parts, g_steal_pointer(&input->runs->pdata[i]));
        }
    }

    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    for_each(const Group, group, groups) {
        RunData *run = merge_runs(group->parts);
        if (group->is_of_pts)
            pts_run_choose_baseline(run);
        g_ptr_array_add(runs, run);
    }
    return runs;
}
