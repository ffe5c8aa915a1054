/*
 * The nightly gate, for a whole run. It watches two figures of each result in each configuration:
 * the value, and the cost against the baseline. Earlier runs are replayed one at a time, oldest
 * first, so no verdict is stored and only one run is in memory; nights.c judges each figure. The
 * history also notes what changed from each run to the next, and which figures have vanished.
 */
#include "stats/history.h"

#include "base/base.h"

#include <math.h>

/* The `last_mark` of a known figure that the run has. */
#define IS_PRESENT G_MAXUINT
#define HASH_SHOWN 12

static char *keep(RunMarks *marks, const char *text)
{
    return text ? g_string_chunk_insert_const(marks->texts, text) : NULL;
}

G_GNUC_PRINTF(3, 4)
static void add_change(RunMarks *marks, const char *workload, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    RunMark *mark = &g_array_index(marks->list, RunMark, marks->list->len - 1);
    const RunChange change = { keep(marks, workload), keep(marks, text) };
    g_array_append_val(mark->changes, change);
}

/* What only one of the two runs recorded is no change. */
static bool has_changed(const char *before, const char *now)
{
    return before && now && !g_str_equal(before, now);
}

static void compare_version(RunMarks *marks, const char *name, const char *before, const char *now)
{
    if (has_changed(before, now))
        add_change(marks, NULL, "%s from %s to %s", name, before, now);
}

/* A guest's scratch disk had no I/O thread before runs recorded them. NULL without a guest. */
static const char *find_io_threads(const RunSpec *spec)
{
    for (guint i = 0; i < spec->configuration_count; i++) {
        const ConfigurationSpec *each = &spec->configurations[i];
        if (g_strcmp0(each->place, place_names[PLACE_GUEST]) == 0)
            return text_or(text_map_get(each->devices, "io_threads"), "0");
    }
    return NULL;
}

static void compare_with_last(RunMarks *marks, const RunData *run, const char *image)
{
    const RunSpec *last = marks->last_spec;
    const RunSpec *spec = run->spec;
    text_map_foreach(name, version, spec->software.all)
        compare_version(marks, name, text_map_get(last->software.all, name), version);
    compare_version(marks, "image", marks->last_image, image);
    compare_version(marks, "command line", last->host.command_line, spec->host.command_line);
    compare_version(marks, "io-threads", find_io_threads(last), find_io_threads(spec));
    const char *each = guest_boots_names[GUEST_BOOTS_EACH];
    compare_version(marks, "guest-boots", text_or(last->options.guest_boots, each),
                    text_or(spec->options.guest_boots, each));
    if (has_changed(last->source, spec->source)) {
        int line = 1;
        for (size_t i = 0; last->source[i] == spec->source[i]; i++)
            line += spec->source[i] == '\n';
        add_change(marks, NULL, "the study, first in line %d", line);
    }
    for_each(const RunWorkload, workload, run->workloads) {
        const TextMap files = run_spec_workload(spec, workload->name)->copied;
        text_map_foreach(name, hash, files) {
            const char *before =
                text_map_get(run_spec_workload(last, workload->name)->copied, name);
            if (has_changed(before, hash))
                add_change(marks, workload->name, "the file %s from SHA-256 %.*s to %.*s", name,
                           HASH_SHOWN, before, HASH_SHOWN, hash);
        }
    }
}

/* Adds the run's mark, with what it changed since the run before. */
static void add_mark(RunMarks *marks, const RunData *run)
{
    const RunMark mark = { run->number, keep(marks, run_data_id(run)),
                           keep(marks, run->record.started),
                           g_array_new(false, false, sizeof(RunChange)) };
    g_array_append_val(marks->list, mark);
    g_autofree char *image = g_strndup(run->record.image_hash, HASH_SHOWN);
    if (marks->last_spec)
        compare_with_last(marks, run, image);
    run_spec_unref(marks->last_spec);
    marks->last_spec = run_spec_ref(run->spec);
    marks->last_image = keep(marks, image);
}

/* Notes the version of a workload of the run that was added last. */
static void note_version(RunMarks *marks, const Series *series)
{
    const char *earlier = g_hash_table_lookup(marks->last_versions, series->workload);
    if (!series->version || series->has_namesake || g_strcmp0(earlier, series->version) == 0)
        return;
    if (earlier)
        add_change(marks, series->workload, "%s from version %s to %s", series->workload, earlier,
                   series->version);
    g_hash_table_insert(marks->last_versions, keep(marks, series->workload),
                        keep(marks, series->version));
}

GStrv history_mark_changes(const RunMark *mark, const char *workload)
{
    GPtrArray *texts = g_ptr_array_new();
    for_each_struct(const RunChange, change, mark->changes)
        if (!change->workload || g_strcmp0(change->workload, workload) == 0)
            g_ptr_array_add(texts, g_strdup(change->text));
    return texts_end(texts);
}

static void watch(History *history, const Series *series, const RunConfiguration *configuration,
                  bool is_cost)
{
    const Comparison *comparison = history->comparison;
    /* A metric that may be zero would have a ratio only on some nights. */
    if (series->may_be_zero && is_cost)
        return;
    const RunConfiguration *baseline = is_cost ? comparison->baseline : NULL;
    if (!series->may_be_zero && !isfinite(watched_read_figure(series, configuration, baseline)))
        return;
    const Watched watched = {
        .series = series,
        .configuration = configuration,
        .is_cost = is_cost,
        .nights = nights_new((NightRules){ is_cost, .least_drift = comparison->margin / 2 }),
        .steps = g_array_new(false, false, sizeof(LevelStep)),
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
    figure.workload = keep(&history->marks, figure.workload);
    figure.metric = keep(&history->marks, figure.metric);
    figure.unit = keep(&history->marks, figure.unit);
    figure.configuration = keep(&history->marks, figure.configuration);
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
        if (own == baseline || is_present(history, cost) ||
            !is_present(history, name_figure(series, own, false, mark)))
            continue;
        /* The cost of a metric that may be zero is not watched, so it cannot vanish either. */
        if (series->may_be_zero ? mark == IS_PRESENT
                                : isfinite(watched_read_figure(series, own, baseline)))
            note_figure(history, cost);
    }
}

/* The comparison has collected the series of its own run already, for the workloads it shows. */
static GPtrArray *collect(const History *history, const RunData *run, const RunWorkload *workload)
{
    GPtrArray *known = g_hash_table_lookup(history->comparison->collections, workload);
    return known ? g_ptr_array_ref(known) : series_collect(run, workload);
}

History *history_of_comparison(const RunData *run, const Comparison *comparison)
{
    History *history = g_new(History, 1);
    *history = (History){
        .run = run,
        .comparison = comparison,
        .watched = g_array_new(false, false, sizeof(Watched)),
        .marks.list = g_array_new(false, false, sizeof(RunMark)),
        .marks.texts = g_string_chunk_new(4096),
        .marks.last_versions = g_hash_table_new(g_str_hash, g_str_equal),
        .vanished = g_ptr_array_new(),
        .known = g_hash_table_new_full(hash_figure, are_one_figure, g_free, NULL),
    };
    g_array_set_clear_func(history->watched, (GDestroyNotify)watched_clear);

    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            watch(history, result->series, value->configuration, false);
            if (value->configuration != comparison->baseline)
                watch(history, result->series, value->configuration, true);
        }
    }
    for_each_struct(Watched, watched, history->watched)
        watched->nights.rules.figures = history->watched->len;

    /* What the comparison leaves out has not vanished, so this asks the whole run. */
    for_each(const RunWorkload, workload, run->workloads) {
        g_autoptr(GPtrArray) collection = collect(history, run, workload);
        for_each(const Series, series, collection)
            note_figures(history, run, series, IS_PRESENT);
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
    for_each_struct(RunMark, mark, history->marks.list)
        g_array_unref(mark->changes);
    g_array_unref(history->marks.list);
    g_hash_table_unref(history->marks.last_versions);
    g_string_chunk_free(history->marks.texts);
    run_spec_unref(history->marks.last_spec);
    g_free(history);
}

/* How an earlier run's result stands to the one that is watched. */
typedef enum {
    LIKENESS_SAME,
    LIKENESS_OTHER_VERSION, /* which moves the values, but moves all configurations alike */
    LIKENESS_OTHER_DEFINITION,
} Likeness;

/* A file that is copied in is the thing under test, and the version may well be that file's. */
static Likeness find_likeness(const History *history, const Series *wanted, const RunData *run,
                              const Series *series)
{
    /* An import has no definition. */
    if (!has_changed(series->definition, wanted->definition))
        return g_strcmp0(series->version, wanted->version) == 0 ? LIKENESS_SAME
                                                                : LIKENESS_OTHER_VERSION;
    const char *then = run_spec_workload(run->spec, series->workload)->lineage;
    const char *now = run_spec_workload(history->run->spec, series->workload)->lineage;
    return then && g_strcmp0(then, now) == 0 ? LIKENESS_SAME : LIKENESS_OTHER_DEFINITION;
}

/*
 * Runs keep their metrics in much the same order, so the search begins where the last one ended.
 * Only an import can have two versions of one result, and there they are two results.
 */
static const Series *find_same(const GPtrArray *collection, const Series *wanted, guint *at)
{
    for (guint i = 0; collection && i < collection->len; i++, ++*at) {
        *at %= collection->len;
        const Series *series = collection->pdata[*at];
        if (g_str_equal(series->metric, wanted->metric) &&
            g_str_equal(series->unit, wanted->unit) && series->better == wanted->better &&
            (g_strcmp0(series->version, wanted->version) == 0 ||
             (!series->has_namesake && !wanted->has_namesake)))
            return series;
    }
    return NULL;
}

static void add_night(const History *history, Watched *watched, const RunData *run,
                      const Series *series)
{
    const RunConfiguration *own = run_data_configuration(run, watched->configuration->record.name);
    const RunConfiguration *baseline = watched->is_cost ? find_baseline(history, run) : NULL;
    bool has_figure = series && own && (baseline || !watched->is_cost);
    double value = has_figure ? watched_read_night(watched, series, own, baseline) : NAN;
    Likeness likeness = isfinite(value) ? find_likeness(history, watched->series, run, series)
                                        : LIKENESS_OTHER_DEFINITION;
    const double point = likeness == LIKENESS_OTHER_DEFINITION ? NAN : value;
    g_array_append_val(watched->points, point);
    if (likeness == LIKENESS_SAME || (likeness == LIKENESS_OTHER_VERSION && watched->is_cost)) {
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
    add_mark(&history->marks, run);
    g_autoptr(GHashTable) collections =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for_each(const RunWorkload, workload, run->workloads) {
        GPtrArray *collection = collect(history, run, workload);
        g_hash_table_insert(collections, (char *)workload->name, collection);
        for_each(const Series, series, collection)
            note_figures(history, run, series, mark);
        if (collection->len > 0)
            note_version(&history->marks, collection->pdata[0]);
    }
    if (run->is_accepted) {
        /* Accepting a run accepts that it lacks what earlier ones had. */
        guint kept = 0;
        for_each(Vanished, value, history->vanished) {
            if (value->last_mark == mark)
                history->vanished->pdata[kept++] = value;
            else
                g_hash_table_remove(history->known, value);
        }
        g_ptr_array_set_size(history->vanished, (int)kept);
    }
    if (run->is_accepted || history->may_lack_baseline)
        history->may_lack_baseline = !has_baseline_sample(history, run);
    guint at = 0;
    for_each_struct(Watched, watched, history->watched) {
        const GPtrArray *collection = g_hash_table_lookup(collections, watched->series->workload);
        add_night(history, watched, run, find_same(collection, watched->series, &at));
    }
}

guint history_count(const History *history, Trend trend)
{
    guint count = 0;
    for_each_struct(const Watched, watched, history->watched)
        count += watched->nights.trend == trend;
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
    if (history->may_lack_baseline || has_baseline_sample(history, run))
        return NULL;
    /* An import may name a baseline that none of its rows has. */
    return run->record.baseline || !baseline ? run->record.baseline : baseline->record.name;
}

Movement history_movement(const History *history, const Watched *cost)
{
    Movement movement = { NAN, NAN };
    guint began = (guint)cost->nights.began;
    for_each_struct(const Watched, value, history->watched) {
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
