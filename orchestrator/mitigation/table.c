#include "mitigation/table.h"

const char *const mitigation_state_names[] = {
    [STATE_UNKNOWN] = "unknown to vmtax",
    [STATE_NOT_AFFECTED] = "not affected",
    [STATE_OFF] = "off",
    [STATE_ON] = "on",
    [STATE_ATTEMPTED] = "attempted, no microcode",
    [STATE_UNAVAILABLE] = "unavailable, no microcode",
    [STATE_MOOT] = "not needed",
    [STATE_LOCKED] = "locked on",
    [STATE_HIDDEN] = "not shown",
};

const Mitigation *mitigation_find(const char *name)
{
    mitigation_foreach(row)
        if (g_str_equal(row->name, name))
            return row;
    return NULL;
}

const Mitigation *mitigation_of_file(const char *vulnerability)
{
    mitigation_foreach(row)
        if (!row->knob && g_strcmp0(row->vulnerability, vulnerability) == 0)
            return row;
    return NULL;
}

MitigationState mitigation_classify(const Mitigation *mitigation, const char *line)
{
    if (g_str_equal(line, "Not affected"))
        return STATE_NOT_AFFECTED;
    for (int i = 0; i < MOST_STATE_TEXTS && mitigation->texts[i].pattern; i++) {
        g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", mitigation->texts[i].pattern);
        if (g_regex_match_simple(whole, line, G_REGEX_RAW, 0))
            return mitigation->texts[i].state;
    }
    return STATE_UNKNOWN;
}

bool mitigations_are_coupled(const Mitigation *first, const Mitigation *second)
{
    return first == second || (first->group && g_strcmp0(first->group, second->group) == 0);
}

bool mitigation_list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list ? list : "", " ", -1);
    return g_strv_contains((const char *const *)words, word);
}
