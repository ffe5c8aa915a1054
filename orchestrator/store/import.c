/*
 * Puts runs into the store, all of them or none. A run that the store has a part of is joined with
 * that part and written anew, under the same number. A run from another store is copied row by row,
 * since a RunData lacks outputs, evidence and times.
 */
#include "base/base.h"
#include "store/manage.h"
#include "store/overlap.h"
#include "store/sql.h"

/* In the `resolved_study` of an imported run: the content hashes of the parts that joined it. */
#define PARTS_KEY "parts"
/* Less than a day, so that nightly runs which all have one name stay apart. */
#define PARTS_WITHIN "12 hours"

/* How to copy the rows of a table that belong to one row of its parent. */
typedef struct {
    char *read;  /* takes the parent's id; gives the row's id or 0, then its other columns */
    char *write; /* takes the parent's id, the row's id or NULL, then the other columns */
    GPtrArray *children; /* Table */
} Table;

typedef struct {
    Store *store;
    Store *source; /* that the last run was copied from; opening one of an older format is slow */
    Table *runs;   /* NULL until a run is copied */
    Arena arena;   /* has the tables */
} Importer;

/* The stored run that an arriving one may be a part of. */
typedef struct {
    int64_t number;   /* 0 if there is none */
    bool has_content; /* these very rows were imported into it */
    bool is_certain;  /* else a contradiction only shows that it is another run */
    bool has_other_time;
} Match;

/* `link` is the column that names the parent row, and `key` the one that selects the rows. */
static Table *describe_table(Store *model, const char *name, const char *link, const char *key,
                             Arena *arena, GError **error)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    bool has_id = false;
    g_auto(Query) names =
        query_start(model, "SELECT name FROM pragma_table_info(?) WHERE name <> ?",
                    SQL_WITH(SQL_TEXT(name), SQL_TEXT(link)));
    for (int place = 3; query_next(&names);) {
        if (g_str_equal(query_text(&names, 0), "id")) {
            has_id = true;
            continue;
        }
        g_string_append_printf(columns, ", %s", query_text(&names, 0));
        g_string_append_printf(places, ", ?%d", place++);
    }
    Table *table = arena_array(arena, Table, 1);
    table->read = arena_keep(arena, g_strdup_printf("SELECT %s%s FROM %s WHERE %s = ? ORDER BY 1",
                                                    has_id ? "id" : "0", columns->str, name, key));
    table->write = arena_keep(arena, g_strdup_printf("INSERT INTO %s (%s%s%s) VALUES (?1%s%s)",
                                                     name, link, has_id ? ", id" : "", columns->str,
                                                     has_id ? ", ?2" : "", places->str));
    table->children = arena_list(arena, NULL);
    /* In the order of their creation, in which a table follows those that it refers to. */
    g_auto(Query) children =
        query_start(model,
                    "SELECT name, \"from\" FROM sqlite_master, pragma_foreign_key_list(name)"
                    " WHERE \"table\" = ? AND on_delete = 'CASCADE' ORDER BY sqlite_master.rowid",
                    SQL_WITH(SQL_TEXT(name)));
    while (query_next(&children)) {
        const char *parent = query_text(&children, 1);
        Table *child =
            describe_table(model, query_text(&children, 0), parent, parent, arena, error);
        if (!child)
            return NULL;
        g_ptr_array_add(table->children, child);
    }
    return query_finish(&names, error) && query_finish(&children, error) ? table : NULL;
}

/* Copies the rows that `key` selects, with all that belongs to them. A `*id` of 0 is assigned. */
static bool copy_rows(const Importer *importer, const Table *table, int64_t key, int64_t parent,
                      int64_t *id, GError **error)
{
    const Parameter wanted = SQL_INTEGER_IF(*id != 0, *id);
    g_auto(Query) rows = query_start(importer->source, table->read, SQL_WITH(SQL_INTEGER(key)));
    while (query_next(&rows)) {
        int count = sqlite3_column_count(rows.statement);
        g_autofree Parameter *row = g_new0(Parameter, count + 2);
        row[0] = SQL_INTEGER_IF(parent != 0, parent);
        row[1] = wanted;
        for (int i = 1; i < count; i++)
            row[i + 1] =
                (Parameter){ PARAMETER_COLUMN, .column = sqlite3_column_value(rows.statement, i) };
        if (!sql_run(importer->store, table->write, row, error))
            return false;
        *id = sqlite3_last_insert_rowid(importer->store->database);
        for_each(const Table, child, table->children)
            if (!copy_rows(importer, child, query_integer(&rows, 0, 0), *id, &(int64_t){ 0 },
                           error))
                return false;
    }
    return query_finish(&rows, error);
}

/* The run gets `number`, which must be free, or with 0 the store's next. */
static bool copy_run(Importer *importer, RunData *run, int64_t number, GError **error)
{
    if (!importer->source || !g_str_equal(importer->source->path, run->source)) {
        store_close(importer->source);
        importer->source = store_open_for_reading(run->source, error);
    }
    if (importer->source && !importer->runs) {
        /* An empty store is asked for the tables, since users may have added their own to theirs.
         */
        g_autoptr(Store) model = store_open_private(importer->store->path, error);
        if (model && sql_migrate(model, error))
            importer->runs = describe_table(model, "run", "host_id", "id", &importer->arena, error);
    }
    if (!importer->source || !importer->runs)
        return false;

    int64_t host = 0; /* for a run without one */
    const Parameter uuid = SQL_TEXT(run->record.host_uuid);
    bool ok =
        sql_begin_reading(importer->source, error) &&
        (!uuid.text || sql_run(importer->store,
                               "INSERT INTO host (uuid, name) VALUES (?, ?) ON CONFLICT DO NOTHING",
                               SQL_WITH(uuid, SQL_TEXT(run->record.host_name)), error)) &&
        sql_integer(importer->store, "SELECT id FROM host WHERE uuid = ?", SQL_WITH(uuid), &host,
                    error) &&
        copy_rows(importer, importer->runs, run->number, host, &number, error);
    run->number = number;
    return sql_end(importer->source, ok, error);
}

static bool insert_visit(Store *store, int64_t run, const RunVisit *visit, GError **error)
{
    int64_t id = 0;
    g_autoptr(json_t) state =
        visit->outcome.state ? json_loads(visit->outcome.state, 0, NULL) : NULL;
    bool ok = store_begin_visit(store, run, &visit->record, &id, error) &&
              (!state || store_set_visit_state(store, id, state, error));
    for (guint i = 0; ok && i < visit->executions->len; i++) {
        ExecutionRecord record = execution_record(visit->executions->pdata[i]);
        /* A RunData keeps only this much of the evidence. */
        g_autoptr(json_t) evidence = NULL;
        if (record.disturbance)
            evidence = json_pack("{so}", DISTURBANCE_KEY, json_text(record.disturbance));
        else if (record.stated_mean > 0)
            evidence = json_pack("{sf}", STATED_MEAN_KEY, record.stated_mean);
        record.evidence = evidence;
        record.is_retake = i > 0 && execution_was_replaced(visit->executions->pdata[i - 1]);
        ok = store_add_execution(store, id, &record, error);
    }
    return ok && store_end_visit(store, id, visit->outcome.status, visit->outcome.reason, error);
}

/* Joining only appends configurations and workloads, so the stored ones keep their positions. */
static bool insert_contents(Store *store, const RunData *run, GError **error)
{
    const Parameter number = SQL_INTEGER(run->number);
    bool ok = true;
    for_each(const RunConfiguration, configuration, run->configurations)
        ok = ok &&
             sql_run(store,
                     "INSERT INTO configuration (run_id, position, name, place)"
                     " VALUES (?1, ?2, ?3, ?4) ON CONFLICT (run_id, name) DO UPDATE SET place = ?4",
                     SQL_WITH(number, SQL_INTEGER(configuration->position + 1),
                              SQL_TEXT(configuration->record.name),
                              SQL_TEXT(place_names[configuration->record.place])),
                     error);
    int position = 0;
    for_each(const RunWorkload, workload, run->workloads) {
        ok = ok &&
             sql_run(store,
                     "INSERT INTO workload (run_id, position, name) VALUES (?, ?, ?)"
                     " ON CONFLICT DO NOTHING",
                     SQL_WITH(number, SQL_INTEGER(++position), SQL_TEXT(workload->name)), error);
        if (ok && workload->is_classified)
            ok = sql_insert_class(store, run->number, workload->name, workload->work_class, error);
    }
    for (guint i = 0; ok && i < run->warnings->len; i++)
        ok = store_add_warning(store, run->number, run->warnings->pdata[i], error);
    for (guint i = 0; ok && i < run->visits->len; i++)
        ok = insert_visit(store, run->number, run->visits->pdata[i], error);
    return ok && store_end_run(store, run->number, run->status, run->reason, error);
}

/* All visits are written again, so that the rows of each lie together on the disk. */
static bool write_joined(Store *store, const Overlap *overlap, GError **error)
{
    const RunRecord *arriving = &overlap->arriving->record;
    json_t *parts = json_array();
    json_array_extend(parts, json_object_get(overlap->known->record.resolved_study, PARTS_KEY));
    json_array_extend(parts, json_object_get(arriving->resolved_study, PARTS_KEY));
    json_array_append_new(parts, json_text(arriving->content_hash));
    g_autoptr(json_t) resolved_study = json_pack("{so}", PARTS_KEY, parts);
    json_object_update_missing(resolved_study, overlap->known->record.resolved_study);

    g_autoptr(RunData) run = overlap_join(overlap);
    const RunRecord *record = &run->record;
    run->number = overlap->known->number;
    return sql_run(store,
                   "UPDATE run SET started = ?, baseline = ?, image_hash = ?, software = ?,"
                   " resolved_study = ? WHERE id = ?",
                   SQL_WITH(SQL_TEXT(record->started), SQL_TEXT(record->baseline),
                            SQL_TEXT(record->image_hash), SQL_JSON(record->software),
                            SQL_JSON(resolved_study), SQL_INTEGER(run->number)),
                   error) &&
           sql_run(store, "DELETE FROM visit WHERE run_id = ?", SQL_WITH(SQL_INTEGER(run->number)),
                   error) &&
           insert_contents(store, run, error);
}

static bool refuse_run(const Store *store, const Overlap *overlap, const char *reason,
                       GError **error)
{
    const RunData *run = overlap->arriving;
    g_autofree char *message = g_strdup_printf(
        "%s contradicts an earlier account of the run '%.60s': %s. Nothing was imported into %s; "
        "correct the file, or name another store with --store",
        text_or(run->file, "a file"), run_data_id(overlap->known), reason, store->path);
    g_autofree char *line = text_one_line(message);
    return refuse(error, "%s", line);
}

/* A measured run has outputs and evidence, so it can only be replaced by more of itself. */
static bool update(Importer *importer, const Overlap *overlap, RunData *run, GError **error)
{
    Store *store = importer->store;
    const RunData *known = overlap->known;
    if (known->record.imported && run->record.imported)
        return write_joined(store, overlap, error);
    if (!run->source || run->record.imported)
        return refuse_run(store, overlap,
                          "it adds rows to a measured run, which only the store that it was "
                          "measured into can do",
                          error);
    if (overlap->missing > 0 || (!known->record.imported && !overlap->is_later))
        return refuse_run(store, overlap, "the two have not gone on in the same way", error);
    /* The lock keeps this from a run that has been resumed in this store and is going on. */
    return store_lock_run(store, known->number, error) &&
           sql_run(store, "DELETE FROM run WHERE id = ?", SQL_WITH(SQL_INTEGER(known->number)),
                   error) &&
           copy_run(importer, run, known->number, error) && store_keep_notes(store, known, error) &&
           (!known->is_accepted || store_accept_run(store, known->number, error));
}

/* Of the imports from CSV, which alone have `software`. The conditions suit the table's index. */
#define NAMESAKES                                                                                  \
    "SELECT id, coalesce(instr(resolved_study, ?5), 0) > 0 AS has_content, started = ?4 FROM run"  \
    " WHERE host_id IS NULL AND study IS ?3 AND host_name IS ?2 AND label IS ?1"                   \
    " AND software IS NOT NULL"
#define NAMESAKE_AT_THAT_TIME NAMESAKES " AND started = ?4 ORDER BY has_content DESC, id DESC"
#define LATEST_NAMESAKE NAMESAKES " ORDER BY has_content DESC, id DESC"
#define NEAREST_NAMESAKE                                                                           \
    NAMESAKES " AND started > strftime('%Y-%m-%dT%H:%M:%SZ', ?4, '-" PARTS_WITHIN "')"             \
              " AND started < strftime('%Y-%m-%dT%H:%M:%SZ', ?4, '+" PARTS_WITHIN "')"             \
              " ORDER BY has_content DESC, abs(julianday(started) - julianday(?4)), id DESC"

/* By its uuid or its content, and else by its name and time. */
static bool find_match(Store *store, const RunData *run, Match *match, GError **error)
{
    const RunRecord *record = &run->record;
    g_auto(Query) same = query_start(
        store, "SELECT id, content_hash = ?2 FROM run WHERE uuid = ?1 OR content_hash = ?2",
        SQL_WITH(SQL_TEXT(record->uuid), SQL_TEXT(record->content_hash)));
    if (query_next(&same))
        *match = (Match){ .number = query_integer(&same, 0, 0),
                          .has_content = query_integer(&same, 1, 0),
                          .is_certain = true };
    bool is_known_by_time =
        record->software && record->started && !run->source && !run_data_has_own_id(run);
    if (same.error || match->number != 0 || (!record->label && !is_known_by_time))
        return query_finish(&same, error);

    /* Another store has kept its runs apart for a reason, and its times may be those of imports. */
    bool is_named_by_file = record->label && !run->source;
    const char *sql = NAMESAKE_AT_THAT_TIME;
    if (is_named_by_file)
        sql = record->started ? NEAREST_NAMESAKE : LATEST_NAMESAKE;
    g_auto(Query) row = query_start(store, sql,
                                    SQL_WITH(SQL_TEXT(record->label), SQL_TEXT(record->host_name),
                                             SQL_TEXT(record->study), SQL_TEXT(record->started),
                                             SQL_TEXT(record->content_hash)));
    if (query_next(&row)) {
        bool has_same_time = query_integer(&row, 2, 0);
        *match = (Match){ .number = query_integer(&row, 0, 0),
                          .has_content = query_integer(&row, 1, 0),
                          .is_certain = is_named_by_file && has_same_time,
                          .has_other_time = record->started && !has_same_time };
    }
    return query_finish(&row, error);
}

static bool is_another_run(const Match *match, const Overlap *overlap)
{
    if (match->is_certain)
        return false;
    if (overlap->conflict)
        return true;
    if (!overlap->arriving->record.label && run_data_has_own_id(overlap->known))
        return true;
    /* Two runs may well give the same figures. */
    return match->has_other_time && overlap->added == 0 && overlap->missing == 0;
}

static bool import_run(Importer *importer, RunData *run, ImportOutcome *outcome, GError **error)
{
    Store *store = importer->store;
    Match match = { 0 };
    if (!find_match(store, run, &match, error))
        return false;
    *outcome = IMPORT_KNOWN;
    /* In another store, a run keeps its hash when more is added to it. */
    if (match.has_content && !run->source) {
        run->number = match.number;
        return true;
    }
    g_autoptr(RunData) known = NULL;
    if (match.number != 0 && !(known = store_load_run(store, match.number, error)))
        return false;
    g_autoptr(Overlap) overlap = known ? overlap_new(known, run) : NULL;
    if (!known || is_another_run(&match, overlap)) {
        *outcome = IMPORT_ADDED;
        if (run->source)
            return copy_run(importer, run, 0, error);
        return store_begin_run(store, &run->record, NULL, 0, NULL, &run->number, error) &&
               insert_contents(store, run, error);
    }
    if (overlap->conflict)
        return refuse_run(store, overlap, overlap->conflict, error);
    /* The end of a measured run is for a store to bring, along with all else that it has. */
    bool is_export = !known->record.imported && run->record.imported;
    if (is_export ? overlap->added > 0 : overlap->has_news) {
        *outcome = IMPORT_UPDATED;
        if (!update(importer, overlap, run, error))
            return false;
    }
    run->number = match.number;
    return true;
}

bool store_import(Store *store, const GPtrArray *runs, ImportOutcome *outcomes, GError **error)
{
    Importer importer = { .store = store };
    bool had_written = store->has_written;
    bool ok = sql_begin_writing(store, error);
    store->is_in_batch = true;
    for (guint i = 0; ok && i < runs->len; i++)
        ok = import_run(&importer, runs->pdata[i], &outcomes[i], error);
    store->is_in_batch = false;
    store->has_written = had_written;
    store_close(importer.source);
    arena_clear(&importer.arena);
    return sql_end(store, ok, error);
}
