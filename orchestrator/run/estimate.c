#include "run/estimate.h"

#include "base/text.h"
#include "stats/stopping.h"

#define BOOT_S 6
#define EMULATED_BOOT_S 15
#define HOST_BOOT_S 90

Estimate estimate_study(const Study *study, bool emulated)
{
    int64_t work_s = 0;
    for (guint i = 0; i < study->workloads->len; i++)
        work_s += ((const Workload *)study->workloads->pdata[i])->typical_s;
    int64_t boot_s = emulated ? EMULATED_BOOT_S : BOOT_S;
    int64_t round_s = 0;
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        round_s += work_s + (configuration->place == PLACE_GUEST ? boot_s : 0) +
                   (study_reboots(study) ? HOST_BOOT_S : 0);
    }

    const Method *method = &study->method;
    Estimate estimate = {
        .fewest_rounds = method->rounds ? method->rounds : MINIMUM_ROUNDS,
        .most_rounds = method->rounds ? method->rounds : MAXIMUM_ROUNDS,
        .round_s = round_s,
    };
    int64_t limit_s = MAX(method->budget_s, estimate.round_s);
    estimate.shortest_s = MIN(estimate.round_s * estimate.fewest_rounds, limit_s);
    estimate.longest_s = MIN(estimate.round_s * estimate.most_rounds, limit_s);
    return estimate;
}

char *estimate_describe_reboots(const Study *study, const Estimate *estimate)
{
    int per_round = (int)study->configurations->len;
    if (!study_reboots(study))
        return g_strdup("no reboot");
    if (estimate->fewest_rounds == estimate->most_rounds)
        return g_strdup_printf("%d reboots", estimate->fewest_rounds * per_round + 1);
    return g_strdup_printf("%d to %d reboots", estimate->fewest_rounds * per_round + 1,
                           estimate->most_rounds * per_round + 1);
}

char *estimate_describe(const Estimate *estimate)
{
    g_autofree char *shortest = text_format_duration(estimate->shortest_s);
    g_autofree char *longest = text_format_duration(estimate->longest_s);
    if (g_str_equal(shortest, longest))
        return g_strdup_printf("about %s", shortest);
    return g_strdup_printf("%s to %s", shortest, longest);
}
