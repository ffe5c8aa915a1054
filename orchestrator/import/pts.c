/* A PTS file in memory: how the readers build it, its limits, and the names of its results. */
#include "import/pts.h"

#include "base/base.h"
#include "base/pattern.h"
#include "import/limits.h"

#define MOST_PARTS 1000000
#define MOST_SAMPLES 5000000
#define LONGEST_READING_S 3

static void free_result(gpointer data)
{
    PtsResult *result = data;
    g_ptr_array_unref(result->entries);
    g_free(result);
}

PtsFile *pts_file_new(const char *name)
{
    PtsFile *file = g_new(PtsFile, 1);
    *file = (PtsFile){
        .title = "",
        .description = "",
        .modified = "",
        .systems = g_ptr_array_new_with_free_func(g_free),
        .results = g_ptr_array_new_with_free_func(free_result),
        .strings = g_string_chunk_new(4096),
        .deadline = clock() + LONGEST_READING_S * CLOCKS_PER_SEC,
    };
    file->name = pts_keep(file, name);
    return file;
}

void pts_file_free(PtsFile *file)
{
    if (!file)
        return;
    g_ptr_array_unref(file->systems);
    g_ptr_array_unref(file->results);
    g_string_chunk_free(file->strings);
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
        result.entries = g_ptr_array_new_with_free_func(g_free);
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

bool pts_check_parts(const char *name, const char *text, const char *const marks[2],
                     const char *parts, GError **error)
{
    return count_text(text, marks[0]) + count_text(text, marks[1]) <= MOST_PARTS ||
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
    for (; *texts; texts++)
        length += strlen(*texts);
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
    return limits_check_cells(file->name, file->results->len, g_hash_table_size(systems), error);
}

char *pts_result_heading(const PtsResult *result)
{
    g_autofree char *joined =
        g_strjoin(" ", result->title, result->version, result->description, result->scale, NULL);
    return g_strstrip(pattern_replace("[ \\t\\n]{2,}|[\\t\\n]", joined, " "));
}

/*
 * A result's metric is its description. Where results of one heading differ in their arguments or
 * their profile, the metric ends with these, so that they are not compared.
 */
typedef struct {
    GHashTable *by_heading; /* a heading -> a PtsResult that has arguments */
    GHashTable *arguments;  /* a name -> the arguments of all its results, or `differing` */
    GHashTable *profiles;   /* likewise, for a name with its arguments */
} Naming;

static const char differing[] = "(several)";

static void note(GHashTable *seen, const char *key, const char *value)
{
    const char *earlier = g_hash_table_lookup(seen, key);
    if (earlier != differing)
        g_hash_table_insert(seen, g_strdup(key),
                            (char *)(!earlier || g_str_equal(earlier, value) ? value : differing));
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

static void note_result(Naming *naming, PtsFile *file, PtsResult *result)
{
    if (!result->arguments)
        return;
    g_autofree char *name = key_of(result, "");
    g_autofree char *invocation = key_of(result, result->arguments);
    note(naming->arguments, name, result->arguments);
    if (*result->profile)
        note(naming->profiles, invocation, profile_of(file, result));
    g_hash_table_insert(naming->by_heading, pts_result_heading(result), result);
}

/* A text export only hints at where a title ends, and XML beside it knows. */
static void adopt_borders(const Naming *naming, PtsFile *file, PtsResult *result)
{
    g_autofree char *heading = pts_result_heading(result);
    const PtsResult *exact = g_hash_table_lookup(naming->by_heading, heading);
    if (!exact)
        return;
    result->title = pts_keep(file, exact->title);
    result->version = pts_keep(file, exact->version);
    result->description = pts_keep(file, exact->description);
    result->scale = pts_keep(file, exact->scale);
}

static void name_result(const Naming *naming, PtsFile *file, PtsResult *result)
{
    if (!result->arguments) {
        adopt_borders(naming, file, result);
        result->metric = result->description;
        return;
    }
    g_autofree char *name = key_of(result, "");
    g_autofree char *invocation = key_of(result, result->arguments);
    g_autoptr(GString) metric = g_string_new(result->description);
    if (*result->arguments && g_hash_table_lookup(naming->arguments, name) == differing)
        g_string_append_printf(metric, "%s[%s]", metric->len ? " " : "", result->arguments);
    if (*result->profile && g_hash_table_lookup(naming->profiles, invocation) == differing)
        g_string_append_printf(metric, "%s[%s]", metric->len ? " " : "", profile_of(file, result));
    result->metric = pts_keep(file, metric->str);
}

void pts_name_results(const GPtrArray *files)
{
    g_autoptr(GHashTable) by_heading = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) arguments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) profiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Naming naming = { by_heading, arguments, profiles };
    for_each(PtsFile, file, files)
        for_each(PtsResult, result, file->results)
            note_result(&naming, file, result);
    for_each(PtsFile, file, files)
        for_each(PtsResult, result, file->results)
            name_result(&naming, file, result);
}
