#include "run/estimate.h"

#include "base/text.h"
#include "stats/stopping.h"

#define BOOT_S 6
#define EMULATED_BOOT_S 15

Estimate estimate_study(const Study *study, bool emulated)
{
    int64_t visit_s = emulated ? EMULATED_BOOT_S : BOOT_S;
    for (guint i = 0; i < study->workloads->len; i++)
        visit_s += ((const Workload *)study->workloads->pdata[i])->typical_s;

    const Method *method = &study->method;
    Estimate estimate = {
        .fewest_rounds = method->rounds ? method->rounds : MINIMUM_ROUNDS,
        .most_rounds = method->rounds ? method->rounds : MAXIMUM_ROUNDS,
        .round_s = visit_s * study->configurations->len,
    };
    int64_t limit_s = MAX(method->budget_s, estimate.round_s);
    estimate.shortest_s = MIN(estimate.round_s * estimate.fewest_rounds, limit_s);
    estimate.longest_s = MIN(estimate.round_s * estimate.most_rounds, limit_s);
    return estimate;
}

char *estimate_describe(const Estimate *estimate)
{
    g_autofree char *shortest = text_format_duration(estimate->shortest_s);
    g_autofree char *longest = text_format_duration(estimate->longest_s);
    if (g_str_equal(shortest, longest))
        return g_strdup_printf("about %s", shortest);
    return g_strdup_printf("%s to %s", shortest, longest);
}
