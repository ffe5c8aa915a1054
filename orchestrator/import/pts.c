/* A PTS file in memory: how the readers build it, its limits, and the names of its results. */
#include "import/pts.h"

#include "base/base.h"
#include "base/pattern.h"

#define MOST_PARTS 1000000
#define MOST_SAMPLES 5000000
#define LONGEST_READING_S 3

PtsFile *pts_file_new(const char *name)
{
    PtsFile *file = g_new0(PtsFile, 1);
    file->strings = g_string_chunk_new(4096);
    file->name = pts_keep(file, name);
    file->title = file->description = file->modified = "";
    file->systems = arena_list(&file->arena, g_free);
    file->results = arena_list(&file->arena, g_free);
    file->deadline = clock() + LONGEST_READING_S * CLOCKS_PER_SEC;
    return file;
}

void pts_file_free(PtsFile *file)
{
    if (!file)
        return;
    g_string_chunk_free(file->strings);
    arena_clear(&file->arena);
    pts_file_free(file->next);
    g_free(file);
}

const char *pts_keep(PtsFile *file, const char *text)
{
    return text ? g_string_chunk_insert_const(file->strings, text) : "";
}

static void keep_each(PtsFile *file, const char **const *texts)
{
    for (; *texts; texts++)
        **texts = pts_keep(file, **texts);
}

void pts_add_system(PtsFile *file, PtsSystem system)
{
    keep_each(file, (const char **[]){ &system.name, &system.hardware, &system.software,
                                       &system.security, &system.place, NULL });
    g_ptr_array_add(file->systems, g_memdup2(&system, sizeof system));
}

PtsResult *pts_add_result(PtsFile *file, PtsResult result)
{
    keep_each(file, (const char **[]){ &result.profile, &result.title, &result.version,
                                       &result.description, &result.scale, &result.proportion,
                                       &result.format, NULL });
    if (result.arguments)
        result.arguments = pts_keep(file, result.arguments);
    if (!*result.title)
        result.title = *result.profile ? result.profile : "untitled";
    if (!result.entries)
        result.entries = arena_list(&file->arena, g_free);
    PtsResult *added = g_memdup2(&result, sizeof result);
    g_ptr_array_add(file->results, added);
    return added;
}

void pts_add_entry(PtsFile *file, GPtrArray *entries, PtsEntry entry)
{
    keep_each(file, (const char **[]){ &entry.system, &entry.error, NULL });
    /* Numbers hardly repeat, so they are not looked for among the file's texts. */
    entry.value = g_string_chunk_insert(file->strings, entry.value);
    entry.samples = entry.samples ? g_string_chunk_insert(file->strings, entry.samples) : "";
    g_ptr_array_add(entries, g_memdup2(&entry, sizeof entry));
}

char *pts_plain_spaces(const char *text)
{
    return pattern_replace("\\xc2\\xa0|\\xe2\\x80\\xaf", text, " ");
}

static size_t count_text(const char *text, const char *wanted)
{
    size_t count = 0;
    for (; (text = strstr(text, wanted)); text++)
        count++;
    return count;
}

bool pts_check_parts(const char *name, const char *text, const char *mark, const char *other_mark,
                     const char *parts, GError **error)
{
    return count_text(text, mark) + count_text(text, other_mark) <= MOST_PARTS ||
           refuse(error, "%s has more than the limit of %d %s; split it", name, MOST_PARTS, parts);
}

bool pts_check_time(const PtsFile *file, GError **error)
{
    return clock() <= file->deadline ||
           refuse(error,
                  "%s takes more than the limit of %d s to read as an export of PTS; use "
                  "its composite.xml",
                  file->name, LONGEST_READING_S);
}

static size_t total_length(const char *const *texts)
{
    size_t length = 0;
    for_each_text(text, texts)
        length += strlen(text);
    return length;
}

bool pts_check_content(const PtsFile *file, GError **error)
{
    g_autoptr(GHashTable) systems = g_hash_table_new(g_str_hash, g_str_equal);
    size_t samples = 0;
    size_t longest = 0;
    for_each(const PtsSystem, system, file->systems) {
        size_t length = total_length((const char *[]){ system->name, system->hardware,
                                                       system->software, system->security, NULL });
        longest = MAX(longest, length);
        g_hash_table_add(systems, (char *)system->name);
    }
    for_each(const PtsResult, result, file->results) {
        size_t length = total_length(
            (const char *[]){ result->title, result->version, result->description, result->scale,
                              result->proportion, result->profile, result->arguments, NULL });
        longest = MAX(longest, length);
        for_each(const PtsEntry, entry, result->entries) {
            samples += 1 + count_text(entry->samples, ":");
            if (g_hash_table_add(systems, (char *)entry->system))
                longest = MAX(longest, strlen(entry->system));
        }
    }
    if (longest > PTS_LONGEST_NAMES_KIB << 10)
        return refuse(error, "%s describes a system or a result in more than the limit of %d KiB",
                      file->name, PTS_LONGEST_NAMES_KIB);
    if (samples > MOST_SAMPLES)
        return refuse(error, "%s has more than the limit of %d samples; split it", file->name,
                      MOST_SAMPLES);
    return fields_check_cells(file->name, file->results->len, g_hash_table_size(systems), error);
}

char *pts_result_heading(const PtsResult *result)
{
    g_autofree char *joined =
        g_strjoin(" ", result->title, result->version, result->description, result->scale, NULL);
    return g_strstrip(pattern_replace("[ \\t\\n]{2,}|[\\t\\n]", joined, " "));
}

/* In place of the value that note() has for a key, once it has seen two. */
static const char differing[] = "(several)";

/* Takes `key`. */
static void note(GHashTable *seen, char *key, const char *value)
{
    const char *earlier = g_hash_table_lookup(seen, key);
    bool differs = earlier == differing || (earlier && !g_str_equal(earlier, value));
    g_hash_table_insert(seen, key, (char *)(differs ? differing : value));
}

static char *key_of(const PtsResult *result, const char *arguments)
{
    return g_strjoin("\x1f", result->title, result->version, result->description, result->scale,
                     arguments, NULL);
}

/* PTS compares profiles that differ only in the last of their three numbers. */
static const char *profile_of(PtsFile *file, const PtsResult *result)
{
    g_autofree char *cut = pattern_replace("(-\\d+\\.\\d+)\\.\\d+$", result->profile, "\\1");
    return pts_keep(file, cut);
}

/*
 * A result's metric is its description. Where results of one heading differ in their arguments or
 * their profile, the metric ends with these, so that they are not compared.
 */
static void name_result(PtsFile *file, PtsResult *result, GHashTable *arguments,
                        GHashTable *profiles)
{
    g_autofree char *name = key_of(result, "");
    g_autofree char *invocation = key_of(result, result->arguments);
    g_autoptr(GString) metric = g_string_new(result->description);
    if (*result->arguments && g_hash_table_lookup(arguments, name) == differing)
        text_append_item(metric, " ", "[%s]", result->arguments);
    if (*result->profile && g_hash_table_lookup(profiles, invocation) == differing)
        text_append_item(metric, " ", "[%s]", profile_of(file, result));
    result->metric = pts_keep(file, metric->str);
}

void pts_name_results(const GPtrArray *files)
{
    g_auto(Arena) arena = { 0 };
    GHashTable *by_heading = arena_table(&arena, g_free, NULL); /* PtsResult, with arguments */
    GHashTable *arguments = arena_table(&arena, g_free, NULL);  /* by the result's name */
    GHashTable *profiles = arena_table(&arena, g_free, NULL);   /* by its name and arguments */
    for_each(PtsFile, file, files) {
        for_each(PtsResult, result, file->results) {
            if (!result->arguments)
                continue;
            note(arguments, key_of(result, ""), result->arguments);
            if (*result->profile)
                note(profiles, key_of(result, result->arguments), profile_of(file, result));
            g_hash_table_insert(by_heading, pts_result_heading(result), result);
        }
    }
    for_each(PtsFile, file, files) {
        for_each(PtsResult, result, file->results) {
            if (result->arguments) {
                name_result(file, result, arguments, profiles);
                continue;
            }
            /* A text export only hints at where a title ends, and XML beside it knows. */
            g_autofree char *heading = pts_result_heading(result);
            const PtsResult *exact = g_hash_table_lookup(by_heading, heading);
            if (exact) {
                result->title = pts_keep(file, exact->title);
                result->version = pts_keep(file, exact->version);
                result->description = pts_keep(file, exact->description);
                result->scale = pts_keep(file, exact->scale);
            }
            result->metric = result->description;
        }
    }
}
