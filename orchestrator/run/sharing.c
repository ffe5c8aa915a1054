#include "run/sharing.h"

#include "base/base.h"
#include "host/setting.h"
#include "host/survey.h"

static bool can_reset_all_guests(const Plan *plan)
{
    for_each(const Configuration, configuration, plan->study->configurations)
        if (configuration->place == PLACE_GUEST &&
            !sources_find(&plan->sources, configuration->system)->kind->guest->reset)
            return false;
    return true;
}

/* Many guests boot at the same time, and would be reset one after another. */
static bool study_may_share(const Plan *plan)
{
    const Study *study = plan->study;
    for_each(const Configuration, configuration, study->configurations)
        if (guest_spec_has_several(&configuration->guest))
            return false;
    return study->method.guest_boots == GUEST_BOOTS_SHARED && !study_reboots(study) &&
           can_reset_all_guests(plan);
}

static bool can_share(const Plan *plan, const Facts *found, const Configuration *first,
                      const Configuration *second)
{
    if (!configurations_may_share_boot(first, second))
        return false;
    if (setting_effective(&first->setting, found).values[KNOB_SMT] ==
        setting_effective(&second->setting, found).values[KNOB_SMT])
        return true;
    /* Under cgroup v1, a running guest's cpusets lose for good the CPUs that go offline. */
    if (survey_get(found, SURVEY_V1_CPUSET))
        return false;
    g_autoptr(Pinning) one = plan_expect_pinning(plan, first, found, NULL);
    g_autoptr(Pinning) other = plan_expect_pinning(plan, second, found, NULL);
    return one && other && pinnings_give_same_guest(one, other);
}

Sharing sharing_plan(const Plan *plan, const Facts *found)
{
    const GPtrArray *configurations = plan->study->configurations;
    Sharing sharing = { .boots = g_new0(guint, configurations->len) };
    bool may_share = study_may_share(plan);
    for (guint i = 0, count = 0; i < configurations->len; i++) {
        guint first = may_share ? 0 : i;
        while (first < i &&
               !can_share(plan, found, configurations->pdata[first], configurations->pdata[i]))
            first++;
        sharing.boots[i] = first < i ? sharing.boots[first] : count++;
        sharing.has_any |= first < i;
    }
    return sharing;
}

void sharing_clear(Sharing *sharing)
{
    g_clear_pointer(&sharing->boots, g_free);
}

/* The host's own caches are not ours to drop, so beside it a guest's must stay too. */
bool sharing_allows_uneven_rounds(const Plan *plan)
{
    return can_reset_all_guests(plan) &&
           !(study_has_place(plan->study, PLACE_HOST) && study_has_place(plan->study, PLACE_GUEST));
}
