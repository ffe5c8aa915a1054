#include "import/import.h"

#include "base/error.h"
#include "base/pattern.h"
#include "import/formats.h"
#include "import/limits.h"
#include "import/merge.h"
#include "import/pts.h"
#include "store/overlap.h"
#include "study/source.h"

#include <stdio.h>
#include <string.h>

#define LARGEST_FILE_MIB 256

/* A file that has been read. A PTS file becomes a run only once its results have been named. */
typedef struct {
    const char *path;
    PtsFile *pts;
    GPtrArray *runs; /* RunData */
} Input;

/* The parts of one comparison. */
typedef struct {
    GArray *parts; /* MergePart */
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
    for (guint i = 0; i < listings->len; i++)
        if (!add_stored(store, ((RunListing *)listings->pdata[i])->number, runs, error))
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
        return pts_read_xml;
    if (pattern_matches("^\\s*(\\[\\s*)?\\{\\s*[\"}]", text))
        return pts_read_json;
    if (pts_is_text(text))
        return pts_read_text;
    return pts_is_csv(text) ? pts_read_csv : NULL;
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
    if (reader)
        input->pts = pts_read_within_limits(reader, path, text, error);
    else
        input->runs = samples_csv_read(path, text, error);
    return input->pts || input->runs;
}

static void clear_input(gpointer data)
{
    Input *input = data;
    pts_file_free(input->pts);
    g_clear_pointer(&input->runs, g_ptr_array_unref);
}

static bool has_copy(const GArray *parts, const RunData *run)
{
    for (guint i = 0; i < parts->len; i++)
        if (g_strcmp0(g_array_index(parts, MergePart, i).run->record.content_hash,
                      run->record.content_hash) == 0)
            return true;
    return false;
}

static void clear_part(gpointer data)
{
    run_data_free(((MergePart *)data)->run);
}

static GArray *new_parts(void)
{
    GArray *parts = g_array_new(false, false, sizeof(MergePart));
    g_array_set_clear_func(parts, clear_part);
    return parts;
}

static RunData *make_whole(GArray *parts)
{
    MergePart *first = &g_array_index(parts, MergePart, 0);
    return parts->len > 1 ? merge_runs(first, parts->len) : g_steal_pointer(&first->run);
}

/* Several exports in one file merge as they would from several files. */
static RunData *make_pts_run(PtsFile *file, GError **error)
{
    if (!file->next)
        return pts_make_run(file, error);
    g_autoptr(GArray) parts = new_parts();
    size_t results = 0;
    guint number = 1;
    for (PtsFile *export = file; export; export = export->next, number++) {
        g_autoptr(RunData) run = pts_make_run(export, error);
        if (!run)
            return NULL;
        if (has_copy(parts, run))
            continue;
        g_autofree char *name = g_strdup_printf("export %u", number);
        g_array_append_val(parts, ((MergePart){ g_steal_pointer(&run), pts_keep(export, name) }));
        results += export->results->len;
    }
    g_autoptr(RunData) whole = make_whole(parts);
    if (!import_check_width(file->name, whole, error) ||
        !import_check_cells(file->name, results, whole->configurations->len, error))
        return NULL;
    return g_steal_pointer(&whole);
}

/* Input, each with its runs. */
static GArray *read_inputs(const char *const *paths, bool only_newest, GError **error)
{
    g_autoptr(GArray) inputs = g_array_new(false, false, sizeof(Input));
    g_array_set_clear_func(inputs, clear_input);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (; *paths; paths++) {
        Input input = { .path = *paths };
        if (!read_input(&input, only_newest, error))
            return NULL;
        g_array_append_val(inputs, input);
        for (PtsFile *export = input.pts; export; export = export->next)
            g_ptr_array_add(files, export);
    }
    pts_name_results(files);
    for (guint i = 0; i < inputs->len; i++) {
        Input *input = &g_array_index(inputs, Input, i);
        RunData *run = input->pts ? make_pts_run(input->pts, error) : NULL;
        if (input->pts && !run)
            return NULL;
        if (run)
            g_ptr_array_add(input->runs = new_runs(), run);
    }
    return g_steal_pointer(&inputs);
}

GPtrArray *import_file(const char *path, GError **error)
{
    g_autoptr(GArray) inputs = read_inputs((const char *[]){ path, NULL }, false, error);
    if (!inputs)
        return NULL;
    Input *input = &g_array_index(inputs, Input, 0);
    if (input->pts)
        pts_choose_baseline(input->runs->pdata[0]);
    for (guint i = 0; i < input->runs->len; i++) {
        RunData *run = input->runs->pdata[i];
        run->file = run_data_keep(run, path);
    }
    runs_sort_by_time(input->runs);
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
    g_array_unref(group->parts);
    g_free(group);
}

/* The parts of a run with a name join as they do in the store, unless they contradict each other.
 */
static bool join_named_parts(Group *group, const RunData *run)
{
    if (group->parts->len != 1 || run->source || !run_data_has_own_id(run))
        return false;
    MergePart *first = &g_array_index(group->parts, MergePart, 0);
    g_autoptr(Overlap) overlap = overlap_new(first->run, run);
    if (overlap->conflict)
        return false;
    if (overlap_has_news(overlap)) {
        RunData *joined = overlap_join(overlap);
        run_data_free(first->run);
        first->run = joined;
    }
    return true;
}

/* Takes the input's runs, but for those that were given before. */
static void sort_into_groups(Input *input, GPtrArray *groups, GHashTable *by_key)
{
    for (guint i = 0; i < input->runs->len; i++) {
        char *key = key_of(input, input->runs->pdata[i]);
        Group *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            group = g_new(Group, 1);
            *group = (Group){ new_parts(), input->pts != NULL };
            g_ptr_array_add(groups, group);
        }
        g_hash_table_insert(by_key, key, group);
        if (has_copy(group->parts, input->runs->pdata[i]) ||
            join_named_parts(group, input->runs->pdata[i]))
            continue;
        const MergePart part = { g_steal_pointer(&input->runs->pdata[i]), input->path };
        g_array_append_val(group->parts, part);
    }
}

GPtrArray *import_together(const char *const *paths, GError **error)
{
    g_autoptr(GArray) inputs = read_inputs(paths, true, error);
    if (!inputs)
        return NULL;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < inputs->len; i++)
        sort_into_groups(&g_array_index(inputs, Input, i), groups, by_key);

    GPtrArray *runs = new_runs();
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        RunData *run = make_whole(group->parts);
        if (group->is_of_pts)
            pts_choose_baseline(run);
        g_ptr_array_add(runs, run);
    }
    return runs;
}
