#include "base/pattern.h"

const GRegex *pattern_compiled(const char *pattern)
{
    static GMutex mutex;
    static GHashTable *compiled;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (!compiled)
        compiled = g_hash_table_new(g_str_hash, g_str_equal);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_assert(regex);
        g_hash_table_insert(compiled, (char *)g_regex_get_pattern(regex), regex);
    }
    return regex;
}

bool pattern_matches(const char *pattern, const char *text)
{
    return text && g_regex_match(pattern_compiled(pattern), text, 0, NULL);
}

GMatchInfo *pattern_find(const char *pattern, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    bool found = text && g_regex_match(pattern_compiled(pattern), text, 0, &match);
    return found ? g_steal_pointer(&match) : NULL;
}

char *pattern_fetch(const char *pattern, const char *text, int group)
{
    g_autoptr(GMatchInfo) match = pattern_find(pattern, text);
    return match ? g_match_info_fetch(match, group) : NULL;
}

char *pattern_replace(const char *pattern, const char *text, const char *replacement)
{
    return g_regex_replace(pattern_compiled(pattern), text, -1, 0, replacement, 0, NULL);
}

GStrv pattern_split(const char *pattern, const char *text)
{
    return g_regex_split(pattern_compiled(pattern), text, 0);
}

char *pattern_capture(const char *pattern, const char *text)
{
    g_autofree char *by_line = g_strconcat("(?m)", pattern, NULL);
    return pattern_fetch(by_line, text, 1);
}

int pattern_group_start(const GMatchInfo *match, int group)
{
    int start = -1;
    return g_match_info_fetch_pos(match, group, &start, NULL) ? start : -1;
}

int pattern_group_end(const GMatchInfo *match, int group)
{
    int end = -1;
    return g_match_info_fetch_pos(match, group, NULL, &end) ? end : -1;
}
