#include "stats/stopping.h"

#include "stats/comparison.h"

static bool is_precise(Estimate estimate, double precision)
{
    return estimate.rounds >= MINIMUM_ROUNDS && estimate.high / estimate.ratio - 1 <= precision;
}

/* With nothing to compare, it is the value itself that must be known. */
static bool series_is_precise(const Series *series, guint baseline, double precision)
{
    const Cell *base = &series->cells[baseline];
    bool compared = false;
    for (guint i = 0; i < series->cell_count; i++) {
        const Cell *cell = &series->cells[i];
        /* Some workloads do not run in every place. */
        if (i == baseline || cell->rounds->len == 0)
            continue;
        compared = true;
        if (!is_precise(base->rounds->len ? estimate_ratio(cell, base, series->better)
                                          : estimate_from_rounds(cell->rounds),
                        precision))
            return false;
    }
    return compared || is_precise(estimate_from_rounds(base->rounds), precision);
}

bool stopping_is_precise(const RunData *run, const char *workload, double precision)
{
    const RunWorkload *found = run_data_workload(run, workload);
    if (!found)
        return false;
    g_autoptr(GPtrArray) collection = series_collect(run, found);
    for (guint i = 0; i < collection->len; i++)
        if (!series_is_precise(collection->pdata[i], comparison_default_baseline(run)->position,
                               precision))
            return false;
    return collection->len > 0;
}
