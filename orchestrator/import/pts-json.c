/*
 * PTS's JSON export. From 10.8 it has all that the XML has, and leaves empty members out. Before
 * that it has no systems, titles, versions or directions, only each test's profile and values.
 */
#include "base/error.h"
#include "base/json.h"
#include "base/pattern.h"
#include "import/formats.h"
#include "import/pts.h"

#include <string.h>

#define UNIT_OF_TIME                                                                               \
    "(?i)latency|^(total |average "                                                                \
    ")?((milli|micro|nano)-?seconds?|[mun]?s(ecs?)?|seconds?|minutes|"                             \
    "clocks)\\b"

static const char *text_at(PtsFile *file, const json_t *object, const char *key)
{
    return pts_keep(file, json_string_value(json_object_get(object, key)));
}

static void append_value(GString *text, const json_t *value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_number(value))
        g_string_append(text,
                        g_ascii_formatd(number, sizeof number, "%.15g", json_number_value(value)));
    else if (json_is_string(value))
        g_string_append(text, json_string_value(value));
}

/* A number, a string or an array of them, as the XML would have it. */
static const char *values_at(PtsFile *file, const json_t *object, const char *key)
{
    const json_t *values = json_object_get(object, key);
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, values);
    for (size_t i = 0; i < json_array_size(values); i++)
        append_value(g_string_append(text, i ? ":" : ""), json_array_get(values, i));
    return pts_keep(file, text->str);
}

static const char *items_at(PtsFile *file, const json_t *object, const char *key)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(json_object_get(object, key), name, value) {
        g_string_append_printf(text, "%s%s: ", text->len ? ", " : "", name);
        append_value(text, value);
    }
    return pts_keep(file, text->str);
}

static void read_system(PtsFile *file, const char *name, const json_t *object)
{
    const PtsSystem system = {
        .name = pts_keep(file, name),
        .hardware = items_at(file, object, "hardware"),
        .software = items_at(file, object, "software"),
        .security = text_at(file, json_object_get(object, "data"), "security"),
        .place = "",
    };
    g_array_append_val(file->systems, system);
}

static void read_result(PtsFile *file, const json_t *object)
{
    const PtsResult result = {
        .profile = text_at(file, object, "identifier"),
        .arguments = text_at(file, object, "arguments"),
        .title = text_at(file, object, "title"),
        .version = values_at(file, object, "app_version"),
        .description = text_at(file, object, "description"),
        .scale = text_at(file, object, "scale"),
        .proportion = text_at(file, object, "proportion"),
        .format = text_at(file, object, "display_format"),
        .has_parent = *text_at(file, object, "parent"),
        .entries = g_array_new(false, false, sizeof(PtsEntry)),
    };
    const char *system = NULL;
    json_t *member = NULL;
    json_object_foreach(json_object_get(object, "results"), system, member) {
        const PtsEntry entry = { pts_keep(file, system), values_at(file, member, "value"),
                                 values_at(file, member, "raw_values"),
                                 text_at(file, json_object_get(member, "details"), "error"), 1 };
        g_array_append_val(result.entries, entry);
    }
    pts_add_result(file, result);
}

/* Up to 8.6 the profile is the result's key, and later one of its members. */
static void read_old_result(PtsFile *file, const char *key, const json_t *object)
{
    const char *profile = key ? pts_keep(file, key) : text_at(file, object, "test");
    const char *scale = text_at(file, object, "units");
    PtsResult result = {
        .profile = profile,
        .title = "",
        .version = "",
        .description = text_at(file, object, "arguments"),
        .scale = scale,
        .proportion = pattern_matches(UNIT_OF_TIME, scale) ? "LIB" : "HIB",
        .format = "",
        .has_parent = !*profile,
        .entries = g_array_new(false, false, sizeof(PtsEntry)),
    };
    const char *system = NULL;
    json_t *member = NULL;
    json_object_foreach(json_object_get(object, "results"), system, member) {
        const PtsEntry entry = { pts_keep(file, system), values_at(file, member, "value"),
                                 values_at(file, member, "all_results"), "", 1 };
        if (pattern_matches("^(PASS|FAIL)", entry.value))
            result.format = "PASS_FAIL";
        else if (strchr(entry.value, ','))
            result.format = "LINE_GRAPH";
        g_array_append_val(result.entries, entry);
    }
    pts_add_result(file, result);
}

static bool is_old_export(json_t *results)
{
    const json_t *first = json_array_get(results, 0);
    void *member = json_object_iter(results);
    return json_object_get(member ? json_object_iter_value(member) : first, "units") != NULL;
}

static void read_old_results(PtsFile *file, json_t *results)
{
    file->guesses_directions = true;
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(results, key, member)
        read_old_result(file, key, member);
    for (size_t i = 0; i < json_array_size(results); i++)
        read_old_result(file, NULL, json_array_get(results, i));
}

PtsFile *pts_read_json(const char *name, const char *text, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) root = json_loads(text, 0, &problem);
    if (!root) {
        refuse_at(name, problem.line, error, "%s; expected the JSON export of PTS",
                  json_error_code(&problem) == json_error_premature_end_of_input
                      ? "the file ends early"
                      : problem.text);
        return NULL;
    }
    json_t *results = json_object_get(root, "results");
    bool is_old = is_old_export(results);
    if (!is_old && !json_is_object(json_object_get(root, "systems"))) {
        refuse(error, "%s is JSON, but no export of PTS with results; " EXPECTED_KINDS, name);
        return NULL;
    }
    PtsFile *file = pts_file_new(name);
    file->title = text_at(file, root, "title");
    file->description = text_at(file, root, "description");
    file->modified = text_at(file, root, "last_modified");
    if (is_old) {
        read_old_results(file, results);
        return file;
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(json_object_get(root, "systems"), key, member)
        read_system(file, key, member);
    json_object_foreach(results, key, member)
        read_result(file, member);
    return file;
}
