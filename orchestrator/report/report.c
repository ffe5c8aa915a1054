/*
 * From runs to a document: checks the options against each run, gathers what its report says into
 * a Report, and hands that to a format. All options are checked before anything is written, so a
 * refused report leaves no part of itself behind.
 */
#include "report/contents.h"

#include "report/differences.h"
#include "report/exercise.h"

#include <fnmatch.h>

typedef struct {
    const char *name;
    void (*write)(const Report *report, GString *out);
    /* These three stand around and between the reports of several runs. */
    const char *opening;
    const char *separator; /* NULL: a file of this format holds one run */
    const char *closing;
    /* In place of all those, for a format that sets the runs against each other. */
    void (*write_all)(const GPtrArray *reports, GString *out);
    /* Before the reports of a fleet's hosts. May be NULL. */
    void (*write_fleet)(const GPtrArray *reports, GString *out);
    void (*write_check)(const History *history, GString *out);
} Format;

/* The first is the default. */
static const Format formats[] = {
    { "text", report_text, "", "\n", "", .write_fleet = report_text_fleet,
      .write_check = report_text_check },
    { "json", report_json, "[\n", ",\n", "]\n", .write_check = report_json_check },
    { "csv", report_csv, "", "", .closing = "" },
    { "html", .write_all = report_html },
    { "junit", .write_check = report_xml_junit },
    { "markdown", report_markdown, "", "\n", "", .write_fleet = report_markdown_fleet,
      .write_check = report_markdown_check },
    { "benchstat", report_benchstat, "", "\n", .closing = "" },
    { "pts", .write = report_xml_pts },
};

static const Format *find_format(const char *name, bool is_for_check, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for_each_row(format, formats) {
        if (is_for_check ? !format->write_check : !format->write && !format->write_all)
            continue;
        if (!name || g_ascii_strcasecmp(name, format->name) == 0)
            return format;
        text_append_item(known, ", ", "%s", format->name);
    }
    g_autofree char *printable = text_printable(name, -1);
    return null_after(
        refuse(error, "unknown format '%s'; expected one of: %s", printable, known->str));
}

bool report_validate_format(const char *format, GError **error)
{
    return find_format(format, false, error) != NULL;
}

bool report_validate_check_format(const char *format, GError **error)
{
    return find_format(format, true, error) != NULL;
}

static bool is_given(const char *const *list)
{
    return list && list[0];
}

static bool matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

/* Takes `way_out`. */
static bool refuse_unknown(const char *what, const char *name, char *way_out, GError **error)
{
    g_autofree char *message =
        g_strdup_printf("the run has no %s '%s'; %s", what, name, text_or(way_out, "it has none"));
    g_autofree char *printable = g_strdelimit(text_printable(message, -1), "\n", ' ');
    g_free(way_out);
    return refuse(error, "%s", printable);
}

static bool check_configuration(const RunData *run, const char *name, GError **error)
{
    if (run_data_configuration(run, name))
        return true;
    /* An import's configurations are listed nowhere else, and their names may hold commas. */
    GPtrArray *names = texts_new();
    for_each(const RunConfiguration, configuration, run->configurations)
        texts_add(names, "%s", configuration->record.name);
    g_auto(GStrv) known = texts_end(names);
    const char *nearest = text_nearest(name, TEXTS(known));
    g_autofree char *guess = nearest ? g_strdup_printf("did you mean '%s'? It", nearest) : NULL;
    g_autofree char *all = g_strjoinv("', '", known);
    char *way_out = *known ? g_strdup_printf("%s has '%s'", text_or(guess, "it"), all) : NULL;
    return refuse_unknown("configuration", name, way_out, error);
}

static bool check_glob(const RunData *run, const char *glob, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for_each(const RunWorkload, workload, run->workloads) {
        if (matches(glob, workload->name))
            return true;
        g_ptr_array_add(known, (char *)workload->name);
    }
    g_ptr_array_add(known, NULL);
    char *way_out = known->len > 1 ? text_suggest(glob, TEXTS(known->pdata)) : NULL;
    return refuse_unknown("workload", glob, way_out, error);
}

/* A name chooses both sides of a pair, whether it is given with its side or without. */
static bool names_pair(const Pair *pair, const RunConfiguration *configuration, const char *name)
{
    for (PairSide side = 0; side < PAIR_SIDES; side++) {
        const RunConfiguration *joined = pair_on_side(pair, configuration, side);
        if (g_str_equal(name, joined->record.name) ||
            g_str_equal(name, pair_original(pair, joined)->record.name))
            return true;
    }
    return false;
}

static bool check_pair_configuration(const Pair *pair, const char *name, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for_each(const RunConfiguration, configuration, pair->joined->configurations) {
        if (names_pair(pair, configuration, name))
            return true;
        if (pair_side_of(configuration) == PAIR_A)
            text_append_item(known, ", ", "'%s'", pair_original(pair, configuration)->record.name);
    }
    return refuse(error, "the runs do not both have a configuration '%s'; they share %s", name,
                  known->str);
}

static bool check_options(const RunData *run, const ReportOptions *options, GError **error)
{
    if (options->baseline && !check_configuration(run, options->baseline, error))
        return fail_prefix(error, "unknown baseline");
    for_each_text(name, options->configurations)
        if (options->pair ? !check_pair_configuration(options->pair, name, error)
                          : !check_configuration(run, name, error))
            return false;
    for_each_text(glob, options->workload_globs)
        if (!check_glob(run, glob, error))
            return options->pair &&
                   fail_prefix(error,
                               "only workloads that both runs have and define alike are compared");
    return true;
}

static bool wants_workload(const ReportOptions *options, const char *name)
{
    for_each_text(glob, options->workload_globs)
        if (matches(glob, name))
            return true;
    return !is_given(options->workload_globs);
}

static bool wants_configuration(const ReportOptions *options, const RunConfiguration *configuration)
{
    for_each_text(name, options->configurations)
        if (options->pair ? names_pair(options->pair, configuration, name)
                          : g_str_equal(name, configuration->record.name))
            return true;
    return !is_given(options->configurations);
}

/* The baseline is always there, since every ratio needs it. */
static Comparison *compare(const RunData *run, const ReportOptions *options)
{
    const RunConfiguration *baseline = options->baseline
                                           ? run_data_configuration(run, options->baseline)
                                           : comparison_default_baseline(run);
    g_autoptr(GPtrArray) configurations = g_ptr_array_new();
    for_each(RunConfiguration, configuration, run->configurations)
        if ((configuration == baseline && !options->pair) ||
            wants_configuration(options, configuration))
            g_ptr_array_add(configurations, configuration);
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    for_each(RunWorkload, workload, run->workloads)
        if (wants_workload(options, workload->name))
            g_ptr_array_add(workloads, workload);
    if (options->pair)
        return comparison_of_pair(options->pair, configurations, workloads);
    return comparison_new(run, baseline, configurations, workloads);
}

static void add_visit(Report *report, RunVisit *visit, const ReportOptions *options)
{
    if (!g_ptr_array_find(report->comparison->configurations, visit->configuration, NULL))
        return;
    const VisitOutcome *outcome = &visit->outcome;
    if (outcome->status == SAMPLE_VOID || outcome->status == SAMPLE_FAILED) {
        g_ptr_array_add(report->uncounted_visits, visit);
        if (!visit_was_cut_short(visit))
            g_ptr_array_add(report->void_visits, visit);
    }
    if (outcome->status == SAMPLE_OK && outcome->reason)
        g_ptr_array_add(report->disturbed_visits, visit);

    for_each(RunExecution, execution, visit->executions) {
        if (!wants_workload(options, execution->invocation->workload))
            continue;
        g_ptr_array_add(report->executions, execution);
        if (execution->status == SAMPLE_FAILED)
            g_ptr_array_add(report->failures, execution);
        if (outcome->status == SAMPLE_OK && execution->invocation->disturbance)
            g_ptr_array_add(report->disturbed_samples, execution);
    }
}

static guint hash_failure(gconstpointer data)
{
    const RunExecution *execution = data;
    const RunInvocation *invocation = execution->invocation;
    return g_str_hash(invocation->workload) + 31 * execution->visit->configuration->position +
           g_str_hash(text_or(invocation->failure, ""));
}

static gboolean fail_alike(gconstpointer one, gconstpointer other)
{
    const RunExecution *first = one;
    const RunExecution *second = other;
    return first->visit->configuration == second->visit->configuration &&
           g_str_equal(first->invocation->workload, second->invocation->workload) &&
           g_strcmp0(first->invocation->failure, second->invocation->failure) == 0 &&
           g_strcmp0(first->invocation->ending, second->invocation->ending) == 0;
}

Report *report_new(const RunData *run, const ReportOptions *options, GError **error)
{
    if (!check_options(run, options, error))
        return NULL;
    Comparison *comparison = compare(run, options);
    Report *report = g_new(Report, 1);
    *report = (Report){
        .run = run,
        .colour = options->colour,
        .drain = options->drain,
        .comparison = comparison,
        .columns = g_array_new(false, false, sizeof(ReportColumn)),
        .executions = g_ptr_array_new(),
        .failures = g_ptr_array_new(),
        .failure_groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .uncounted_visits = g_ptr_array_new(),
        .void_visits = g_ptr_array_new(),
        .disturbed_visits = g_ptr_array_new(),
        .disturbed_samples = g_ptr_array_new(),
        .caveats = texts_new(),
        .warnings = texts_new(),
    };
    for_each(const RunConfiguration, configuration, comparison->configurations) {
        const ReportColumn column = { configuration,
                                      differences_load_state(run, configuration->position),
                                      g_array_new(false, false, sizeof(Unexercised)), texts_new() };
        g_array_append_val(report->columns, column);
    }
    /* Two runs differ in more than their mitigations, so any workload may show a difference. */
    if (!options->pair)
        exercise_judge(report);
    for_each(RunVisit, visit, run->visits)
        add_visit(report, visit, options);

    g_autoptr(GHashTable) by_failure = g_hash_table_new(hash_failure, fail_alike);
    for_each(RunExecution, execution, report->failures) {
        GPtrArray *group = g_hash_table_lookup(by_failure, execution);
        if (!group) {
            g_ptr_array_add(report->failure_groups, group = g_ptr_array_new());
            g_hash_table_insert(by_failure, execution, group);
        }
        g_ptr_array_add(group, execution);
    }
    warnings_add(report);
    return report;
}

void report_free(Report *report)
{
    if (!report)
        return;
    history_free(report->history);
    comparison_free(report->comparison);
    for_each_struct(ReportColumn, column, report->columns) {
        visit_state_free(column->state);
        g_array_unref(column->unexercised);
        g_ptr_array_unref(column->unknown_workloads);
    }
    g_array_unref(report->columns);
    g_ptr_array_unref(report->executions);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->failure_groups);
    g_ptr_array_unref(report->uncounted_visits);
    g_ptr_array_unref(report->void_visits);
    g_ptr_array_unref(report->disturbed_visits);
    g_ptr_array_unref(report->disturbed_samples);
    g_ptr_array_unref(report->caveats);
    g_ptr_array_unref(report->warnings);
    g_free(report);
}

static void add_earlier(const RunData *earlier, gpointer data)
{
    Report *report = data;
    if (!report->history)
        report->history = history_of_comparison(report->run, report->comparison);
    history_add(report->history, earlier);
}

static int compare_starts(gconstpointer first, gconstpointer second)
{
    return run_data_compare_starts(&(*(const Report *const *)first)->run,
                                   &(*(const Report *const *)second)->run);
}

/*
 * Sorts the reports, oldest first. Only the latest of each study on each host gets a history: from
 * `store`, or where that is NULL from the other reports.
 */
static bool add_histories(GPtrArray *reports, Store *store, GError **error)
{
    g_ptr_array_sort(reports, compare_starts);
    for (guint i = reports->len; i-- > 0;) {
        Report *report = reports->pdata[i];
        if (report->has_successor)
            continue;
        if (store && !store_read_history(store, report->run, add_earlier, report, error))
            return false;
        for (guint j = 0; !store && j < i; j++) {
            Report *earlier = reports->pdata[j];
            if (!run_data_share_history(&report->run->record, &earlier->run->record))
                continue;
            earlier->has_successor = true;
            if (run_data_reached_end(earlier->run))
                add_earlier(earlier->run, report);
        }
        if (report->history)
            history_add(report->history, report->run);
    }
    return true;
}

/* Whether there are several runs, and each is of another host. */
static bool is_fleet(const RunData *const *runs, guint count)
{
    for (guint i = 0; i < count; i++) {
        const RunRecord *record = &runs[i]->record;
        if (!record->host_name)
            return false;
        for (guint j = 0; j < i; j++)
            if (g_str_equal(record->host_name, runs[j]->record.host_name) &&
                g_strcmp0(record->host_uuid, runs[j]->record.host_uuid) == 0)
                return false;
    }
    return count > 1;
}

/* The options must have been checked. */
static GPtrArray *make_reports(const RunData *const *runs, guint count,
                               const ReportOptions *options)
{
    GPtrArray *reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(reports, report_new(runs[i], options, NULL));
    return reports;
}

GString *report_render(const RunData *const *runs, guint count, const ReportOptions *options,
                       GError **error)
{
    const Format *format = find_format(options->format, false, error);
    if (!format)
        return NULL;
    if (count > 1 && format->write && !format->separator)
        return null_after(refuse(
            error,
            "the format %s holds one run, not %u; import them, and report each by its number",
            format->name, count));
    for (guint i = 0; i < count; i++)
        if (!check_options(runs[i], options, error))
            return NULL;

    g_autoptr(GString) out = g_string_new(count > 1 ? format->opening : "");
    if (format->write_all) {
        g_autoptr(GPtrArray) reports = make_reports(runs, count, options);
        if (!add_histories(reports, options->store, error))
            return NULL;
        format->write_all(reports, out);
        return g_steal_pointer(&out);
    }
    if (format->write_fleet && is_fleet(runs, count)) {
        g_autoptr(GPtrArray) reports = make_reports(runs, count, options);
        format->write_fleet(reports, out);
    }
    g_autoptr(GPtrArray) counter_names = run_data_list_counters(runs, count);
    for (guint i = 0; i < count; i++) {
        g_autoptr(Report) report = report_new(runs[i], options, NULL);
        report->counter_names = counter_names;
        format->write(report, out);
        if (count > 1)
            g_string_append(out, i + 1 < count ? format->separator : format->closing);
    }
    return g_steal_pointer(&out);
}

GString *report_render_check(const History *history, const char *format, GError **error)
{
    const Format *found = find_format(format, true, error);
    if (!found)
        return NULL;
    GString *out = g_string_new(NULL);
    found->write_check(history, out);
    return out;
}
