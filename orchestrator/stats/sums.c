#include "stats/sums.h"

#include "stats/comparison.h"

#include <math.h>

/* Welford's running mean and sum of squares. */
typedef struct {
    int count;
    double mean;
    double squares;
} Moments;

typedef struct {
    Moments own;    /* of the rounds' logarithms */
    Moments paired; /* of their differences from the baseline's */
} CellSums;

struct Sums {
    GHashTable *workloads; /* name -> (metric and unit -> CellSums, by configuration) */
    guint configurations;
    guint baseline;
};

Sums *sums_new(void)
{
    Sums *sums = g_new0(Sums, 1);
    sums->workloads =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    return sums;
}

void sums_free(Sums *sums)
{
    if (sums)
        g_hash_table_unref(sums->workloads);
    g_free(sums);
}

static void add_rounds(Moments *moments, const GArray *rounds)
{
    for (guint i = 0; i < rounds->len; i++) {
        double value = g_array_index(rounds, RoundLog, i).log;
        double step = value - moments->mean;
        moments->mean += step / ++moments->count;
        moments->squares += step * (value - moments->mean);
    }
}

static CellSums *cells_of(Sums *sums, const Series *series)
{
    GHashTable *metrics = g_hash_table_lookup(sums->workloads, series->workload);
    if (!metrics) {
        metrics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(sums->workloads, g_strdup(series->workload), metrics);
    }
    g_autofree char *key = g_strjoin("\n", series->metric, series->unit, NULL);
    CellSums *cells = g_hash_table_lookup(metrics, key);
    if (!cells) {
        cells = g_new0(CellSums, sums->configurations);
        g_hash_table_insert(metrics, g_steal_pointer(&key), cells);
    }
    return cells;
}

static void add_series(Sums *sums, const Series *series)
{
    CellSums *cells = cells_of(sums, series);
    for (guint i = 0; i < MIN(series->cell_count, sums->configurations); i++) {
        g_autoptr(GArray) pairs =
            pair_rounds(&series->cells[i], &series->cells[sums->baseline], series->better);
        add_rounds(&cells[i].own, series->cells[i].rounds);
        add_rounds(&cells[i].paired, pairs);
    }
}

void sums_add(Sums *sums, const RunData *rounds)
{
    if (sums->configurations == 0 && rounds->configurations->len > 0) {
        sums->configurations = rounds->configurations->len;
        sums->baseline = comparison_default_baseline(rounds)->position;
    }
    for (guint i = 0; i < rounds->workloads->len; i++) {
        g_autoptr(GPtrArray) collection = series_collect(rounds, rounds->workloads->pdata[i]);
        for (guint j = 0; j < collection->len; j++)
            add_series(sums, collection->pdata[j]);
    }
}

static void include(Certainty *least, const Moments *moments)
{
    /* More rounds would not undo what rounding hides, so that plays no part here. */
    Estimate estimate = estimate_from_spread(moments->mean, moments->squares, moments->count, 0);
    least->width =
        fmax(least->width, isnan(estimate.high) ? INFINITY : estimate.high / estimate.ratio - 1);
    least->rounds = MIN(least->rounds, estimate.rounds);
}

/*
 * A column that no longer runs cannot get any more certain, so it does not count. With nothing to
 * compare, it is the value itself that must be known.
 */
static void include_metric(Certainty *least, const Sums *sums, const CellSums *cells,
                           const bool *runs_in)
{
    const Moments *base = &cells[sums->baseline].own;
    bool has_base = runs_in[sums->baseline] && base->count > 0;
    bool compared = false;
    for (guint i = 0; i < sums->configurations; i++) {
        /* Some metrics are not there in every place. */
        if (i == sums->baseline || !runs_in[i] || cells[i].own.count == 0)
            continue;
        compared = true;
        include(least, has_base ? &cells[i].paired : &cells[i].own);
    }
    if (!compared && has_base)
        include(least, base);
}

Certainty sums_certainty(const Sums *sums, const char *workload, const bool *runs_in)
{
    GHashTable *metrics = g_hash_table_lookup(sums->workloads, workload);
    Certainty least = { 0, INT_MAX };
    g_autoptr(GList) all = metrics ? g_hash_table_get_values(metrics) : NULL;
    for (const GList *cells = all; cells; cells = cells->next)
        include_metric(&least, sums, cells->data, runs_in);
    return least.rounds == INT_MAX ? (Certainty){ INFINITY, 0 } : least;
}
