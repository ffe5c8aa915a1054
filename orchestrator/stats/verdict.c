#include "stats/verdict.h"

#include <math.h>

/* Below the 5% that is promised, for the same reason that the intervals are widened. */
#define FALSE_DISCOVERY_RATE 0.04

static int compare_numbers(gconstpointer first, gconstpointer second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Benjamini-Hochberg: the largest p that is a discovery, or -1 if none is. */
static double discovery_threshold(const GPtrArray *estimates)
{
    g_autoptr(GArray) tested = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < estimates->len; i++) {
        const Estimate *estimate = estimates->pdata[i];
        if (!isnan(estimate->p))
            g_array_append_val(tested, estimate->p);
    }
    g_array_sort(tested, compare_numbers);
    for (guint rank = tested->len; rank > 0; rank--) {
        double p = g_array_index(tested, double, rank - 1);
        if (p <= FALSE_DISCOVERY_RATE * rank / tested->len)
            return p;
    }
    return -1;
}

void verdicts_assign(const GPtrArray *estimates, double margin)
{
    double threshold = discovery_threshold(estimates);
    for (guint i = 0; i < estimates->len; i++) {
        Estimate *estimate = estimates->pdata[i];
        if (isnan(estimate->p))
            continue;
        if (estimate->p <= threshold)
            estimate->verdict = estimate->ratio < 1 ? VERDICT_SLOWER : VERDICT_FASTER;
        else if (estimate->low >= 1 - margin && estimate->high <= 1 + margin)
            estimate->verdict = VERDICT_SAME;
        else
            estimate->verdict = VERDICT_UNCLEAR;
    }
}
