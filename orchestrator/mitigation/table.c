/* Classifies the kernel's lines by the rows in rows.c. A pattern matches a whole line or part. */
#include "mitigation/table.h"

#include "base/base.h"
#include "base/pattern.h"

/* Older kernels put commas between the parts. The one before "KVM:" is within the part on BHI. */
#define PART_SEPARATOR "; |, (?!KVM: )| - "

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

static bool matches_whole(const char *pattern, const char *text)
{
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
    return pattern_matches(whole, text);
}

static MitigationState classify_text(const Mitigation *mitigation, const char *text)
{
    for (int i = 0; i < MOST_STATE_TEXTS && mitigation->texts[i].pattern; i++)
        if (matches_whole(mitigation->texts[i].pattern, text))
            return mitigation->texts[i].state;
    return STATE_UNKNOWN;
}

MitigationState mitigation_classify(const Mitigation *mitigation, const char *line)
{
    if (g_str_equal(line, "Not affected"))
        return STATE_NOT_AFFECTED;
    if (!mitigation->parts)
        return classify_text(mitigation, line);

    /* One part that is on settles it. Short of that, an unknown part might be on. */
    g_auto(GStrv) parts = pattern_split(PART_SEPARATOR, line);
    MitigationState state = classify_text(mitigation, NO_PART);
    bool has_unknown = false;
    for_each_text(part, parts) {
        if (!matches_whole(mitigation->parts, part))
            continue;
        state = classify_text(mitigation, part);
        if (state == STATE_ON)
            return STATE_ON;
        has_unknown |= state == STATE_UNKNOWN;
    }
    return has_unknown ? STATE_UNKNOWN : state;
}

bool mitigation_lacks_switch(const Mitigation *mitigation, const char *line)
{
    return mitigation->without_switch && matches_whole(mitigation->without_switch, line);
}

GStrv mitigation_find_unknown_texts(const char *vulnerability, const char *line)
{
    const Mitigation *mitigation = mitigation_of_file(vulnerability);
    GPtrArray *unknown = texts_new();
    if (g_str_equal(line, "Not affected"))
        return texts_end(unknown);
    if (mitigation && mitigation->parts) {
        g_auto(GStrv) parts = pattern_split(PART_SEPARATOR, line);
        for_each_text(part, parts) {
            bool is_known = matches_whole(mitigation_unread_parts, part);
            mitigation_foreach(row)
                is_known |= row->parts && g_str_equal(row->vulnerability, vulnerability) &&
                            matches_whole(row->parts, part) &&
                            classify_text(row, part) != STATE_UNKNOWN;
            if (!is_known)
                texts_add_once(unknown, part);
        }
    }
    if (unknown->len == 0 &&
        (!mitigation || mitigation_classify(mitigation, line) == STATE_UNKNOWN))
        texts_add_once(unknown, line);
    return texts_end(unknown);
}

bool mitigation_state_costs(MitigationState state)
{
    return state == STATE_ON || state == STATE_ATTEMPTED;
}

char *mitigation_warn_of_microcode(const Mitigation *mitigation)
{
    return g_strdup_printf("The host lacks the microcode for %s, so the figures do not show what "
                           "that costs where it works; update the microcode.",
                           mitigation->title);
}

bool mitigation_is_coupled(const Mitigation *first, const Mitigation *second)
{
    return first == second || (first->group && g_strcmp0(first->group, second->group) == 0);
}

bool mitigation_list_exercises(const char *list, const char *workload, const char *work_class)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    for_each_text(word, words)
        if (g_str_equal(word, work_class) || g_pattern_match_simple(word, workload))
            return true;
    return false;
}

bool mitigation_list_has(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(text_or(list, ""), " ", -1);
    return g_strv_contains(TEXTS(words), word);
}
