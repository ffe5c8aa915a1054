/* A PTS file in memory, and the names of its results. */
#include "import/pts.h"

#include "base/pattern.h"

#include <string.h>

static void clear_result(gpointer data)
{
    g_array_unref(((PtsResult *)data)->entries);
}

PtsFile *pts_file_new(const char *name)
{
    PtsFile *file = g_new(PtsFile, 1);
    *file = (PtsFile){
        .title = "",
        .description = "",
        .modified = "",
        .systems = g_array_new(false, false, sizeof(PtsSystem)),
        .results = g_array_new(false, false, sizeof(PtsResult)),
        .strings = g_string_chunk_new(4096),
    };
    g_array_set_clear_func(file->results, clear_result);
    file->name = pts_keep(file, name);
    return file;
}

void pts_file_free(PtsFile *file)
{
    if (!file)
        return;
    g_array_unref(file->systems);
    g_array_unref(file->results);
    g_string_chunk_free(file->strings);
    pts_file_free(file->next);
    g_free(file);
}

const char *pts_keep(PtsFile *file, const char *text)
{
    return text ? g_string_chunk_insert_const(file->strings, text) : "";
}

char *pts_plain_spaces(const char *text)
{
    return pattern_replace("\\xc2\\xa0|\\xe2\\x80\\xaf", text, " ");
}

void pts_add_result(PtsFile *file, PtsResult result)
{
    if (!*result.title)
        result.title = result.profile && *result.profile ? result.profile : "untitled";
    g_array_append_val(file->results, result);
}

char *pts_result_heading(const PtsResult *result)
{
    g_autofree char *joined =
        g_strjoin(" ", result->title, result->version, result->description, result->scale, NULL);
    return g_strstrip(pattern_replace("[ \\t\\n]{2,}|[\\t\\n]", joined, " "));
}

typedef struct {
    GHashTable *by_heading; /* -> a PtsResult not from a text export; NULL without such an export */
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
    if (naming->by_heading)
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

static void name_result(Naming *naming, PtsFile *file, PtsResult *result)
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

static void for_each_result(const GPtrArray *files, Naming *naming,
                            void (*take)(Naming *naming, PtsFile *file, PtsResult *result))
{
    for (guint i = 0; i < files->len; i++) {
        PtsFile *file = files->pdata[i];
        for (guint j = 0; j < file->results->len; j++)
            take(naming, file, &g_array_index(file->results, PtsResult, j));
    }
}

static bool has_export(const GPtrArray *files)
{
    for (guint i = 0; i < files->len; i++) {
        const GArray *results = ((const PtsFile *)files->pdata[i])->results;
        for (guint j = 0; j < results->len; j++)
            if (!g_array_index(results, PtsResult, j).arguments)
                return true;
    }
    return false;
}

void pts_name_results(const GPtrArray *files)
{
    g_autoptr(GHashTable) by_heading = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) arguments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) profiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Naming naming = { has_export(files) ? by_heading : NULL, arguments, profiles };
    for_each_result(files, &naming, note_result);
    for_each_result(files, &naming, name_result);
}
