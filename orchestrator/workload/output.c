/*
 * Finds what a Selector points to in a command's output. The output is untrusted, so it is made
 * valid UTF-8 first, and the work and the number of matches are limited.
 *
 * A JSON path is followed in the output's one JSON document, which may have other lines around it.
 */
#include "workload/output.h"

#include "base/json.h"

#include <time.h>

/* Reads the value that a text starts with, whatever follows it. */
#define ONE_VALUE (JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL)
#define SPACES " \t\r\n"
#define CONTEXT_BYTES 80
#define MOST_MATCHES 10000
#define LONGEST_SEARCH_S 3
#define STEPS_BETWEEN_CLOCKS 256

/* Tells a document's first line from a warning such as "[warn] ..." or "[12:00:01] ...". */
static bool starts_document(const char *line)
{
    if (*line != '[')
        return *line == '{';
    const char *next = line + 1 + strspn(line + 1, " \t");
    if (strchr("\n{[\"", *next))
        return true;
    size_t length = strcspn(line, "\n");
    json_error_t problem;
    g_autoptr(json_t) whole_line = json_loadb(line, length, JSON_DECODE_INT_AS_REAL, &problem);
    return whole_line;
}

static const char *find_document(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\n");
        if (starts_document(line))
            return line;
    }
    return NULL;
}

/* A number keeps all its precision. */
static char *format_value(const json_t *value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_number(value))
        return g_strdup(g_ascii_dtostr(number, sizeof(number), json_number_value(value)));
    if (json_is_string(value))
        return g_strdup(json_string_value(value));
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "true" : "false");
    if (json_is_null(value))
        return g_strdup("null");
    return g_strdup(json_is_array(value) ? "[...]" : "{...}");
}

/* Adds a Match for each value at the path's end. False if any branch leads nowhere. */
static bool follow_path(const json_t *value, const GArray *path, guint at, GPtrArray *found)
{
    const PathStep *step = at < path->len ? &g_array_index(path, PathStep, at) : NULL;
    if (!value)
        return false;
    if (!step || step->kind == PATH_OR) {
        Match *match = g_new(Match, 1);
        *match = (Match){ format_value(value), g_strdup(""), g_strdup(""), true };
        g_ptr_array_add(found, match);
        return true;
    }
    if (step->kind == PATH_KEY)
        return follow_path(json_object_get(value, step->key), path, at + 1, found);
    if (step->kind == PATH_INDEX)
        return follow_path(json_array_get(value, step->index), path, at + 1, found);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!follow_path(json_array_get(value, i), path, at + 1, found))
            return false;
    return json_array_size(value) > 0;
}

/* Moves past the value or key that valid JSON has there, and past the comma or colon after it. */
static json_t *take_value(const char **text)
{
    json_error_t end;
    json_t *value = json_loads(*text, ONE_VALUE, &end);
    *text += end.position;
    *text += strspn(*text, SPACES ",:");
    return value;
}

/*
 * The key that is repeated where the path leads through it, or NULL. Jansson keeps only the last of
 * such members, so this walks the text of the value.
 */
static const char *find_repeated_key(const char *text, const GArray *path, guint at)
{
    const PathStep *step = at < path->len ? &g_array_index(path, PathStep, at) : NULL;
    if (!step || step->kind == PATH_OR || *text != (step->kind == PATH_KEY ? '{' : '['))
        return NULL;
    text += 1 + strspn(text + 1, SPACES);
    bool has_met_key = false;
    for (size_t index = 0; *text != '}' && *text != ']'; index++) {
        bool is_on_path = step->kind != PATH_INDEX || index == (size_t)step->index;
        if (step->kind == PATH_KEY) {
            g_autoptr(json_t) key = take_value(&text);
            is_on_path = g_strcmp0(json_string_value(key), step->key) == 0;
            if (is_on_path && has_met_key)
                return step->key;
            has_met_key |= is_on_path;
        }
        const char *repeated = is_on_path ? find_repeated_key(text, path, at + 1) : NULL;
        g_autoptr(json_t) passed = take_value(&text);
        if (repeated || !passed)
            return repeated;
    }
    return NULL;
}

static bool select_by_path(const Selector *selector, const char *output, GPtrArray *matches,
                           GError **error)
{
    const char *start = find_document(output);
    if (!start)
        return fail(error, "the output holds no JSON");
    /* A document that is broken is never skipped: a piece of it could pass for the whole. */
    json_error_t problem;
    g_autoptr(json_t) document = json_loads(start, ONE_VALUE, &problem);
    if (!document)
        return fail(error, "the output's JSON cannot be read: %s, on its line %d", problem.text,
                    problem.line);
    const char *rest = start + problem.position;
    if (find_document(rest + strspn(rest, ", \t")))
        return fail(error, "the output holds more than one JSON document");

    const GArray *path = selector->path;
    g_autoptr(json_t) without_repeats = json_loads(start, ONE_VALUE | JSON_REJECT_DUPLICATES, NULL);
    for (guint i = 0; i < path->len; i++) {
        if (i > 0 && g_array_index(path, PathStep, i - 1).kind != PATH_OR)
            continue;
        const char *repeated = without_repeats ? NULL : find_repeated_key(start, path, i);
        if (repeated)
            return fail(error, "the output's JSON has the duplicate key '%s' on the path %s",
                        repeated, selector->text);
        if (!follow_path(document, path, i, matches))
            return fail(error, "the output's JSON has nothing at %s", selector->text);
    }
    return true;
}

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
