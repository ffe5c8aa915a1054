/*
 * Compiles a pattern or parses a JSON path while a workload file is read, so that a mistake in one
 * is found before anything runs.
 */
#include "study/selector.h"

#include "base/pattern.h"

/* A key, bare or as ["key"] or ['key'], in group 1; or [index] in group 2; or [*]. */
#define KEY "(?|([^][.|* \"']+)|\\[\"([^\"]*)\"]|\\['([^']*)'])"
#define STEP "^\\.?(?:" KEY "|\\[([0-9]{1,9})]|\\[\\*])"

Selector *selector_new_pattern(const char *text, Stream stream, GError **error)
{
    g_autoptr(Selector) selector = g_new(Selector, 1);
    *selector = (Selector){ .text = g_strdup(text), .stream = stream };
    /* PCRE2 is used without GRegex, which lacks the callouts by which a search is stopped. */
    uint32_t options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    pcre2_set_newline(context, PCRE2_NEWLINE_ANY);
    int cause = 0;
    size_t offset = 0;
    selector->pattern =
        pcre2_compile((PCRE2_SPTR)text, strlen(text), options, &cause, &offset, context);
    pcre2_compile_context_free(context);
    if (!selector->pattern) {
        PCRE2_UCHAR reason[256] = "";
        pcre2_get_error_message(cause, reason, sizeof reason);
        return null_after(
            refuse(error, "'%.80s' is not a regular expression: %s", text, (const char *)reason));
    }
    pcre2_pattern_info(selector->pattern, PCRE2_INFO_CAPTURECOUNT, &selector->group_count);
    return g_steal_pointer(&selector);
}

/* Reads the step that `at` starts with, and returns what follows it. NULL if there is no step. */
static const char *read_step(const char *at, bool first, PathStep *step)
{
    /* JSONPath starts with "$" and jq with "."; both are welcome. */
    if (first && at[0] == '$' && (at[1] == '.' || at[1] == '['))
        at++;
    if (*at == '|' && !first) {
        step->kind = PATH_OR;
        return at + 1;
    }
    g_autoptr(GMatchInfo) match = pattern_find(STEP, at);
    if (!match || !(first || *at == '.' || *at == '['))
        return NULL;
    if (pattern_group_start(match, 1) >= 0) {
        step->kind = PATH_KEY;
        step->key = g_match_info_fetch(match, 1);
    } else if (pattern_group_start(match, 2) >= 0) {
        step->kind = PATH_INDEX;
        step->index = g_ascii_strtoull(at + pattern_group_start(match, 2), NULL, 10);
    } else {
        step->kind = PATH_EVERY;
    }
    return at + pattern_group_end(match, 0);
}

Selector *selector_new_json(const char *text, Stream stream, GError **error)
{
    g_autoptr(Selector) selector = g_new(Selector, 1);
    *selector = (Selector){ .text = g_strdup(text), .stream = stream };
    selector->path = g_array_new(false, false, sizeof(PathStep));
    bool first = true;
    for (const char *at = text; *at || first;) {
        PathStep step = { 0 };
        at = read_step(at, first, &step);
        if (!at)
            return null_after(
                refuse(error, "'%.80s' is not a JSON path such as jobs[0].read.iops or ['a key'].b",
                       text));
        g_array_append_val(selector->path, step);
        first = step.kind == PATH_OR;
    }
    return g_steal_pointer(&selector);
}

void selector_free(Selector *selector)
{
    if (!selector)
        return;
    for (guint i = 0; selector->path && i < selector->path->len; i++)
        g_free(g_array_index(selector->path, PathStep, i).key);
    g_clear_pointer(&selector->path, g_array_unref);
    pcre2_code_free(selector->pattern);
    g_free(selector->text);
    g_free(selector);
}
