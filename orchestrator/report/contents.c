#include "report/contents.h"

#include "base/error.h"
#include "base/text.h"
#include "report/differences.h"

#include <fnmatch.h>
#include <string.h>

#define DRAINED_BYTES 65536

static bool is_given(const char *const *list)
{
    return list && list[0];
}

typedef char *Suggest(const char *name, const char *const *candidates);

/* Those of an import are nowhere else to be seen, and may hold commas. */
static char *list_all(const char *name, const char *const *candidates)
{
    const char *nearest = text_nearest(name, candidates);
    g_autofree char *guess = nearest ? g_strdup_printf("did you mean '%s'? It", nearest) : NULL;
    g_autofree char *all = g_strjoinv("', '", (char **)candidates);
    return g_strdup_printf("%s has '%s'", guess ? guess : "it", all);
}

/* Takes `known`, an array of names. */
static bool refuse_unknown(const char *what, const char *name, GPtrArray *known, Suggest *suggest,
                           GError **error)
{
    g_ptr_array_add(known, NULL);
    g_autofree const char **names = (const char **)g_ptr_array_free(known, false);
    g_autofree char *way_out = !names[0] ? g_strdup("it has none") : suggest(name, names);
    g_autofree char *message = g_strdup_printf("the run has no %s '%s'; %s", what, name, way_out);
    g_autofree char *printable = g_strdelimit(text_printable(message, -1), "\n", ' ');
    return refuse(error, "%s", printable);
}

static bool check_configuration(const RunData *run, const char *name, GError **error)
{
    if (run_data_configuration(run, name))
        return true;
    GPtrArray *known = g_ptr_array_new();
    for (guint i = 0; i < run->configurations->len; i++)
        g_ptr_array_add(known,
                        (char *)((RunConfiguration *)run->configurations->pdata[i])->record.name);
    return refuse_unknown("configuration", name, known, list_all, error);
}

static bool matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool check_glob(const RunData *run, const char *glob, GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (guint i = 0; i < run->workloads->len; i++) {
        const RunWorkload *workload = run->workloads->pdata[i];
        if (matches(glob, workload->name))
            return true;
        g_ptr_array_add(known, (char *)workload->name);
    }
    return refuse_unknown("workload", glob, g_steal_pointer(&known), text_suggest, error);
}

bool report_check_options(const RunData *run, const ReportOptions *options, GError **error)
{
    if (options->baseline && !check_configuration(run, options->baseline, error))
        return fail_prefix(error, "unknown baseline");
    for (const char *const *name = options->configurations; is_given(name); name++)
        if (!check_configuration(run, *name, error))
            return false;
    for (const char *const *glob = options->workload_globs; is_given(glob); glob++)
        if (!check_glob(run, *glob, error))
            return false;
    return true;
}

static bool wants_workload(const ReportOptions *options, const char *name)
{
    for (const char *const *glob = options->workload_globs; is_given(glob); glob++)
        if (matches(*glob, name))
            return true;
    return !is_given(options->workload_globs);
}

/* The baseline is always there, since every ratio needs it. */
static Comparison *compare(const RunData *run, const ReportOptions *options)
{
    const RunConfiguration *baseline = options->baseline
                                           ? run_data_configuration(run, options->baseline)
                                           : comparison_default_baseline(run);
    g_autoptr(GPtrArray) configurations = g_ptr_array_new();
    for (guint i = 0; i < run->configurations->len; i++) {
        RunConfiguration *configuration = run->configurations->pdata[i];
        if (configuration == baseline || !is_given(options->configurations) ||
            g_strv_contains(options->configurations, configuration->record.name))
            g_ptr_array_add(configurations, configuration);
    }
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    for (guint i = 0; i < run->workloads->len; i++) {
        RunWorkload *workload = run->workloads->pdata[i];
        if (wants_workload(options, workload->name))
            g_ptr_array_add(workloads, workload);
    }
    return comparison_new(run, baseline, configurations, workloads);
}

static void add_visit(Report *report, RunVisit *visit, const ReportOptions *options)
{
    if (!g_ptr_array_find(report->comparison->configurations, visit->configuration, NULL))
        return;
    const VisitOutcome *outcome = &visit->outcome;
    if (outcome->status == SAMPLE_VOID || outcome->status == SAMPLE_FAILED)
        g_ptr_array_add(report->void_visits, visit);
    if (outcome->status == SAMPLE_OK && outcome->reason)
        g_ptr_array_add(report->disturbed_visits, visit);

    for (guint i = 0; i < visit->executions->len; i++) {
        RunExecution *execution = visit->executions->pdata[i];
        if (!wants_workload(options, execution->invocation->workload))
            continue;
        g_ptr_array_add(report->executions, execution);
        if (execution->status == SAMPLE_FAILED)
            g_ptr_array_add(report->failures, execution);
        if (outcome->status == SAMPLE_OK && execution->invocation->disturbance)
            g_ptr_array_add(report->disturbed_samples, execution);
    }
}

Report *report_new(const RunData *run, const ReportOptions *options, GError **error)
{
    if (!report_check_options(run, options, error))
        return NULL;
    Report *report = g_new(Report, 1);
    *report = (Report){
        .run = run,
        .colour = options->colour,
        .drain = options->drain,
        .comparison = compare(run, options),
        .states = g_ptr_array_new_with_free_func((GDestroyNotify)visit_state_free),
        .executions = g_ptr_array_new(),
        .failures = g_ptr_array_new(),
        .void_visits = g_ptr_array_new(),
        .disturbed_visits = g_ptr_array_new(),
        .disturbed_samples = g_ptr_array_new(),
        .caveats = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    for_each(const RunConfiguration, configuration, report->comparison->configurations)
        g_ptr_array_add(report->states, differences_load_state(run, configuration->position));
    for (guint i = 0; i < run->visits->len; i++)
        add_visit(report, run->visits->pdata[i], options);
    report_add_warnings(report);
    return report;
}

void report_free(Report *report)
{
    if (!report)
        return;
    history_free(report->history);
    comparison_free(report->comparison);
    g_ptr_array_unref(report->states);
    g_ptr_array_unref(report->executions);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->void_visits);
    g_ptr_array_unref(report->disturbed_visits);
    g_ptr_array_unref(report->disturbed_samples);
    g_ptr_array_unref(report->caveats);
    g_ptr_array_unref(report->warnings);
    g_free(report);
}

void report_drain(const Report *report, GString *out)
{
    if (!report->drain.take || out->len < DRAINED_BYTES)
        return;
    report->drain.take(out, report->drain.context);
    g_string_truncate(out, 0);
}

static guint hash_failure(gconstpointer data)
{
    const RunExecution *execution = data;
    const RunInvocation *invocation = execution->invocation;
    return g_str_hash(invocation->workload) + 31 * execution->visit->configuration->position +
           g_str_hash(invocation->failure ? invocation->failure : "");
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

GPtrArray *report_group_failures(const Report *report)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_failure = g_hash_table_new(hash_failure, fail_alike);
    for (guint i = 0; i < report->failures->len; i++) {
        RunExecution *execution = report->failures->pdata[i];
        GPtrArray *group = g_hash_table_lookup(by_failure, execution);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_hash_table_insert(by_failure, execution, group);
        }
        g_ptr_array_add(group, execution);
    }
    return groups;
}

char *series_title(const Series *series)
{
    const char *version = series->has_namesake && series->version ? series->version : "";
    return g_strconcat(series->workload, *version ? " " : "", version, *series->metric ? ": " : "",
                       series->metric, NULL);
}
