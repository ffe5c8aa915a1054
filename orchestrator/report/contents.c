/* Checks a report's options against a run, and gathers what the report says, whatever its format.
 */
#include "report/contents.h"

#include "report/differences.h"
#include "report/exercise.h"

#include <fnmatch.h>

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

bool report_check_options(const RunData *run, const ReportOptions *options, GError **error)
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
    if (!report_check_options(run, options, error))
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

const ReportColumn *report_column_of(const Report *report, const RunConfiguration *configuration)
{
    for_each_struct(const ReportColumn, column, report->columns)
        if (column->configuration == configuration)
            return column;
    return NULL;
}
