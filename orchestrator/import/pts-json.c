/*
 * PTS's JSON export. From 10.8 it has all that the XML has, and leaves empty members out. Before
 * that it has no systems, titles, versions or directions, only each test's profile and values.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "import/pts.h"

/* The scales of PTS's profiles in which lower is better. */
#define UNIT_OF_TIME                                                                               \
    "(?i)latency|^(total |average )?"                                                              \
    "((milli|micro|nano)-?seconds?|[mun]?s(ecs?)?|seconds?|minutes|clocks)\\b"

static const char *text_at(const json_t *object, const char *key)
{
    return text_or(json_string_value(json_object_get(object, key)), "");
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
        text_append_item(text, ", ", "%s: ", name);
        append_value(text, value);
    }
    return pts_keep(file, text->str);
}

static void read_entries(PtsFile *file, PtsResult *result, const json_t *object,
                         const char *samples_key)
{
    const char *system = NULL;
    json_t *member = NULL;
    json_object_foreach(json_object_get(object, "results"), system, member) {
        const PtsEntry entry = { system, values_at(file, member, "value"),
                                 values_at(file, member, samples_key),
                                 text_at(json_object_get(member, "details"), "error"), 1 };
        pts_add_entry(file, result->entries, entry);
    }
}

static void read_result(PtsFile *file, const json_t *object)
{
    const PtsResult result = {
        .profile = text_at(object, "identifier"),
        .arguments = text_at(object, "arguments"),
        .title = text_at(object, "title"),
        .version = values_at(file, object, "app_version"),
        .description = text_at(object, "description"),
        .scale = text_at(object, "scale"),
        .proportion = text_at(object, "proportion"),
        .format = text_at(object, "display_format"),
        .has_parent = *text_at(object, "parent"),
    };
    read_entries(file, pts_add_result(file, result), object, "raw_values");
}

static void read_old_result(PtsFile *file, const char *profile, const json_t *object)
{
    PtsResult *result =
        pts_add_result(file, (PtsResult){ .profile = profile,
                                          .description = text_at(object, "arguments"),
                                          .scale = text_at(object, "units") });
    result->proportion = pattern_matches(UNIT_OF_TIME, result->scale) ? "LIB" : "HIB";
    result->has_parent = !*profile;
    read_entries(file, result, object, "all_results");
    for_each(const PtsEntry, entry, result->entries) {
        if (pattern_matches("^(PASS|FAIL)", entry->value))
            result->format = "PASS_FAIL";
        else if (strchr(entry->value, ','))
            result->format = "LINE_GRAPH";
    }
}

PtsFile *pts_json_read(const char *name, const char *text, GError **error)
{
    if (!pts_check_parts(name, text, "{", "[", "objects and arrays", error))
        return NULL;
    json_error_t problem;
    g_autoptr(json_t) root = json_loads(text, 0, &problem);
    if (!root) {
        bool is_cut = json_error_code(&problem) == json_error_premature_end_of_input;
        source_refuse(name, problem.line, error, "%s; expected the JSON export of PTS",
                      is_cut ? "the file ends early" : problem.text);
        return NULL;
    }
    json_t *results = json_object_get(root, "results");
    json_t *systems = json_object_get(root, "systems");
    const json_t *first = json_is_object(results)
                              ? json_object_iter_value(json_object_iter(results))
                              : json_array_get(results, 0);
    bool is_old = json_object_get(first, "units") != NULL;
    if (!is_old && !json_is_object(systems))
        return null_after(
            refuse(error, "%s is JSON, but no export of PTS with results; " EXPECTED_KINDS, name));

    PtsFile *file = pts_file_new(name);
    file->title = pts_keep(file, text_at(root, "title"));
    file->description = pts_keep(file, text_at(root, "description"));
    file->modified = pts_keep(file, text_at(root, "last_modified"));
    file->guesses_directions = is_old;
    const char *key = NULL;
    json_t *member = NULL;
    if (is_old) {
        /* Up to 8.6 the profile is the result's key, and later one of its members. */
        json_object_foreach(results, key, member)
            read_old_result(file, key, member);
        size_t index = 0;
        json_array_foreach(results, index, member)
            read_old_result(file, text_at(member, "test"), member);
        return file;
    }
    json_object_foreach(systems, key, member)
        pts_add_system(
            file, (PtsSystem){ key, items_at(file, member, "hardware"),
                               items_at(file, member, "software"),
                               .security = text_at(json_object_get(member, "data"), "security") });
    json_object_foreach(results, key, member)
        read_result(file, member);
    return file;
}
