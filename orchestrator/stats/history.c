#include "stats/history.h"

#include <math.h>

/* The `last_mark` of a known figure that the run has. */
#define IS_PRESENT G_MAXUINT

static Watched *watched_at(const History *history, guint index)
{
    return &g_array_index(history->watched, Watched, index);
}

static void watch(History *history, const Series *series, const RunConfiguration *configuration,
                  bool is_cost)
{
    const Comparison *comparison = history->comparison;
    if (!isfinite(series_read_figure(series, configuration, is_cost ? comparison->baseline : NULL)))
        return;
    const Watched watched = {
        .series = series,
        .configuration = configuration,
        .is_cost = is_cost,
        .nights = nights_new((NightRules){ is_cost, .least_drift = comparison->margin / 2 }),
        .points = g_array_new(false, false, sizeof(double)),
    };
    g_array_append_val(history->watched, watched);
}

static guint hash_figure(gconstpointer data)
{
    const Vanished *value = data;
    return (g_str_hash(value->workload) * 31 + g_str_hash(value->metric)) * 31 +
           g_str_hash(value->configuration);
}

static gboolean are_one_figure(gconstpointer first, gconstpointer second)
{
    const Vanished *one = first;
    const Vanished *other = second;
    return g_str_equal(one->workload, other->workload) && g_str_equal(one->metric, other->metric) &&
           g_str_equal(one->configuration, other->configuration) &&
           g_str_equal(one->unit, other->unit) && one->better == other->better &&
           one->is_cost == other->is_cost;
}

/* `figure.last_mark` is its run's, or IS_PRESENT for the run that is checked. */
static void note_figure(History *history, Vanished figure)
{
    Vanished *known = g_hash_table_lookup(history->known, &figure);
    if (known) {
        known->last_mark = MAX(known->last_mark, figure.last_mark);
        return;
    }
    const char **names[] = { &figure.workload, &figure.metric, &figure.unit,
                             &figure.configuration };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        *names[i] = g_string_chunk_insert_const(history->marks.texts, *names[i]);
    known = g_memdup2(&figure, sizeof figure);
    g_hash_table_add(history->known, known);
    if (figure.last_mark != IS_PRESENT)
        g_ptr_array_add(history->vanished, known);
}

static Vanished name_figure(const Series *series, const RunConfiguration *configuration,
                            bool is_cost, guint mark)
{
    return (Vanished){ series->workload,           series->metric, series->unit, series->better,
                       configuration->record.name, is_cost,        mark };
}

static bool is_present(const History *history, Vanished figure)
{
    const Vanished *known = g_hash_table_lookup(history->known, &figure);
    return known && known->last_mark == IS_PRESENT;
}

static const RunConfiguration *find_baseline(const History *history, const RunData *run)
{
    const RunConfiguration *baseline = history->comparison->baseline;
    return baseline ? run_data_configuration(run, baseline->record.name) : NULL;
}

static void note_figures(History *history, const RunData *run, const Series *series, guint mark)
{
    for (guint i = 0; i < series->cell_count; i++)
        if (series->cells[i].samples > 0)
            note_figure(history, name_figure(series, run->configurations->pdata[i], false, mark));
    const RunConfiguration *baseline = find_baseline(history, run);
    if (!baseline || !is_present(history, name_figure(series, baseline, false, mark)))
        return;
    for (guint i = 0; i < series->cell_count; i++) {
        const RunConfiguration *own = run->configurations->pdata[i];
        const Vanished cost = name_figure(series, own, true, mark);
        if (own != baseline && !is_present(history, cost) &&
            is_present(history, name_figure(series, own, false, mark)) &&
            isfinite(series_read_figure(series, own, baseline)))
            note_figure(history, cost);
    }
}

static void forget_vanished_before(History *history, guint mark)
{
    guint kept = 0;
    for (guint i = 0; i < history->vanished->len; i++) {
        Vanished *value = history->vanished->pdata[i];
        if (value->last_mark == mark)
            history->vanished->pdata[kept++] = value;
        else
            g_hash_table_remove(history->known, value);
    }
    g_ptr_array_set_size(history->vanished, (int)kept);
}

static void watch_comparison(History *history)
{
    const Comparison *comparison = history->comparison;
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = &g_array_index(comparison->results, ComparedResult, i);
        for (guint j = 0; j < result->values->len; j++) {
            const RunConfiguration *own =
                g_array_index(result->values, ComparedValue, j).configuration;
            watch(history, result->series, own, false);
            if (own != comparison->baseline)
                watch(history, result->series, own, true);
        }
    }
    for (guint i = 0; i < history->watched->len; i++)
        watched_at(history, i)->nights.rules.figures = history->watched->len;
}

History *history_of_comparison(const RunData *run, const Comparison *comparison)
{
    History *history = g_new(History, 1);
    *history = (History){
        .run = run,
        .comparison = comparison,
        .watched = g_array_new(false, false, sizeof(Watched)),
        .marks = run_marks_new(),
        .vanished = g_ptr_array_new(),
        .known = g_hash_table_new_full(hash_figure, are_one_figure, g_free, NULL),
    };
    g_array_set_clear_func(history->watched, (GDestroyNotify)watched_clear);
    watch_comparison(history);
    /* What the comparison leaves out has not vanished, so this asks the whole run. */
    for (guint i = 0; i < run->workloads->len; i++) {
        g_autoptr(GPtrArray) collection = series_collect(run, run->workloads->pdata[i]);
        for (guint j = 0; j < collection->len; j++)
            note_figures(history, run, collection->pdata[j], IS_PRESENT);
    }
    return history;
}

History *history_new(const RunData *run)
{
    Comparison *comparison =
        comparison_new(run, comparison_default_baseline(run), run->configurations, run->workloads);
    History *history = history_of_comparison(run, comparison);
    history->own_comparison = comparison;
    return history;
}

void history_free(History *history)
{
    if (!history)
        return;
    comparison_free(history->own_comparison);
    g_array_unref(history->watched);
    g_ptr_array_unref(history->vanished);
    g_hash_table_unref(history->known);
    run_marks_clear(&history->marks);
    g_free(history);
}

/* An import knows its host only by name. */
bool history_matches(const RunRecord *run, const RunRecord *other)
{
    bool is_same_host = run->host_uuid && other->host_uuid
                            ? g_str_equal(run->host_uuid, other->host_uuid)
                            : g_strcmp0(run->host_name, other->host_name) == 0;
    return is_same_host && g_strcmp0(run->study, other->study) == 0 &&
           run->emulated == other->emulated;
}

/* How an earlier run's result stands to the one that is watched. */
typedef enum {
    KINSHIP_SAME,
    KINSHIP_OTHER_VERSION, /* which moves the values, but moves all configurations alike */
    KINSHIP_OTHER_DEFINITION,
} Kinship;

/* A file that is copied in is the thing under test, and the version may well be that file's. */
static Kinship find_kinship(const History *history, const Series *wanted, const RunData *run,
                            const Series *series)
{
    /* An import has no definition. */
    if (!series->definition || !wanted->definition ||
        g_str_equal(series->definition, wanted->definition))
        return g_strcmp0(series->version, wanted->version) == 0 ? KINSHIP_SAME
                                                                : KINSHIP_OTHER_VERSION;
    const char *then = run_spec_workload(run->spec, series->workload)->lineage;
    const char *now = run_spec_workload(history->run->spec, series->workload)->lineage;
    return then && g_strcmp0(then, now) == 0 ? KINSHIP_SAME : KINSHIP_OTHER_DEFINITION;
}

/*
 * Runs keep their metrics in much the same order, so the search begins where the last one ended.
 * Only an import can have two versions of one result, and there they are two results.
 */
static const Series *find_same(const GPtrArray *collection, const Series *wanted, guint *at)
{
    for (guint i = 0; collection && i < collection->len; i++, ++*at) {
        const Series *series = collection->pdata[ *at %= collection->len];
        if (g_str_equal(series->metric, wanted->metric) &&
            g_str_equal(series->unit, wanted->unit) && series->better == wanted->better &&
            (g_strcmp0(series->version, wanted->version) == 0 ||
             (!series->has_namesake && !wanted->has_namesake)))
            return series;
    }
    return NULL;
}

static double read_night(const History *history, const Watched *watched, const RunData *run,
                         const Series *series)
{
    const RunConfiguration *own = run_data_configuration(run, watched->configuration->record.name);
    const RunConfiguration *baseline = find_baseline(history, run);
    if (!series || !own || (watched->is_cost && !baseline))
        return NAN;
    return series_read_figure(series, own, watched->is_cost ? baseline : NULL);
}

static void add_night(const History *history, Watched *watched, const RunData *run,
                      const Series *series)
{
    double value = read_night(history, watched, run, series);
    Kinship kinship = isfinite(value) ? find_kinship(history, watched->series, run, series)
                                      : KINSHIP_OTHER_DEFINITION;
    const double point = kinship == KINSHIP_OTHER_DEFINITION ? NAN : value;
    g_array_append_val(watched->points, point);
    if (kinship == KINSHIP_SAME || (kinship == KINSHIP_OTHER_VERSION && watched->is_cost)) {
        watched_judge_night(watched, series, run->is_accepted);
        watched->earlier += run != history->run;
    } else if (isfinite(value)) {
        watched_add_former_night(watched, series, value, run->is_accepted);
    }
}

static bool has_baseline_sample(const History *history, const RunData *run)
{
    const char *name = history->run->record.baseline;
    const RunConfiguration *baseline =
        name ? run_data_configuration(run, name) : find_baseline(history, run);
    return baseline && run_data_has_sample(run, baseline->position);
}

void history_add(History *history, const RunData *run)
{
    guint mark = history->marks.list->len;
    run_marks_add(&history->marks, run);
    g_autoptr(GHashTable) collections =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < run->workloads->len; i++) {
        const RunWorkload *workload = run->workloads->pdata[i];
        GPtrArray *collection = series_collect(run, workload);
        g_hash_table_insert(collections, (char *)workload->name, collection);
        for (guint j = 0; j < collection->len; j++)
            note_figures(history, run, collection->pdata[j], mark);
        if (collection->len > 0)
            run_marks_note_version(&history->marks, collection->pdata[0]);
    }
    if (run->is_accepted)
        forget_vanished_before(history, mark);
    if (run->is_accepted || history->may_lack_baseline)
        history->may_lack_baseline = !has_baseline_sample(history, run);
    for (guint i = 0, at = 0; i < history->watched->len; i++) {
        Watched *watched = watched_at(history, i);
        const GPtrArray *collection = g_hash_table_lookup(collections, watched->series->workload);
        add_night(history, watched, run, find_same(collection, watched->series, &at));
    }
}

guint history_count(const History *history, Trend trend)
{
    guint count = 0;
    for (guint i = 0; i < history->watched->len; i++)
        count += watched_at(history, i)->nights.trend == trend;
    return count;
}

const RunMark *history_mark(const History *history, guint index)
{
    return &g_array_index(history->marks.list, RunMark, index);
}

const char *history_empty_baseline(const History *history)
{
    const RunData *run = history->run;
    const RunConfiguration *baseline = history->comparison->baseline;
    if (history->may_lack_baseline)
        return NULL;
    /* An import may name a baseline that none of its rows has. */
    if (run->record.baseline && !run_data_configuration(run, run->record.baseline))
        return run->record.baseline;
    return baseline && !comparison_overall(history->comparison, baseline) ? baseline->record.name
                                                                          : NULL;
}

Movement history_movement(const History *history, const Watched *cost)
{
    Movement movement = { NAN, NAN };
    guint began = (guint)cost->nights.began;
    for (guint i = 0; i < history->watched->len; i++) {
        const Watched *value = watched_at(history, i);
        if (value->series != cost->series || value->is_cost)
            continue;
        double change =
            exp(watched_median(value, began, value->points->len) - watched_median(value, 0, began));
        if (value->configuration == cost->configuration)
            movement.own = change;
        else if (value->configuration == history->comparison->baseline)
            movement.baseline = change;
    }
    return movement;
}
