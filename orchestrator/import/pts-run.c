/* A PTS file becomes a run without rounds: a visit for each system, an execution for each entry. */
#include "base/error.h"
#include "base/json.h"
#include "base/pattern.h"
#include "import/dates.h"
#include "import/formats.h"
#include "import/numbers.h"
#include "import/pts.h"

#include <math.h>
#include <string.h>

/* The headings of the rows that PTS and its modules compute, or keep for their own books. */
#define DERIVED                                                                                    \
    "^((Geometric|Harmonic) Mean Of|Number Of (First|Last) Place|Meta Performance Per|"            \
    "Cost To Run Tests) |( Per |/)(Watt|Dollar)$|"                                                 \
    " Test (Install Time|Install Size|Run Time)( - .*)?( Seconds| sec| Bytes)?$"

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
    if (file->is_from_vmtax || (result->profile && *result->profile))
        return ROW_MEASUREMENT;
    /* Before 8.6 a test's second metric had no profile either. */
    g_autofree char *heading = pts_result_heading(result);
    return result->has_parent || pattern_matches(DERIVED, heading) ? ROW_DERIVED : ROW_MEASUREMENT;
}

static void hash(Builder *builder, const char *const *texts)
{
    for (; *texts; texts++)
        g_checksum_update(builder->content, (const guchar *)*texts, (gssize)strlen(*texts) + 1);
}

static RunVisit *visit_of(Builder *builder, const PtsSystem *system)
{
    RunVisit *visit = g_hash_table_lookup(builder->visits, system->name);
    if (!visit) {
        visit = pts_add_system(builder->run, system);
        g_hash_table_insert(builder->visits, (char *)system->name, visit);
    }
    return visit;
}

static RunVisit *visit_of_entry(Builder *builder, const PtsEntry *entry)
{
    return visit_of(builder, &(PtsSystem){ entry->system, "", "", "", "" });
}

static GArray *uses_of(Builder *builder, const PtsResult *result)
{
    g_autofree char *key = g_strjoin("\x1f", result->title, result->version, result->metric,
                                     result->scale, result->proportion, NULL);
    GArray *uses = g_hash_table_lookup(builder->uses, key);
    if (!uses) {
        uses = g_array_new(false, true, sizeof(guint));
        g_hash_table_insert(builder->uses, g_steal_pointer(&key), uses);
    }
    return uses;
}

/* The how-manieth use of the result this is by the system, or by any, and at least `lowest`. */
static guint count_use(GArray *uses, const RunVisit *system, guint lowest)
{
    guint index = system ? system->configuration->position + 1 : 0;
    if (index >= uses->len)
        g_array_set_size(uses, index + 1);
    guint *use = &g_array_index(uses, guint, index);
    *use = MAX(*use + 1, lowest);
    return *use;
}

/* One in the last digit: old versions cut where later ones round. */
static double rounding_of(const char *number, double value)
{
    const char *point = strchr(number, '.');
    const char *exponent = strpbrk(number, "eE");
    double decimals = point ? (double)strspn(point + 1, "0123456789") : 0;
    return fmax(pow(10, (exponent ? g_ascii_strtod(exponent + 1, NULL) : 0) - decimals),
                value * 1e-9);
}

/* False unless all are numbers above 0. */
static bool parse_samples(const char *list, ValueRecord sample, GArray *samples)
{
    g_autofree char *copy = g_strdup(list);
    for (char *rest = copy; rest;) {
        if (!number_parse(strsep(&rest, ":"), &sample.value) || sample.value <= 0)
            return false;
        g_array_append_val(samples, sample);
    }
    return true;
}

static long double mean_of(const GArray *samples)
{
    long double sum = 0;
    for (guint i = 0; i < samples->len; i++)
        sum += g_array_index(samples, ValueRecord, i).value;
    return sum / samples->len;
}

/* The samples, if the stated value is their mean. A profile may ask for their best instead. */
static const GArray *read_samples(Builder *builder, const PtsEntry *entry,
                                  const ValueRecord *stated)
{
    GArray *samples = g_array_set_size(builder->samples, 0);
    if (parse_samples(entry->samples, *stated, samples) &&
        fabsl(mean_of(samples) - stated->value) <= rounding_of(entry->value, stated->value))
        return samples;
    builder->not_means += *entry->samples != '\0';
    return g_array_append_vals(g_array_set_size(samples, 0), stated, 1);
}

static void add_execution(Builder *builder, const PtsResult *result, const PtsEntry *entry,
                          ExecutionRecord record)
{
    record.workload = result->title;
    record.version = *result->version ? result->version : NULL;
    run_data_add_execution(builder->run, visit_of_entry(builder, entry), &record,
                           record.failure ? SAMPLE_FAILED : SAMPLE_OK);
}

static void add_failure(Builder *builder, const PtsResult *result, const PtsEntry *entry)
{
    g_autofree char *reason =
        g_strconcat(result->metric, *result->metric ? ": " : "",
                    *entry->error ? entry->error : "PTS has no value above 0 for it", NULL);
    g_autofree char *command = result->profile && *result->profile
                                   ? g_strjoin(" ", result->profile, result->arguments, NULL)
                                   : NULL;
    add_execution(
        builder, result, entry,
        (ExecutionRecord){ .failure = reason, .command = command ? g_strchomp(command) : NULL });
    builder->run->status = RUN_INCOMPLETE;
}

/* A second value of one system is from another sitting, so it is neither pooled nor dropped. */
static void add_value(Builder *builder, const PtsResult *result, const PtsEntry *entry,
                      double value, guint use)
{
    g_autofree char *metric =
        use > 1 ? g_strchug(g_strdup_printf("%s [%u]", result->metric, use)) : NULL;
    bool is_lower = g_ascii_strcasecmp(result->proportion, "LIB") == 0;
    if (!is_lower && g_ascii_strcasecmp(result->proportion, "HIB") != 0)
        run_data_add_warning(builder->run, NO_DIRECTION);
    builder->repeats += use > 1;
    const ValueRecord stated = { metric ? metric : result->metric, result->scale,
                                 is_lower ? BETTER_LOWER : BETTER_HIGHER, value };
    const GArray *samples = read_samples(builder, entry, &stated);
    add_execution(builder, result, entry,
                  (ExecutionRecord){ .values = (const ValueRecord *)samples->data,
                                     .value_count = samples->len,
                                     .stated_mean = value });
}

static bool add_result(Builder *builder, const PtsResult *result, GError **error)
{
    hash(builder, (const char *[]){ result->title, result->version, result->metric, result->scale,
                                    result->proportion, NULL });
    GArray *uses = uses_of(builder, result);
    /* Results with one heading in a text export differ in what it does not show. */
    guint first_use = result->arguments ? 1 : count_use(uses, NULL, 1);
    for (guint i = 0; i < result->entries->len; i++) {
        const PtsEntry *entry = &g_array_index(result->entries, PtsEntry, i);
        double value = 0;
        if (*entry->value && !number_parse(entry->value, &value))
            return refuse_at(builder->file->name, entry->line, error,
                             "the value of %.60s cannot be '%.40s'; expected a number such as 12.5",
                             result->title, entry->value);
        hash(builder, (const char *[]){ entry->system, entry->value, entry->samples, NULL });
        if (value > 0)
            add_value(builder, result, entry, value,
                      count_use(uses, visit_of_entry(builder, entry), first_use));
        else
            add_failure(builder, result, entry);
        if (!import_check_width(builder->file->name, builder->run, error))
            return false;
    }
    return true;
}

static char *describe_left_out(const Builder *builder)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    guint total = 0;
    for (RowKind kind = ROW_MEASUREMENT + 1; kind < ROW_KINDS; kind++) {
        if (builder->rows[kind])
            g_string_append_printf(kinds, "%s%u %s", total ? "; " : "", builder->rows[kind],
                                   row_kind_names[kind]);
        total += builder->rows[kind];
    }
    return total ? g_strdup_printf("%u %s left out: %s.", total,
                                   total == 1 ? "row is not a measurement, and is"
                                              : "rows are not measurements, and are",
                                   kinds->str)
                 : NULL;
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
    g_autofree char *left_out = describe_left_out(builder);
    if (builder->rows[ROW_MEASUREMENT] == 0)
        return refuse(error, "%s has no results to compare. %s", builder->file->name,
                      left_out ? left_out : "Was it saved before its first test had ended?");
    if (left_out)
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

static bool build(Builder *builder, GError **error)
{
    const PtsFile *file = builder->file;
    hash(builder,
         (const char *[]){ file->modified, builder->run->record.emulated ? "e" : "", NULL });
    for (guint i = 0; i < file->systems->len; i++) {
        visit_of(builder, &g_array_index(file->systems, PtsSystem, i));
        if (!import_check_width(file->name, builder->run, error))
            return false;
    }
    for (guint i = 0; i < file->results->len; i++) {
        const PtsResult *result = &g_array_index(file->results, PtsResult, i);
        RowKind kind = kind_of(file, result);
        builder->rows[kind]++;
        if (kind == ROW_MEASUREMENT && !add_result(builder, result, error))
            return false;
    }
    return finish(builder, error);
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

RunData *pts_make_run(const PtsFile *file, GError **error)
{
    g_autofree char *started = date_parse(file->modified, ORDER_UNKNOWN, NULL);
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
    g_autoptr(GHashTable) visits = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) uses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(ValueRecord));
    g_autoptr(GChecksum) content = g_checksum_new(G_CHECKSUM_SHA256);
    Builder builder = {
        .file = file,
        .run = run,
        .visits = visits,
        .uses = uses,
        .samples = samples,
        .content = content,
    };
    return build(&builder, error) ? g_steal_pointer(&run) : NULL;
}
