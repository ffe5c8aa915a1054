/*
 * Which mitigations are worth a column. The host's kernel says what it uses. No guest has booted
 * yet, so its share is judged from the host's CPU, and in doubt the column stays: a needless one
 * costs time and is named in the report, while a missing one charges its cost to the others.
 */
#include "base/error.h"
#include "host/boot-line.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

/* A variant that the host has chosen, such as retpolines, can leave another mitigation idle. */
static bool has_say(const char *const *words, const Mitigation *mitigation)
{
    mitigation_foreach(row)
        if (parameters_find(words, row) &&
            (row == mitigation || mitigation_list_has(row->takes_along, mitigation->name)))
            return true;
    return false;
}

bool host_uses_mitigation(const Facts *found, const Mitigation *mitigation)
{
    MitigationState state = facts_mitigation_state(found, mitigation);
    if (mitigation_state_costs(state))
        return !facts_lack_switch(found, mitigation);
    g_auto(GStrv) line = boot_line_kernel_words(found->command_line);
    const char *const *words = (const char *const *)line;
    if (state == STATE_OFF && parameters_may_turn_off(words, mitigation))
        return true;
    return (state == STATE_OFF || state == STATE_MOOT) && has_say(words, mitigation);
}

static bool cpu_supports(const Facts *found, const Mitigation *mitigation)
{
    for (char **flag = found->cpu_flags; *flag; flag++)
        if (mitigation_list_has(mitigation->needs_flags, *flag))
            return true;
    return !mitigation->needs_flags;
}

static bool guest_may_use(const Facts *found, const GuestSpec *guest, const Mitigation *mitigation)
{
    MitigationState state = facts_mitigation_state(found, mitigation);
    if (mitigation_state_costs(state) || host_uses_mitigation(found, mitigation))
        return true;
    if (mitigation->vendor != VENDOR_ANY && mitigation->vendor != facts_vendor(found))
        return false;
    /* A named model may hide that the CPU is immune, and an older host's kernel cannot tell. */
    if (mitigation->is_assumed_by_guests || guest->cpu_model ||
        !facts_vulnerability(found, mitigation->vulnerability))
        return true;
    /* The CPU is affected, and the guest's kernel decides for itself. */
    if (state == STATE_OFF)
        return cpu_supports(found, mitigation);
    return state == STATE_UNAVAILABLE || state == STATE_UNKNOWN ||
           (state == STATE_HIDDEN && mitigation->parts);
}

static bool side_uses(Place side, const Facts *found, const Configuration *configuration)
{
    const Mitigation *priced = configuration->priced;
    bool any = false;
    bool all = true;
    mitigation_foreach(row) {
        if (priced->combines ? !mitigation_list_has(priced->combines, row->name)
                             : !mitigations_are_coupled(row, priced))
            continue;
        bool is_used = side == PLACE_HOST ? host_uses_mitigation(found, row)
                                          : guest_may_use(found, &configuration->guest, row);
        any |= is_used;
        all &= is_used;
    }
    return priced->combines ? all : any;
}

/* NULL if there is something to price. */
static const char *explain_omission(const Facts *found, const Configuration *configuration)
{
    bool on_host = configuration->host_parameters[0] != NULL;
    bool in_guest = configuration->guest_parameters[0] != NULL;
    if (!on_host && !in_guest)
        return "only a host has";
    if (on_host && facts_mitigation_state(found, configuration->priced) == STATE_UNKNOWN)
        return "this host reports in words that vmtax cannot verify";
    if (on_host && facts_lack_switch(found, configuration->priced))
        return "this host's kernel has no switch for";
    if ((on_host && side_uses(PLACE_HOST, found, configuration)) ||
        (in_guest && side_uses(PLACE_GUEST, found, configuration)))
        return NULL;
    return in_guest ? "this host does not use, nor would its guest" : "this host does not use";
}

bool study_drop_unused_mitigations(Study *study, const Facts *found, GError **error)
{
    for (guint i = study->configurations->len; i-- > 0;) {
        const Configuration *configuration = study->configurations->pdata[i];
        const char *reason = configuration->priced ? explain_omission(found, configuration) : NULL;
        if (!reason)
            continue;
        if (!configuration->is_optional || configuration == study->baseline)
            return refuse(error,
                          "'%s' would turn off %s, which %s; 'vmtax plan %s' shows the others",
                          configuration->name, configuration->priced->title, reason, study->name);
        g_ptr_array_remove_index(study->configurations, i);
    }
    return true;
}
