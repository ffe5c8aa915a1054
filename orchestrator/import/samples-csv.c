/* Rows become runs. A run has a visit for each round and configuration, and one for its void rows.
 */
#include "base/error.h"
#include "base/json.h"
#include "import/csv-reader.h"
#include "import/import.h"
#include "import/samples-row.h"

#include <string.h>

#define NO_DIRECTION "Some rows do not say which is better, so higher is taken to be."

typedef struct {
    RunData *run;
    GHashTable *visits; /* a key -> RunVisit */
    GChecksum *content;
} Draft;

typedef struct {
    GPtrArray *runs;    /* RunData, in the order of their first rows */
    GHashTable *drafts; /* a key -> Draft */
    bool counts_from_zero;
} Reading;

static void free_draft(gpointer data)
{
    Draft *draft = data;
    g_hash_table_unref(draft->visits);
    g_checksum_free(draft->content);
    g_free(draft);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static Draft *start_run(Reading *reading, const SampleRow *row)
{
    g_autoptr(json_t) software = json_object();
    for (Column column = COLUMN_KERNEL; column < COLUMNS; column++)
        if (row->text[column])
            json_object_set_new(software, column_names[column], json_text(row->text[column]));
    const char *id = row->text[COLUMN_RUN];
    bool is_uuid = id && g_uuid_string_is_valid(id);
    const RunRecord record = {
        .uuid = is_uuid ? id : NULL,
        .label = is_uuid ? NULL : id,
        .host_name = row->text[COLUMN_HOST],
        .started = *row->time ? row->time : NULL,
        .study = row->text[COLUMN_STUDY],
        .image_hash = row->text[COLUMN_IMAGE],
        .software = software,
        .imported = true,
    };
    Draft *draft = g_new0(Draft, 1);
    draft->run = run_data_new(&record, row->run_status < 0 ? RUN_COMPLETE : row->run_status, NULL);
    draft->visits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    draft->content = g_checksum_new(G_CHECKSUM_SHA256);
    if (row->text[COLUMN_BASELINE])
        run_data_add_configuration(draft->run,
                                   &(ConfigurationRecord){ .name = row->text[COLUMN_BASELINE] });
    g_ptr_array_add(reading->runs, draft->run);
    return draft;
}

/* Hosts are never pooled, whatever their rows call the run. */
static Draft *draft_of(Reading *reading, const SampleRow *row)
{
    g_autofree char *key =
        g_strjoin("\n", or_empty(row->text[COLUMN_HOST]), or_empty(row->text[COLUMN_STUDY]),
                  or_empty(row->text[COLUMN_RUN]), NULL);
    Draft *draft = g_hash_table_lookup(reading->drafts, key);
    if (!draft) {
        draft = start_run(reading, row);
        g_hash_table_insert(reading->drafts, g_steal_pointer(&key), draft);
    }
    return draft;
}

static RunVisit *visit_of(Draft *draft, const SampleRow *row, int round)
{
    bool is_void = row->status == SAMPLE_VOID;
    const char *name = row->text[COLUMN_CONFIGURATION];
    g_autofree char *key = g_strdup_printf("%d %d %s", round, is_void, name);
    RunVisit *visit = g_hash_table_lookup(draft->visits, key);
    if (visit)
        return visit;
    g_autofree char *reason =
        g_strdup_printf("its rows have the status '%.40s'", or_empty(row->text[COLUMN_STATUS]));
    const VisitRecord record = { .round = round, .configuration = name, .attempt = 1 + is_void };
    const VisitOutcome outcome = { .status = is_void ? SAMPLE_VOID : SAMPLE_OK,
                                   .reason = is_void ? reason : NULL,
                                   .segment = 1 };
    run_data_add_configuration(draft->run, &(ConfigurationRecord){ .name = name })->record.place =
        row->place;
    visit = run_data_add_visit(draft->run, &record, &outcome);
    g_hash_table_insert(draft->visits, g_steal_pointer(&key), visit);
    return visit;
}

static void note_of_run(RunData *run, const SampleRow *row)
{
    RunRecord *record = &run->record;
    record->emulated |= row->emulated;
    if (!record->baseline && row->text[COLUMN_BASELINE])
        record->baseline = g_string_chunk_insert_const(run->strings, row->text[COLUMN_BASELINE]);
    if (*row->time && (!record->started || strcmp(row->time, record->started) < 0))
        record->started = g_string_chunk_insert_const(run->strings, row->time);
    bool is_loss =
        row->status != SAMPLE_OK && g_strcmp0(row->text[COLUMN_STATUS], "superseded") != 0;
    if (row->run_status < 0 && is_loss)
        run->status = RUN_INCOMPLETE;
    if (row->status == SAMPLE_OK && !row->text[COLUMN_BETTER])
        run_data_add_warning(run, NO_DIRECTION);
}

static void add_row(Reading *reading, const SampleRow *row)
{
    Draft *draft = draft_of(reading, row);
    const ValueRecord value = { row->text[COLUMN_METRIC], row->text[COLUMN_UNIT], row->better,
                                row->value };
    const ExecutionRecord execution = {
        .workload = row->text[COLUMN_WORKLOAD],
        .origin = row->origin,
        .version = row->text[COLUMN_VERSION],
        .failure = row->status == SAMPLE_FAILED ? "its row has the status 'failed'" : NULL,
        .duration_ns = row->duration_ns,
        .exits = row->exits,
        .flushes = row->flushes,
        .values = &value,
        .value_count = row->has_value && row->status != SAMPLE_FAILED,
    };
    int round = row->text[COLUMN_ROUND] ? row->round + reading->counts_from_zero : 0;
    run_data_add_execution(draft->run, visit_of(draft, row, round), &execution, row->status);
    note_of_run(draft->run, row);
    for (Column column = 0; column < COLUMNS; column++) {
        const char *text = or_empty(row->text[column]);
        g_checksum_update(draft->content, (const guchar *)text, (gssize)strlen(text) + 1);
    }
}

static void find_round_zero(Reading *reading, const SampleRow *row)
{
    reading->counts_from_zero |= row->text[COLUMN_ROUND] && row->round == 0;
}

static bool read_rows(const char *name, const char *text, Reading *reading,
                      void (*take)(Reading *reading, const SampleRow *row), GError **error)
{
    CsvReader reader = csv_reader(text);
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) names = csv_read_row(&reader, &problem);
    Header header;
    for (bool more = names && header_read(names, &header, &problem); more;) {
        g_auto(GStrv) fields = csv_read_row(&reader, &problem);
        SampleRow row;
        /* Files that were joined with cat repeat it. */
        if (fields && g_strv_equal((const char *const *)fields, (const char *const *)names))
            continue;
        more = fields && sample_row_read(&header, fields, &row, &problem);
        if (more)
            take(reading, &row);
    }
    return !problem || refuse(error, "%s:%d: %s", name, reader.line, problem->message);
}

static void finish_run(gpointer key G_GNUC_UNUSED, gpointer data, gpointer unused G_GNUC_UNUSED)
{
    const Draft *draft = data;
    RunData *run = draft->run;
    const char *hash = g_checksum_get_string(draft->content);
    g_autofree char *uuid = g_strdup_printf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hash, hash + 8,
                                            hash + 13, hash + 17, hash + 20);
    run->record.content_hash = g_string_chunk_insert_const(run->strings, hash);
    if (!run->record.uuid)
        run->record.uuid = g_string_chunk_insert_const(run->strings, uuid);
    if (run->record.baseline && !run_data_configuration(run, run->record.baseline))
        run_data_add_configuration(run, &(ConfigurationRecord){ .name = run->record.baseline });
}

GPtrArray *import_samples_csv(const char *name, const char *text, GError **error)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    g_autoptr(GHashTable) drafts =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_draft);
    Reading reading = { .runs = runs, .drafts = drafts };
    if (!read_rows(name, text, &reading, find_round_zero, error) ||
        !read_rows(name, text, &reading, add_row, error))
        return NULL;
    if (runs->len == 0) {
        refuse(error, "%s has no samples; expected a header and a row for each", name);
        return NULL;
    }
    g_hash_table_foreach(drafts, finish_run, NULL);
    g_ptr_array_sort(runs, run_data_compare_starts);
    return g_steal_pointer(&runs);
}
