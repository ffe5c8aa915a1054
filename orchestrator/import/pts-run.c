/*
 * A PTS file becomes a run without rounds: a visit for each system, an execution for each entry.
 * Rows that are no measurements are left out and counted. The store knows a file that was imported
 * before by the hash of its content, so what is hashed here, and in which order, must not change.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "import/pts.h"

#include <math.h>

/* The headings of the rows that PTS and its modules compute, or keep for their own books. */
#define DERIVED                                                                                    \
    "^((Geometric|Harmonic) Mean Of|Number Of (First|Last) Place|Meta Performance Per|"            \
    "Cost To Run Tests) |( Per |/)(Watt|Dollar)$|"                                                 \
    " Test (Install Time|Install Size|Run Time)( - .*)?( Seconds| sec| Bytes)?$"

/* The names of systems that have their mitigations off. */
#define UNPROTECTED                                                                                \
    "(?i)unmitigated|(?<!not )\\bvulnerable|\\b(no|without)[- _]mitigations?\\b|"                  \
    "\\bmitigations?[- _=:]+(off|disabled)\\b|\\bbaseline\\b"

typedef enum {
    ROW_MEASUREMENT,
    ROW_SERIES,
    ROW_PASS_FAIL,
    ROW_DERIVED,
    ROW_OTHER,
    ROW_KINDS,
} RowKind;

static const char *const row_kind_names[] = {
    [ROW_SERIES] = "series, as from a sensor",
    [ROW_PASS_FAIL] = "pass/fail",
    [ROW_DERIVED] = "computed by PTS, as its geometric mean is",
    [ROW_OTHER] = "without a number",
};

typedef struct {
    const PtsFile *file;
    RunData *run;
    GHashTable *visits; /* a system's name -> RunVisit */
    GHashTable *uses; /* a result's name -> GArray: how often it came, in all and by each system */
    GArray *samples;  /* ValueRecord, of the entry at hand */
    GChecksum *content;
    guint rows[ROW_KINDS];
    guint repeats;
    guint not_means;
} Builder;

static RowKind kind_of(const PtsFile *file, const PtsResult *result)
{
    if (pattern_matches("LINE_GRAPH|SCATTER_PLOT|BOX_PLOT", result->format))
        return ROW_SERIES;
    if (strstr(result->format, "PASS"))
        return ROW_PASS_FAIL;
    if (result->entries->len == 0 || (*result->format && !g_str_has_prefix(result->format, "BAR")))
        return ROW_OTHER;
    if (file->is_from_vmtax || *result->profile)
        return ROW_MEASUREMENT;
    /* Before 8.6 a test's second metric had no profile either. */
    g_autofree char *heading = pts_result_heading(result);
    return result->has_parent || pattern_matches(DERIVED, heading) ? ROW_DERIVED : ROW_MEASUREMENT;
}

static void hash(Builder *builder, const char *const *texts)
{
    for_each_text(text, texts)
        g_checksum_update(builder->content, (const guchar *)text, (gssize)strlen(text) + 1);
}

/* A visit's state as text, or NULL if the system tells nothing of its kernel and CPU. */
static char *describe(const PtsSystem *system, const char *software, Place place)
{
    /* This undoes PTS's changes to the kernel's words, but for the commas that it drops. */
    g_autoptr(json_t) lines = json_object();
    g_autofree char *security = pts_plain_spaces(system->security);
    g_auto(GStrv) items = g_strsplit(security, " + ", -1);
    for_each_text(item, items) {
        g_autofree char *name = pattern_fetch("^([a-z0-9_]+): ", item, 1);
        if (!name)
            continue;
        g_autofree char *line =
            pattern_replace("Mitigation of ", item + strlen(name) + 2, "Mitigation: ");
        text_map_set((TextMap){ lines }, name, line);
    }

    g_autofree char *hardware = pts_plain_spaces(system->hardware);
    g_autofree char *kernel = pattern_fetch("(?:^|, )Kernel: ([^ ,]+)", software, 1);
    g_autofree char *cpu =
        pattern_fetch("(?:^|, )Processor: (.+?)(?: @ | \\(\\d|, |$)", hardware, 1);
    VisitState told = { 0 };
    told.facts[place] = (FactsRecord){ .kernel = kernel, .cpu_model = cpu };
    if (json_object_size(lines) > 0)
        told.facts[place].vulnerabilities.json = lines;
    g_autoptr(json_t) state = json_object();
    visit_state_write(&told, state);
    return json_object_size(state) ? json_dumps(state, JSON_COMPACT) : NULL;
}

/* The one visit that a system stands for. The first call adds it, with its configuration. */
static RunVisit *visit_of(Builder *builder, const PtsSystem *system)
{
    RunVisit *visit = g_hash_table_lookup(builder->visits, system->name);
    if (visit)
        return visit;
    /* PTS names a layer unless it is on bare metal. A container hides what is beneath it. */
    g_autofree char *software = pts_plain_spaces(system->software);
    bool is_bare = pattern_matches("(^|, )OS: ", software) && !strstr(software, "System Layer: ");
    bool is_host = is_bare || g_str_equal(system->place, place_names[PLACE_HOST]);
    Place place = is_host ? PLACE_HOST : PLACE_GUEST;
    g_autofree char *state = describe(system, software, place);
    run_data_add_configuration(builder->run, &(ConfigurationRecord){ system->name, place });
    visit = run_data_add_visit(
        builder->run, &(VisitRecord){ .configuration = system->name, .attempt = 1 },
        &(VisitOutcome){ .status = SAMPLE_OK, .state = state, .segment = 1 });
    g_hash_table_insert(builder->visits, (char *)system->name, visit);
    return visit;
}

/* Counts a use of the result by the system, or by any for NULL. The count is at least `lowest`. */
static guint count_use(GArray *uses, const RunVisit *system, guint lowest)
{
    guint index = system ? system->configuration->position + 1 : 0;
    if (index >= uses->len)
        g_array_set_size(uses, index + 1);
    guint *use = &g_array_index(uses, guint, index);
    *use = MAX(*use + 1, lowest);
    return *use;
}

static bool is_valid(double value, bool may_be_zero)
{
    return value > 0 || (may_be_zero && value == 0);
}

/* The samples, if the stated value is their mean. A profile may ask for their best instead. */
static const GArray *read_samples(Builder *builder, const PtsEntry *entry,
                                  const ValueRecord *stated)
{
    GArray *samples = g_array_set_size(builder->samples, 0);
    g_autofree char *list = g_strdup(entry->samples);
    long double sum = 0;
    bool are_numbers = true;
    for (char *rest = list; rest && are_numbers;) {
        ValueRecord sample = *stated;
        are_numbers = field_parse_number(strsep(&rest, ":"), &sample.value) &&
                      is_valid(sample.value, stated->may_be_zero);
        g_array_append_val(samples, sample);
        sum += sample.value;
    }

    /* The value may be off by one in its last digit, since old PTS truncates. */
    const char *point = strchr(entry->value, '.');
    const char *exponent = strpbrk(entry->value, "eE");
    double decimals = point ? (double)strspn(point + 1, "0123456789") : 0;
    double last_digit = pow(10, (exponent ? g_ascii_strtod(exponent + 1, NULL) : 0) - decimals);
    if (are_numbers &&
        fabsl(sum / samples->len - stated->value) <= fmax(last_digit, stated->value * 1e-9))
        return samples;
    builder->not_means += *entry->samples != '\0';
    return g_array_append_vals(g_array_set_size(samples, 0), stated, 1);
}

/* `value` is the entry's, which has failed unless that is valid. See count_use() for the rest. */
static void add_entry(Builder *builder, const PtsResult *result, const PtsEntry *entry,
                      double value, GArray *uses, guint first_use)
{
    RunVisit *visit = visit_of(builder, &(PtsSystem){ entry->system, "", "", "", "" });
    ExecutionRecord record = { .workload = result->title,
                               .version = *result->version ? result->version : NULL };
    if (!*entry->value || !is_valid(value, result->may_be_zero)) {
        g_autofree char *reason =
            g_strconcat(result->metric, *result->metric ? ": " : "",
                        *entry->error ? entry->error : "PTS has no value above 0 for it", NULL);
        g_autofree char *command = g_strjoin(" ", result->profile, result->arguments, NULL);
        record.failure = reason;
        record.command = *result->profile ? g_strchomp(command) : NULL;
        run_data_add_execution(builder->run, visit, &record, SAMPLE_FAILED);
        builder->run->status = RUN_INCOMPLETE;
        return;
    }

    /* A second value of one system is from another sitting, so it is neither pooled nor dropped. */
    guint use = count_use(uses, visit, first_use);
    g_autofree char *metric =
        use > 1 ? g_strchug(g_strdup_printf("%s [%u]", result->metric, use)) : NULL;
    builder->repeats += use > 1;
    bool is_lower = g_ascii_strcasecmp(result->proportion, "LIB") == 0;
    if (!is_lower && g_ascii_strcasecmp(result->proportion, "HIB") != 0)
        run_data_add_warning(builder->run, NO_DIRECTION);
    const ValueRecord stated = { text_or(metric, result->metric),
                                 result->scale,
                                 is_lower ? BETTER_LOWER : BETTER_HIGHER,
                                 value,
                                 result->is_aside,
                                 result->may_be_zero };
    const GArray *samples = read_samples(builder, entry, &stated);
    record.values = (const ValueRecord *)samples->data;
    record.value_count = samples->len;
    record.stated_mean = value;
    run_data_add_execution(builder->run, visit, &record, SAMPLE_OK);
    if (result->work_class != CLASS_NONE)
        run_data_copy_workload(builder->run, &(RunWorkload){ .name = result->title,
                                                             .work_class = result->work_class,
                                                             .is_classified = true });
}

static bool add_result(Builder *builder, const PtsResult *result, GError **error)
{
    hash(builder, (const char *[]){ result->title, result->version, result->metric, result->scale,
                                    result->proportion, NULL });
    g_autofree char *key = g_strjoin("\x1f", result->title, result->version, result->metric,
                                     result->scale, result->proportion, NULL);
    GArray *uses = g_hash_table_lookup(builder->uses, key);
    if (!uses) {
        uses = g_array_new(false, true, sizeof(guint));
        g_hash_table_insert(builder->uses, g_steal_pointer(&key), uses);
    }
    /* Results with one heading in a text export differ in what it does not show. */
    guint first_use = result->arguments ? 1 : count_use(uses, NULL, 1);
    for_each(const PtsEntry, entry, result->entries) {
        double value = 0;
        if (*entry->value && !field_parse_number(entry->value, &value))
            return source_refuse(
                builder->file->name, entry->line, error,
                "the value of %.60s cannot be '%.40s'; expected a number such as 12.5",
                result->title, entry->value);
        hash(builder, (const char *[]){ entry->system, entry->value, entry->samples, NULL });
        add_entry(builder, result, entry, value, uses, first_use);
        if (!fields_check_width(builder->file->name, builder->run, error))
            return false;
    }
    return true;
}

static void warn_of_count(RunData *run, guint count, const char *sentence)
{
    g_autofree char *warning =
        g_strdup_printf("%u %s %s", count, count == 1 ? "value is" : "values are", sentence);
    if (count > 0)
        run_data_add_warning(run, warning);
}

static bool finish(Builder *builder, GError **error)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    guint total = 0;
    for (RowKind kind = ROW_MEASUREMENT + 1; kind < ROW_KINDS; kind++) {
        if (builder->rows[kind])
            text_append_item(kinds, "; ", "%u %s", builder->rows[kind], row_kind_names[kind]);
        total += builder->rows[kind];
    }
    g_autofree char *left_out = g_strdup_printf("%u %s left out: %s.", total,
                                                total == 1 ? "row is not a measurement, and is"
                                                           : "rows are not measurements, and are",
                                                kinds->str);
    if (builder->rows[ROW_MEASUREMENT] == 0)
        return refuse(error, "%s has no results to compare. %s", builder->file->name,
                      total ? left_out : "Was it saved before its first test had ended?");
    if (total)
        run_data_add_warning(builder->run, left_out);
    if (builder->file->guesses_directions)
        run_data_add_warning(builder->run,
                             "This export does not say which is better, so lower is taken to be "
                             "for a unit of time, and higher for any other.");
    warn_of_count(builder->run, builder->repeats,
                  "repeated for one result and system, and kept apart with a number, as in [2].");
    warn_of_count(builder->run, builder->not_means,
                  "not the mean of the samples, but perhaps the best; such samples are left out.");
    run_data_identify(builder->run, builder->content);
    return true;
}

/*
 * A collapsed text export's title is cut short, and its description is that title followed by the
 * uncut text. The part after the cut is kept for the report. NULL for any other file.
 */
static json_t *describe_rest_of_title(const PtsFile *file)
{
    if (!g_str_has_suffix(file->title, "..."))
        return NULL;
    int kept = (int)(strlen(file->title) - strlen("..."));
    g_autofree char *start = g_strdup_printf("%s %.*s ", file->title, kept, file->title);
    if (!g_str_has_prefix(file->description, start))
        return NULL;
    g_autofree char *rest = g_strconcat("...", file->description + strlen(start), NULL);
    return run_spec_write(&(RunSpec){ .rest_of_title = g_strchomp(rest) });
}

RunData *pts_run_new(const PtsFile *file, GError **error)
{
    g_autofree char *started = field_parse_date(file->modified, ORDER_UNKNOWN, NULL);
    g_autoptr(json_t) resolved_study = describe_rest_of_title(file);
    const RunRecord record = {
        .resolved_study = resolved_study,
        .started = started,
        .baseline = file->baseline,
        .study = *file->title ? file->title : NULL,
        .emulated = strstr(file->description, "figures are emulated") != NULL,
        .imported = true,
    };
    g_autoptr(RunData) run = run_data_new(&record, RUN_COMPLETE, NULL);
    g_auto(Arena) arena = { 0 };
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(ValueRecord));
    g_autoptr(GChecksum) content = g_checksum_new(G_CHECKSUM_SHA256);
    Builder builder = { file,
                        run,
                        .visits = arena_table(&arena, NULL, NULL),
                        .uses = arena_table(&arena, g_free, (GDestroyNotify)g_array_unref),
                        .samples = samples,
                        .content = content };

    hash(&builder, (const char *[]){ file->modified, record.emulated ? "e" : "", NULL });
    for_each(const PtsSystem, system, file->systems) {
        visit_of(&builder, system);
        if (!fields_check_width(file->name, run, error))
            return NULL;
    }
    for_each(const PtsResult, result, file->results) {
        RowKind kind = kind_of(file, result);
        builder.rows[kind]++;
        if (kind == ROW_MEASUREMENT && !add_result(&builder, result, error))
            return NULL;
    }
    return finish(&builder, error) ? g_steal_pointer(&run) : NULL;
}

void pts_run_choose_baseline(RunData *run)
{
    const char *first = NULL;
    for_each(const RunVisit, visit, run->visits) {
        bool has_values = false;
        for_each(const RunExecution, execution, visit->executions)
            has_values |= execution->status == SAMPLE_OK;
        if (run->record.baseline || !has_values)
            continue;
        if (!first)
            first = visit->record.configuration;
        if (pattern_matches(UNPROTECTED, visit->record.configuration))
            run->record.baseline = visit->record.configuration;
    }
    if (!run->record.baseline)
        run->record.baseline = first;
}
