#include "workload/json-output.h"

#include "base/error.h"
#include "base/json.h"

#include <string.h>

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
static json_t *load_document(const char *output, GError **error)
{
    const char *start = find_document(output);
    if (!start) {
        fail(error, "the output holds no JSON");
        return NULL;
    }
    json_error_t problem;
    size_t flags = JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL;
    g_autoptr(json_t) document = json_loads(start, flags, &problem);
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

GStrv json_output_select(const char *output, const Selector *selector, GError **error)
{
    g_autoptr(json_t) document = load_document(output, error);
    if (!document)
        return NULL;
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    const GArray *path = selector->path;
    for (guint i = 0; i < path->len; i++) {
        bool starts_path = i == 0 || g_array_index(path, PathStep, i - 1).kind == PATH_OR;
        if (starts_path && !follow(document, path, i, found)) {
            fail(error, "the output's JSON has nothing at %s", selector->text);
            return NULL;
        }
    }
    return g_strv_builder_end(found);
}
