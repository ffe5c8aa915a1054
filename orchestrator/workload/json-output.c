#include "workload/json-output.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

/* Reads the value that a text starts with, whatever follows it. */
#define ONE_VALUE (JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL)
#define SPACES " \t\r\n"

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

/* A document that is broken is never skipped: a piece of it could pass for the whole. */
static json_t *load_document(const char *start, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) document = json_loads(start, ONE_VALUE, &problem);
    if (!document) {
        fail(error, "the output's JSON cannot be read: %s, on its line %d", problem.text,
             problem.line);
        return NULL;
    }
    const char *rest = start + problem.position;
    if (find_document(rest + strspn(rest, ", \t"))) {
        fail(error, "the output holds more than one JSON document");
        return NULL;
    }
    return g_steal_pointer(&document);
}

static bool add_value(const json_t *value, GStrvBuilder *found)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_number(value))
        g_strv_builder_add(found, g_ascii_dtostr(number, sizeof(number), json_number_value(value)));
    else if (json_is_string(value))
        g_strv_builder_add(found, json_string_value(value));
    else if (json_is_boolean(value))
        g_strv_builder_add(found, json_is_true(value) ? "true" : "false");
    else if (json_is_null(value))
        g_strv_builder_add(found, "null");
    else if (value)
        g_strv_builder_add(found, json_is_array(value) ? "[...]" : "{...}");
    return value;
}

/* False if any branch leads nowhere. */
static bool follow(const json_t *value, const GArray *path, guint at, GStrvBuilder *found)
{
    const PathStep *step = at < path->len ? &g_array_index(path, PathStep, at) : NULL;
    if (!step || step->kind == PATH_OR)
        return add_value(value, found);
    if (step->kind == PATH_KEY)
        return follow(json_object_get(value, step->key), path, at + 1, found);
    if (step->kind == PATH_INDEX)
        return follow(json_array_get(value, step->index), path, at + 1, found);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!follow(json_array_get(value, i), path, at + 1, found))
            return false;
    }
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

static bool repeats_any_key(const char *start)
{
    g_autoptr(json_t) strict = json_loads(start, ONE_VALUE | JSON_REJECT_DUPLICATES, NULL);
    return !strict;
}

GStrv json_output_select(const char *output, const Selector *selector, GError **error)
{
    const char *start = find_document(output);
    if (!start) {
        fail(error, "the output holds no JSON");
        return NULL;
    }
    g_autoptr(json_t) document = load_document(start, error);
    if (!document)
        return NULL;
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    const GArray *path = selector->path;
    bool has_repeats = repeats_any_key(start);
    for (guint i = 0; i < path->len; i++) {
        if (i > 0 && g_array_index(path, PathStep, i - 1).kind != PATH_OR)
            continue;
        const char *repeated = has_repeats ? find_repeated_key(start, path, i) : NULL;
        if (repeated) {
            fail(error, "the output's JSON has the duplicate key '%s' on the path %s", repeated,
                 selector->text);
            return NULL;
        }
        if (!follow(document, path, i, found)) {
            fail(error, "the output's JSON has nothing at %s", selector->text);
            return NULL;
        }
    }
    return g_strv_builder_end(found);
}
