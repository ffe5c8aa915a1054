#include "workload/output.h"

#include "base/error.h"
#include "workload/json-output.h"

#include <string.h>
#include <time.h>

#define CONTEXT_BYTES 80
#define MOST_MATCHES 10000
#define LONGEST_SEARCH_S 3
#define STEPS_BETWEEN_CLOCKS 256

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_context, pcre2_match_context_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_data, pcre2_match_data_free)

typedef struct {
    clock_t deadline;
    unsigned steps;
} Search;

static void append_stream(GString *text, const GString *stream, bool with_progress)
{
    g_autofree char *valid = g_utf8_make_valid(stream->str, (gssize)stream->len);
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    size_t line_start = text->len;
    for (const char *at = valid; *at; at++) {
        if (*at == '\r') {
            at += strspn(at, "\r") - 1;
            if (at[1] == '\n')
                continue;
        }
        if (*at == '\r' && !with_progress) {
            g_string_truncate(text, line_start);
        } else if (*at == '\r' || *at == '\n') {
            line_start = g_string_append_c(text, '\n')->len;
        } else {
            g_string_append_c(text, *at);
        }
    }
}

static void match_free(gpointer data)
{
    Match *match = data;
    g_free(match->text);
    g_free(match->before);
    g_free(match->after);
    g_free(match);
}

/* `bounds` has the start and the end of the whole match, and then those of each group. */
static Match *match_from_pattern(const Selector *selector, const char *text, const size_t *bounds)
{
    size_t whole_end = bounds[1];
    const size_t *chosen = selector->group_count == 1 ? bounds + 2 : bounds;
    size_t start = chosen[0];
    size_t end = chosen[1];
    if (start == PCRE2_UNSET)
        start = end = whole_end; /* an optional group that took no part */
    start = MIN(start, end);

    size_t from = start;
    while (from > 0 && start - from < CONTEXT_BYTES && text[from - 1] != '\n')
        from--;
    Match *match = g_new0(Match, 1);
    match->text = g_strndup(text + start, end - start);
    match->before = g_strndup(text + from, start - from);
    match->after = g_strndup(text + end, CONTEXT_BYTES);
    match->after[strcspn(match->after, "\n")] = '\0';
    match->closed = whole_end > end;
    return match;
}

/* PCRE limits the work at each position, which in a long output can still add up to hours. */
static int stop_at_deadline(pcre2_callout_block *block G_GNUC_UNUSED, void *data)
{
    Search *search = data;
    bool is_late = ++search->steps % STEPS_BETWEEN_CLOCKS == 0 && clock() > search->deadline;
    return is_late ? PCRE2_ERROR_CALLOUT : 0;
}

/* The text must be valid UTF-8. */
static bool select_by_pattern(const Selector *selector, const GString *text, GPtrArray *matches,
                              GError **error)
{
    Search search = { .deadline = clock() + LONGEST_SEARCH_S * CLOCKS_PER_SEC };
    g_autoptr(pcre2_match_context) context = pcre2_match_context_create(NULL);
    pcre2_set_callout(context, stop_at_deadline, &search);
    g_autoptr(pcre2_match_data) data =
        pcre2_match_data_create_from_pattern(selector->pattern, NULL);
    const size_t *bounds = pcre2_get_ovector_pointer(data);
    for (size_t from = 0; from <= text->len;) {
        int outcome = pcre2_match(selector->pattern, (PCRE2_SPTR)text->str, text->len, from,
                                  PCRE2_NO_UTF_CHECK, data, context);
        if (outcome == PCRE2_ERROR_NOMATCH)
            break;
        if (outcome == PCRE2_ERROR_CALLOUT)
            return fail(error, "'%s' takes more than the limit of %d s on this output",
                        selector->text, LONGEST_SEARCH_S);
        if (outcome < 0)
            return fail(error, "'%s' takes too much work on this output", selector->text);
        if (matches->len == MOST_MATCHES)
            return fail(error, "'%s' matches over %d times", selector->text, MOST_MATCHES);
        g_ptr_array_add(matches, match_from_pattern(selector, text->str, bounds));
        /* An empty match would be found again at the same place. */
        const char *end = text->str + bounds[1];
        from = (bounds[1] > bounds[0] ? end : g_utf8_next_char(end)) - text->str;
    }
    return true;
}

static bool select_by_path(const Selector *selector, const char *text, GPtrArray *matches,
                           GError **error)
{
    g_auto(GStrv) values = json_output_select(text, selector, error);
    for (char **value = values; value && *value; value++) {
        Match *match = g_new(Match, 1);
        *match = (Match){ g_strdup(*value), g_strdup(""), g_strdup(""), true };
        g_ptr_array_add(matches, match);
    }
    return values;
}

bool output_check_whole(const CommandResult *result, GError **error)
{
    return !result->truncated ||
           fail(error,
                "the output passed the limit of %d KiB and was cut; have the command print less",
                LINK_OUTPUT_LIMIT / 1024);
}

GPtrArray *output_select(const Selector *selector, const CommandResult *result, bool with_progress,
                         GError **error)
{
    if (!output_check_whole(result, error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (selector->stream != STREAM_STDERR)
        append_stream(text, result->out, with_progress);
    if (selector->stream != STREAM_STDOUT)
        append_stream(text, result->err, with_progress);

    g_autoptr(GPtrArray) matches = g_ptr_array_new_with_free_func(match_free);
    bool selected = selector->pattern ? select_by_pattern(selector, text, matches, error)
                                      : select_by_path(selector, text->str, matches, error);
    return selected ? g_steal_pointer(&matches) : NULL;
}
