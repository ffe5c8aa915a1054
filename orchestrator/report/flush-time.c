#include "report/flush-time.h"

#include <math.h>

/* Fewer would leave the time to the noise. */
#define FEWEST_MORE_FLUSHES_PER_EXIT 0.5

double flush_time_ns(const Comparison *comparison, const RunConfiguration *configuration)
{
    for (guint i = 0; i < comparison->results->len; i++) {
        const Series *series = g_array_index(comparison->results, ComparedResult, i).series;
        if (!g_str_equal(series->workload, "vm-exit") || !g_str_equal(series->unit, "ns"))
            continue;
        const Cell *own = &series->cells[configuration->position];
        const Cell *fewest = own;
        for (guint j = 0; j < series->cell_count; j++)
            if (cell_flushes_per_exit(&series->cells[j]) < cell_flushes_per_exit(fewest))
                fewest = &series->cells[j];
        double more = cell_flushes_per_exit(own) - cell_flushes_per_exit(fewest);
        double lost_ns = cell_mean(own) - cell_mean(fewest);
        return more >= FEWEST_MORE_FLUSHES_PER_EXIT && lost_ns > 0 ? lost_ns / more : NAN;
    }
    return NAN;
}
