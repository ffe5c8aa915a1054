/*
 * Samples as CSV become runs. A run has a visit for each round and configuration, and a second for
 * the void rows of that. The rows are read twice: first to learn how the file writes numbers, dates
 * and rounds, and then for their content.
 */
#include "base/base.h"
#include "base/source.h"
#include "import/samples.h"
#include "store/built-in.h"

#define SEPARATORS ",;\t|"
#define MOST_TITLE_LINES 50
#define MOST_LINES_ABOVE 10000 /* with the empty ones */
#define LONGEST_HEADER_KIB 64
#define MOST_LINES 2000000
#define MOST_RUNS 20000
#define UNKNOWN_CLASS                                                                              \
    "Some rows have a class that vmtax does not know, which is ignored. It knows parallel, "       \
    "serial, scheduler, service, storage, network, mechanism and control."

typedef struct {
    RunData *run;
    GHashTable *visits;  /* a key -> RunVisit */
    GHashTable *results; /* a set of keys */
    GChecksum *content;
} Draft;

typedef struct {
    GPtrArray *runs;    /* RunData, in the order of their first rows */
    GHashTable *drafts; /* a key -> Draft */
    const char *name;
    Dialect dialect;
    GHashTable *times;     /* for samples-row.c */
    GHashTable *spellings; /* a column and a name in lower case -> the name as it first came */
    Arena *arena;          /* has the tables and the drafts */
} Reading;

/* The row's run, which its first row starts. Hosts are never pooled, whatever they call the run. */
static Draft *draft_of(Reading *reading, const SampleRow *row)
{
    const char *id = row->text[COLUMN_RUN];
    g_autofree char *key = g_strjoin("\n", text_or(row->text[COLUMN_HOST], ""),
                                     text_or(row->text[COLUMN_STUDY], ""), text_or(id, ""), NULL);
    Draft *draft = g_hash_table_lookup(reading->drafts, key);
    if (draft)
        return draft;

    g_autoptr(json_t) software = json_object();
    for (Column column = COLUMN_KERNEL; column <= COLUMN_LIBVIRT; column++)
        if (row->text[column])
            json_object_set_new(software, column_names[column], json_text(row->text[column]));
    bool is_uuid = id && g_uuid_string_is_valid(id);
    const RunRecord record = {
        .uuid = is_uuid ? id : NULL,
        .label = is_uuid ? NULL : id,
        .host_name = row->text[COLUMN_HOST],
        .started = row->time,
        .study = row->text[COLUMN_STUDY],
        .image_hash = row->text[COLUMN_IMAGE],
        .software = software,
        .imported = true,
    };
    draft = arena_array(reading->arena, Draft, 1);
    draft->run = run_data_new(&record, row->run_status < 0 ? RUN_COMPLETE : row->run_status, NULL);
    draft->visits = arena_table(reading->arena, g_free, NULL);
    draft->results = arena_table(reading->arena, g_free, NULL);
    draft->content = arena_own(reading->arena, g_checksum_new(G_CHECKSUM_SHA256),
                               (GDestroyNotify)g_checksum_free);
    /* The baseline comes first, if the run's first row names it. */
    if (row->text[COLUMN_BASELINE])
        run_data_add_configuration(draft->run,
                                   &(ConfigurationRecord){ .name = row->text[COLUMN_BASELINE] });
    g_ptr_array_add(reading->runs, draft->run);
    g_hash_table_insert(reading->drafts, g_steal_pointer(&key), draft);
    return draft;
}

static RunVisit *visit_of(Draft *draft, const SampleRow *row)
{
    int round = (int)row->round;
    bool is_void = row->status == SAMPLE_VOID;
    const char *name = row->text[COLUMN_CONFIGURATION];
    g_autofree char *key = g_strdup_printf("%d %d %s", round, is_void, name);
    RunVisit *visit = g_hash_table_lookup(draft->visits, key);
    if (visit)
        return visit;
    g_autofree char *reason =
        g_strdup_printf("its rows have the status '%.40s'", text_or(row->text[COLUMN_STATUS], ""));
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
        record->baseline = run_data_keep(run, row->text[COLUMN_BASELINE]);
    if (row->time && (!record->started || strcmp(row->time, record->started) < 0))
        record->started = run_data_keep(run, row->time);
    bool is_loss =
        row->status != SAMPLE_OK && g_strcmp0(row->text[COLUMN_STATUS], "superseded") != 0;
    if (row->run_status < 0 && is_loss)
        run->status = RUN_INCOMPLETE;
    if (row->status == SAMPLE_OK && !row->text[COLUMN_BETTER])
        run_data_add_warning(run, NO_DIRECTION);
}

/* Two names that differ only in letter case may be meant, but more likely one was mistyped. */
static void warn_of_case(Reading *reading, RunData *run, Column kind, const char *name, int line)
{
    g_autofree char *normal = g_utf8_normalize(text_or(name, ""), -1, G_NORMALIZE_ALL);
    g_autofree char *folded = g_utf8_casefold(g_strstrip(normal), -1);
    g_autofree char *key = g_strconcat(column_names[kind], " ", folded, NULL);
    const char *first = g_hash_table_lookup(reading->spellings, key);
    if (!name || g_strcmp0(first, name) == 0 || (first && !*first))
        return;
    if (first) {
        g_autofree char *warning =
            g_strdup_printf("Line %d has the %s '%s', which is kept apart from '%s' though they "
                            "differ only in letter case, spaces or encoding.",
                            line, column_names[kind], name, first);
        run_data_add_warning(run, warning);
    }
    /* An empty spelling marks a name that has had its warning. */
    g_hash_table_insert(reading->spellings, g_steal_pointer(&key), g_strdup(first ? "" : name));
}

/* A file may use a column of that name for words of its own, so these only get a warning. */
static bool note_class(RunData *run, const SampleRow *row, GError **error)
{
    RunWorkload *workload = run_data_add_workload(run, row->text[COLUMN_WORKLOAD]);
    workload->is_classified |= row->header->index[COLUMN_CLASS] >= 0;
    if (row->work_class == CLASS_NONE) {
        if (row->text[COLUMN_CLASS])
            run_data_add_warning(run, UNKNOWN_CLASS);
        return true;
    }
    if (workload->work_class != CLASS_NONE && workload->work_class != row->work_class)
        return refuse(
            error,
            "class cannot be '%s'; an earlier row of %.60s has '%s', and a workload has one class",
            work_class_names[row->work_class], workload->name,
            work_class_names[workload->work_class]);
    workload->work_class = row->work_class;
    return true;
}

/* Stores hold these hashes, so a row with only the first release's columns must hash as it did. */
static void hash_row(GChecksum *content, const SampleRow *row)
{
    for (Column column = 0; column <= COLUMN_LIBVIRT; column++) {
        const char *text = text_or(row->text[column], "");
        g_checksum_update(content, (const guchar *)text, (gssize)strlen(text) + 1);
    }
    g_checksum_update(content, (const guchar *)work_class_names[row->work_class], -1);
    if (row->is_aside)
        g_checksum_update(content, (const guchar *)(row->may_be_zero ? "zero;" : "aside;"), -1);
    for (size_t i = 0; i < row->counters.count; i++) {
        const Counter *counter = &row->counters.items[i];
        if (counter->value == COUNTER_UNAVAILABLE || counter_is_witness(counter->name))
            continue;
        g_autofree char *text = g_strdup_printf("%s=%" PRId64 ";", counter->name, counter->value);
        g_checksum_update(content, (const guchar *)text, -1);
    }
}

static bool add_row(Reading *reading, SampleRow *row, int line, GError **error)
{
    if (!sample_row_read(row, &reading->dialect, reading->times, error))
        return false;
    Draft *draft = draft_of(reading, row);
    static const Column named[] = { COLUMN_CONFIGURATION, COLUMN_WORKLOAD, COLUMN_METRIC,
                                    COLUMN_HOST,          COLUMN_STUDY,    COLUMN_RUN };
    for_each_row(column, named)
        warn_of_case(reading, draft->run, *column, row->text[*column], line);
    warn_of_case(reading, draft->run, COLUMN_CONFIGURATION, row->text[COLUMN_BASELINE], line);

    const ValueRecord value = {
        row->text[COLUMN_METRIC], row->text[COLUMN_UNIT], row->better, row->value, row->is_aside,
        row->may_be_zero
    };
    const ExecutionRecord execution = {
        .workload = row->text[COLUMN_WORKLOAD],
        .origin = row->origin,
        .version = row->text[COLUMN_VERSION],
        .failure = row->status == SAMPLE_FAILED ? "its row has the status 'failed'" : NULL,
        .duration_ns = row->duration_ns,
        .counters = row->counters,
        .values = &value,
        .value_count = row->has_value && row->status != SAMPLE_FAILED,
    };
    run_data_add_execution(draft->run, visit_of(draft, row), &execution, row->status);
    note_of_run(draft->run, row);
    hash_row(draft->content, row);
    if (!note_class(draft->run, row, error))
        return false;

    g_hash_table_add(draft->results, g_strjoin("\n", execution.workload, text_or(value.metric, ""),
                                               text_or(value.unit, ""), execution.version, NULL));
    if (reading->runs->len > MOST_RUNS)
        return refuse(error, "the file has more than the limit of %d runs; split it", MOST_RUNS);
    if (draft->run->counter_names->len > MOST_COUNTERS)
        return refuse(error, "the run has more than the limit of %d counters", MOST_COUNTERS);
    return fields_check_width("the file", draft->run, error) &&
           fields_check_cells("the file", g_hash_table_size(draft->results),
                              draft->run->configurations->len, error);
}

/* Sets a reader at the line that names most of the required columns, and says how many it names. */
static int find_header(const char *text, CsvReader *found)
{
    int best = 0;
    for (int line = 1, tried = 0; *text && tried < MOST_TITLE_LINES && line <= MOST_LINES_ABOVE;
         line++) {
        size_t length = strcspn(text, "\n");
        g_autofree char *alone = g_strndup(text, MIN(length, LONGEST_HEADER_KIB << 10));
        tried += alone[strspn(alone, SEPARATORS " ")] != '\0';
        for (const char *separator = SEPARATORS; *separator; separator++) {
            g_auto(GStrv) fields =
                fields_read_row(&(CsvReader){ .next = alone, .separator = *separator }, NULL);
            int score = fields ? sample_header_score(fields) : 0;
            if (score > best)
                *found = (CsvReader){ .next = text, .separator = *separator, .next_line = line };
            best = MAX(best, score);
        }
        text += length + (text[length] == '\n');
    }
    return best;
}

/* For a text in which find_header() found none: refuses it if a limit is the reason. */
static bool check_no_header(const char *name, const char *text, GError **error)
{
    for (int number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");
        g_autofree char *line = g_strndup(text, length);
        text += length + (text[length] == '\n');
        if (!strcasestr(line, column_names[COLUMN_CONFIGURATION]) ||
            !strcasestr(line, column_names[COLUMN_WORKLOAD]) ||
            !strcasestr(line, column_names[COLUMN_VALUE]))
            continue;

        /* The line is split at its commonest separator. */
        CsvReader reader = { .next = line, .separator = SEPARATORS[0] };
        size_t counts[UCHAR_MAX + 1] = { 0 };
        for (const char *at = line; *at; at++)
            counts[(guchar)*at]++;
        for (const char *separator = SEPARATORS; *separator; separator++)
            if (counts[(guchar)*separator] > counts[(guchar)reader.separator])
                reader.separator = *separator;
        g_autoptr(GError) problem = NULL;
        g_auto(GStrv) fields = fields_read_row(&reader, &problem);
        if (problem)
            return source_refuse(name, number, error, "%s", problem->message);
        if (!fields || sample_header_score(fields) <= COLUMN_VALUE)
            continue;
        if (length > LONGEST_HEADER_KIB << 10)
            return source_refuse(name, number, error,
                                 "the header is longer than the limit of %d KiB",
                                 LONGEST_HEADER_KIB);
        return source_refuse(name, number, error,
                             "the header has more than the limit of %d lines above it, or %d "
                             "with the empty ones; remove them",
                             MOST_TITLE_LINES - 1, MOST_LINES_ABOVE - 1);
    }
    return true;
}

bool samples_csv_has_header(const char *text)
{
    CsvReader reader;
    return find_header(text, &reader) > COLUMN_VALUE;
}

/* Files that were joined with cat have a header each. */
static bool is_header(const Header *current, GStrv fields)
{
    if (current->field_count == 0)
        return true;
    guint value = (guint)current->index[COLUMN_VALUE];
    bool has_number = value < g_strv_length(fields) && g_ascii_isdigit(*fields[value]);
    return !has_number && sample_header_score(fields) > COLUMN_VALUE;
}

static bool read_rows(CsvReader reader, Reading *reading, bool is_survey, GError **error)
{
    g_autoptr(GError) problem = NULL;
    Header header = { 0 };
    for (bool more = true; more;) {
        g_auto(GStrv) fields = fields_read_row(&reader, &problem);
        SampleRow row;
        if (fields && is_header(&header, fields))
            more = sample_header_read(fields, &header, &problem);
        else if (!fields || !sample_row_split(&header, fields, &row, &problem))
            more = false;
        else if (is_survey)
            sample_row_survey(&row, &reading->dialect, reading->times);
        else
            more = add_row(reading, &row, reader.line, &problem);
    }
    return !problem || source_refuse(reading->name, reader.line, error, "%s", problem->message);
}

bool samples_csv_read(const char *name, const char *text, GPtrArray *runs, GError **error)
{
    CsvReader reader = { 0 };
    int score = find_header(text, &reader);
    if (score <= COLUMN_VALUE && !check_no_header(name, text, error))
        return false;
    bool has_text = text[strspn(text, " \t\n")];
    if (score == 0)
        return refuse(error, "%s %s; " EXPECTED_KINDS, name,
                      has_text ? "is no kind of results that vmtax knows" : "is empty");
    if (source_line(text, text + strlen(text) - 1) > MOST_LINES)
        return refuse(error, "%s has more than the limit of %d lines; split it", name, MOST_LINES);

    g_auto(Arena) arena = { 0 };
    Reading reading = {
        .runs = runs,
        .drafts = arena_table(&arena, g_free, NULL),
        .name = name,
        .dialect.separator = reader.separator,
        .times = arena_table(&arena, g_free, g_free),
        .spellings = arena_table(&arena, g_free, g_free),
        .arena = &arena,
    };
    if (!read_rows(reader, &reading, true, error) || !read_rows(reader, &reading, false, error))
        return false;
    if (runs->len == 0)
        return refuse(error, "%s has no samples; expected a header and a row for each", name);

    table_foreach(key, value, reading.drafts) {
        const Draft *draft = value;
        run_data_identify(draft->run, draft->content);
        built_in_lend_classes(draft->run);
        const ConfigurationRecord baseline = { .name = draft->run->record.baseline };
        if (baseline.name)
            run_data_add_configuration(draft->run, &baseline);
    }
    run_data_sort_by_time(runs);
    return true;
}
