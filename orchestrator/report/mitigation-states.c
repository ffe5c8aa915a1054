#include "report/mitigation-states.h"

#include "base/json.h"
#include "base/texts.h"

MitigationState state_of_mitigation(const json_t *state, const char *side,
                                    const Mitigation *mitigation)
{
    const json_t *lines = state_member(state, side, "vulnerabilities");
    if (!mitigation->vulnerability || mitigation->knob)
        return STATE_HIDDEN;
    const char *line = json_string_value(json_object_get(lines, mitigation->vulnerability));
    return line ? mitigation_classify(mitigation, line) : STATE_HIDDEN;
}

static bool lacks_cpu_flag(const json_t *state, const char *side, const char *flag)
{
    return json_lacks_text(state_member(state, side, "cpu_flags"), flag);
}

/* The first visit's state in which it is so, or NULL. */
static const json_t *find_state(const Report *report, const char *side,
                                const Mitigation *mitigation, MitigationState wanted)
{
    for (guint i = 0; i < report->states->len; i++)
        if (state_of_mitigation(report->states->pdata[i], side, mitigation) == wanted)
            return report->states->pdata[i];
    return NULL;
}

/* The first member of a group that is paid for speaks for the shared mechanism. */
static bool is_spoken_for(const json_t *state, const char *side, const Mitigation *mitigation)
{
    for (const Mitigation *row = mitigation_rows; row < mitigation; row++)
        if (mitigations_are_coupled(row, mitigation) &&
            mitigation_state_costs(state_of_mitigation(state, side, row)))
            return true;
    return false;
}

/* A guest's instructions meet the host's microcode, whatever the guest is told of it. */
static char *describe_attempt(const json_t *state, const Mitigation *mitigation)
{
    MitigationState on_host = state_of_mitigation(state, "host", mitigation);
    if (on_host == STATE_ATTEMPTED || on_host == STATE_UNAVAILABLE)
        return mitigation_warn_of_microcode(mitigation);
    bool lacks_flag = mitigation->group && lacks_cpu_flag(state, "guest", "md_clear");
    return g_strdup_printf(
        "The guest's kernel sees no microcode for %s%s. It makes the attempt, "
        "which protects and costs in full only if the real CPU has the microcode.",
        mitigation->title, lacks_flag ? ": its CPU lacks md_clear" : "");
}

void report_warn_of_microcode(Report *report)
{
    static const char *const sides[] = { "host", "guest" };
    mitigation_foreach(row) {
        for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
            const json_t *state = find_state(report, sides[i], row, STATE_ATTEMPTED);
            if (!state || !find_state(report, sides[i], row, STATE_OFF) ||
                is_spoken_for(state, sides[i], row))
                continue;
            g_autofree char *warning = describe_attempt(state, row);
            texts_add_once(report->warnings, warning);
        }
    }
}
